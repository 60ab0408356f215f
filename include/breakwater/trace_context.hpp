#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace breakwater {

/// Identifies the request that a call is part of. It never changes, and is cheap to copy.
class trace_context {
public:
    /// Identifies nothing.
    trace_context() = default;

    /// `request_id` is any text of your own. The others are the W3C headers of those names. Each may be
    /// empty. Throws `std::invalid_argument` unless each `is_allowed`.
    explicit trace_context(std::string_view request_id, std::string_view traceparent = {},
                           std::string_view tracestate = {});

    /// Whether `text` is at most 512 printable ASCII characters, and so is safe in a header or a log.
    static bool is_allowed(std::string_view text) noexcept;

    explicit operator bool() const noexcept { return parts_ != nullptr; }
    std::string_view request_id() const noexcept { return parts_ ? parts_->request_id : std::string_view(); }
    std::string_view traceparent() const noexcept
    {
        return parts_ ? parts_->traceparent : std::string_view();
    }
    std::string_view tracestate() const noexcept { return parts_ ? parts_->tracestate : std::string_view(); }

private:
    struct parts {
        std::string request_id;
        std::string traceparent;
        std::string tracestate;
    };

    std::shared_ptr<const parts> parts_;
};

} // namespace breakwater
