#include "context_service.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <cstdint>
#include <set>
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

struct service_set {
    std::mutex mutex;
    std::set<std::weak_ptr<context_service>, std::owner_less<>> members;
};

service_set& live_services()
{
    // Never destroyed: a static `io_context` may shut down after this file's statics have gone.
    static auto& set = *new service_set;
    return set;
}

} // namespace

context_service::context_service(asio::execution_context& context)
    : threading_(threading_of(context)),
      only_thread_(threading_.has_one_thread ? nullptr : this),
      deadlines_(context, clock_, sharing::between_threads),
      unlocked_deadlines_(context, clock_, sharing::none)
{
}

context_service::asio_service::asio_service(asio::execution_context& context)
    : cached_service(context), shared_(std::make_shared<context_service>(context))
{
    const std::lock_guard lock(live_services().mutex);
    live_services().members.insert(shared_);
}

void context_service::asio_service::shutdown()
{
    std::unique_lock lock(live_services().mutex);
    live_services().members.erase(shared_);
    lock.unlock();
    shared_->shut_down();
}

void context_service::asio_service::notify_fork(asio::execution_context::fork_event event)
{
    if (event == asio::execution_context::fork_child)
        shared_->random().diverge();
}

std::vector<std::shared_ptr<context_service>> context_service::all()
{
    const std::lock_guard lock(live_services().mutex);
    std::vector<std::shared_ptr<context_service>> found;
    for (const auto& each : live_services().members)
        if (auto service = each.lock())
            found.push_back(std::move(service));
    return found;
}

void context_service::visit_timers(const std::function<void(timer_entry&)>& visit)
{
    const std::lock_guard lock(handles_mutex);
    if (has_shut_down() || !(accepts_posts_from_other_threads() || is_only_thread()))
        return;
    deadlines_.visit_all(visit);
    if (on_only_thread_.inner)
        asio::post(on_only_thread_.inner, [this, visit] { unlocked_deadlines_.visit_all(visit); });
}

strand_pool& context_service::strands()
{
    if (last.owner != this || last.generation != asio_service::generation()) {
        const std::lock_guard lock(pools_mutex_);
        last = {this, asio_service::generation(),
                &strand_pools_.try_emplace(std::this_thread::get_id(), *this).first->second};
    }
    return *last.found;
}

bool context_service::ask_if_serial(const asio::any_io_executor& executor) noexcept
{
    const position found = position_in(executor);
    // A thread that a coroutine has merely moved to says nothing about the context.
    if (found == position::outside)
        return false;
    return note_running_thread(executor) || found == position::inside_strand;
}

bool context_service::ask_if_running(const asio::any_io_executor& executor) noexcept
{
    const position found = position_in(executor);
    if (found == position::unknown || found == position::outside)
        return false;
    note_running_thread(executor);
    return true;
}

// True if it is the first, and the context claims to have no other.
bool context_service::note_running_thread(const asio::any_io_executor& executor) noexcept
{
    const void* seen = only_thread_.load(std::memory_order_relaxed);
    if (!seen && only_thread_.compare_exchange_strong(seen, &last)) {
        const std::lock_guard lock(handles_mutex);
        on_only_thread_.inner = asio::prefer(executor, asio::execution::outstanding_work.untracked);
        handles.push_back(on_only_thread_);
        return true;
    }
    if (seen != this)
        only_thread_.store(this, std::memory_order_relaxed);
    return false;
}

void context_service::shut_down()
{
    std::unique_lock lock(handles_mutex);
    has_shut_down_.store(true, std::memory_order_relaxed);
    lock.unlock();
    waiters_.abandon_all();
    deadlines_.shut_down();
    unlocked_deadlines_.shut_down();
    for (auto& each : strand_pools_)
        each.second.clear();
    lock.lock();
    handles.clear_and_dispose([](handle_executors* each) {
        each->inner = nullptr;
        each->strand = nullptr;
    });
}

} // namespace breakwater::detail
