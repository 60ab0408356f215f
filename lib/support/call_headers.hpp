#pragma once

// The headers that carry a call's options from one service to the next, over HTTP and gRPC.

#include <breakwater/priority.hpp>
#include <breakwater/trace_context.hpp>

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace breakwater::detail {

inline constexpr const char* time_left_header = "x-envoy-expected-rq-timeout-ms";
inline constexpr const char* attempt_header = "x-envoy-attempt-count";
inline constexpr const char* priority_header = "breakwater-priority";
inline constexpr const char* request_id_header = "x-request-id";
inline constexpr const char* traceparent_header = "traceparent";
inline constexpr const char* tracestate_header = "tracestate";

/// The name and value of each header that carries `trace`. Those with no value are not to be sent.
inline std::array<std::pair<const char*, std::string_view>, 3> headers_of(const trace_context& trace) noexcept
{
    return {{{request_id_header, trace.request_id()},
             {traceparent_header, trace.traceparent()},
             {tracestate_header, trace.tracestate()}}};
}

/// `header` gives the value of the header with that name. Junk is left out.
template <std::invocable<const char*> Lookup>
trace_context parse_trace(Lookup header)
{
    const auto allowed = [&](const char* name) {
        const std::string_view text = header(name);
        return trace_context::is_allowed(text) ? text : std::string_view();
    };
    return trace_context(allowed(request_id_header), allowed(traceparent_header), allowed(tracestate_header));
}

/// None if `text` is anything but a number that fits.
inline std::optional<std::uint32_t> parse_count(std::string_view text) noexcept
{
    std::uint32_t number = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
    return read.ec == std::errc() && read.ptr == text.data() + text.size() ? std::optional(number)
                                                                           : std::nullopt;
}

inline std::optional<priority> parse_priority(std::string_view text) noexcept
{
    for (const priority each : {priority::low, priority::normal, priority::high, priority::critical})
        if (text == to_string(each))
            return each;
    return std::nullopt;
}

} // namespace breakwater::detail
