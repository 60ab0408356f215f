#include "running_policy.hpp"

#include <mutex>
#include <utility>

namespace breakwater {
namespace detail {
namespace {

/// Everything that one reading of the file has made.
struct generation {
    by_name<retry_budget> budgets;
    std::map<std::string, retry_budget> implied_budgets;                    // by owner
    std::map<std::pair<std::string, std::string>, running_policy> policies; // by owner and identity
    by_name<running_policy> shared;
    by_name<plan> pipelines;
    by_name<const toml::node*> places;
    std::shared_ptr<const settings_file> file;
};

/// Makes a generation, taking over and updating what it can of `previous`.
class generation_maker {
public:
    generation_maker(const executor_arg& executor, std::shared_ptr<const settings_file> file,
                     const generation& previous, bool is_rehearsal)
        : executor_(executor), previous_(previous), is_rehearsal_(is_rehearsal)
    {
        next_.file = std::move(file);
    }

    generation make(const named_predicates& predicates, const fleet_membership& fleet)
    {
        for (const auto& [name, options] : next_.file->budgets()) {
            const auto old = previous_.budgets.find(name);
            next_.budgets.emplace(name, old == previous_.budgets.end() ? retry_budget(options) : old->second)
                .first->second.update(options);
        }
        const named_things known{predicates, next_.budgets, fleet};
        for (const auto& [name, entry] : next_.file->shared_policies(known))
            next_.shared.emplace(name, policy("policies." + name, entry));
        for (const auto& [name, entry] : next_.file->pipelines(known)) {
            plan& stages = next_.pipelines[name];
            next_.places[name] = entry.where;
            for (const auto& each : entry.stages) {
                const auto* own = std::get_if<policy_entry>(&each);
                stages.append(*current_plan(
                    *(own ? policy("pipelines." + name, *own) : next_.shared.at(std::get<std::string>(each)))
                         .source));
            }
        }
        return std::move(next_);
    }

private:
    const running_policy& policy(const std::string& owner, policy_entry entry)
    {
        if (fleet_membership* fleet = is_rehearsal_ ? fleet_in(entry.options) : nullptr)
            *fleet = {};
        const auto old_budget = previous_.implied_budgets.find(owner);
        const retry_budget& budget =
            next_.implied_budgets
                .emplace(owner,
                         old_budget == previous_.implied_budgets.end() ? retry_budget() : old_budget->second)
                .first->second;

        const std::pair key(owner, entry.identity);
        const auto old = previous_.policies.find(key);
        if (old == previous_.policies.end() || !old->second.update)
            return next_.policies[key] = start_policy(executor_, entry, budget, next_.file);
        old->second.update(entry, next_.file);
        return next_.policies[key] = old->second;
    }

    const executor_arg& executor_;
    const generation& previous_;
    bool is_rehearsal_;
    generation next_;
};

/// What the program has put around a file's pipeline.
struct attachment {
    std::weak_ptr<plan_source> source;
    plan outer;
};

plan whole_plan(const generation& from, plan outer)
{
    const auto found = from.pipelines.find(outer.name);
    if (found == from.pipelines.end())
        complain(from.file->root(), "pipelines." + outer.name,
                 "is missing, but the program uses it; there is " + any_of(keys_of(from.pipelines)));
    outer.append(found->second);
    if (const std::string flaw = outer.flaw(); !flaw.empty())
        complain(*from.places.at(outer.name), "pipelines." + outer.name, "is refused: " + flaw);
    return outer;
}

} // namespace

class settings_core {
public:
    settings_core(executor_arg home, std::filesystem::path file, named_predicates named,
                  fleet_membership fleet)
        : executor(std::move(home)),
          path_(std::move(file)),
          predicates_(std::move(named)),
          fleet_(std::move(fleet))
    {
    }

    void load()
    {
        const std::lock_guard lock(mutex);
        const auto file = std::make_shared<const settings_file>(path_);
        std::erase_if(attachments_, [](const attachment& each) { return each.source.expired(); });

        // A rehearsal on policies of its own meets every error before anything live is touched.
        const generation nothing;
        const generation rehearsal =
            generation_maker(executor, file, nothing, true).make(predicates_, fleet_);
        for (const auto& each : rehearsal.pipelines) {
            plan alone;
            alone.name = each.first;
            whole_plan(rehearsal, alone);
        }
        for (const attachment& each : attachments_)
            whole_plan(rehearsal, each.outer);

        current = generation_maker(executor, file, current, false).make(predicates_, fleet_);
        for (const attachment& each : attachments_)
            if (const shared_source source = each.source.lock())
                replace_plan(*source, whole_plan(current, each.outer));
    }

    void attach(const shared_source& source)
    {
        const std::lock_guard lock(mutex);
        const plan outer = *current_plan(*source);
        replace_plan(*source, whole_plan(current, outer));
        // Pruned only when it must grow, so that asking for a pipeline on every call costs no more over time.
        if (attachments_.size() == attachments_.capacity())
            std::erase_if(attachments_, [](const attachment& each) { return each.source.expired(); });
        attachments_.push_back({source, outer});
    }

    const executor_arg executor;
    std::mutex mutex;
    generation current;

private:
    std::filesystem::path path_;
    named_predicates predicates_;
    fleet_membership fleet_;
    std::vector<attachment> attachments_;
};

} // namespace detail

settings::settings(const executor_arg& executor, std::filesystem::path file, named_predicates predicates,
                   fleet_membership fleet)
    : core_(std::make_shared<detail::settings_core>(executor, std::move(file), std::move(predicates),
                                                    std::move(fleet)))
{
    reload();
}

pipeline<> settings::pipeline(std::string_view name) const
{
    return pipeline(pipeline_builder(core_->executor, name));
}

circuit_breaker settings::circuit_breaker(std::string_view name) const
{
    const std::lock_guard lock(core_->mutex);
    const auto found = core_->current.shared.find(name);
    if (found == core_->current.shared.end() || !found->second.breaker)
        detail::complain(core_->current.file->root(), "policies." + std::string(name),
                         "must be there, and be one circuit_breaker");
    return *found->second.breaker;
}

std::vector<std::string> settings::pipeline_names() const
{
    const std::lock_guard lock(core_->mutex);
    const auto names = detail::keys_of(core_->current.pipelines);
    return {names.begin(), names.end()};
}

void settings::reload() const
{
    core_->load();
}

void settings::attach(const detail::shared_source& source) const
{
    core_->attach(source);
}

} // namespace breakwater
