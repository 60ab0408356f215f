// An hour's outage, tested in milliseconds.

#include <breakwater/breakwater.hpp>
#include <breakwater/testing.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

int main()
{
    // [outage]
    asio::io_context context;
    bw::testing::virtual_time time{context};
    const bw::circuit_breaker breaker{context, {.open_for = 1min}};
    const auto guarded = bw::pipeline_builder{context}.circuit_breaker(breaker).timeout(500ms).build();

    int calls = 0;
    const auto hung_service = [&] {
        ++calls;
        return bw::testing::sleep(24h);
    };
    while (time.elapsed() < 1h) {
        const bw::outcome<void> result = time.run(guarded(hung_service, bw::as_outcome));
        time.advance(result.error() == bw::errc::timed_out ? 500ms : 1s);
    }
    const bool was_spared = calls < 70; // of 3,600
    // [outage]
    std::cout << calls << " calls reached the service\n";
    return was_spared && calls > 5 ? 0 : 1;
}
