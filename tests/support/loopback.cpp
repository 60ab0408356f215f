#include "loopback.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <stdexcept>
#include <thread>

namespace {

boost::asio::ip::tcp::endpoint on_loopback(const std::string& port)
{
    return {boost::asio::ip::address_v4::loopback(), static_cast<unsigned short>(std::stoi(port))};
}

} // namespace

std::string free_port()
{
    boost::asio::io_context context;
    return std::to_string(boost::asio::ip::tcp::acceptor(context, on_loopback("0")).local_endpoint().port());
}

void wait_until_listening(const std::string& port, const std::string& program)
{
    boost::asio::io_context context;
    for (int tries = 0; tries < 1000; ++tries) {
        boost::system::error_code refused;
        // NOLINTNEXTLINE(bugprone-unused-return-value): it is also in `refused`
        boost::asio::ip::tcp::socket(context).connect(on_loopback(port), refused);
        if (!refused)
            return;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    throw std::runtime_error(program + " did not start");
}
