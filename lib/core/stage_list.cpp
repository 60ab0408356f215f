#include "support/duration_text.hpp"

#include <breakwater/detail/stage_list.hpp>
#include <breakwater/stage.hpp>

#include <stdexcept>
#include <utility>

namespace breakwater {
namespace detail {
namespace {

call_bounds bounds_of(const stage_list& whole)
{
    call_bounds bounds;
    for (std::size_t depth = whole.stages.size(); depth > 0; --depth)
        whole.stages[depth - 1]->bound(bounds);
    return bounds;
}

} // namespace

void stage_list::add(std::shared_ptr<stage> inner)
{
    if (!inner)
        throw std::invalid_argument("breakwater: a stage must not be null");
    entries.push_back({inner.get(), inner->hooks()});
    stages.push_back(std::move(inner));
}

void stage_list::add_classifier(std::function<error_code(value_view)> test)
{
    if (!classify || !test) {
        classify = classify ? classify : std::move(test);
        return;
    }
    classify = [first = std::move(classify), second = std::move(test)](value_view value) {
        const error_code code = first(value);
        return code ? code : second(value);
    };
}

void stage_list::append(const stage_list& inner)
{
    for (const auto& each : inner.stages)
        add(each);
    add_classifier(inner.classify);
    needs_one_result_type = needs_one_result_type || inner.needs_one_result_type;
}

description stage_list::describe() const
{
    const call_bounds bounds = bounds_of(*this);
    description whole{name, {}, bounds.longest, bounds.calls};
    for (const auto& each : stages) {
        stage_info info{.name = each->name()};
        each->describe(info);
        if (!info.kind.empty())
            whole.stages.push_back(std::move(info));
    }
    return whole;
}

std::string stage_list::flaw() const
{
    return bounds_of(*this).flaw;
}

} // namespace detail

std::string to_string(const description& pipeline)
{
    const bool is_endless = pipeline.worst_case_calls == unlimited.get();
    std::string text = (pipeline.name.empty() ? "pipeline" : pipeline.name) + ": worst case " +
                       detail::to_text(pipeline.worst_case_duration) + ", " +
                       (is_endless ? "unlimited" : std::to_string(pipeline.worst_case_calls)) +
                       (pipeline.worst_case_calls == 1 ? " call\n" : " calls\n");
    for (const stage_info& each : pipeline.stages) {
        text += "  " + each.kind + (each.name == each.kind ? "" : " '" + each.name + "'");
        text += (each.settings.empty() ? "" : ": " + each.settings) + '\n';
    }
    return text;
}

} // namespace breakwater
