#include "running_policy.hpp"

#include "support/live_setting.hpp"

namespace breakwater::detail {
namespace {

using shared_file = std::shared_ptr<const settings_file>;

struct policy_starter {
    running_policy operator()(const timeout_settings& given) const
    {
        return {source_of(timeout(executor, given.limit, given)), {}, {}};
    }

    template <class Options, class Policy = policy_with<Options>>
    running_policy operator()(const Options& options) const
    {
        if constexpr (keyable<Policy>) {
            if (entry.per_key)
                return for_each_key<Policy>(options);
        }
        const Policy made(executor, with_budget(options, budget));
        running_policy running{source_of(made), {}, {}};
        if constexpr (requires { made.update(options); })
            running.update = [made, implied = budget](const policy_entry& next, const shared_file&) {
                made.update(with_budget(std::get<Options>(next.options), implied));
            };
        if constexpr (std::is_same_v<Policy, circuit_breaker>)
            running.breaker = made;
        return running;
    }

    template <class Policy, class Options>
    running_policy for_each_key(const Options& options) const
    {
        const auto latest = std::make_shared<replaceable<std::pair<Options, shared_file>>>();
        latest->set({options, file});
        const keyed<Policy> made(
            [latest, home = executor](std::string_view) { return Policy(home, latest->get()->first); },
            *entry.per_key);
        return {source_of(made), {}, [made, latest](const policy_entry& next, const shared_file& next_file) {
                    latest->set({std::get<Options>(next.options), next_file});
                    made.resize(next.per_key->max_keys);
                    for (const Policy& each : made.all())
                        each.update(std::get<Options>(next.options));
                }};
    }

    const executor_arg& executor;
    const policy_entry& entry;
    const retry_budget& budget;
    const shared_file& file;
};

} // namespace

running_policy start_policy(const executor_arg& executor, const policy_entry& entry,
                            const retry_budget& budget, const shared_file& file)
{
    return std::visit(policy_starter{executor, entry, budget, file}, entry.options);
}

} // namespace breakwater::detail
