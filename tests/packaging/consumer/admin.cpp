#include <breakwater/admin_server.hpp>

#include <boost/asio/io_context.hpp>

int main()
{
    boost::asio::io_context context;
    const breakwater::admin_server server{context, breakwater::registry{context}};
    server.close();
    context.run();
    return server.endpoint().port() == 0 ? 1 : 0;
}
