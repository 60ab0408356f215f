#pragma once

#include "real/unruly_server.hpp"

#include <breakwater/http_client.hpp>

namespace http = boost::beast::http;

/// A context on which servers run beside one request at a time.
struct client_world {
    template <class T>
    T finish(awaitable<T> call)
    {
        std::optional<T> result;
        const auto keep = [&]() -> awaitable<void> { result.emplace(co_await std::move(call)); };
        context.restart();
        run_beside_others(context, keep());
        return std::move(result.value());
    }

    void run_for(bw::duration length)
    {
        context.restart();
        run_beside_others(context, pause_for(length));
    }

    /// Fails if that takes ten seconds.
    void run_until(const std::function<bool()>& is_done)
    {
        for (int i = 0; i < 2000 && !is_done(); ++i)
            run_for(5ms);
        REQUIRE(is_done());
    }

    static bw::http::request post(std::string body = "order")
    {
        return {http::verb::post, "/orders", 11, std::move(body)};
    }

    /// What `call` throws.
    static std::string message_of(const std::function<void()>& call)
    {
        try {
            call();
        } catch (const std::exception& thrown) {
            return thrown.what();
        }
        return "nothing was thrown";
    }

    asio::io_context context{1};
};
