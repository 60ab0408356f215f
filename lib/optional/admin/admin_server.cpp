#include "routes.hpp"
#include "runtime/context_service.hpp"
#include "support/option_check.hpp"

#include <breakwater/blocking.hpp>
#include <breakwater/timeout.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <list>

namespace breakwater {
namespace detail {
namespace {

using asio::ip::tcp;

constexpr std::uint32_t largest_request = 8192;

admin_options checked_admin(admin_options options)
{
    option_check check("admin_server");
    check.visit("max_connections", options.max_connections, 1, 10'000);
    check.visit("request_timeout", options.request_timeout, sign::positive);
    return options;
}

} // namespace

/// Everything here runs on one strand. Answers are made on a thread of their own, if the context allows it.
class admin_core : public std::enable_shared_from_this<admin_core> {
public:
    admin_core(const asio::any_io_executor& executor, registry observed, const admin_options& options)
        : strand_(asio::make_strand(executor)),
          observed_(std::move(observed)),
          options_(checked_admin(options)),
          limit_(executor, options.request_timeout),
          acceptor_(strand_, tcp::endpoint(options.address, options.port))
    {
    }

    tcp::endpoint start()
    {
        tcp::endpoint bound = acceptor_.local_endpoint();
        asio::co_spawn(strand_, accept(shared_from_this()), asio::detached);
        return bound;
    }

    void close()
    {
        asio::post(strand_, [self = shared_from_this()] {
            self->acceptor_.close();
            while (!self->peers_.empty())
                self->drop_oldest();
        });
    }

private:
    using peer = std::shared_ptr<tcp::socket>;

    asio::awaitable<void> accept(std::shared_ptr<admin_core> self)
    {
        asio::steady_timer pause(strand_);
        while (acceptor_.is_open()) {
            auto accepted = co_await acceptor_.async_accept(asio::as_tuple(asio::use_awaitable));
            if (!acceptor_.is_open())
                break;
            if (std::get<0>(accepted)) {
                // Out of descriptors, most likely, which is when an operator needs this most.
                pause.expires_after(std::chrono::milliseconds(50));
                co_await pause.async_wait(asio::use_awaitable);
                continue;
            }
            if (std::ssize(peers_) >= options_.max_connections.get())
                drop_oldest();
            peers_.push_back(std::make_shared<tcp::socket>(std::move(std::get<1>(accepted))));
            asio::co_spawn(strand_, converse(peers_.back()),
                           [self, socket = peers_.back()](const std::exception_ptr& /*hung_up*/) {
                               self->peers_.remove(socket);
                           });
        }
    }

    void drop_oldest()
    {
        error_code ignored;
        peers_.front()->close(ignored); // NOLINT(bugprone-unused-return-value): it is also in `ignored`
        peers_.pop_front();
    }

    asio::awaitable<void> converse(peer socket)
    {
        boost::beast::flat_buffer buffer(2 * std::size_t{largest_request});
        for (bool keep_alive = true; keep_alive;)
            keep_alive = co_await limit_(exchange(*socket, buffer));
    }

    asio::awaitable<bool> exchange(tcp::socket& socket, boost::beast::flat_buffer& buffer)
    {
        web::request_parser<web::empty_body> parser;
        parser.header_limit(largest_request);
        const auto read =
            co_await web::async_read_header(socket, buffer, parser, asio::as_tuple(asio::use_awaitable));
        const error_code error = std::get<0>(read);
        const bool is_too_large = error == web::error::header_limit || error == web::error::buffer_overflow;
        if (error && (error == web::error::end_of_stream ||
                      error.category() != make_error_code(web::error::bad_method).category()))
            co_return false;

        admin_response reply;
        if (error)
            reply = respond(is_too_large ? web::status::request_header_fields_too_large
                                         : web::status::bad_request,
                            error.message() + "\n");
        else if (!context_service::of(strand_).accepts_posts_from_other_threads())
            reply = answer(parser.get(), observed_, options_);
        else
            reply = co_await blocking(worker_,
                                      [request = parser.get(), observed = observed_, options = options_] {
                                          return answer(request, observed, options);
                                      });
        // A body is never read, so nothing can follow one.
        const bool keep_alive = !error && parser.is_done() && parser.get().keep_alive();
        reply.keep_alive(keep_alive);
        if (keep_alive && parser.get().version() < 11)
            reply.set(web::field::connection, "keep-alive");
        if (!error && parser.get().method() == web::verb::head)
            reply.body().clear();
        co_await web::async_write(socket, reply, asio::use_awaitable);
        co_return keep_alive;
    }

    asio::any_io_executor strand_;
    registry observed_;
    admin_options options_;
    timeout limit_;
    tcp::acceptor acceptor_;
    std::list<peer> peers_; // oldest first
    asio::thread_pool worker_{1};
};

} // namespace detail

admin_server::admin_server(const executor_arg& executor, const registry& observed,
                           const admin_options& options)
    : core_(std::make_shared<detail::admin_core>(executor.get(), observed, options)),
      endpoint_(core_->start())
{
}

admin_server::~admin_server()
{
    close();
}

void admin_server::close() const
{
    core_->close();
}

} // namespace breakwater
