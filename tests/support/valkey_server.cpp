#include "valkey_server.hpp"

#include "loopback.hpp"

#include <csignal>

valkey_server::valkey_server(std::string password, std::string tls_identity)
    : password_(std::move(password)), tls_identity_(std::move(tls_identity))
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
