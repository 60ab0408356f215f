#include "context_service.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/system/system_error.hpp>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace breakwater::testing {

using detail::context_service;

namespace {

bool waits_for_a_thread(asio::io_context& context)
{
    constexpr duration stuck_after = std::chrono::seconds(1);
    const auto& awaited = context_service::of(context).clock().awaited;
    return awaited.count > 0 && clock_type::now() < awaited.last_progress + stuck_after;
}

} // namespace

virtual_time::virtual_time(asio::io_context& context, std::uint64_t seed) : seed_(seed)
{
    attach(context);
}

void virtual_time::attach(asio::io_context& context)
{
    context_service::of(context).clock().set(now());
    seed(context, seed_++);
    contexts_.push_back(&context);
    running_.push_back(&context);
}

void virtual_time::pause(asio::io_context& context)
{
    std::erase(running_, &context);
}

void virtual_time::detach(asio::io_context& context)
{
    pause(context);
    std::erase(contexts_, &context);
}

void virtual_time::poll()
{
    for (std::size_t handled = 1; handled != 0;) {
        handled = 0;
        for (asio::io_context* context : running_) {
            context_service::of(*context).deadlines().expire_due();
            context->restart();
            handled += context->poll();
            if (waits_for_a_thread(*context)) {
                context->restart();
                context->run_one_for(std::chrono::milliseconds(1));
                ++handled;
            }
        }
    }
}

void virtual_time::jump(time_span by)
{
    elapsed_ = later(now(), std::max(by.get(), duration::zero())).time_since_epoch();
    for (asio::io_context* context : contexts_)
        context_service::of(*context).clock().set(now());
    for (asio::io_context* context : contexts_)
        context_service::of(*context).deadlines().expire_due();
}

void virtual_time::advance(time_span by)
{
    const time_point end = later(now(), by.get());
    poll();
    while (next_timer() <= end && advance_to_next_timer()) {
    }
    jump(end - now());
}

bool virtual_time::advance_to_next_timer()
{
    poll();
    const time_point next = next_timer();
    if (next == never)
        return false;
    jump(next - now());
    poll();
    return true;
}

void virtual_time::run()
{
    while (advance_to_next_timer()) {
    }
}

void virtual_time::run_to_end(asio::awaitable<void> scenario)
{
    const auto ending = std::make_shared<std::optional<std::exception_ptr>>();
    asio::co_spawn(*contexts_.at(0), std::move(scenario),
                   [ending](const std::exception_ptr& thrown) { ending->emplace(thrown); });
    poll();
    while (!*ending)
        if (!advance_to_next_timer())
            throw std::logic_error(
                "breakwater: the scenario waits for something that is not on virtual time");
    if (**ending)
        std::rethrow_exception(**ending);
}

time_point virtual_time::next_timer() const
{
    time_point next = never;
    for (asio::io_context* context : contexts_)
        next = std::min(next, context_service::of(*context).deadlines().earliest());
    return next;
}

asio::awaitable<void> sleep(time_span length)
{
    return detail::sleep(length.get());
}

void seed(asio::execution_context& context, std::uint64_t value)
{
    context_service::of(context).random().seed(value);
}

} // namespace breakwater::testing
