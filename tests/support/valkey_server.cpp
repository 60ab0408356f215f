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

valkey_server::valkey_server(std::string password, std::string tls_identity)
    : password_(std::move(password)), tls_identity_(std::move(tls_identity))
{
    boost::asio::io_context context;
    port_ = std::to_string(tcp::acceptor(context, on_loopback("0")).local_endpoint().port());
    start();
}

void valkey_server::start()
{
    std::vector<std::string> command{VALKEY_SERVER, "--bind",    "127.0.0.1",     "--save", "",
                                     "--logfile",   "/dev/null", "--requirepass", password_};
    if (tls_identity_.empty())
        command.insert(command.end(), {"--port", port_});
    else
        command.insert(command.end(), {"--port", "0", "--tls-port", port_, "--tls-cert-file", tls_identity_,
                                       "--tls-key-file", tls_identity_, "--tls-auth-clients", "no"});
    process_.emplace(command);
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
