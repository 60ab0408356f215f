#include "real/real_time.hpp"
#include "support/certificate.hpp"
#include "support/scratch_file.hpp"
#include "support/valkey_server.hpp"

#include <breakwater/fleet.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ssl/stream.hpp>

#include <cstdlib>

namespace {

/// A store that speaks only TLS, and an instance that may join it.
struct secure_store {
    secure_store() = default;
    secure_store(const secure_store&) = delete;
    secure_store& operator=(const secure_store&) = delete;
    ~secure_store() { ::unsetenv("SSL_CERT_FILE"); } // NOLINT(concurrency-mt-unsafe): there is one thread

    /// Makes the store's certificate one of the system's authorities.
    void trust() const
    {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
        ::setenv("SSL_CERT_FILE", authority.write(identity.public_part).c_str(), 1);
    }

    bw::fleet join(const std::string& host, const bw::fleet_options& options = {})
    {
        boost::redis::config store;
        store.use_ssl = true;
        store.addr = {host, server.port()};
        store.reconnect_wait_interval = 20ms;
        return {context, store, options};
    }

    /// Whether the store confirms an order, given `patience` to connect in.
    bool obeys(const bw::fleet& fleet, bw::duration patience)
    {
        for (const auto end = bw::clock_type::now() + patience;;) {
            try {
                run_beside_others(context, fleet.reset("service"));
                return true;
            } catch (const boost::system::system_error&) {
                if (bw::clock_type::now() >= end)
                    return false;
            }
        }
    }

    void show(const certificate& shown) const { served.write(shown.public_part + shown.private_key); }

    certificate identity;
    scratch_file served;
    scratch_file authority;
    valkey_server server{{}, served.write(identity.public_part + identity.private_key)};
    asio::io_context context{1};
};

} // namespace

TEST_SUITE_BEGIN("fleet_tls");

TEST_CASE_FIXTURE(secure_store, "a trusted store is joined, and checked again at each reconnection")
{
    trust();
    const bw::fleet fleet = join("localhost");
    CHECK(obeys(fleet, 10s));

    server.kill();
    show(certificate());
    server.start();
    CHECK(!obeys(fleet, 1s));

    server.kill();
    show(identity);
    server.start();
    CHECK(obeys(fleet, 10s));
}

TEST_CASE_FIXTURE(secure_store,
                  "a store that no authority vouches for is refused, unless the user's context trusts it")
{
    CHECK(!obeys(join("localhost"), 1s));
    const auto trusting = [this] {
        asio::ssl::context tls(asio::ssl::context::tls_client);
        tls.add_certificate_authority(asio::buffer(identity.public_part));
        tls.set_verify_mode(asio::ssl::verify_peer);
        return tls;
    };
    CHECK(obeys(join("localhost", {.tls = trusting}), 10s));
}

TEST_CASE_FIXTURE(secure_store, "a trusted certificate for another host is refused")
{
    trust();
    CHECK(!obeys(join("127.0.0.1"), 1s));
}

TEST_CASE_FIXTURE(secure_store, "the reason for refusing a certificate is given")
{
    CHECK_THROWS_WITH(run_beside_others(context, join("localhost").reset("service")),
                      doctest::Contains("self-signed certificate"));
}

TEST_CASE_FIXTURE(secure_store, "a Sentinel is verified too, and is told the name that it was reached by")
{
    using asio::ip::tcp;
    asio::ssl::context tls(asio::ssl::context::tls_server);
    tls.use_certificate_chain(asio::buffer(identity.public_part));
    tls.use_private_key(asio::buffer(identity.private_key), asio::ssl::context::pem);
    tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
    const bw::fleet fleet =
        join("unused.invalid",
             {.sentinel = {{{"localhost", std::to_string(acceptor.local_endpoint().port())}}, "main"}});
    const auto meet = [&]() -> awaitable<void> {
        asio::ssl::stream<tcp::socket> peer(co_await acceptor.async_accept(asio::use_awaitable), tls);
        const auto [refused] = co_await peer.async_handshake(asio::ssl::stream_base::server,
                                                             asio::as_tuple(asio::use_awaitable));
        CHECK(refused);
        const char* const name = SSL_get_servername(peer.native_handle(), TLSEXT_NAMETYPE_host_name);
        CHECK(std::string_view(name ? name : "") == "localhost");
    };
    run_beside_others(context, meet());
}

TEST_SUITE_END();
