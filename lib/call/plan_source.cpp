#include "plan_source.hpp"

#include "observe/observer.hpp"

#include <stdexcept>
#include <utility>

namespace breakwater::detail {

plan_source::plan_source(plan first) : name_(first.name)
{
    first.observed_by = nullptr;
    publish(std::move(first));
}

void plan_source::replace(plan next)
{
    const std::lock_guard lock(changing_);
    next.name = name_;
    next.observed_by = current()->observed_by;
    publish(std::move(next));
}

void plan_source::observe(const std::shared_ptr<observer>& by)
{
    const std::lock_guard lock(changing_);
    plan next = *current();
    if (next.observed_by && next.observed_by != by && next.observed_by->is_listed())
        throw std::invalid_argument("breakwater: pipeline '" + name_ + "' is in another registry");
    next.observed_by = by;
    publish(std::move(next));
}

void plan_source::publish(plan next)
{
    struct alignas(cache_line) owner {
        shared_plan stages;
    };

    const shared_plan shared = std::make_shared<plan>(std::move(next));
    std::array<shared_plan, shard_count> counted;
    for (shared_plan& each : counted)
        each = shared_plan(std::make_shared<owner>(owner{shared}), shared.get());
    for (std::size_t i = 0; i < shard_count; ++i) {
        const std::lock_guard lock(shards_[i].lock);
        shards_[i].stages.swap(counted[i]);
    }
    if (shared->observed_by)
        shared->observed_by->follow(shared);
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

const std::string& name_of(const plan_source& source) noexcept
{
    return source.name();
}

void replace_plan(plan_source& source, plan next)
{
    source.replace(std::move(next));
}

} // namespace breakwater::detail
