#include "valkey_server.hpp"

#include "loopback.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <boost/redis/request.hpp>

#include <csignal>

namespace asio = boost::asio;

valkey_server::valkey_server(std::string password, std::string tls_identity,
                             std::vector<std::string> arguments)
    : password_(std::move(password)), tls_identity_(std::move(tls_identity)), arguments_(std::move(arguments))
{
    port_ = free_port();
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
    command.insert(command.begin() + 1, arguments_.begin(), arguments_.end());
    process_.emplace(command);
    wait_until_listening(port_, "valkey-server");
}

void valkey_server::freeze() const
{
    process_->signal(SIGSTOP);
}

void valkey_server::thaw() const
{
    process_->signal(SIGCONT);
}

std::string valkey_server::command(const std::vector<std::string>& words) const
{
    boost::redis::request request;
    if (!password_.empty())
        request.push("AUTH", password_);
    if (words.size() == 1)
        request.push(words.front());
    else
        request.push_range(words.front(), words.begin() + 1, words.end());
    request.push("PING", "end");

    asio::io_context context;
    asio::ip::tcp::socket socket(context);
    socket.connect({asio::ip::address_v4::loopback(), static_cast<unsigned short>(std::stoi(port_))});
    asio::write(socket, asio::buffer(request.payload()));
    std::string reply;
    const std::string ok = "+OK\r\n";
    const std::string end = "$3\r\nend\r\n";
    reply.resize(asio::read_until(socket, asio::dynamic_buffer(reply), end) - end.size());
    return reply.substr(password_.empty() ? 0 : ok.size());
}
