#include <breakwater/settings.hpp>

#include <boost/asio/io_context.hpp>

int main()
{
    boost::asio::io_context context;
    try {
        const breakwater::settings missing{context, "no-such-file.toml"};
    } catch (const breakwater::settings_error&) {
        return 0;
    }
    return 1;
}
