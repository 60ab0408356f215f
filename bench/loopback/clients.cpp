// The cost of the HTTP client, beside a bare Beast loop and libcurl's multi interface. nginx is the server.

#include "open_loop.hpp"

#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <curl/curl.h>

#include <support/nginx_server.hpp>

#include <algorithm>
#include <ctime>

namespace loopback {
namespace {

using asio::ip::tcp;

constexpr std::size_t round_size = 2048;
constexpr std::size_t rounds = 41;

void require_ok(bool is_good)
{
    if (!is_good)
        throw std::runtime_error("a request failed");
}

awaitable<void> get_with_beast(tcp::socket& socket, std::size_t requests)
{
    boost::beast::flat_buffer buffer;
    for (std::size_t i = 0; i < requests; ++i) {
        request question(http::verb::get, "/", 11);
        question.set(http::field::host, "localhost");
        co_await http::async_write(socket, question, asio::use_awaitable);
        response reply;
        co_await http::async_read(socket, buffer, reply, asio::use_awaitable);
        require_ok(reply.result() == http::status::ok);
    }
}

awaitable<void> get_with_breakwater(const bw::http::client& client, std::size_t requests)
{
    for (std::size_t i = 0; i < requests; ++i) {
        const response reply = co_await client.get("/");
        require_ok(reply.result() == http::status::ok);
    }
}

class curl_client {
public:
    curl_client(const std::string& url, std::size_t connections)
    {
        const auto keep = +[](char* data, std::size_t /*one*/, std::size_t size, void* body) {
            return static_cast<std::string*>(body)->assign(data, size).size();
        };
        curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(connections));
        while (transfers_.size() < connections) {
            CURL* const added = transfers_.emplace_back(curl_easy_init(), curl_easy_cleanup).get();
            curl_easy_setopt(added, CURLOPT_URL, url.c_str());
            curl_easy_setopt(added, CURLOPT_PROXY, "");
            curl_easy_setopt(added, CURLOPT_NOSIGNAL, 1L);
            curl_easy_setopt(added, CURLOPT_FAILONERROR, 1L);
            curl_easy_setopt(added, CURLOPT_TIMEOUT_MS, 3000L);
            curl_easy_setopt(added, CURLOPT_WRITEFUNCTION, keep);
            curl_easy_setopt(added, CURLOPT_WRITEDATA, &body_);
        }
    }

    void get(std::size_t requests)
    {
        for (const auto& each : transfers_)
            curl_multi_add_handle(multi_.get(), each.get());
        for (std::size_t ended = 0; ended < requests;) {
            int unused = 0;
            curl_multi_poll(multi_.get(), nullptr, 0, 1000, nullptr);
            curl_multi_perform(multi_.get(), &unused);
            while (const CURLMsg* const done = curl_multi_info_read(multi_.get(), &unused)) {
                require_ok(done->data.result == CURLE_OK);
                CURL* const transfer = done->easy_handle;
                curl_multi_remove_handle(multi_.get(), transfer);
                if (++ended + transfers_.size() <= requests)
                    curl_multi_add_handle(multi_.get(), transfer);
            }
        }
    }

private:
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
    std::vector<std::unique_ptr<CURL, void (*)(CURL*)>> transfers_;
    std::string body_;
};

/// Requests for each second of the clock, and of this process's processor time.
class rates {
public:
    void time(const std::function<void()>& round)
    {
        const auto began = bw::clock_type::now();
        const std::clock_t used = std::clock();
        round();
        by_clock_.push_back(round_size /
                            std::chrono::duration<double>(bw::clock_type::now() - began).count());
        by_processor_.push_back(1.0 * round_size * CLOCKS_PER_SEC / static_cast<double>(std::clock() - used));
    }

    double by_clock() const { return median(by_clock_); }
    double by_processor() const { return median(by_processor_); }

private:
    static double median(std::vector<double> values)
    {
        std::ranges::sort(values);
        return values[values.size() / 2];
    }

    std::vector<double> by_clock_;
    std::vector<double> by_processor_;
};

void compare_clients(const std::string& port, std::size_t connections)
{
    asio::io_context context(1);
    const std::string url = "http://127.0.0.1:" + port;
    const bw::http::client client{context, "timed", {url}};
    curl_client curl(url, connections);
    std::vector<tcp::socket> sockets;
    while (sockets.size() < connections)
        sockets.emplace_back(context).connect(
            {asio::ip::address_v4::loopback(), static_cast<unsigned short>(std::stoi(port))});

    const auto on_each = [&](auto loop) -> awaitable<void> {
        std::vector<awaitable<void>> loops;
        loops.reserve(sockets.size());
        for (tcp::socket& each : sockets)
            loops.push_back(loop(each));
        const auto ended = co_await bw::gather(std::move(loops));
        for (const auto& each : ended)
            each.value();
    };
    const std::size_t share = round_size / connections;
    rates bare;
    rates ours;
    rates peer;
    for (std::size_t i = 0; i < rounds; ++i) {
        bare.time([&] {
            run_until_done(context, on_each([&](tcp::socket& own) { return get_with_beast(own, share); }));
        });
        ours.time([&] {
            run_until_done(context, on_each([&](tcp::socket& /*unused*/) {
                               return get_with_breakwater(client, share);
                           }));
        });
        peer.time([&] { curl.get(round_size); });
    }
    bench::print_row({std::to_string(connections), fixed(bare.by_clock()), fixed(ours.by_clock()),
                      fixed(peer.by_clock()), fixed(100 * ours.by_clock() / bare.by_clock()) + '%',
                      fixed(ours.by_processor() / peer.by_processor(), 2) + " times"});
}

} // namespace

bool time_clients()
{
    const std::string port = free_port();
    const nginx_server nginx(port, "keepalive_requests 100000000; server { listen 127.0.0.1:" + port +
                                       "; return 200 hello; }");
    bench::print_heads({"Requests at once", "Bare Beast, a second", "Breakwater", "libcurl", "Against Beast",
                        "Against libcurl, by processor time"});
    for (const std::size_t connections : {1U, 16U, 256U})
        compare_clients(port, connections);
    return true;
}

} // namespace loopback
