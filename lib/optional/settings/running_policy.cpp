#include "running_policy.hpp"

#include "support/live_setting.hpp"

namespace breakwater::detail {
namespace {

using shared_file = std::shared_ptr<const settings_file>;

running_policy start_for_each_key(const executor_arg& executor, const policy_entry& entry,
                                  const retry_budget& budget, const shared_file& file)
{
    const auto latest =
        std::make_shared<replaceable<std::pair<std::shared_ptr<erased_options>, shared_file>>>();
    latest->set({entry.options, file});
    const keyed<erased_policy> made(
        [latest, executor, budget](std::string_view) { return latest->get()->first->make(executor, budget); },
        *entry.per_key);
    return {access::state_of(made),
            entry.type.name,
            {},
            [made, latest, budget](const policy_entry& next, const shared_file& next_file) {
                latest->set({next.options, next_file});
                made.update(*next.per_key);
                for (const erased_policy& each : made.all())
                    next.options->update(each, budget);
            }};
}

} // namespace

running_policy start_policy(const executor_arg& executor, const policy_entry& entry,
                            const retry_budget& budget, const shared_file& file)
{
    if (entry.per_key)
        return start_for_each_key(executor, entry, budget, file);
    const erased_policy made = entry.options->make(executor, budget);
    running_policy running{access::state_of(made), entry.type.name, made.handle, {}};
    if (entry.type.has_state)
        running.update = [made, budget](const policy_entry& next, const shared_file&) {
            next.options->update(made, budget);
        };
    return running;
}

} // namespace breakwater::detail
