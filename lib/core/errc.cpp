#include <breakwater/errc.hpp>

namespace breakwater::detail {

std::string errc_category::message(int value) const
{
    switch (static_cast<errc>(value)) {
    case errc::circuit_open:
        return "circuit open";
    case errc::timed_out:
        return "timed out";
    case errc::bulkhead_full:
        return "bulkhead full";
    case errc::rate_limited:
        return "rate limited";
    case errc::exception:
        return "the call threw an exception";
    case errc::bad_result:
        return "the call's result counts as a failure";
    case errc::too_many_keys:
        return "too many keys";
    case errc::no_endpoints:
        return "the balancer has no endpoints";
    case errc::overloaded:
        return "overloaded";
    case errc::draining:
        return "shutting down";
    }
    return "unknown breakwater error";
}

boost::system::error_condition errc_category::default_error_condition(int value) const noexcept
{
    if (static_cast<errc>(value) == errc::timed_out)
        return boost::system::errc::make_error_condition(boost::system::errc::timed_out);
    return {value, *this};
}

} // namespace breakwater::detail
