#include "drill.hpp"

#include "gateway.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <cstdio>

namespace shop {
namespace {

using namespace std::chrono_literals;

class drill {
public:
    drill(const asio::any_io_executor& executor, bool is_protected)
        : is_protected_(is_protected),
          price_(executor, "19.99"),
          stock_(executor, "42"),
          reviews_(executor, R"(["good"])"),
          breaker_(executor, breaker_options),
          tick_(executor, std::chrono::steady_clock::now()),
          front_(executor, [this](request question) { return gateway_.answer(std::move(question)); }),
          clients_(front_.address())
    {
        gateway_.price.get = [this](std::string target) { return get(price_.address(), std::move(target)); };
        gateway_.stock.get = [this](std::string target) { return get_stock(std::move(target)); };
        gateway_.reviews.get = [this](std::string target) {
            return get(reviews_.address(), std::move(target));
        };
        if (is_protected) {
            gateway_.price.guard =
                protect(executor, "price", bw::circuit_breaker(executor, breaker_options), "null");
            gateway_.stock.guard = protect(executor, "stock", breaker_, "null");
            gateway_.reviews.guard =
                protect(executor, "reviews", bw::circuit_breaker(executor, breaker_options), "[]");
        }
        breaker_.on_state_change([this](const bw::state_change& change) {
            result_.trial_rounds += change.to == bw::circuit_state::half_open ? 1 : 0;
            result_.has_recovered = change.to == bw::circuit_state::closed;
        });
    }

    asio::awaitable<void> run(drill_plan plan)
    {
        std::puts("   time  stock    breaker    answered  degraded  failed  reached stock   p99 ms");
        asio::co_spawn(tick_.get_executor(), clients_.run(), asio::detached);
        co_await watch("healthy", plan.before);
        const int reached_before = stock_.requests();
        stock_.set(plan.kind);
        co_await watch("BROKEN", plan.outage);
        result_.reached_while_sick = stock_.requests() - reached_before;
        stock_.set(fault::none);
        co_await watch("healed", plan.after);

        clients_.stop();
        while (clients_.in_flight() != 0)
            co_await wait(10ms);
        result_.clients.add(clients_.take());
        front_.close();
        for (mock_service* each : {&price_, &stock_, &reviews_})
            each->stop();
    }

    const drill_result& result() const noexcept { return result_; }

private:
    // Runs in the same turn as the breaker's decision, so it sees the state that admitted the call.
    asio::awaitable<response> get_stock(std::string target)
    {
        const bw::circuit_state state = breaker_.state();
        result_.sent_while_open += state == bw::circuit_state::open ? 1 : 0;
        result_.trials += state == bw::circuit_state::half_open ? 1 : 0;
        const auto counted = stock_calls_;
        result_.most_in_flight = std::max(result_.most_in_flight, static_cast<int>(counted.use_count()) - 1);
        co_return co_await get(stock_.address(), std::move(target));
    }

    asio::awaitable<void> wait(std::chrono::milliseconds length)
    {
        elapsed_ += length;
        tick_.expires_at(tick_.expiry() + length);
        return tick_.async_wait(asio::use_awaitable);
    }

    asio::awaitable<void> watch(const char* health, std::chrono::milliseconds length)
    {
        for (const auto end = elapsed_ + length; elapsed_ < end;) {
            const int reached_before = stock_.requests();
            co_await wait(500ms);
            const tally recent = clients_.take();
            const std::string state(is_protected_ ? to_string(breaker_.state()) : "-");
            std::printf("%6.1fs  %-8s %-10s %8d %9d %7d %14d %8.1f\n",
                        std::chrono::duration<double>(elapsed_).count(), health, state.c_str(),
                        recent.answered, recent.degraded, recent.failed, stock_.requests() - reached_before,
                        recent.p99_ms());
            std::fflush(stdout);
            result_.clients.add(recent);
        }
    }

    bool is_protected_;
    mock_service price_;
    mock_service stock_;
    mock_service reviews_;
    bw::circuit_breaker breaker_;
    asio::steady_timer tick_;
    gateway gateway_;
    server front_;
    traffic clients_;
    std::shared_ptr<int> stock_calls_ = std::make_shared<int>(); // each call in flight holds a copy
    std::chrono::milliseconds elapsed_{};
    drill_result result_;
};

} // namespace

drill_result run_drill(const drill_plan& plan, bool is_protected)
{
    asio::io_context context(1);
    drill whole(context.get_executor(), is_protected);
    asio::co_spawn(context, whole.run(plan), [](const std::exception_ptr& thrown) {
        if (thrown)
            std::rethrow_exception(thrown);
    });
    context.run();
    return whole.result();
}

} // namespace shop
