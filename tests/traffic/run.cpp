#include "run.hpp"

#include "stacks.hpp"

#include <breakwater/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

#include <array>

namespace traffic {
namespace {

namespace asio = boost::asio;

/// The time within which a tenth of a healthy service's attempts end.
double quickest_tenth(const scenario& drawn)
{
    chance dice{drawn.seed};
    std::array<double, 200> samples{};
    for (double& each : samples)
        each = drawn.draw_latency(dice);
    std::ranges::sort(samples);
    return samples[samples.size() / 10];
}

class clients {
public:
    clients(const scenario& drawn, const stack& layers, std::vector<tally>& results)
        : drawn_(drawn),
          results_(results),
          ignores_cancellation_(contains(layers, layer::abandoning_timeout)),
          guard_(build(layers, drawn, context_))
    {
    }

    void send_from(double from)
    {
        bool stall_is_to_come = drawn_.trouble == incident::stall && from <= drawn_.incident_from;
        for (std::size_t id = 0; id < drawn_.requests.size(); ++id) {
            const double at = drawn_.requests[id].at;
            if (at < from)
                continue;
            if (at >= drawn_.incident_from && std::exchange(stall_is_to_come, false)) {
                time_.advance(from_seconds(drawn_.incident_from) - time_.elapsed());
                time_.jump(from_seconds(drawn_.severity));
            }
            // Requests that came during a stall all start when it ends.
            if (from_seconds(at) > time_.elapsed())
                time_.advance(from_seconds(at) - time_.elapsed());
            asio::co_spawn(context_, call(id), asio::detached);
        }
        time_.run();
    }

private:
    double now() const { return to_seconds(time_.elapsed()); }

    asio::awaitable<void> call(std::size_t id)
    {
        const request& asked = drawn_.requests[id];
        // A bad request is not the same request as the good ones, so it has a key of its own.
        const std::string key = (asked.always_fails ? "bad " : "") + std::to_string(asked.key);
        const bw::call_options options{
            .deadline = std::isinf(asked.deadline) ? bw::never : time_.now() + from_seconds(asked.deadline),
            .key = key};
        const auto make_attempt = [this, id, began = time_.now()](bw::attempt current) {
            return attempt(id, current, began);
        };
        results_[id].offered = 1;
        const bw::outcome<reply> got = co_await guard_(make_attempt, options, bw::as_outcome);
        results_[id].served = got && !got.value().error && !got.value().is_fallback ? 1 : 0;
    }

    int replica_for(std::size_t id, const bw::attempt& current) const
    {
        chance dice{drawn_.seed, id, static_cast<std::uint64_t>(current.number), 1};
        return current.endpoint.empty() ? static_cast<int>(dice.unit() * drawn_.replicas)
                                        : std::stoi(std::string(current.endpoint));
    }

    asio::awaitable<reply> attempt(std::size_t id, bw::attempt current, bw::time_point began)
    {
        tally& result = results_[id];
        ++result.attempts;
        if (current.number == 1 && time_.now() > began) {
            result.queued = 1;
            result.admitted_too_late = to_seconds(current.deadline - time_.now()) < too_little_time_ ? 1 : 0;
        }
        if (ignores_cancellation_)
            co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
        const int replica = replica_for(id, current);
        result.attempts_at_first += replica == 0 ? 1 : 0;
        const service::response answer = service_.receive(id, current.number, replica, now());
        co_await bw::testing::sleep(from_seconds(answer.ready_at - now()));
        co_return answer.content;
    }

    const scenario& drawn_;
    std::vector<tally>& results_;
    bool ignores_cancellation_;
    double too_little_time_ = quickest_tenth(drawn_);
    service service_{drawn_};
    asio::io_context context_{1};
    bw::testing::virtual_time time_{context_, drawn_.seed};
    bw::pipeline<reply> guard_;
};

} // namespace

run::run(const scenario& drawn, const stack& layers, double from)
    : drawn_(drawn), requests_(drawn.requests.size())
{
    clients(drawn, layers, requests_).send_from(from);
}

tally run::between(double from, double until) const
{
    tally sum;
    for (std::size_t id = 0; id < requests_.size(); ++id) {
        if (drawn_.requests[id].at < from || drawn_.requests[id].at >= until)
            continue;
        sum.offered += requests_[id].offered;
        sum.served += requests_[id].served;
        sum.attempts += requests_[id].attempts;
        sum.attempts_at_first += requests_[id].attempts_at_first;
        sum.queued += requests_[id].queued;
        sum.admitted_too_late += requests_[id].admitted_too_late;
    }
    return sum;
}

} // namespace traffic
