#include "plan_source.hpp"

#include "observe/observer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace breakwater::detail {

void plan_share::retire() noexcept
{
    const std::shared_ptr<plan_share> kept = std::move(self);
    const shared_plan ended = std::move(stages);
    holders.store(spare, std::memory_order_release);
}

plan_source::plan_source(plan first)
    : name_(first.name), first_stage_(first.stages.empty() ? nullptr : first.stages.front().get())
{
    first.observed_by = nullptr;
    change_to(std::move(first));
}

void plan_source::replace(plan next)
{
    const std::lock_guard lock(changing_);
    next.name = name_;
    const shared_plan replaced = current();
    next.observed_by = replaced->observed_by;
    change_to(std::move(next), replaced);
}

void plan_source::observe(const std::shared_ptr<observer>& by)
{
    const std::lock_guard lock(changing_);
    plan next = *current();
    if (next.observed_by && next.observed_by != by && next.observed_by->is_listed())
        throw std::invalid_argument("breakwater: pipeline '" + name_ + "' is in another registry");
    next.observed_by = by;
    change_to(std::move(next));
}

[[gnu::noinline]] held_plan plan_source::hold_anew()
{
    const std::lock_guard lock(sharing_);
    std::atomic<plan_share*>& own = shards_[this_thread_shard()];
    if (!own.load(std::memory_order_relaxed)) {
        const auto spare = std::ranges::find_if(shares_, [](const auto& each) {
            return each->holders.load(std::memory_order_acquire) == plan_share::spare;
        });
        const auto& share =
            spare != shares_.end() ? *spare : shares_.emplace_back(std::make_shared<plan_share>());
        share->self = share;
        share->stages = current_;
        share->holders.store(1, std::memory_order_release);
        own.store(share.get(), std::memory_order_release);
    }
    held_plan held(own.load(std::memory_order_relaxed));
    held->holders.fetch_add(1, std::memory_order_relaxed);
    return held;
}

void plan_source::change_to(plan next, const shared_plan& replaced)
{
    const shared_plan shared = std::make_shared<plan>(std::move(next));
    publish(shared);
    if (shared->observed_by)
        shared->observed_by->follow(shared, replaced);
}

void plan_source::publish(shared_plan next) noexcept
{
    std::array<held_plan, shard_count> outdated; // they end outside the lock
    const std::lock_guard lock(sharing_);
    current_.swap(next);
    for (std::size_t i = 0; i < shard_count; ++i)
        if (shards_[i].load(std::memory_order_relaxed))
            outdated[i].reset(shards_[i].exchange(nullptr));
}

shared_source source_of(plan stages)
{
    return std::make_shared<plan_source>(std::move(stages));
}

shared_source source_of(std::shared_ptr<stage> only)
{
    plan stages;
    stages.add(std::move(only));
    return source_of(std::move(stages));
}

shared_plan current_plan(plan_source& source) noexcept
{
    return source.current();
}

held_plan hold_plan(plan_source& source)
{
    return source.hold();
}

stage& first_stage(const plan_source& source) noexcept
{
    return source.first_stage();
}

const std::string& name_of(const plan_source& source) noexcept
{
    return source.name();
}

void replace_plan(plan_source& source, plan next)
{
    source.replace(std::move(next));
}

} // namespace breakwater::detail
