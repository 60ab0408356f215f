#pragma once

#include <breakwater/detail/cancellation_setup.hpp>

namespace breakwater::detail {

/// While it lives, guarded calls in the thread of execution `identity` know that they run inside `call`.
class scope_membership {
public:
    scope_membership(asio::cancellation_slot identity, execution& call);
    scope_membership(const scope_membership&) = delete;
    scope_membership& operator=(const scope_membership&) = delete;
    ~scope_membership();

    static execution* find(asio::cancellation_slot identity) noexcept;

private:
    asio::cancellation_slot identity_;
};

} // namespace breakwater::detail
