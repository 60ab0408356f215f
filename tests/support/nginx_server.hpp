#pragma once

#include "child_process.hpp"
#include "loopback.hpp"
#include "scratch_file.hpp"

/// A real nginx in one process. `http` is the inside of its `http` block, and must listen on `port`.
class nginx_server {
public:
    nginx_server(const std::string& port, const std::string& http)
        : process_({NGINX, "-e", "/dev/null", "-c", configuration_.write(around(http))})
    {
        wait_until_listening(port, "nginx");
    }

private:
    std::string around(const std::string& http) const
    {
        std::string text =
            "daemon off; master_process off; pid " + pid_.path.string() +
            "; error_log /dev/null; events { worker_connections 1000; } http { access_log off;\n";
        for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
            text += kind + ("_temp_path " + folder_.path.string() + ";\n");
        return text + http + "}\n";
    }

    scratch_file configuration_;
    scratch_file pid_;
    scratch_file folder_;
    child_process process_;
};
