#include <breakwater/http_client.hpp>

#include <boost/asio/io_context.hpp>

int main()
{
    boost::asio::io_context context;
    const breakwater::http::client shop{context, "shop", {"https://127.0.0.1:1"}};
    return shop.pipeline().name() == "shop" ? 0 : 1;
}
