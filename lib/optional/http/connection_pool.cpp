#include "connection_pool.hpp"

#include <breakwater/detail/asio_internals.hpp>

#include <algorithm>
#include <set>

namespace breakwater::detail {
namespace {

/// A socket must not outlive its context, though a client may outlive the context of one of its callers.
class pools_in_context final : public asio::execution_context::service {
public:
    using key_type = pools_in_context;

    explicit pools_in_context(asio::execution_context& context) : service(context) {}

    void add(const std::shared_ptr<connection_pool>& pool)
    {
        const std::lock_guard lock(mutex_);
        if (!pools_.insert(pool).second || pools_.size() < prune_at_)
            return;
        std::erase_if(pools_, [](const auto& each) { return each.expired(); });
        prune_at_ = 2 * pools_.size();
    }

private:
    void shutdown() override
    {
        for (const auto& each : pools_)
            if (const auto pool = each.lock())
                pool->forget(context());
    }

    std::mutex mutex_;
    std::set<std::weak_ptr<connection_pool>, std::owner_less<>> pools_;
    std::size_t prune_at_ = 0;
};

} // namespace

connection_pool::held connection_pool::take(asio::execution_context& context, bool must_check)
{
    const time_point now = home_->coarse_now();
    for (;;) {
        std::unique_lock lock(mutex_);
        drop_expired(now);
        const auto newest = std::find_if(idle_.rbegin(), idle_.rend(),
                                         [&](const held& each) { return &each->context() == &context; });
        if (newest == idle_.rend())
            return nullptr;
        held found = std::move(*newest);
        idle_.erase(std::next(newest).base());
        lock.unlock();
        if ((!must_check && found->idle_since == now) || found->is_quiet())
            return found;
    }
}

void connection_pool::give_back(held used)
{
    const std::lock_guard lock(mutex_);
    used->idle_since = home_->coarse_now();
    idle_.push_back(std::move(used));
    if (timer_set_for_ == never)
        set_timer();
}

void connection_pool::make_room(asio::execution_context& context, std::int64_t most_idle)
{
    asio::use_service<pools_in_context>(context).add(shared_from_this());
    const std::lock_guard lock(mutex_);
    while (std::ssize(idle_) > std::max<std::int64_t>(most_idle, 0))
        idle_.pop_front();
}

void connection_pool::forget(asio::execution_context& context)
{
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [&](const held& each) { return &each->context() == &context; });
}

void connection_pool::on_expiry()
{
    const std::lock_guard lock(mutex_);
    drop_expired(home_->now());
    set_timer();
}

void connection_pool::drop_expired(time_point now)
{
    while (!idle_.empty() && later(idle_.front()->idle_since, idle_timeout_) <= now)
        idle_.pop_front();
}

// Without Asio's internals a timer would hold `run()` open, so connections then expire only at the next call.
void connection_pool::set_timer()
{
    timer_set_for_ =
        idle_.empty() || !uses_asio_internals ? never : later(idle_.front()->idle_since, idle_timeout_);
    if (timer_set_for_ != never)
        home_->set_timer(*this, timer_set_for_);
}

} // namespace breakwater::detail
