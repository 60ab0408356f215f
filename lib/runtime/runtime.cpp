#include "runtime.hpp"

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
    runtime* found = nullptr;
    std::uint64_t destroyed = 0;
};

constinit thread_local last_lookup last;

// A new context may have a dead one's address.
constinit std::atomic<std::uint64_t> runtimes_destroyed = 0;

[[gnu::noinline]] void look_up(asio::execution_context& context, std::uint64_t destroyed)
{
    last = {&context, &asio::use_service<runtime>(context), destroyed};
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

runtime::runtime(asio::execution_context& context)
    : service(context),
      only_thread_(has_concurrency_hint_one(context) ? nullptr : this),
      deadlines_(context, clock_)
{
}

runtime::~runtime()
{
    runtimes_destroyed.fetch_add(1, std::memory_order_relaxed);
}

runtime& runtime::of(asio::execution_context& context)
{
    const std::uint64_t destroyed = runtimes_destroyed.load(std::memory_order_relaxed);
    if (last.context != &context || last.destroyed != destroyed)
        look_up(context, destroyed);
    return *last.found;
}

runtime& runtime::of(const asio::any_io_executor& executor)
{
    return of(asio::query(executor, asio::execution::context));
}

bool runtime::runs_serially(const asio::any_io_executor& executor) noexcept
{
    if (is_only_thread())
        return true;
    const auto facts = facts_of(executor);
    // A thread that a coroutine has merely moved to says nothing about the context.
    if (facts && !facts->is_running)
        return false;
    return note_running_thread() || (facts && facts->is_strand);
}

bool runtime::is_running(const asio::any_io_executor& executor) noexcept
{
    if (is_only_thread())
        return true;
    const auto facts = facts_of(executor);
    if (!facts || !facts->is_running)
        return false;
    note_running_thread();
    return true;
}

bool runtime::is_only_thread() const noexcept
{
    return only_thread_.load(std::memory_order_relaxed) == &last;
}

// True if it is the first, and the context claims to have no other.
bool runtime::note_running_thread() noexcept
{
    const void* seen = only_thread_.load(std::memory_order_relaxed);
    if (!seen && only_thread_.compare_exchange_strong(seen, &last))
        return true;
    if (seen != this)
        only_thread_.store(this, std::memory_order_relaxed);
    return false;
}

void runtime::shutdown()
{
    waiters_.abandon_all();
}

} // namespace breakwater::detail
