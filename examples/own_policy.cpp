// A policy of your own, in a pipeline with the built-in ones.

#include <breakwater/breakwater.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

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

int main()
{
    asio::io_context context(1);
    // [use]
    const auto maintenance = std::make_shared<maintenance_switch>();
    const auto greetings = bw::pipeline_builder{context}
                               .fallback([](const bw::failure& why) { return "closed for " + why.policy; })
                               .retry()
                               .add(maintenance)
                               .build();
    // [use]
    const auto greet = [&] {
        const auto call = []() -> asio::awaitable<std::string> { co_return "hello"; };
        auto answer = asio::co_spawn(context, greetings(call), asio::use_future);
        context.restart();
        context.run();
        return answer.get();
    };

    const std::string before = greet();
    maintenance->is_on = true;
    const std::string during = greet();
    std::cout << before << ", then " << during << '\n';
    return before == "hello" && during == "closed for maintenance" ? 0 : 1;
}
