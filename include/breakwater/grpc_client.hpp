#pragma once

// Guarded unary calls on gRPC's callback API. Link `breakwater-grpc`.

#include <breakwater/attempt.hpp>
#include <breakwater/detail/remote_work.hpp>
#include <breakwater/options.hpp>
#include <breakwater/result_traits.hpp>

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace breakwater::grpc {

/// How an attempt ended, with what the server said about another.
struct reply_status {
    ::grpc::Status status;
    std::optional<duration> pushback = {};
    retry_advice advice = retry_advice::none;
};

/// What a guarded unary call gives. `message` is filled in only if `status` is OK.
template <class Message>
struct reply : reply_status {
    Message message = {};
};

/// A channel on which gRPC makes no retries of its own, and tries to reconnect at least once a second.
std::shared_ptr<::grpc::Channel> make_channel(const std::string& target,
                                              const std::shared_ptr<::grpc::ChannelCredentials>& credentials,
                                              ::grpc::ChannelArguments arguments = {});

} // namespace breakwater::grpc

namespace breakwater::detail {

/// One attempt. gRPC's callback keeps it alive.
class grpc_attempt : public remote_work {
public:
    /// Gives the context the attempt's deadline, number and priority.
    void pass_on(const attempt& current, const asio::any_io_executor& executor);
    void cancel() noexcept final { context.TryCancel(); }

    /// Adds what the server's trailers say.
    grpc::reply_status conclude(::grpc::Status status) const;

    ::grpc::ClientContext context;

protected:
    ~grpc_attempt() = default;
};

template <class Async, class Request, class Response>
using grpc_method = void (Async::*)(::grpc::ClientContext*, const Request*, Response*,
                                    std::function<void(::grpc::Status)>);

template <class Async, class Request, class Response>
class unary_attempt final : public grpc_attempt,
                            public std::enable_shared_from_this<unary_attempt<Async, Request, Response>> {
public:
    unary_attempt(Async& stub, grpc_method<Async, Request, Response> method, const Request& request) noexcept
        : stub_(stub), method_(method), request_(request)
    {
    }

    void start(waker on_end) override
    {
        (stub_.*method_)(&context, &request_, &result.message,
                         [self = this->shared_from_this(), on_end](::grpc::Status status) {
                             static_cast<grpc::reply_status&>(self->result) =
                                 self->conclude(std::move(status));
                             on_end.wake();
                         });
    }

    grpc::reply<Response> result;

private:
    Async& stub_;
    grpc_method<Async, Request, Response> method_;
    const Request& request_;
};

template <class Async, class Request, class Response, class Prepare>
struct unary_call {
    asio::awaitable<grpc::reply<Response>> operator()(attempt current) const
    {
        const auto running =
            std::make_shared<unary_attempt<Async, Request, Response>>(*stub, method, *request);
        std::invoke(prepare, running->context);
        running->pass_on(current, co_await asio::this_coro::executor);
        co_await carry_out(running);
        co_return std::move(running->result);
    }

    Async* stub;
    grpc_method<Async, Request, Response> method;
    const Request* request;
    [[no_unique_address]] Prepare prepare;
};

} // namespace breakwater::detail

namespace breakwater {

namespace grpc {

/// A call for any policy to guard: `co_await guard(unary(*stub, &Shop::Stub::async::GetItem, request))`.
///
/// Each attempt has a new `ClientContext`, to which `prepare` may add credentials or metadata. `stub` and
/// `request` must last until the guarded call ends.
template <class Stub, class Async, class Request, class Response,
          std::invocable<::grpc::ClientContext&> Prepare = void (*)(::grpc::ClientContext&)>
    requires requires(Stub& stub) {
        { stub.async() } -> std::convertible_to<Async*>;
    }
[[nodiscard]] auto unary(
    Stub& stub, detail::grpc_method<Async, Request, Response> method, const Request& request,
    Prepare prepare = [](::grpc::ClientContext& /*unchanged*/) {})
{
    return detail::unary_call<Async, Request, Response, Prepare>{stub.async(), method, &request,
                                                                 std::move(prepare)};
}

} // namespace grpc

template <class Message>
struct result_traits<grpc::reply<Message>> {
    using reply = grpc::reply<Message>;

    static error_code error(const reply& ended) { return detail::error_in(ended.status); }
    static bool is_permanent(const reply& ended) { return detail::is_permanent(ended.status); }
    static std::optional<duration> retry_after(const reply& ended) { return ended.pushback; }
    static retry_advice advice(const reply& ended) { return ended.advice; }
};

} // namespace breakwater
