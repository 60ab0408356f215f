#include "directory.hpp"
#include "support/option_check.hpp"

#include <breakwater/http_client.hpp>
#include <breakwater/standard_pipeline.hpp>

namespace breakwater {
namespace {

detail::connection_rules connection_rules_of(const executor_arg& executor, http::client_options options)
{
    detail::check_options("http client", [&](option_visitor& check) {
        check.visit("max_connections", options.max_connections, 1, most_counted);
        check.visit("idle_timeout", options.idle_timeout, sign::not_negative);
        check.visit("max_header_size", options.max_header_size, 1, most_counted);
        check.visit("max_body_size", options.max_body_size, 0, unlimited.get());
        check.visit("refresh_names_after", options.refresh_names_after, sign::positive);
    });
    return {std::make_shared<context_handle>(executor),
            options.tls,
            options.max_connections.get(),
            options.idle_timeout.get(),
            {static_cast<std::uint32_t>(options.max_header_size.get()),
             static_cast<std::uint64_t>(options.max_body_size.get())}};
}

asio::awaitable<http::response> address_has_gone()
{
    co_await asio::this_coro::executor;
    throw boost::system::system_error(asio::error::host_unreachable);
}

} // namespace

/// What the copies of a client share.
class detail::http_service : public std::enable_shared_from_this<http_service> {
public:
    http_service(const executor_arg& executor, std::string_view name, const endpoint_list& urls,
                 const http::client_options& options)
        : guard(options.pipeline ? *options.pipeline
                                 : standard_pipeline(executor, name, balancer(executor, {}))),
          addresses_(std::make_shared<directory>(urls, options, connection_rules_of(executor, options))),
          spreader_(executor, {}, {.when = [](const failure& /*any*/) { return false; }}),
          any_address_({addresses_, spreader_.stages().front()})
    {
        keep_up();
    }

    template <class... AsOutcome>
    auto send(http::request message, const call_options& options, AsOutcome... tag)
    {
        auto request = std::make_shared<const outgoing_request>(std::move(message));
        const call_options marked = http::options_for(request->message(), options);
        keep_up();
        auto each_attempt = [self = shared_from_this(), request = std::move(request)](
                                const attempt& current) { return self->make_attempt({request, current}); };
        return guard(each_attempt, marked, tag...);
    }

    const pipeline<http::response> guard;

private:
    // A reload may have given the pipeline another balancer.
    void keep_up()
    {
        if (const pinned_stages pinned = pin_stages(*access::state_of(guard));
            pinned->stages.get() != supplied_.get()) [[unlikely]] {
            const std::lock_guard lock(supplying_);
            const shared_stages current = current_stages(*access::state_of(guard));
            const auto found = balancer::find_among(current->stages);
            addresses_->supply(found ? std::vector{spreader_, *found} : std::vector{spreader_});
            keeps_address_unique_ = current;
            supplied_ = current.get();
        }
        addresses_->refresh();
    }

    asio::awaitable<http::response> make_attempt(const http_attempt& sending)
    {
        sending.current.unsent.set();
        if (sending.current.number > 1) [[unlikely]]
            addresses_->refresh_soon();
        if (const auto chosen = addresses_->find(sending.current.endpoint)) [[likely]]
            return chosen->send(sending);
        // The pipeline has no balancer, or that had no address to give.
        auto to_any = [self = shared_from_this(), sending](const attempt& inner) {
            inner.unsent.set();
            const auto chosen = self->addresses_->find(inner.endpoint);
            return chosen ? chosen->send({sending.request, sending.current, inner.unsent})
                          : address_has_gone();
        };
        return any_address_(to_any);
    }

    std::shared_ptr<directory> addresses_;
    balancer spreader_; // it ejects nothing
    policy<> any_address_;

    live<const stage_list*> supplied_;
    std::mutex supplying_;
    std::weak_ptr<const stage_list> keeps_address_unique_;
};

http::client::client(const executor_arg& executor, std::string_view name, const endpoint_list& urls,
                     const client_options& options)
    : service_(std::make_shared<detail::http_service>(executor, name, urls, options))
{
}

asio::awaitable<http::response> http::client::send(request message, const call_options& options) const
{
    return service_->send(std::move(message), options);
}

asio::awaitable<outcome<http::response>> http::client::send(request message, const call_options& options,
                                                            as_outcome_t tag) const
{
    return service_->send(std::move(message), options, tag);
}

const pipeline<http::response>& http::client::pipeline() const noexcept
{
    return service_->guard;
}

http::request http::client::get_request(std::string_view target)
{
    return {boost::beast::http::verb::get, target, 11};
}

} // namespace breakwater
