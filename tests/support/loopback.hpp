#pragma once

#include <string>

/// A port on loopback that nothing listens on.
std::string free_port();

/// Throws if `program` does not listen on that port within ten seconds.
void wait_until_listening(const std::string& port, const std::string& program);
