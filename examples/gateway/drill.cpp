#include "drill.hpp"

#include "gateway.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <cstdio>

namespace shop {
namespace {

using namespace std::chrono_literals;

class drill {
public:
    drill(const asio::any_io_executor& executor, bool is_protected)
        : services_(executor),
          tick_(executor, std::chrono::steady_clock::now()),
          gateway_{connect("price", {services_.price.url()}, "null", is_protected),
                   connect("stock", services_.stock_urls(), "null", is_protected),
                   connect("reviews", {services_.reviews.url()}, "[]", is_protected)},
          front_(executor, [this](request question) { return gateway_.answer(std::move(question)); }),
          clients_(executor, front_.url())
    {
    }

    asio::awaitable<void> run(drill_plan plan)
    {
        std::puts("   time  stock service  ejected  answered  degraded  failed  reached stock   p99 ms");
        asio::co_spawn(tick_.get_executor(), clients_.run(), asio::detached);
        co_await watch("healthy", plan.healthy);

        services_.set_stock(plan.kind, 1);
        result_.with_one_lost = co_await watch("1 of 3 BROKEN", plan.one_lost);

        services_.set_stock(plan.kind, 3);
        co_await watch("ALL BROKEN", plan.all_lost - 1s);
        const int reached_before = services_.stock_requests();
        co_await watch("ALL BROKEN", 1s);
        result_.attempts_with_all_lost = services_.stock_requests() - reached_before;

        services_.set_stock(fault::none, 3);
        co_await watch("healed", plan.healed - row_length);
        result_.at_the_end = co_await watch("healed", row_length);

        clients_.stop();
        while (clients_.in_flight() != 0)
            co_await wait(10ms);
        result_.clients.add(clients_.take());
        front_.close();
        services_.stop();
    }

    const drill_result& result() const noexcept { return result_; }

private:
    static constexpr auto row_length = 500ms;

    bw::http::client connect(const std::string& name, const std::vector<std::string>& urls,
                             const std::string& spare, bool is_protected)
    {
        const auto executor = tick_.get_executor();
        return {executor,
                name,
                urls,
                {.pipeline = is_protected ? protect(executor, name, spare) : bw::pipeline<response>()}};
    }

    long ejected_replicas() const
    {
        for (const bw::stage_info& each : gateway_.stock.pipeline().describe().stages)
            if (each.endpoints)
                return each.endpoints->ejected;
        return 0;
    }

    asio::awaitable<void> wait(std::chrono::milliseconds length)
    {
        elapsed_ += length;
        tick_.expires_at(tick_.expiry() + length);
        return tick_.async_wait(asio::use_awaitable);
    }

    asio::awaitable<tally> watch(const char* health, std::chrono::milliseconds length)
    {
        tally whole;
        for (const auto end = elapsed_ + length; elapsed_ < end;) {
            const int reached_before = services_.stock_requests();
            co_await wait(row_length);
            const tally recent = clients_.take();
            std::printf("%6.1fs  %-14s %7ld %9d %9d %7d %14d %8.1f\n",
                        std::chrono::duration<double>(elapsed_).count(), health, ejected_replicas(),
                        recent.answered, recent.degraded, recent.failed,
                        services_.stock_requests() - reached_before, recent.p99_ms());
            std::fflush(stdout);
            whole.add(recent);
        }
        result_.clients.add(whole);
        co_return whole;
    }

    services services_;
    asio::steady_timer tick_;
    gateway gateway_;
    server front_;
    traffic clients_;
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
