#pragma once

#include "drills.hpp"

#include <boost/asio/io_context.hpp>

#include <functional>
#include <vector>

namespace loopback {

struct call_record {
    bw::duration began = {}; ///< When it was due, from the start of the traffic.
    bw::duration took = {};  ///< From when it was due, so that a late sender hides nothing.
    bool was_served = false;
};

/// Makes the call with this number, and says whether it was served.
using caller = std::function<awaitable<bool>(std::size_t number)>;

/// Calls arrive at random, `per_second` on average, however slow the answers are. Every run has the same
/// arrivals.
awaitable<std::vector<call_record>> offer(double per_second, bw::duration length, caller call);

/// Runs the context until `work` has ended, and throws what it threw.
void run_until_done(asio::io_context& context, awaitable<void> work);

inline bool is_ok(const bw::outcome<response>& reply)
{
    return reply && reply.value().result() == http::status::ok;
}

} // namespace loopback
