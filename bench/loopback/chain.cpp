// Four services in a chain, each allowed three attempts, with the last one failing.

#include "open_loop.hpp"

#include <breakwater/http_server.hpp>
#include <breakwater/testing.hpp>

#include <algorithm>
#include <list>
#include <map>

namespace loopback {
namespace {

enum class style { plain_retries, breakwater };
enum class last_service { fails, is_stuck };

class chain {
public:
    chain(const asio::any_io_executor& executor, style chosen, last_service trouble)
        : executor_(executor),
          style_(chosen),
          few_workers_(executor, {.max_concurrent = 2, .max_queued = 10'000})
    {
        add_service(trouble == last_service::is_stuck
                        ? bw::pipeline_builder{executor}.bulkhead(few_workers_).build()
                        : bw::pipeline<>(),
                    [trouble](const std::string& /*target*/) { return fail(trouble); });
        for (int i = 0; i < 3; ++i) {
            const bw::http::client next{executor, "next", {servers_.back().url()}, {.pipeline = retries()}};
            add_service({}, [next](const std::string& target) { return next.get(target); });
        }
    }

    std::string url() const { return servers_.back().url(); }
    int late_starts() const { return late_starts_; }

    int most_attempts_at_the_last() const
    {
        return std::ranges::max_element(attempts_at_the_last_, {},
                                        [](const auto& each) { return each.second; })
            ->second;
    }

private:
    using work = std::function<awaitable<response>(const std::string& target)>;

    bw::pipeline<> retries() const
    {
        bw::retry_options options{.backoff = bw::constant_backoff{5ms}};
        if (style_ == style::plain_retries)
            options.budget = bw::retry_budget::unlimited();
        return bw::pipeline_builder{executor_}.retry(options).timeout(200ms).build();
    }

    static awaitable<response> fail(last_service trouble)
    {
        if (trouble == last_service::is_stuck)
            co_await bw::testing::sleep(400ms);
        co_return shop::json_response(http::status::service_unavailable, "{}");
    }

    void add_service(const bw::pipeline<>& door, const work& job)
    {
        servers_.emplace_back(executor_, [=, this, is_last = servers_.empty()](request incoming) {
            attempts_at_the_last_[std::string(incoming.target())] += is_last ? 1 : 0;
            return answer(door, job, std::move(incoming));
        });
    }

    awaitable<response> answer(bw::pipeline<> door, work job, request incoming)
    {
        const bw::call_options given = bw::http::options_from(executor_, incoming, {.trust_headers = true});
        const auto handler = [&] {
            late_starts_ += bw::now(executor_) > given.deadline ? 1 : 0;
            return job(std::string(incoming.target()));
        };
        if (style_ == style::breakwater)
            co_return co_await bw::http::serve(door, handler, given);
        std::ignore = co_await door(handler, bw::as_outcome);
        co_return shop::json_response(http::status::service_unavailable, "{}");
    }

    asio::any_io_executor executor_;
    style style_;
    bw::bulkhead few_workers_;
    std::list<shop::server> servers_; // the last of the chain first
    std::map<std::string, int> attempts_at_the_last_;
    int late_starts_ = 0;
};

struct chain_result {
    int most_attempts;
    int late_starts;
};

chain_result run_chain(style chosen, last_service trouble, double per_second)
{
    asio::io_context context(1);
    const chain services(context.get_executor(), chosen, trouble);
    const bw::http::client user{
        context, "user", {services.url()}, {.pipeline = bw::pipeline_builder{context}.timeout(2s).build()}};
    const auto call = [&](std::size_t number) -> awaitable<bool> {
        const std::string target = '/' + std::to_string(number);
        co_return is_ok(co_await user.get(target, bw::as_outcome));
    };
    const auto drill = [&]() -> awaitable<void> {
        co_await offer(per_second, 1s, call);
        co_await bw::testing::sleep(1500ms); // for retries that outlive their user
    };
    run_until_done(context, drill());
    return {services.most_attempts_at_the_last(), services.late_starts()};
}

} // namespace

bool drill_chain()
{
    bool holds = true;
    bench::print_heads({"The last service", "Users a second", "Most attempts for one user: plain",
                        "Breakwater", "Work begun too late: plain", "Breakwater"});
    for (const last_service trouble : {last_service::fails, last_service::is_stuck}) {
        for (const double per_second : {3.0, 200.0}) {
            const chain_result plain = run_chain(style::plain_retries, trouble, per_second);
            const chain_result ours = run_chain(style::breakwater, trouble, per_second);
            bench::print_row({trouble == last_service::fails ? "answers 503" : "is too slow",
                              fixed(per_second), fixed(plain.most_attempts), fixed(ours.most_attempts),
                              fixed(plain.late_starts), fixed(ours.late_starts)});
            holds = holds && ours.most_attempts <= 3 && ours.late_starts == 0;
        }
    }
    return holds;
}

} // namespace loopback
