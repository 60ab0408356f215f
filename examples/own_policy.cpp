// A policy of your own, in a pipeline with the built-in ones.

#include <breakwater/breakwater.hpp>
#include <breakwater/testing.hpp>

#include <atomic>
#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;

// [stage]
/// Refuses calls while the service is down for maintenance.
class maintenance_switch : public bw::stage {
public:
    maintenance_switch() : stage("maintenance") {}

    bw::step enter(bw::call_context& call) override
    {
        return is_on ? call.reject(asio::error::try_again) : bw::step::inward;
    }

    std::atomic<bool> is_on = false;
};
// [stage]

// [stateful]
/// Logs how each call ended, and how long it took.
class audit : public bw::stateful_stage<bw::time_point> {
public:
    audit() : stateful_stage("audit") {}

    bw::step enter(bw::call_context& call) override
    {
        emplace_local(call, call.now());
        return bw::step::inward;
    }

    bw::step leave(bw::call_context& call) override
    {
        std::cout << to_string(call.kind()) << " after " << (call.now() - *local(call)).count() << " ns\n";
        return bw::step::outward;
    }
};
// [stateful]

int main()
{
    asio::io_context context(1);
    bw::testing::virtual_time time{context};
    // [use]
    const auto maintenance = std::make_shared<maintenance_switch>();
    const auto greetings = bw::pipeline_builder{context}
                               .fallback([](const bw::failure& why) { return "closed for " + why.policy; })
                               .retry()
                               .add(std::make_shared<audit>())
                               .add(maintenance)
                               .build();
    // [use]
    const auto greet = []() -> asio::awaitable<std::string> { co_return "hello"; };
    const std::string before = time.run(greetings(greet));
    maintenance->is_on = true;
    const std::string during = time.run(greetings(greet));
    std::cout << before << ", then " << during << '\n';
    return before == "hello" && during == "closed for maintenance" ? 0 : 1;
}
