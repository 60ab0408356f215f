#pragma once

#include <iostream>
#include <string>
#include <vector>

namespace bench {

using cells = std::vector<std::string>;

/// Prints a row of a Markdown table.
inline void print_row(const cells& each)
{
    for (const std::string& cell : each)
        std::cout << "| " << cell << ' ';
    std::cout << "|\n" << std::flush;
}

inline void print_heads(const cells& heads)
{
    std::cout << '\n';
    print_row(heads);
    print_row(cells(heads.size(), "---"));
}

} // namespace bench
