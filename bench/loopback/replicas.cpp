// The same replicas, fault and traffic, through Breakwater, nginx and HAProxy.

#include "open_loop.hpp"

#include <breakwater/testing.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <support/nginx_server.hpp>
#include <traffic/replica_model.hpp>

#include <deque>

namespace loopback {
namespace {

using traffic::replica_fault;

constexpr int workers = 8;
constexpr double offered_load = 0.45 * 3 * workers / traffic::replica_model::mean_work;
constexpr bw::duration fault_begins = 3s;
constexpr bw::duration fault_lasts = 10s;
constexpr bw::duration slow_call = 100ms;

class served_replica {
public:
    served_replica(const asio::any_io_executor& executor, std::uint64_t seed)
        : server(executor, [this](const request& /*any*/) { return answer(); }), dice_{seed}
    {
    }

    void set(replica_fault now)
    {
        fault_ = now;
        if (now == replica_fault::refuses)
            server.close();
    }

    shop::server server;

private:
    awaitable<response> answer()
    {
        const auto reply =
            model_.answer(traffic::to_seconds(bw::clock_type::now().time_since_epoch()), fault_, dice_);
        co_await bw::testing::sleep(reply.after);
        co_return shop::json_response(reply.is_good ? http::status::ok : http::status::service_unavailable,
                                      "{}");
    }

    traffic::chance dice_;
    traffic::replica_model model_{workers};
    replica_fault fault_ = replica_fault::none;
};

struct replica_set {
    explicit replica_set(const asio::any_io_executor& executor)
        : all{{{executor, 0}, {executor, 1}, {executor, 2}}}
    {
    }

    std::string configuration(const std::string& file, const std::string& port) const
    {
        std::string text = (std::ostringstream() << std::ifstream(CONFIGURATIONS "/" + file).rdbuf()).str();
        for (std::size_t i = 0; i < all.size(); ++i)
            boost::replace_all(text, '@' + std::to_string(i) + '@',
                               std::to_string(all[i].server.address().port()));
        return boost::replace_all_copy(text, "@port@", port);
    }

    std::array<served_replica, 3> all;
};

struct losses {
    int failed = 0;
    int slow = 0;

    int total() const { return failed + slow; }
    std::string text() const { return std::to_string(failed) + " + " + std::to_string(slow); }
};

awaitable<losses> send_traffic(bw::http::client through)
{
    const auto call = [&](std::size_t /*number*/) -> awaitable<bool> {
        co_return is_ok(co_await through.get("/", bw::as_outcome));
    };
    const auto records = co_await offer(offered_load, fault_begins + fault_lasts, call);
    losses found;
    for (const call_record& each : records) {
        found.failed += each.began >= fault_begins && !each.was_served ? 1 : 0;
        found.slow += each.began >= fault_begins && each.was_served && each.took > slow_call ? 1 : 0;
    }
    co_return found;
}

/// The routes run side by side, each with replicas of its own, so that they share any noise.
std::array<losses, 4> compare_routes(replica_fault trouble)
{
    asio::io_context context(1);
    const auto ex = context.get_executor();
    std::array<replica_set, 4> sets{replica_set(ex), replica_set(ex), replica_set(ex), replica_set(ex)};

    const std::string nginx_port = free_port();
    const nginx_server nginx(nginx_port, sets[2].configuration("nginx.conf", nginx_port));
    const std::string haproxy_port = free_port();
    const scratch_file haproxy_file;
    const child_process haproxy(
        {HAPROXY, "-q", "-f", haproxy_file.write(sets[3].configuration("haproxy.cfg", haproxy_port))});
    wait_until_listening(haproxy_port, "haproxy");

    const auto direct = [&](const replica_set& set, const bw::retry_options& retry) {
        return bw::http::client{
            ex,
            "direct",
            {set.all[0].server.url(), set.all[1].server.url(), set.all[2].server.url()},
            {.pipeline = bw::pipeline_builder{ex}.retry(retry).balancer({}).timeout(500ms).build()}};
    };
    const auto proxied = [&](const std::string& port) {
        return bw::http::client{
            ex, "proxied", {"http://127.0.0.1:" + port}, {.pipeline = bw::pipeline<response>()}};
    };
    const auto cause_fault = [&]() -> awaitable<void> {
        co_await bw::testing::sleep(fault_begins);
        for (replica_set& set : sets)
            for (served_replica& each : set.all)
                if (&each == set.all.data() || trouble == replica_fault::has_some_errors)
                    each.set(trouble);
    };
    std::array<losses, 4> found;
    const auto drill = [&]() -> awaitable<void> {
        auto routes =
            bw::gather(send_traffic(direct(sets[0], {})),
                       send_traffic(direct(sets[1], {.backoff = bw::constant_backoff{0ms}})),
                       send_traffic(proxied(nginx_port)), send_traffic(proxied(haproxy_port)), cause_fault());
        const auto ended = co_await std::move(routes);
        found = {std::get<0>(ended).value(), std::get<1>(ended).value(), std::get<2>(ended).value(),
                 std::get<3>(ended).value()};
    };
    run_until_done(context, drill());
    return found;
}

} // namespace

bool drill_replicas()
{
    using enum replica_fault;
    bench::print_heads(
        {"Fault", "Breakwater", "With no backoff", "nginx", "HAProxy", "At most half of the better proxy's"});
    for (const auto& [trouble, name] : {std::pair{refuses, "One refuses"},
                                        {hangs, "One hangs"},
                                        {is_slow, "One is ten times slower"},
                                        {is_flaky, "One fails 60% of calls"},
                                        {has_some_errors, "All fail 15% of calls"}}) {
        const auto [ours, at_once, nginx, haproxy] = compare_routes(trouble);
        const int better = std::min(nginx.total(), haproxy.total());
        bench::print_row({name, ours.text(), at_once.text(), nginx.text(), haproxy.text(),
                          ours.total() + better == 0   ? "none lost"
                          : ours.total() * 2 <= better ? "yes"
                                                       : "no"});
    }
    return true;
}

} // namespace loopback
