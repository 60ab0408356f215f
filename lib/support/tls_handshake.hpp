#pragma once

// For the optional libraries that link OpenSSL.

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <string>

namespace breakwater::detail {

enum class verification : bool { left_to_context, certificate_and_name };

/// Shakes hands as a client of `host`, which it names by SNI. Throws with the reason if a certificate is
/// refused.
template <class Socket>
boost::asio::awaitable<void> shake_hands(boost::asio::ssl::stream<Socket>& stream, const std::string& host,
                                         verification checks)
{
    namespace asio = boost::asio;
    SSL* const session = stream.native_handle();
    boost::system::error_code is_name;
    asio::ip::make_address(host, is_name);
    if (checks == verification::certificate_and_name)
        stream.set_verify_mode(asio::ssl::verify_peer);
    // SNI must not be an address.
    if ((checks == verification::certificate_and_name && SSL_set1_host(session, host.c_str()) != 1) ||
        (is_name && SSL_set_tlsext_host_name(session, host.c_str()) != 1))
        throw boost::system::system_error(asio::error::invalid_argument,
                                          "the host is not a valid name for TLS");
    const auto shaken =
        co_await stream.async_handshake(asio::ssl::stream_base::client, asio::as_tuple(asio::use_awaitable));
    const auto error = std::get<0>(shaken);
    if (error && SSL_get_verify_result(session) != X509_V_OK)
        throw boost::system::system_error(error,
                                          X509_verify_cert_error_string(SSL_get_verify_result(session)));
    if (error)
        throw boost::system::system_error(error);
}

} // namespace breakwater::detail
