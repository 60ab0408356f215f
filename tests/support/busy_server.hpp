#pragma once

#include "world.hpp"

#include <array>
#include <random>

/// A server on virtual time whose handlers use the processor: the clock moves while they run, and whatever
/// falls due meanwhile must wait its turn.
class busy_server {
public:
    struct phase {
        bw::duration length;
        double load;                                            ///< As a multiple of the server's capacity.
        int burst = 1;                                          ///< How many requests arrive together.
        std::array<double, bw::priority_count> mix{0, 1, 0, 0}; ///< The share of each priority.
    };

    struct tally {
        int offered = 0;
        int refused = 0;
        int served = 0; ///< Within `patience`.
        bw::duration median{};

        double share_served() const { return static_cast<double>(served) / offered; }
    };

    explicit busy_server(world& in) : guard(bw::pipeline_builder{in.ex}.load_shedder().build()), in_(in) {}

    /// Offers the phases one after another, and runs until every request has ended.
    void offer(const std::vector<phase>& phases);

    /// Of the requests that arrived in that time.
    tally between(bw::duration from, bw::duration until, std::optional<bw::priority> only = {}) const;

    /// The share of that time which went to requests that were served.
    double goodput(bw::duration from, bw::duration until) const;

    bw::pipeline<> guard;
    bw::duration work = 1ms; ///< Of the processor, for each request on average.
    double slow_share = 0;   ///< Of requests that take twenty times as long as the others.
    bw::duration dependency =
        0ms; ///< How long a handler waits for another service before it works, on average.
    bw::duration patience = 100ms;

private:
    struct request {
        bw::duration arrival;
        bw::priority rank;
        bw::duration work;
        bw::duration took{};
        bool was_refused = false;
    };

    bool is_served(const request& each) const
    {
        return !each.was_refused && each.took <= patience + 2 * dependency;
    }
    awaitable<void> accept();
    awaitable<void> answer(request& incoming);
    awaitable<int> handle(bw::duration cost);

    world& in_;
    std::mt19937_64 dice_{1}; // NOLINT(cert-msc51-cpp): each run must be the same
    std::vector<request> requests_;
};
