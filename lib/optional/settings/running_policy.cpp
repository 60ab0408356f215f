#include "running_policy.hpp"

#include "support/live_setting.hpp"

namespace breakwater::detail {
namespace {

using shared_file = std::shared_ptr<const settings_file>;

struct policy_starter {
    running_policy operator()(const timeout_settings& given) const
    {
        return stateless(timeout(executor, given.limit, given.options));
    }
    running_policy operator()(const chaos_options& options) const
    {
        return stateless(chaos(executor, options));
    }
    running_policy operator()(const retry_options& options) const
    {
        return stateless(retry(executor, with_budget(options)));
    }
    running_policy operator()(const bulkhead_options& options) const { return stateful<bulkhead>(options); }
    running_policy operator()(const rate_limiter_options& options) const
    {
        return stateful<rate_limiter>(options);
    }
    running_policy operator()(const circuit_breaker_options& options) const
    {
        return stateful<circuit_breaker>(options);
    }

    running_policy operator()(const hedge_options& options) const
    {
        const hedge made(executor, with_budget(options));
        return {source_of(made),
                {},
                [made, fallback_budget = budget](const policy_entry& next, const shared_file&) {
                    hedge_options changed = std::get<hedge_options>(next.options);
                    changed.budget = changed.budget.value_or(fallback_budget);
                    made.update(changed);
                }};
    }

    template <class Options>
    Options with_budget(Options options) const
    {
        options.budget = options.budget.value_or(budget);
        return options;
    }

    template <class Policy>
    static running_policy stateless(const Policy& made)
    {
        return {source_of(made), {}, {}};
    }

    template <class Policy, class Options>
    running_policy stateful(const Options& options) const
    {
        if (entry.per_key)
            return for_each_key<Policy>(options);
        const Policy made(executor, options);
        running_policy running{source_of(made), {}, [made](const policy_entry& next, const shared_file&) {
                                   made.update(std::get<Options>(next.options));
                               }};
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
