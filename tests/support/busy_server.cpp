#include "busy_server.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>

void busy_server::offer(const std::vector<phase>& phases)
{
    const auto quick = bw::time_span(work / (1 + (19 * slow_share))).get();
    bw::duration end = in_.time.elapsed();
    for (const phase& each : phases) {
        std::discrete_distribution<int> rank(each.mix.begin(), each.mix.end());
        const auto gap = [&] {
            const double share = each.burst == 1 ? std::exponential_distribution()(dice_) : each.burst;
            return bw::time_span(work * (share / each.load)).get();
        };
        bw::duration at = std::exchange(end, end + each.length);
        for (; at < end; at += gap())
            for (int i = 0; i < each.burst; ++i)
                requests_.push_back({at, static_cast<bw::priority>(rank(dice_)),
                                     std::bernoulli_distribution(slow_share)(dice_) ? 20 * quick : quick});
    }
    in_.spawn(accept());
    in_.time.run();
}

// Like a reactor, it hands on everything that has arrived each time that it gets a turn.
awaitable<void> busy_server::accept()
{
    for (request& each : requests_) {
        if (each.arrival > in_.time.elapsed())
            co_await sleep(each.arrival - in_.time.elapsed());
        asio::post(in_.ex, [this, &each] { asio::co_spawn(in_.ex, answer(each), asio::detached); });
    }
}

awaitable<void> busy_server::answer(request& incoming)
{
    in_.time.jump(work / 50); // reading the request and writing any reply
    const auto ended =
        co_await guard([&] { return handle(incoming.work); }, {.priority = incoming.rank}, bw::as_outcome);
    incoming.was_refused = !ended;
    incoming.took = in_.time.elapsed() - incoming.arrival;
}

awaitable<int> busy_server::handle(bw::duration cost)
{
    if (dependency != 0ms)
        co_await sleep(dependency * std::uniform_real_distribution(0.2, 1.8)(dice_));
    in_.time.jump(cost);
    co_return 1;
}

busy_server::tally busy_server::between(bw::duration from, bw::duration until,
                                        std::optional<bw::priority> only) const
{
    tally sum;
    std::vector<bw::duration> latencies;
    for (const request& each : requests_) {
        if (each.arrival < from || each.arrival >= until || each.rank != only.value_or(each.rank))
            continue;
        ++sum.offered;
        sum.refused += each.was_refused ? 1 : 0;
        sum.served += is_served(each) ? 1 : 0;
        if (!each.was_refused)
            latencies.push_back(each.took);
    }
    std::ranges::sort(latencies);
    sum.median = latencies.empty() ? bw::forever : latencies[latencies.size() / 2];
    return sum;
}

double busy_server::goodput(bw::duration from, bw::duration until) const
{
    std::chrono::duration<double> useful{};
    for (const request& each : requests_)
        if (each.arrival >= from && each.arrival < until && is_served(each))
            useful += each.work;
    return useful / (until - from);
}
