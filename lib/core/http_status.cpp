#include <breakwater/http_status.hpp>

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <locale>
#include <sstream>
#include <string>

namespace breakwater::http {

const boost::system::error_category& status_category() noexcept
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

std::optional<std::chrono::sys_seconds> parse_date(std::string_view text)
{
    using namespace std::chrono;
    for (const char* form :
         {"%a, %d %b %Y %H:%M:%S GMT;", "%a, %d-%b-%y %H:%M:%S GMT;", "%a %b %d %H:%M:%S %Y;"}) {
        // The end mark is needed because `get_time` is content with input that stops short.
        std::stringstream in;
        in << text << ';';
        in.imbue(std::locale::classic());
        std::tm parts{};
        if (!(in >> std::get_time(&parts, form)) || in.peek() != std::stringstream::traits_type::eof())
            continue;
        const year_month_day date = year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
        if (date.ok() && parts.tm_year > 0)
            return sys_days(date) + hours(parts.tm_hour) + minutes(parts.tm_min) + seconds(parts.tm_sec);
    }
    return std::nullopt;
}

std::optional<duration> parse_retry_after(std::string_view value, std::string_view date)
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

} // namespace breakwater::http
