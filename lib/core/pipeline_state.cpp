#include "pipeline_state.hpp"

#include "drain.hpp"
#include "observe/observer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace breakwater::detail {

void stage_list_pin::retire() noexcept
{
    const std::shared_ptr<stage_list_pin> kept = std::move(self);
    const shared_stages ended = std::move(stages);
    holders.store(spare, std::memory_order_release);
}

pipeline_state::pipeline_state(stage_list first, result_types accepted)
    : name_(first.name),
      first_stage_(first.stages.empty() ? nullptr : first.stages.front().get()),
      drain_(first.drain),
      accepted_(accepted)
{
    first.observed_by = nullptr;
    change_to(std::move(first));
}

void pipeline_state::replace(stage_list next)
{
    if (next.needs_one_result_type && accepted_ == result_types::any)
        throw std::invalid_argument("breakwater: pipeline '" + name_ +
                                    "' was made for calls of any type, so it cannot be given a fallback, a "
                                    "cache or fail_if; make it with a pipeline_builder for that type");
    const std::lock_guard lock(changing_);
    next.name = name_;
    next.drain = drain_;
    const shared_stages replaced = current();
    next.observed_by = replaced->observed_by;
    change_to(surrounded(std::move(next)), replaced);
}

void pipeline_state::surround(std::shared_ptr<stage> outermost, std::shared_ptr<stage> innermost)
{
    const std::lock_guard lock(changing_);
    if (outermost_)
        throw std::invalid_argument("breakwater: pipeline '" + name_ + "' is traced already");
    outermost_ = std::move(outermost);
    innermost_ = std::move(innermost);
    const shared_stages replaced = current();
    change_to(surrounded(*replaced), replaced);
}

stage_list pipeline_state::surrounded(stage_list inner) const
{
    if (outermost_) {
        inner.add(innermost_);
        inner.add(outermost_);
        std::ranges::rotate(inner.entries, inner.entries.end() - 1);
        std::ranges::rotate(inner.stages, inner.stages.end() - 1);
    }
    return inner;
}

void pipeline_state::observe(const std::shared_ptr<observer>& by)
{
    const std::lock_guard lock(changing_);
    stage_list next = *current();
    if (next.observed_by && next.observed_by != by && next.observed_by->stream())
        throw std::invalid_argument("breakwater: pipeline '" + name_ + "' is in another registry");
    next.observed_by = by;
    change_to(std::move(next));
}

// Calls from now on get new shares, so that the holders of the old ones are the calls that were running.
void pipeline_state::close(std::uint32_t drain_number)
{
    const std::lock_guard lock(changing_);
    if (std::uint32_t open = 0; drain_->number.compare_exchange_strong(open, drain_number))
        publish(current());
}

std::int64_t pipeline_state::running_since_closed()
{
    const std::lock_guard lock(sharing_);
    std::int64_t running = drain_->let_through;
    for (const auto& share : shares_)
        if (!share->is_after_closing)
            running += std::max<std::int64_t>(share->holders, 0);
    return running;
}

[[gnu::noinline]] pinned_stages pipeline_state::hold_anew()
{
    const std::lock_guard lock(sharing_);
    std::atomic<stage_list_pin*>& own = shards_[this_thread_shard().index];
    if (!own.load(std::memory_order_relaxed)) {
        const auto spare = std::ranges::find_if(shares_, [](const auto& each) {
            return each->holders.load(std::memory_order_acquire) == stage_list_pin::spare;
        });
        const auto& share =
            spare != shares_.end() ? *spare : shares_.emplace_back(std::make_shared<stage_list_pin>());
        share->self = share;
        share->stages = current_;
        share->is_after_closing = drain_ && drain_->number != 0;
        share->holders.store(1, std::memory_order_release);
        own.store(share.get(), std::memory_order_release);
    }
    pinned_stages held(own.load(std::memory_order_relaxed));
    held->holders.fetch_add(1, std::memory_order_relaxed);
    return held;
}

void pipeline_state::change_to(stage_list next, const shared_stages& replaced)
{
    const shared_stages shared = std::make_shared<stage_list>(std::move(next));
    publish(shared);
    if (shared->observed_by)
        shared->observed_by->follow(shared, replaced);
}

void pipeline_state::publish(shared_stages next) noexcept
{
    std::array<pinned_stages, shard_count> outdated; // they end outside the lock
    const std::lock_guard lock(sharing_);
    current_.swap(next);
    for (std::size_t i = 0; i < shard_count; ++i)
        if (shards_[i].load(std::memory_order_relaxed))
            outdated[i].reset(shards_[i].exchange(nullptr));
}

shared_state make_state(stage_list stages, result_types accepted)
{
    stages.drain = std::make_shared<drain_state>();
    return std::make_shared<pipeline_state>(std::move(stages), accepted);
}

shared_state make_state(const std::vector<std::shared_ptr<stage>>& stages, result_types accepted)
{
    stage_list list;
    for (const std::shared_ptr<stage>& each : stages)
        list.add(each);
    list.needs_one_result_type = accepted == result_types::one;
    return std::make_shared<pipeline_state>(std::move(list), accepted);
}

shared_stages current_stages(pipeline_state& state)
{
    return state.current();
}

pinned_stages pin_stages(pipeline_state& state)
{
    return state.hold();
}

stage& first_stage(const pipeline_state& state) noexcept
{
    return state.first_stage();
}

const std::string& name_of(const pipeline_state& state) noexcept
{
    return state.name();
}

void replace_stages(pipeline_state& state, stage_list next)
{
    state.replace(std::move(next));
}

} // namespace breakwater::detail
