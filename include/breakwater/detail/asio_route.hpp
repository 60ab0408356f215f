#pragma once

// What the library needs of Asio beyond its everyday API. There are two versions with one interface: a fast
// one on Asio's internals, and a public one for Boost versions newer than those we test, and for when
// BREAKWATER_PUBLIC_ASIO_ONLY is defined.

#include <boost/asio/io_context.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION < 108100
#error "Breakwater needs Boost 1.81 or later"
#elif BOOST_VERSION < 109200 && !defined(BREAKWATER_PUBLIC_ASIO_ONLY)
#include <breakwater/detail/asio_internals.hpp>
#else
#include <breakwater/detail/asio_public.hpp>
#endif

#if BOOST_VERSION >= 108700
#include <boost/asio/config.hpp>
#endif

namespace breakwater::detail {

inline bool has_concurrency_hint_one(asio::execution_context& context)
{
#if BOOST_VERSION >= 108700
    return asio::config(context).get("scheduler", "concurrency_hint", 0) == 1;
#else
    return asio::use_service<asio::detail::io_context_impl>(context).concurrency_hint() == 1;
#endif
}

} // namespace breakwater::detail
