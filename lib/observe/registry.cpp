#include "core/drain.hpp"
#include "event_stream.hpp"
#include "observer.hpp"

#include <breakwater/registry.hpp>

#include <set>
#include <stdexcept>

namespace breakwater {

class detail::registry_core {
public:
    explicit registry_core(const asio::any_io_executor& executor)
        : stream(std::make_shared<event_stream>(executor))
    {
    }

    std::shared_ptr<event_stream> stream;
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<observer>, std::less<>> observers;

    /// Superseded pipelines stay here for as long as they live, since they may have calls to drain.
    std::multimap<std::string, std::weak_ptr<pipeline_state>, std::less<>> pipelines;
};

registry::registry(const executor_arg& executor)
    : core_(std::make_shared<detail::registry_core>(executor.get()))
{
}

void registry::add(const detail::shared_state& source) const
{
    const std::string& name = source->name();
    if (name.empty())
        throw std::invalid_argument("breakwater: a pipeline needs a name to be in a registry");
    const std::lock_guard lock(core_->mutex);
    const auto known = core_->observers.find(name);
    const auto by = known != core_->observers.end()
                        ? known->second
                        : std::make_shared<detail::observer>(name, core_->stream, now());
    source->observe(by);
    core_->observers.emplace(name, by);
    for (auto [each, end] = core_->pipelines.equal_range(name); each != end;)
        each = each->second.expired() ||
                       !(each->second.owner_before(source) || source.owner_before(each->second))
                   ? core_->pipelines.erase(each)
                   : std::next(each);
    core_->pipelines.emplace(name, source);
}

void registry::remove(std::string_view name) const
{
    std::shared_ptr<detail::observer> removed; // ends outside the lock
    const std::lock_guard lock(core_->mutex);
    if (const auto known = core_->observers.find(name); known != core_->observers.end()) {
        removed = std::move(known->second);
        removed->unlist();
        core_->pipelines.erase(known->first);
        core_->observers.erase(known);
    }
}

asio::awaitable<drain_result> registry::drain(time_span allowed) const
{
    std::vector<detail::shared_state> alive;
    const std::lock_guard lock(core_->mutex);
    for (const auto& each : core_->pipelines)
        if (detail::shared_state state = each.second.lock())
            alive.push_back(std::move(state));
    return detail::drain_together(std::move(alive), allowed.get());
}

std::vector<pipeline_snapshot> registry::snapshot() const
{
    std::unique_lock lock(core_->mutex);
    const auto observers = core_->observers;
    lock.unlock();
    std::vector<pipeline_snapshot> all;
    all.reserve(observers.size());
    for (const auto& each : observers)
        all.push_back(each.second->snapshot(now(), std::chrono::minutes(1)));
    return all;
}

std::optional<pipeline_snapshot> registry::snapshot(std::string_view name) const
{
    std::unique_lock lock(core_->mutex);
    const auto known = core_->observers.find(name);
    const auto found = known != core_->observers.end() ? known->second : nullptr;
    lock.unlock();
    return found ? std::optional(found->snapshot(now(), forever)) : std::nullopt;
}

reload_history registry::reloads() const
{
    return core_->stream->reloads();
}

time_point registry::now() const noexcept
{
    return core_->stream->now();
}

void detail::report_reload(const std::vector<shared_state>& pipelines, const std::string& file,
                           const std::exception_ptr& refusal)
{
    std::set<std::shared_ptr<event_stream>> told;
    for (const shared_state& each : pipelines) {
        const auto observed_by = each->current()->observed_by;
        if (const auto stream = observed_by ? observed_by->stream() : nullptr;
            stream && told.insert(stream).second)
            stream->publish_reload(
                {.kind = refusal ? event_kind::settings_refused : event_kind::settings_applied,
                 .at = stream->now(),
                 .policy = file,
                 .code = code_of(refusal),
                 .exception = refusal});
    }
}

subscription registry::on_event(std::function<void(const event&)> listener) const
{
    return core_->stream->subscribe(std::move(listener));
}

std::uint64_t registry::dropped_events() const noexcept
{
    return core_->stream->dropped();
}

} // namespace breakwater
