// One instance of a fleet, with a pretend service. It obeys lines on its input, answers each with a line of
// figures, and ends when its input does.

#include <breakwater/breakwater.hpp>
#include <breakwater/fleet.hpp>
#include <breakwater/testing.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>
#include <limits>
#include <map>
#include <sstream>

namespace {

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

class instance {
public:
    instance(const asio::any_io_executor& ex, const boost::redis::config& store)
        : fleet_(ex, store),
          registry_(ex),
          breaker_(ex, {.open_for = 1s, .trial_calls = 3, .name = "service {\r\n}", .fleet = fleet_}),
          quota_(ex, {.limit = 1000, .burst = 400, .name = "service", .fleet = fleet_}),
          observed_(registry_.add(
              bw::pipeline_builder{ex, "p"}.circuit_breaker(breaker_).rate_limiter(quota_).build()))
    {
        registry_.on_event([this](const bw::event& happened) {
            ++figures_[std::string(to_string(happened.kind))];
            figures_["secrets"] += to_string(happened).find("hunter2") != std::string::npos ? 1 : 0;
            if (happened.change && happened.change->to == bw::circuit_state::open)
                figures_["opened_at_us"] = happened.at.time_since_epoch() / 1us;
        });
    }

    asio::awaitable<void> run()
    {
        const auto ex = co_await asio::this_coro::executor;
        asio::co_spawn(ex, make_traffic(), asio::detached);
        asio::posix::stream_descriptor input(ex, STDIN_FILENO);
        for (std::string buffer;;) {
            const auto [error, length] = co_await asio::async_read_until(
                input, asio::dynamic_buffer(buffer), '\n', asio::as_tuple(asio::use_awaitable));
            if (error)
                break;
            std::istringstream line(buffer.substr(0, length));
            buffer.erase(0, length);
            std::string order;
            line >> order;
            co_await obey(order, line);
            answer();
        }
        is_over_ = true;
        fleet_.close();
    }

private:
    using any_policy = bw::policy<bw::any_result, bw::repeats::no>;

    asio::awaitable<void> obey(const std::string& order, std::istream& rest)
    {
        if (order == "service") {
            rest >> service_;
        } else if (order == "demand") {
            rest >> demand_;
        } else if (order == "trip") {
            service_ = "down";
            for (int i = 0; i < 5; ++i)
                co_await call_service();
        } else if (order == "force") {
            co_await fleet_.force_open(breaker_.describe().stages[0].name);
        } else if (order == "reset") {
            co_await fleet_.reset(breaker_.describe().stages[0].name);
        } else if (order == "force_alone") {
            breaker_.force_open();
        } else if (order == "reset_alone") {
            breaker_.reset();
        } else if (order == "time") {
            const auto ex = breaker_.get_executor();
            co_await compare("breaker_ps", breaker_, bw::circuit_breaker{ex});
            const bw::rate_limiter shared{ex, {.limit = 1'000'000'000, .name = "large", .fleet = fleet_}};
            co_await compare("quota_ps", shared, bw::rate_limiter{ex, {.limit = 1'000'000'000}});
        }
    }

    // Runs alternate, so that a slow spell of the machine falls on both.
    asio::awaitable<void> compare(std::string figure, any_policy in_fleet, any_policy alone)
    {
        co_await bw::testing::sleep(50ms);
        long long& least_in_fleet = figures_[figure] = std::numeric_limits<long long>::max();
        long long& least_alone = figures_["local_" + figure] = least_in_fleet;
        for (int run = 0; run < 50; ++run) {
            least_in_fleet = std::min(least_in_fleet, co_await picoseconds_a_call(in_fleet));
            least_alone = std::min(least_alone, co_await picoseconds_a_call(alone));
        }
    }

    static asio::awaitable<long long> picoseconds_a_call(any_policy policy)
    {
        constexpr int calls = 2000;
        const auto began = bw::clock_type::now();
        for (int i = 0; i < calls; ++i)
            co_await policy([]() -> asio::awaitable<void> { co_return; });
        co_return (bw::clock_type::now() - began) / 1ns * 1000 / calls;
    }

    void answer()
    {
        const auto stages = observed_.describe().stages;
        figures_["state"] = static_cast<int>(breaker_.state());
        figures_["connected"] = stages[0].reaches_fleet.value() && stages[1].reaches_fleet.value() ? 1 : 0;
        for (const auto& [name, value] : figures_)
            std::cout << name << ' ' << value << ' ';
        std::cout << '\n' << std::flush;
    }

    asio::awaitable<bw::error_code> serve()
    {
        figures_["trials"] += breaker_.state() == bw::circuit_state::half_open ? 1 : 0;
        if (service_ == "down")
            co_return asio::error::connection_refused;
        co_await bw::testing::sleep(service_ == "hung" ? 1h : 20ms);
        co_return bw::error_code();
    }

    asio::awaitable<void> call_service()
    {
        const bw::error_code error = co_await breaker_([this] { return serve(); });
        ++figures_[error ? "failed" : "succeeded"];
    }

    asio::awaitable<void> make_traffic()
    {
        const auto ex = co_await asio::this_coro::executor;
        double owed = 0;
        for (auto last = bw::clock_type::now(); !is_over_;) {
            co_await bw::testing::sleep(5ms);
            if (service_ != "idle")
                asio::co_spawn(ex, call_service(), asio::detached);
            const auto now = bw::clock_type::now();
            owed += std::chrono::duration<double>(now - std::exchange(last, now)).count() * demand_;
            while (owed >= 1) {
                --owed;
                const auto taken =
                    co_await quota_([]() -> asio::awaitable<void> { co_return; }, bw::as_outcome);
                ++figures_[taken ? "admitted" : "limited"];
            }
        }
    }

    bw::fleet fleet_;
    bw::registry registry_;
    bw::circuit_breaker breaker_;
    bw::rate_limiter quota_;
    bw::pipeline<> observed_;
    std::map<std::string, long long> figures_;
    std::string service_ = "idle";
    double demand_ = 0;
    bool is_over_ = false;
};

} // namespace

int main(int argc, char** argv)
{
    if (argc != 3) {
        std::cerr << "usage: fleet_instance PORT PASSWORD\n";
        return 2;
    }
    boost::redis::config store;
    store.addr = {"127.0.0.1", argv[1]};
    store.password = argv[2];
    store.reconnect_wait_interval = 100ms;
    asio::io_context context(1);
    instance self(context.get_executor(), store);
    asio::co_spawn(context, self.run(), [](const std::exception_ptr& thrown) {
        if (thrown)
            std::rethrow_exception(thrown);
    });
    context.run_for(3min);
}
