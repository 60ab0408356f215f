#pragma once

#include <breakwater/detail/walk.hpp>

namespace breakwater::detail {

/// Runs the stages inside `call`'s current one so that `call` need not wait for them once it is cut off.
/// `terms` must belong to that stage.
asio::awaitable<void> run_abandonable(walk& call, const time_limit::terms& terms);

} // namespace breakwater::detail
