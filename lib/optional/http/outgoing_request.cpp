#include "outgoing_request.hpp"

#include "support/call_headers.hpp"

#include <boost/beast/core/string.hpp>

#include <algorithm>
#include <stdexcept>

namespace breakwater::detail {
namespace {

using boost::beast::http::field;
using boost::beast::http::verb;

bool is_visible(char each) noexcept
{
    return static_cast<unsigned char>(each) > ' ' && each != '\x7f';
}

bool is_one_word(std::string_view text) noexcept
{
    return !text.empty() &&
           std::ranges::all_of(text, [](char each) { return is_visible(each) && each != ':'; });
}

[[noreturn]] void refuse_request(const std::string& why)
{
    throw std::invalid_argument("breakwater: http client: " + why);
}

/// A request that is being forwarded may have these from its last hop.
bool is_filled_in(const boost::beast::http::fields::value_type& given) noexcept
{
    return given.name() == field::content_length || given.name() == field::transfer_encoding ||
           std::ranges::any_of(
               std::array{time_left_header, attempt_header, priority_header},
               [&](const char* each) { return boost::beast::iequals(given.name_string(), each); });
}

bool is_replaced_by(const trace_context& trace, std::string_view name) noexcept
{
    return std::ranges::any_of(headers_of(trace), [&](const auto& each) {
        return !each.second.empty() && boost::beast::iequals(name, each.first);
    });
}

} // namespace

outgoing_request::outgoing_request(http::request message) : message_(std::move(message))
{
    const std::string_view target = message_.target();
    if (!target.starts_with('/') || !std::ranges::all_of(target, is_visible))
        refuse_request("the target must begin with '/', and have no space, line break or control character");
    if (!is_one_word(message_.method_string()))
        refuse_request("the method must be one word");
    for (const auto& each : message_) {
        if (!is_one_word(each.name_string()))
            refuse_request("a header's name must be one word, with no colon or line break");
        if (std::ranges::any_of(each.value(),
                                [](char one) { return one == '\r' || one == '\n' || one == '\0'; }))
            refuse_request("the header " + std::string(each.name_string()) +
                           " has a line break or a null character");
    }
}

void outgoing_request::write_header(std::string& text, const base_url& to, const attempt& current,
                                    time_point now) const
{
    const auto add = [&text](std::string_view name, std::string_view value) {
        text.append(name).append(": ").append(value).append("\r\n");
    };
    text.assign(message_.method_string())
        .append(" ")
        .append(to.path)
        .append(message_.target())
        .append(" HTTP/1.1\r\n");
    if (message_.count(field::host) == 0)
        add("Host", to.host_header);
    if (!to.authorization.empty() && message_.count(field::authorization) == 0)
        add("Authorization", to.authorization);
    for (const auto& each : message_)
        if (!is_filled_in(each) && !(current.trace && is_replaced_by(*current.trace, each.name_string())))
            add(each.name_string(), each.value());

    const verb method = message_.method();
    if (!message_.body().empty() || method == verb::post || method == verb::put || method == verb::patch)
        add("Content-Length", std::to_string(message_.body().size()));
    if (current.deadline != never) // at least 1, since 0 means no limit
        add(time_left_header, std::to_string(std::max<std::int64_t>(
                                  (current.deadline - now) / std::chrono::milliseconds(1), 1)));
    add(attempt_header, std::to_string(current.number));
    if (current.priority != priority::normal)
        add(priority_header, to_string(current.priority));
    if (current.trace)
        for (const auto& [name, value] : headers_of(*current.trace))
            if (!value.empty())
                add(name, value);
    text.append("\r\n");
}

} // namespace breakwater::detail
