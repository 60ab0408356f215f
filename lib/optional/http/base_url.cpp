#include "base_url.hpp"

#include "support/option_check.hpp"

#include <boost/url/parse.hpp>
#include <openssl/evp.h>

namespace breakwater::detail {
namespace {

std::string to_base64(const std::string& bytes)
{
    std::string text(4 * ((bytes.size() + 2) / 3), '\0');
    EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                    reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
    return text;
}

boost::urls::url_view checked_url(const std::string& text, std::size_t index)
{
    const auto require = [index](bool holds, const std::string& complaint) {
        if (!holds)
            throw bad_option("http client", "urls[" + std::to_string(index) + "]", complaint);
    };
    using boost::urls::scheme;
    const auto url = boost::urls::parse_uri(text);
    require(url && (url->scheme_id() == scheme::http || url->scheme_id() == scheme::https),
            "must be a URL that begins with http:// or https://");
    require(!url->encoded_host().empty() && url->encoded_host().find('%') == std::string_view::npos,
            "must have a host, with no percent sign in it");
    require(!url->has_port() || url->port_number() != 0, "must have a port from 1 to 65535, or none");
    require(!url->has_query() && !url->has_fragment(),
            "must have no query or fragment; put a query in the target");
    return *url;
}

} // namespace

base_url::base_url(const endpoint& given, std::size_t index) : weight(given.weight), group(given.group)
{
    const boost::urls::url_view url = checked_url(given.name, index);
    uses_tls = url.scheme_id() == boost::urls::scheme::https;
    host = url.host_address();
    port = url.has_port() ? url.port_number() : uses_tls ? 443 : 80;
    if (url.host_type() == boost::urls::host_type::ipv4 || url.host_type() == boost::urls::host_type::ipv6)
        literal = asio::ip::make_address(host);
    host_header = std::string_view(url.encoded_host_and_port());
    path = std::string_view(url.encoded_path());
    path.erase(path.find_last_not_of('/') + 1);
    name = (uses_tls ? "https://" : "http://") + host_header + path;
    if (url.has_userinfo())
        authorization = "Basic " + to_base64(url.user() + ':' + url.password());
}

} // namespace breakwater::detail
