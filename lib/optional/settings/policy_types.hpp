#pragma once

#include "policies/option_list.hpp"

#include <breakwater/circuit_breaker.hpp>

#include <boost/mp11/algorithm.hpp>

#include <string_view>
#include <tuple>
#include <variant>

namespace breakwater::detail {

template <class Policy, class Options>
struct policy_type {
    using policy = Policy;
    using options = Options;

    std::string_view name;
};

/// Every type that a file may name. What each can do, such as be keyed or updated, is read off its class.
inline constexpr std::tuple policy_types{
    policy_type<timeout, timeout_settings>{"timeout"},
    policy_type<retry, retry_options>{"retry"},
    policy_type<circuit_breaker, circuit_breaker_options>{"circuit_breaker"},
    policy_type<bulkhead, bulkhead_options>{"bulkhead"},
    policy_type<rate_limiter, rate_limiter_options>{"rate_limiter"},
    policy_type<hedge, hedge_options>{"hedge"},
    policy_type<chaos, chaos_options>{"chaos"},
};

using policy_type_list = std::remove_const_t<decltype(policy_types)>;

template <class Type>
using options_in = typename Type::options;

/// Its index is that of the type in the list.
using any_options =
    boost::mp11::mp_rename<boost::mp11::mp_transform<options_in, policy_type_list>, std::variant>;

template <class Options>
using policy_with =
    typename boost::mp11::mp_at<policy_type_list, boost::mp11::mp_find<any_options, Options>>::policy;

} // namespace breakwater::detail
