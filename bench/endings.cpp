// Every feature, with each way that a call can end.

#include "features.hpp"

namespace bench {
namespace {

enum class takes { nothing, key };

template <auto Call, takes Argument, bool AsOutcome, class Make>
void add_cell(const std::string& name, const Make& make)
{
    time_call("endings/" + name, venue::serial, [make](executor ex) {
        return [guard = make(ex)] {
            constexpr auto call = [] { return Call(); };
            if constexpr (Argument == takes::key && AsOutcome)
                return guard(call, {.key = "example.com"}, bw::as_outcome);
            else if constexpr (Argument == takes::key)
                return guard(call, {.key = "example.com"});
            else if constexpr (AsOutcome)
                return guard(call, bw::as_outcome);
            else
                return guard(call);
        };
    });
}

/// `maker_for` is given a value of the result type, and returns what makes the policy.
template <takes Argument, class MakerFor>
void add_row(const std::string& name, MakerFor maker_for)
{
    add_cell<ready, Argument, false>(name + "/success", maker_for(0));
    add_cell<ready, Argument, true>(name + "/success, as_outcome", maker_for(0));
    add_cell<ready_large, Argument, false>(name + "/512 B result", maker_for(large()));
    add_cell<returns_error, Argument, false>(name + "/error value", maker_for(int_result()));
    add_cell<throws, Argument, false>(name + "/throws", maker_for(0));
    add_cell<throws, Argument, true>(name + "/throws, as_outcome", maker_for(0));
}

template <class Make>
void add_rejections(const std::string& name, const Make& make)
{
    add_cell<ready, takes::nothing, false>(name + "/rejected", make);
    add_cell<ready, takes::nothing, true>(name + "/rejected, as_outcome", make);
}

template <class T>
using pipeline_maker = std::function<bw::pipeline<T>(executor)>;

/// If `refuses`, the first of `stages` that can refuse does.
template <class T>
pipeline_maker<T> fallback_around(const std::vector<const feature*>& stages, bool refuses = false)
{
    return [stages, refuses](executor ex) {
        auto builder = bw::pipeline_builder{ex}.fallback(T());
        for (const feature* each : stages)
            builder.add(refuses && each->refusing ? each->refusing(ex) : each->alone(ex));
        return builder.build();
    };
}

template <auto Call>
void add_bare(const std::string& ending)
{
    time_call("endings/bare/" + ending, venue::serial, [](executor) { return [] { return Call(); }; });
}

} // namespace

void register_endings()
{
    add_bare<ready>("success");
    add_bare<ready_large>("512 B result");
    add_bare<returns_error>("error value");
    add_bare<throws>("throws");

    for (const feature& each : features()) {
        add_row<takes::nothing>(each.name, [&](auto) { return each.alone; });
        if (each.refusing)
            add_rejections(each.name, each.refusing);
    }
    add_row<takes::key>("cache", []<class T>(T) -> pipeline_maker<T> {
        return [](executor ex) { return bw::pipeline_builder{ex}.cache<T>({.fresh_for = 1h}).build(); };
    });
    add_row<takes::nothing>("fallback", []<class T>(T) { return fallback_around<T>({}); });
    add_row<takes::nothing>("five", []<class T>(T) { return fallback_around<T>(inside_five()); });
    add_rejections("five", fallback_around<int>(inside_five(), true));
}

} // namespace bench
