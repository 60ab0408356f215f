#include "valkey_server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <csignal>
#include <stdexcept>
#include <thread>

namespace {

using boost::asio::ip::tcp;

tcp::endpoint on_loopback(const std::string& port)
{
    return {boost::asio::ip::address_v4::loopback(), static_cast<unsigned short>(std::stoi(port))};
}

} // namespace

valkey_server::valkey_server(std::string password) : password_(std::move(password))
{
    boost::asio::io_context context;
    port_ = std::to_string(tcp::acceptor(context, on_loopback("0")).local_endpoint().port());
    start();
}

void valkey_server::start()
{
    process_.emplace(std::vector<std::string>{VALKEY_SERVER, "--bind", "127.0.0.1", "--port", port_, "--save",
                                              "", "--logfile", "/dev/null", "--requirepass", password_});
    boost::asio::io_context context;
    for (int tries = 0; tries < 1000; ++tries) {
        boost::system::error_code refused;
        // NOLINTNEXTLINE(bugprone-unused-return-value): it is also in `refused`
        tcp::socket(context).connect(on_loopback(port_), refused);
        if (!refused)
            return;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    throw std::runtime_error("valkey-server did not start");
}

void valkey_server::freeze() const
{
    process_->signal(SIGSTOP);
}

void valkey_server::thaw() const
{
    process_->signal(SIGCONT);
}
