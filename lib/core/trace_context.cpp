#include "call_tree.hpp"

#include <algorithm>
#include <stdexcept>

namespace breakwater {

using detail::execution;

trace_context::trace_context(std::string_view request_id, std::string_view traceparent,
                             std::string_view tracestate)
{
    if (!is_allowed(request_id) || !is_allowed(traceparent) || !is_allowed(tracestate))
        throw std::invalid_argument(
            "breakwater: each part of a trace_context must be at most 512 printable ASCII characters");
    if (!request_id.empty() || !traceparent.empty())
        parts_ = std::make_shared<parts>(std::string(request_id), std::string(traceparent),
                                         std::string(tracestate));
}

bool trace_context::is_allowed(std::string_view text) noexcept
{
    constexpr std::size_t longest = 512;
    return text.size() <= longest &&
           std::ranges::all_of(text, [](char each) { return each >= ' ' && each <= '~'; });
}

const trace_context* detail::trace_of(const execution& call) noexcept
{
    return call.tree->trace ? &call.tree->trace : nullptr;
}

bool detail::has_listener(const execution& call) noexcept
{
    return call.tree->listener != nullptr;
}

trace_context call_context::trace() const noexcept
{
    const execution& self = execution::of(*this);
    return self.tree ? self.tree->trace : trace_context();
}

void call_context::set_trace(trace_context inside)
{
    detail::call_tree::of(execution::of(*this)).trace = std::move(inside);
}

void call_context::on_event(std::function<void(const event&)> listener)
{
    detail::call_tree::of(execution::of(*this)).listener =
        std::make_shared<std::function<void(const event&)>>(std::move(listener));
}

} // namespace breakwater
