#include "context_service.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <cstdint>
#include <typeinfo>

namespace breakwater::detail {
namespace {

/// Where the calling thread is, as seen from an executor.
enum class position { unknown, outside, inside, inside_strand };

template <class Executor>
inline constexpr bool is_strand = false;

template <class Inner>
inline constexpr bool is_strand<asio::strand<Inner>> = true;

template <class Known, class... Others>
position position_among(const asio::any_io_executor& executor) noexcept
{
    if (const auto* known = executor.target<Known>()) {
        if (!known->running_in_this_thread())
            return position::outside;
        return is_strand<Known> ? position::inside_strand : position::inside;
    }
    if constexpr (sizeof...(Others) != 0)
        return position_among<Others...>(executor);
    else
        return position::unknown;
}

// Asking for a type that it does not hold compares names, so the usual ones come first.
position position_in(const asio::any_io_executor& executor) noexcept
{
    using plain = asio::io_context::executor_type;
    using pool = asio::thread_pool::executor_type;
    if (&executor.target_type() == &typeid(plain))
        return position_among<plain>(executor);
    return position_among<asio::strand<plain>, plain, asio::strand<asio::any_io_executor>, asio::strand<pool>,
                          pool>(executor);
}

} // namespace

context_service::context_service(asio::execution_context& context)
    : threading_(threading_of(context)),
      only_thread_(threading_.has_one_thread ? nullptr : this),
      deadlines_(context, clock_, sharing::between_threads),
      unlocked_deadlines_(context, clock_, sharing::none)
{
}

/// Ties a `context_service` to the life of its context.
class context_service::asio_service final : public asio::execution_context::service {
public:
    using key_type = asio_service;

    explicit asio_service(asio::execution_context& context)
        : service(context), shared_(std::make_shared<context_service>(context))
    {
    }
    asio_service(const asio_service&) = delete;
    asio_service& operator=(const asio_service&) = delete;
    ~asio_service() override { contexts_destroyed.fetch_add(1, std::memory_order_relaxed); }

    context_service& get() const noexcept { return *shared_; }

private:
    void shutdown() override { shared_->shut_down(); }

    void notify_fork(asio::execution_context::fork_event event) override
    {
        if (event == asio::execution_context::fork_child)
            shared_->random().diverge();
    }

    std::shared_ptr<context_service> shared_;
};

context_service& context_service::look_up(asio::execution_context& context, std::uint64_t destroyed)
{
    last = {&context, &asio::use_service<asio_service>(context).get(), destroyed, nullptr, nullptr};
    return *last.found;
}

strand_pool& context_service::strands()
{
    if (last.pool_owner != this || last.destroyed != contexts_destroyed.load(std::memory_order_relaxed)) {
        const std::lock_guard lock(pools_mutex_);
        last.pool = &strand_pools_.try_emplace(std::this_thread::get_id(), *this).first->second;
        last.pool_owner = this;
    }
    return *last.pool;
}

bool context_service::ask_if_serial(const asio::any_io_executor& executor) noexcept
{
    const position found = position_in(executor);
    // A thread that a coroutine has merely moved to says nothing about the context.
    if (found == position::outside)
        return false;
    return note_running_thread() || found == position::inside_strand;
}

bool context_service::ask_if_running(const asio::any_io_executor& executor) noexcept
{
    const position found = position_in(executor);
    if (found == position::unknown || found == position::outside)
        return false;
    note_running_thread();
    return true;
}

// True if it is the first, and the context claims to have no other.
bool context_service::note_running_thread() noexcept
{
    const void* seen = only_thread_.load(std::memory_order_relaxed);
    if (!seen && only_thread_.compare_exchange_strong(seen, &last))
        return true;
    if (seen != this)
        only_thread_.store(this, std::memory_order_relaxed);
    return false;
}

void context_service::shut_down()
{
    has_shut_down_.store(true, std::memory_order_relaxed);
    waiters_.abandon_all();
    deadlines_.shut_down();
    unlocked_deadlines_.shut_down();
    for (auto& each : strand_pools_)
        each.second.clear();
    const std::lock_guard lock(handles_mutex);
    handles.clear_and_dispose([](handle_executors* each) {
        each->inner = nullptr;
        each->strand = nullptr;
    });
}

} // namespace breakwater::detail
