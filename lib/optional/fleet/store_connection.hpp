#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/redis/connection.hpp>
#include <boost/version.hpp>

#include <utility>

namespace breakwater::detail {

#if BOOST_VERSION < 108500
// Only the template gives access to its TLS context.
using redis_connection = boost::redis::basic_connection<boost::asio::any_io_executor>;
#else
using redis_connection = boost::redis::connection;
#endif

/// A connection that is made and run alike on each version of Boost.Redis. Its log is off, since it may quote
/// what is sent.
class store_connection : public redis_connection {
public:
#if BOOST_VERSION < 108500
    store_connection(const boost::asio::any_io_executor& executor, boost::asio::ssl::context tls)
        : redis_connection(executor)
    {
        get_ssl_context() = std::move(tls);
        reset_stream();
    }
#elif BOOST_VERSION < 108900
    using connection::connection;
#else
    store_connection(const boost::asio::any_io_executor& executor, boost::asio::ssl::context tls)
        : connection(executor, std::move(tls), no_log())
    {
    }
#endif

    template <class Handler>
    void run(const boost::redis::config& store, Handler on_end)
    {
#if BOOST_VERSION < 108900
        async_run(store, no_log(), std::move(on_end));
#else
        async_run(store, std::move(on_end));
#endif
    }

private:
    static boost::redis::logger no_log() { return {boost::redis::logger::level::disabled}; }
};

} // namespace breakwater::detail
