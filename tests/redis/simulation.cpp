// Many instances and a real store, through random pauses, partitions, restarts, joins and departures.
// A seed chooses the faults. Time is real, so a run does not repeat exactly.

#include "local_fleet.hpp"
#include "traffic/chance.hpp"

#include <iostream>
#include <ranges>

namespace {

using service = fleet_node::service;
using traffic::from_seconds;

constexpr int limit = 200;
constexpr int burst = 60;
constexpr std::size_t most_running = 14;

class fleet_simulation : local_fleet {
public:
    explicit fleet_simulation(std::uint64_t seed) : dice_{seed}
    {
        quota_options = {.limit = limit, .burst = burst};
        for (int i = 0; i < 10; ++i)
            join();
        broken().calls = service::failing;
        run_for(1s);
    }

    /// Gives how many promises were broken.
    int run(int faults)
    {
        for (int i = 0; i < faults; ++i) {
            if (dice_.happens(0.5))
                change_order();
            set_demand(dice_.one_of({0.5, 1.0, 3.0}));
            cause_fault();
            check_order();
        }
        check_quota_can_be_used();
        check_recovery();
        // The margin is for calls that run a little after their tokens were granted.
        for (const int seconds : {1, 3, 10})
            require(most_admitted_in(seconds * 1s) <= (seconds * limit) + burst + (limit / 20),
                    "the quota holds over " + std::to_string(seconds) + " s");
        std::cout << "most in a second: " << most_admitted_in(1s) << " of " << limit + burst << '\n';
        return breaches_;
    }

private:
    struct instance {
        fleet_node* node;
        bw::circuit_breaker ordered; ///< Only the operator opens it.
    };

    fleet_node& broken() { return nodes.front(); }
    std::size_t pick(std::size_t count)
    {
        return static_cast<std::size_t>(dice_.unit() * static_cast<double>(count));
    }

    void require(bool holds, const std::string& promise)
    {
        if (holds)
            return;
        ++breaches_;
        std::cout << "BROKEN: " << promise << '\n';
    }

    void join()
    {
        fleet_node& added = add();
        added.calls = service::well;
        running_.push_back({&added, bw::circuit_breaker{context, {.name = "ordered", .fleet = added.fleet}}});
    }

    void set_demand(double of_limit)
    {
        double total = 0;
        for (const instance& each : running_)
            total += each.node->demand = std::pow(dice_.unit(), 3);
        for (const instance& each : running_)
            each.node->demand *= of_limit * limit / total;
    }

    void settle()
    {
        require(eventually([&] {
                    return std::ranges::all_of(
                        running_, [](const instance& each) { return each.node->fleet.is_connected(); });
                }),
                "every instance rejoins");
        run_for(1s);
    }

    void cause_fault()
    {
        const bw::duration length = from_seconds(dice_.between(0.2, 3));
        switch (pick(6)) {
        case 0:
            std::cout << "the store pauses\n";
            store.freeze();
            run_for(length);
            store.thaw();
            break;
        case 1:
            std::cout << "the store restarts empty\n";
            store.kill();
            run_for(length / 2);
            store.start();
            break;
        case 2:
        case 3:
            std::cout << "some are cut off\n";
            for (const instance& each : running_)
                each.node->network.set(
                    dice_.one_of({relay::fault::none, relay::fault::none, relay::fault::drops_packets,
                                  relay::fault::resets_connections}));
            run_for(length);
            for (const instance& each : running_)
                each.node->network.set(relay::fault::none);
            break;
        case 4:
            std::cout << "some join\n";
            while (running_.size() < most_running && dice_.happens(0.8))
                join();
            check_order();
            set_demand(3);
            break;
        default:
            leave();
        }
        settle();
    }

    void leave()
    {
        if (running_.size() <= 5)
            return;
        const auto gone = running_.begin() + 1 + static_cast<std::ptrdiff_t>(pick(running_.size() - 1));
        const bool crashes = dice_.happens(0.5);
        std::cout << (crashes ? "one crashes\n" : "one leaves\n");
        gone->node->calls = service::idle;
        gone->node->demand = 0;
        if (crashes)
            gone->node->network.set(relay::fault::resets_connections);
        gone->node->fleet.close();
        running_.erase(gone);
    }

    void change_order()
    {
        is_forced_ = !is_forced_;
        const bw::fleet& fleet = running_[pick(running_.size())].node->fleet;
        finish(is_forced_ ? fleet.force_open("ordered") : fleet.reset("ordered"));
        run_for(200ms);
    }

    void check_order()
    {
        const auto try_each = [this]() -> asio::awaitable<void> {
            for (const instance& each : running_) {
                const auto ended =
                    co_await each.ordered([]() -> asio::awaitable<void> { co_return; }, bw::as_outcome);
                require(ended.has_value() != is_forced_, "the operator's latest order holds");
            }
        };
        finish(try_each());
    }

    // Little enough that the shares of crashed instances, which the store keeps for a while, leave room for
    // it.
    void check_quota_can_be_used()
    {
        set_demand(0);
        run_for(2500ms);
        const int limited = sum(&fleet_node::limited);
        const int admitted = sum(&fleet_node::admitted);
        set_demand(0.3);
        run_for(2s);
        require(sum(&fleet_node::limited) == limited && sum(&fleet_node::admitted) > admitted,
                "no call is refused while the store has tokens");
    }

    void check_recovery()
    {
        const auto healthy = running_ | std::views::drop(1) | std::views::transform(&instance::node);
        require(
            std::ranges::none_of(
                healthy, [](const fleet_node* each) { return each->has_said("service: closed -> open"); }),
            "one broken instance opens no other");
        for (fleet_node* each : healthy)
            each->calls = service::failing;
        run_for(2s);
        for (fleet_node* each : healthy)
            each->calls = service::well;
        require(eventually([&] { return std::ranges::all_of(healthy, &fleet_node::is_closed); }),
                "one broken instance keeps no other open");
    }

    traffic::chance dice_;
    std::vector<instance> running_;
    bool is_forced_ = false;
    int breaches_ = 0;
};

} // namespace

int main(int argc, char** argv)
{
    if (argc != 3) {
        std::cerr << "usage: fleet_simulation SEED FAULTS\n";
        return 2;
    }
    return fleet_simulation(std::stoull(argv[1])).run(std::stoi(argv[2])) == 0 ? 0 : 1;
}
