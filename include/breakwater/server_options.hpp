#pragma once

namespace breakwater {

/// How a server reads what its callers say about their calls.
struct server_options {
    /// Whether to believe the headers that give a call's time, priority and trace context. Any caller can
    /// send them, so set this only if all callers are your own services. Default: no.
    bool trust_headers = false;
};

} // namespace breakwater
