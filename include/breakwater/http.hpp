#pragma once

// Makes Beast's responses known to the policies. Include it in every file that guards calls which return one.

#include <breakwater/call_options.hpp>
#include <breakwater/result_traits.hpp>

#include <boost/beast/http/fields.hpp>
#include <boost/beast/http/message.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iomanip>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace breakwater::http {

/// The category of a failing response's code, whose value is the status.
inline const boost::system::error_category& status_category() noexcept
{
    struct category final : boost::system::error_category {
        constexpr category() noexcept : error_category(0xb7ea'4a7e'91c3'5d03) {}
        const char* name() const noexcept override { return "http"; }

        using error_category::message;
        std::string message(int status) const override { return "HTTP " + std::to_string(status); }
    };
    static constinit const category instance;
    return instance;
}

/// Reads a date in any of the three forms that HTTP allows.
inline std::optional<std::chrono::sys_seconds> parse_date(std::string_view text)
{
    using namespace std::chrono;
    for (const char* form :
         {"%a, %d %b %Y %H:%M:%S GMT;", "%a, %d-%b-%y %H:%M:%S GMT;", "%a %b %d %H:%M:%S %Y;"}) {
        // The end mark is needed because `get_time` is content with input that stops short.
        std::istringstream in{std::string(text) + ';'};
        in.imbue(std::locale::classic());
        std::tm parts{};
        if (!(in >> std::get_time(&parts, form)) || in.peek() != std::istringstream::traits_type::eof())
            continue;
        const year_month_day date = year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
        if (date.ok() && parts.tm_year > 0)
            return sys_days(date) + hours(parts.tm_hour) + minutes(parts.tm_min) + seconds(parts.tm_sec);
    }
    return std::nullopt;
}

/// The wait that a `Retry-After` value asks for; none if it is junk or in the past. A date is reckoned from
/// `date`, the response's own, so that the two machines' clocks need not agree; failing that, from ours.
inline std::optional<duration> parse_retry_after(std::string_view value, std::string_view date = {})
{
    using std::chrono::seconds;
    if (!value.empty() && std::ranges::all_of(value, [](char each) { return each >= '0' && each <= '9'; })) {
        seconds::rep count = seconds::max().count(); // and so it stays if the number is too large
        std::from_chars(value.data(), value.data() + value.size(), count);
        return time_span(seconds(count)).get();
    }
    const auto moment = value.empty() ? std::nullopt : parse_date(value);
    if (!moment)
        return std::nullopt;
    const auto now = parse_date(date).value_or(std::chrono::floor<seconds>(std::chrono::system_clock::now()));
    return *moment > now ? std::optional(time_span(*moment - now).get()) : std::nullopt;
}

/// `options`, marked as not repeatable unless `request`'s method is idempotent or it has an
/// `Idempotency-Key`.
template <class Fields>
call_options options_for(const boost::beast::http::header<true, Fields>& request, call_options options = {})
{
    using boost::beast::http::verb;
    const auto method = request.method();
    const bool is_idempotent = method == verb::get || method == verb::head || method == verb::put ||
                               method == verb::delete_ || method == verb::trace || method == verb::options;
    options.repeatable = options.repeatable && (is_idempotent || !request["Idempotency-Key"].empty());
    return options;
}

} // namespace breakwater::http

/// 408, 429 and 5xx are failures, and `Retry-After` is their hint.
template <class Body, class Fields>
struct breakwater::result_traits<boost::beast::http::response<Body, Fields>> {
    using response = boost::beast::http::response<Body, Fields>;

    static error_code error(const response& reply)
    {
        const auto status = static_cast<int>(reply.result_int());
        const bool has_failed = status == 408 || status == 429 || status / 100 == 5;
        return has_failed ? error_code(status, http::status_category()) : error_code();
    }

    static std::optional<duration> retry_after(const response& reply)
    {
        using boost::beast::http::field;
        return http::parse_retry_after(reply[field::retry_after], reply[field::date]);
    }
};
