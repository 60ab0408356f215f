#pragma once

#include <string>

/// A new self-signed certificate for "localhost", and its key, as PEM.
struct certificate {
    certificate();

    std::string public_part;
    std::string private_key;
};
