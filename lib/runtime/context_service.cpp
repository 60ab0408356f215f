#include "context_service.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <cstdint>
#include <optional>
#include <typeinfo>

namespace breakwater::detail {
namespace {

// Finding a service takes a lock and a search, so each thread remembers the last one that it found.
struct last_lookup {
    const asio::execution_context* context = nullptr;
    context_service* found = nullptr;
    std::uint64_t destroyed = 0;
    const context_service* pool_owner = nullptr;
    strand_pool* pool = nullptr;
};

constinit thread_local last_lookup last;

// A new context may have a dead one's address.
constinit std::atomic<std::uint64_t> contexts_destroyed = 0;

/// Ties a `context_service` to the life of its context.
class asio_service final : public asio::execution_context::service {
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

[[gnu::noinline]] void look_up(asio::execution_context& context, std::uint64_t destroyed)
{
    last = {&context, &asio::use_service<asio_service>(context).get(), destroyed};
}

struct executor_facts {
    bool is_strand;
    bool is_running;
};

template <class Executor>
inline constexpr bool is_strand = false;

template <class Inner>
inline constexpr bool is_strand<asio::strand<Inner>> = true;

template <class Known, class... Others>
std::optional<executor_facts> facts_among(const asio::any_io_executor& executor) noexcept
{
    if (const auto* known = executor.target<Known>())
        return executor_facts{is_strand<Known>, known->running_in_this_thread()};
    if constexpr (sizeof...(Others) != 0)
        return facts_among<Others...>(executor);
    else
        return std::nullopt;
}

// Asking for a type that it does not hold compares names, so the usual ones come first.
[[gnu::noinline]] std::optional<executor_facts> facts_of(const asio::any_io_executor& executor) noexcept
{
    using plain = asio::io_context::executor_type;
    using pool = asio::thread_pool::executor_type;
    if (&executor.target_type() == &typeid(plain))
        return facts_among<plain>(executor);
    return facts_among<asio::strand<plain>, plain, asio::strand<asio::any_io_executor>, asio::strand<pool>,
                       pool>(executor);
}

} // namespace

context_service::context_service(asio::execution_context& context)
    : threading_(threading_of(context)),
      only_thread_(threading_.has_one_thread ? nullptr : this),
      deadlines_(context, clock_)
{
}

context_service& context_service::of(asio::execution_context& context)
{
    const std::uint64_t destroyed = contexts_destroyed.load(std::memory_order_relaxed);
    if (last.context != &context || last.destroyed != destroyed)
        look_up(context, destroyed);
    return *last.found;
}

context_service& context_service::of(const asio::any_io_executor& executor)
{
    return of(asio::query(executor, asio::execution::context));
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

bool context_service::runs_serially(const asio::any_io_executor& executor) noexcept
{
    if (is_only_thread())
        return true;
    const auto facts = facts_of(executor);
    // A thread that a coroutine has merely moved to says nothing about the context.
    if (facts && !facts->is_running)
        return false;
    return note_running_thread() || (facts && facts->is_strand);
}

bool context_service::is_running(const asio::any_io_executor& executor) noexcept
{
    if (is_only_thread())
        return true;
    const auto facts = facts_of(executor);
    if (!facts || !facts->is_running)
        return false;
    note_running_thread();
    return true;
}

bool context_service::is_only_thread() const noexcept
{
    return only_thread_.load(std::memory_order_relaxed) == &last;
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
    for (auto& each : strand_pools_)
        each.second.clear();
    const std::lock_guard lock(handles_mutex);
    handles.clear_and_dispose([](handle_executors* each) {
        each->inner = nullptr;
        each->strand = nullptr;
    });
}

} // namespace breakwater::detail
