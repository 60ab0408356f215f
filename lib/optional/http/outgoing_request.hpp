#pragma once

#include "base_url.hpp"

#include <breakwater/attempt.hpp>
#include <breakwater/http.hpp>

namespace breakwater::detail {

/// A request that has been checked. Its attempts share it, so each writes a header of its own.
class outgoing_request {
public:
    /// Throws `std::invalid_argument`, which never quotes the target or a header's value.
    explicit outgoing_request(http::request message);

    const http::request& message() const noexcept { return message_; }

    /// Replaces `text` with the request line and the header.
    void write_header(std::string& text, const base_url& to, const attempt& current, time_point now) const;

private:
    http::request message_;
};

} // namespace breakwater::detail
