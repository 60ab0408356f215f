#pragma once

#include "child_process.hpp"

#include <optional>
#include <string>

/// A real server on a free loopback port, which keeps nothing on disk. VALKEY_SERVER names the program.
class valkey_server {
public:
    /// Given a file with a certificate and its key, it speaks only TLS.
    explicit valkey_server(std::string password = {}, std::string tls_identity = {});

    const std::string& port() const noexcept { return port_; }

    /// Returns once it accepts connections.
    void start();
    void kill() { process_.reset(); }
    void freeze() const;
    void thaw() const;

private:
    std::string port_;
    std::string password_;
    std::string tls_identity_;
    std::optional<child_process> process_;
};
