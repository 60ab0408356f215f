#pragma once

// An HTTP/1.1 client for the replicas of one service. Link `breakwater-http`.

#include <breakwater/balancer.hpp>
#include <breakwater/http.hpp>
#include <breakwater/pipeline.hpp>

#include <boost/asio/ip/address.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace boost::asio::ssl {
class context; // NOLINT(readability-redundant-declaration): OpenSSL's headers are slow to compile
}

namespace breakwater::detail {
class http_service;
}

namespace breakwater::http {

struct client_options {
    /// What guards each request. If it has a balancer, the client keeps that balancer's endpoints up to date.
    /// Default: the standard pipeline, with a balancer in place of its breaker.
    std::optional<breakwater::pipeline<response>> pipeline = {};

    /// For your own authorities or a client certificate. The server's certificate and name are always
    /// verified. Default: the system's authorities, and TLS 1.2 or later.
    std::shared_ptr<asio::ssl::context> tls = {};

    /// For each address. Further requests wait for a connection.
    count max_connections = 1024;

    /// How long an unused connection is kept. The default is less than common servers keep theirs.
    time_span idle_timeout = std::chrono::seconds(4);

    /// The most bytes that a response may have. A larger one fails, and is not retried.
    count max_header_size = 64 * 1024;
    count max_body_size = 16 * 1024 * 1024;

    /// How old a name's addresses may be before they are looked up again.
    time_span refresh_names_after = std::chrono::seconds(30);

    /// Gives a name's addresses, or throws. It runs on a thread of its own, which may outlive the client, so
    /// it must own what it uses. Default: the system's resolver.
    std::function<std::vector<asio::ip::address>(const std::string& host)> resolve = {};
};

/// A cheap handle to shared state. Any number of threads and contexts may use it.
class client {
public:
    /// `urls` are the replicas, such as "https://shop.example/v1". Each address of a name is a replica too.
    /// Throws `std::invalid_argument` for a bad URL or option.
    client(const executor_arg& executor, std::string_view name, const endpoint_list& urls,
           const client_options& options = {});

    /// Gives the response, even one with a failing status, or throws the network's error or a policy's.
    ///
    /// It fills in `Host` and `Content-Length`, and takes from the method whether `message` is repeatable.
    /// Throws `std::invalid_argument` at once if the target or a header could not be sent as it is.
    [[nodiscard]] asio::awaitable<response> send(request message, const call_options& options = {}) const;

    /// The same, with every ending as an `outcome`.
    [[nodiscard]] asio::awaitable<outcome<response>> send(request message, const call_options& options,
                                                          as_outcome_t tag) const;
    [[nodiscard]] auto send(request message, as_outcome_t tag) const
    {
        return send(std::move(message), {}, tag);
    }

    // The same for a GET.
    [[nodiscard]] auto get(std::string_view target, const call_options& options = {}) const
    {
        return send(get_request(target), options);
    }
    [[nodiscard]] auto get(std::string_view target, const call_options& options, as_outcome_t tag) const
    {
        return send(get_request(target), options, tag);
    }
    [[nodiscard]] auto get(std::string_view target, as_outcome_t tag) const { return get(target, {}, tag); }

    /// To describe it, or to add it to a registry.
    const breakwater::pipeline<response>& pipeline() const noexcept;

private:
    static request get_request(std::string_view target);

    std::shared_ptr<detail::http_service> service_;
};

} // namespace breakwater::http
