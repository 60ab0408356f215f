#include "stock.hpp"

#include <breakwater/testing.hpp>

#include <iostream>

asio::awaitable<bw::http::response> pretend_service(bw::attempt current)
{
    co_await bw::testing::sleep(current.endpoint == "hung" ? 24h : 10ms);
    co_return bw::http::response{boost::beast::http::status::ok, 11, "12"};
}

int main()
{
    asio::io_context context(1);
    bw::testing::virtual_time time{context};
    const auto guard = guard_stock(context.get_executor(), bw::balancer{context, {"well", "hung"}});

    int real_answers = 0;
    for (int i = 0; i < 1000; ++i)
        real_answers += time.run(guard(pretend_service)).body() == "12" ? 1 : 0;

    std::cout << real_answers << " real answers in " << time.elapsed() / 1s << " s of virtual time\n";
    return real_answers == 1000 ? 0 : 1;
}
