#pragma once

namespace breakwater {

/// What a failing service has said about another attempt. Unlike a permanent failure, each of these still
/// counts against the service.
enum class retry_advice : unsigned char {
    none,
    try_elsewhere, ///< It is overloaded or draining. Only a balancer tries again: once, at another replica.
    do_not_retry,  ///< It has used up its own retries, so more of ours would only multiply them.
};

} // namespace breakwater
