#pragma once

// The library and the program share objects of Asio and of the standard library, so both must be compiled
// with the same settings. Each setting is a function whose parameter type holds the setting's value. The
// library defines it for its own value only, so for any other the linker reports the function by name.

#include <boost/asio/recycling_allocator.hpp> // brings Asio's configuration, and the default cache size
#include <boost/version.hpp>

#include <string_view>

#ifdef BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT
#error "Breakwater does not support BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT"
#endif

// A name is a macro if expanding it changes its text. Unlike `defined`, this works outside `#if`.
#define BREAKWATER_TEXT_OF(...) #__VA_ARGS__
#define BREAKWATER_DEFINED(name) (std::string_view(#name) != BREAKWATER_TEXT_OF(name))

#ifdef _GLIBCXX_USE_CXX11_ABI
#define BREAKWATER_CXX11_ABI _GLIBCXX_USE_CXX11_ABI
#else
#define BREAKWATER_CXX11_ABI 1
#endif

// The name that users know, and the value. Where Asio derives a macro, the value comes from that one, so
// that every way to change a setting is caught.
#define BREAKWATER_SHARED_SETTINGS(SETTING)                                                                  \
    SETTING(BOOST_VERSION, BOOST_VERSION)                                                                    \
    SETTING(BREAKWATER_PUBLIC_ASIO_ONLY, BREAKWATER_DEFINED(BREAKWATER_PUBLIC_ASIO_ONLY))                    \
    /* The layout of the standard library's types. */                                                        \
    SETTING(GLIBCXX_DEBUG, BREAKWATER_DEFINED(_GLIBCXX_DEBUG))                                               \
    SETTING(GLIBCXX_USE_CXX11_ABI, BREAKWATER_CXX11_ABI)                                                     \
    SETTING(LIBCPP_VERSION, BREAKWATER_DEFINED(_LIBCPP_VERSION))                                             \
    /* The reactor. */                                                                                       \
    SETTING(BOOST_ASIO_DISABLE_EPOLL, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_EPOLL))                             \
    SETTING(BOOST_ASIO_DISABLE_EVENTFD, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_EVENTFD))                         \
    SETTING(BOOST_ASIO_DISABLE_TIMERFD, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_TIMERFD))                         \
    SETTING(BOOST_ASIO_DISABLE_KQUEUE, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_KQUEUE))                           \
    SETTING(BOOST_ASIO_HAS_IO_URING, BREAKWATER_DEFINED(BOOST_ASIO_HAS_IO_URING))                            \
    /* Locks and per-thread state. */                                                                        \
    SETTING(BOOST_ASIO_DISABLE_THREADS, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_THREADS))                         \
    SETTING(BOOST_ASIO_DISABLE_THREAD_KEYWORD_EXTENSION,                                                     \
            !BREAKWATER_DEFINED(BOOST_ASIO_HAS_THREAD_KEYWORD_EXTENSION))                                    \
    SETTING(BOOST_ASIO_DISABLE_STD_ATOMIC_WAIT, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_STD_ATOMIC_WAIT))         \
    /* Memory that one side allocates and the other frees. */                                                \
    SETTING(BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING,                                                    \
            BREAKWATER_DEFINED(BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING))                                \
    SETTING(BOOST_ASIO_DISABLE_SMALL_BLOCK_RECYCLING,                                                        \
            BREAKWATER_DEFINED(BOOST_ASIO_DISABLE_SMALL_BLOCK_RECYCLING))                                    \
    SETTING(BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC, !BREAKWATER_DEFINED(BOOST_ASIO_HAS_STD_ALIGNED_ALLOC))     \
    SETTING(BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE, BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE)            \
    /* Extra members in operations, buffers and per-thread state. */                                         \
    SETTING(BOOST_ASIO_ENABLE_HANDLER_TRACKING, BREAKWATER_DEFINED(BOOST_ASIO_ENABLE_HANDLER_TRACKING))      \
    SETTING(BOOST_ASIO_CUSTOM_HANDLER_TRACKING, BREAKWATER_DEFINED(BOOST_ASIO_CUSTOM_HANDLER_TRACKING))      \
    SETTING(BOOST_ASIO_ENABLE_BUFFER_DEBUGGING, BREAKWATER_DEFINED(BOOST_ASIO_ENABLE_BUFFER_DEBUGGING))      \
    SETTING(BOOST_ASIO_NO_EXCEPTIONS, BREAKWATER_DEFINED(BOOST_ASIO_NO_EXCEPTIONS))                          \
    /* The identity of services, executors and error categories. */                                          \
    SETTING(BOOST_ASIO_NO_TYPEID, BREAKWATER_DEFINED(BOOST_ASIO_NO_TYPEID))                                  \
    SETTING(BOOST_ASIO_SEPARATE_COMPILATION, !BREAKWATER_DEFINED(BOOST_ASIO_HEADER_ONLY))                    \
    SETTING(BOOST_ASIO_ENABLE_VERSION_NAMESPACE, BREAKWATER_DEFINED(BOOST_ASIO_VERSION_NAMESPACE))

namespace breakwater::build_check {

template <int Value>
struct set_to {};

#define BREAKWATER_DECLARE(name, value) void needs_library_built_with_##name(set_to<(value)>) noexcept;
BREAKWATER_SHARED_SETTINGS(BREAKWATER_DECLARE)
#undef BREAKWATER_DECLARE

// Neither optimiser nor linker may drop a call made at start-up. Static, so that every file is checked.
#define BREAKWATER_CALL(name, value) needs_library_built_with_##name({}),
[[maybe_unused]] static const bool checked = (BREAKWATER_SHARED_SETTINGS(BREAKWATER_CALL) true);
#undef BREAKWATER_CALL

} // namespace breakwater::build_check
