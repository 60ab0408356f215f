#pragma once

#include "child_process.hpp"

#include <optional>
#include <string>

/// A real server on a free loopback port, which keeps nothing on disk. VALKEY_SERVER names the program.
class valkey_server {
public:
    /// Given a file with a certificate and its key, it speaks only TLS. `arguments` come first on its command
    /// line.
    explicit valkey_server(std::string password = {}, std::string tls_identity = {},
                           std::vector<std::string> arguments = {});

    const std::string& port() const noexcept { return port_; }

    /// Returns once it accepts connections.
    void start();
    void kill() { process_.reset(); }
    void freeze() const;
    void thaw() const;

    /// Runs a command without TLS, and gives the reply as it came.
    std::string command(const std::vector<std::string>& words) const;

private:
    std::string port_;
    std::string password_;
    std::string tls_identity_;
    std::vector<std::string> arguments_;
    std::optional<child_process> process_;
};
