#include "routes.hpp"

#include "dashboard_files.hpp"

#include <breakwater/metrics.hpp>

#include <boost/algorithm/hex.hpp>
#include <boost/beast/core/string.hpp>

#include <algorithm>
#include <format>

namespace breakwater::detail {
namespace {

using boost::beast::iequals;

// A web page can point a name of its own at this server, and would then be allowed to read the answers.
bool is_allowed_host(std::string_view host, const admin_options& options)
{
    if (!options.address.is_loopback() && options.allowed_hosts.empty())
        return true;
    host = host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
    error_code not_an_address;
    asio::ip::make_address(std::string(host), not_an_address);
    return host.empty() || iequals(host, "localhost") || !not_an_address ||
           std::ranges::any_of(options.allowed_hosts,
                               [&](const std::string& each) { return iequals(host, each); });
}

std::string_view type_of(std::string_view file)
{
    if (file.ends_with(".html"))
        return "text/html; charset=utf-8";
    return file.ends_with(".css") ? "text/css; charset=utf-8" : "text/javascript; charset=utf-8";
}

admin_response answer_for_pipeline(const registry& observed, std::string_view name_in_hex)
try {
    if (auto json = pipeline_json(observed, boost::algorithm::unhex(std::string(name_in_hex))))
        return respond(web::status::ok, std::move(*json), "application/json");
    return respond(web::status::not_found, "there is no pipeline of that name\n");
} catch (const boost::algorithm::hex_decode_error&) {
    return respond(web::status::bad_request, "give the pipeline's name in hexadecimal\n");
}

admin_response answer_for_path(std::string_view path, const registry& observed)
{
    if (path == "metrics")
        return respond(web::status::ok, metrics_text(observed), "text/plain; version=0.0.4; charset=utf-8");
    if (path == "snapshot.json")
        return respond(web::status::ok, snapshot_json(observed), "application/json");
    if (constexpr std::string_view folder = "pipelines/"; path.starts_with(folder))
        return answer_for_pipeline(observed, path.substr(folder.size()));
    for (const auto& [file, text] : dashboard_files)
        if (file == (path.empty() ? "dashboard.html" : path))
            return respond(web::status::ok, std::string(text), type_of(file));
    return respond(web::status::not_found, "try /, /metrics or /snapshot.json\n");
}

} // namespace

admin_response respond(web::status status, std::string body, std::string_view type)
{
    admin_response reply(status, 11, std::move(body));
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    reply.set(web::field::date, std::format("{:%a, %d %b %Y %T} GMT", now));
    reply.set(web::field::content_type, type);
    reply.set(web::field::cache_control, "no-store");
    reply.set("X-Content-Type-Options", "nosniff");
    reply.set("Content-Security-Policy", "default-src 'self'; img-src data:");
    reply.prepare_payload();
    return reply;
}

admin_response answer(const admin_request& request, const registry& observed, const admin_options& options)
{
    const std::size_t hosts = request.count(web::field::host);
    if (hosts > 1 || (hosts == 0 && request.version() >= 11))
        return respond(web::status::bad_request, "the request must have one Host header\n");
    std::string_view host = request[web::field::host];
    std::string_view target = request.target();
    // A target may be a whole URL, whose host then counts in place of the header.
    if (const std::size_t scheme_end = target.find("://");
        !target.starts_with('/') && scheme_end != std::string_view::npos) {
        target.remove_prefix(scheme_end + 3);
        host = target.substr(0, target.find_first_of("/?"));
        target.remove_prefix(host.size());
    }
    if (!is_allowed_host(host, options))
        return respond(web::status::forbidden, "this server answers only to localhost, an IP address or a "
                                               "name in admin_options::allowed_hosts\n");
    if (request.method() != web::verb::get && request.method() != web::verb::head) {
        admin_response reply = respond(web::status::method_not_allowed, "this server is read-only\n");
        reply.set(web::field::allow, "GET, HEAD");
        return reply;
    }
    target.remove_prefix(target.starts_with('/') ? 1 : 0);
    return answer_for_path(target.substr(0, target.find('?')), observed);
}

} // namespace breakwater::detail
