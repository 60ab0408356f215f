#pragma once

#include <filesystem>

#include <malloc.h>

// Present under a sanitizer, whose heap `mallinfo2` cannot see.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

inline std::size_t heap_in_use()
{
    return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
                                                   : ::mallinfo2().uordblks;
}

inline std::ptrdiff_t open_descriptors()
{
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
}
