#include "outage.hpp"

#include <breakwater/cache.hpp>
#include <breakwater/http_status.hpp>

#include <boost/asio/error.hpp>

#include <algorithm>
#include <array>
#include <string_view>

namespace breakwater {
namespace {

namespace posix = boost::system::errc;

bool is_http(const error_code& code) noexcept
{
    return code.category() == http::status_category();
}

bool is_network_error(const error_code& code)
{
    constexpr std::array conditions{
        posix::broken_pipe,      posix::connection_aborted,    posix::connection_refused,
        posix::connection_reset, posix::host_unreachable,      posix::network_down,
        posix::network_reset,    posix::network_unreachable,   posix::not_connected,
        posix::timed_out,        posix::address_not_available, posix::too_many_files_open};
    if (std::ranges::any_of(conditions, [&](posix::errc_t each) { return code == each; }))
        return true;
    if (code == asio::error::eof || code.category() == asio::error::get_netdb_category())
        return true;
    // By name, because the core does not depend on Beast or OpenSSL. These mean that a connection ended
    // early.
    const std::string_view category = code.category().name();
    constexpr int end_of_stream = 1;
    constexpr int partial_message = 2;
    return category == "asio.ssl.stream" ||
           (category == "beast.http" && (code.value() == end_of_stream || code.value() == partial_message));
}

} // namespace

bool is_outage(const failure& why)
{
    if (why.is_permanent)
        return false;
    if (why.kind == ending::rejection || !why.policy.empty() ||
        why.code.category() == grpc::status_category())
        return true;
    return is_http(why.code) ? http::is_failure(why.code.value()) : is_network_error(why.code);
}

bool detail::revokes_value(const failure& why)
{
    return why.is_permanent || why.code == posix::permission_denied ||
           why.code == posix::operation_not_permitted ||
           (is_http(why.code) && (why.code.value() == 401 || why.code.value() == 403));
}

} // namespace breakwater
