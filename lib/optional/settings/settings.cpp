#include "running_policy.hpp"

#include <algorithm>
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
    by_name<stage_list> pipelines;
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
            stage_list& stages = next_.pipelines[name];
            next_.places[name] = entry.where;
            for (const auto& each : entry.stages) {
                const auto* own = std::get_if<policy_entry>(&each);
                stages.append(*current_stages(
                    *(own ? policy("pipelines." + name, *own) : next_.shared.at(std::get<std::string>(each)))
                         .source));
            }
        }
        return std::move(next_);
    }

private:
    const running_policy& policy(const std::string& owner, const policy_entry& entry)
    {
        if (fleet_membership* fleet = is_rehearsal_ ? entry.options->fleet() : nullptr)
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
    std::weak_ptr<pipeline_state> source;
    stage_list outer;
};

stage_list whole_list(const generation& from, stage_list outer)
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

template <class... Policies>
std::vector<policy_type> types_of(std::type_identity<std::tuple<Policies...>> /*list*/)
{
    return {policy_type_of<Policies>()...};
}

std::vector<policy_type> all_types(const std::vector<policy_type>& own_types)
{
    std::vector<policy_type> types = types_of(std::type_identity<built_in_policies>());
    for (const policy_type& own : own_types) {
        if (std::ranges::find(types, own.name, &policy_type::name) != types.end())
            throw std::invalid_argument("breakwater: there is already a type of policy named '" +
                                        std::string(own.name) + "'");
        types.push_back(own);
    }
    return types;
}

} // namespace

class settings_core {
public:
    settings_core(executor_arg home, std::filesystem::path file, named_predicates named,
                  fleet_membership fleet, const std::vector<policy_type>& own_types)
        : executor(std::move(home)),
          path_(std::move(file)),
          predicates_(std::move(named)),
          fleet_(std::move(fleet)),
          types_(all_types(own_types))
    {
    }

    void report(const std::exception_ptr& refusal)
    {
        std::vector<shared_state> pipelines;
        const std::lock_guard lock(mutex);
        for (const attachment& each : attachments_)
            if (shared_state alive = each.source.lock())
                pipelines.push_back(std::move(alive));
        report_reload(pipelines, path_.string(), refusal);
    }

    void load()
    {
        const std::lock_guard lock(mutex);
        const auto file = std::make_shared<const settings_file>(path_, types_);
        std::erase_if(attachments_, [](const attachment& each) { return each.source.expired(); });

        // A rehearsal on policies of its own meets every error before anything live is touched.
        const generation nothing;
        const generation rehearsal =
            generation_maker(executor, file, nothing, true).make(predicates_, fleet_);
        for (const auto& each : rehearsal.pipelines) {
            stage_list alone;
            alone.name = each.first;
            whole_list(rehearsal, alone);
        }
        for (const attachment& each : attachments_)
            whole_list(rehearsal, each.outer);

        current = generation_maker(executor, file, current, false).make(predicates_, fleet_);
        for (const attachment& each : attachments_)
            if (const shared_state source = each.source.lock())
                replace_stages(*source, whole_list(current, each.outer));
    }

    void attach(const shared_state& source)
    {
        const std::lock_guard lock(mutex);
        const stage_list outer = *current_stages(*source);
        replace_stages(*source, whole_list(current, outer));
        // Pruned only when it must grow, so that asking for a pipeline on every call costs no more over time.
        if (attachments_.size() == attachments_.capacity())
            std::erase_if(attachments_, [](const attachment& each) { return each.source.expired(); });
        attachments_.push_back({source, outer});
    }

    template <file_policy Policy>
    Policy shared_policy(std::string_view name)
    {
        const std::lock_guard lock(mutex);
        const auto found = current.shared.find(name);
        if (found == current.shared.end() || found->second.type != Policy::type_name || !found->second.handle)
            complain(current.file->root(), "policies." + std::string(name),
                     "must be there, and be one " + std::string(Policy::type_name));
        return *static_cast<const Policy*>(found->second.handle.get());
    }

    const executor_arg executor;
    std::mutex mutex;
    generation current;

private:
    std::filesystem::path path_;
    named_predicates predicates_;
    fleet_membership fleet_;
    std::vector<policy_type> types_;
    std::vector<attachment> attachments_;
};

} // namespace detail

settings::settings(const executor_arg& executor, std::filesystem::path file, named_predicates predicates,
                   fleet_membership fleet, const std::vector<policy_type>& own_types)
    : core_(std::make_shared<detail::settings_core>(executor, std::move(file), std::move(predicates),
                                                    std::move(fleet), own_types))
{
    reload();
}

pipeline<> settings::pipeline(std::string_view name) const
{
    return pipeline(pipeline_builder(core_->executor, name));
}

circuit_breaker settings::circuit_breaker(std::string_view name) const
{
    return core_->shared_policy<breakwater::circuit_breaker>(name);
}

balancer settings::balancer(std::string_view name) const
{
    return core_->shared_policy<breakwater::balancer>(name);
}

std::vector<std::string> settings::pipeline_names() const
{
    const std::lock_guard lock(core_->mutex);
    const auto names = detail::keys_of(core_->current.pipelines);
    return {names.begin(), names.end()};
}

void settings::reload() const
{
    try {
        core_->load();
    } catch (...) {
        core_->report(std::current_exception());
        throw;
    }
    core_->report(nullptr);
}

void settings::attach(const detail::shared_state& source) const
{
    core_->attach(source);
}

} // namespace breakwater
