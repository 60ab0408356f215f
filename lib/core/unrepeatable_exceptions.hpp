#pragma once

#include <exception>

/// The exceptions that have lately ended calls which must not be repeated.
///
/// Across a user's own `co_spawn`, an outer guarded call cannot see the calls inside it. It knows such a call
/// by its exception instead.
namespace breakwater::detail::unrepeatable_exceptions {

void add(const std::exception_ptr& thrown);
bool contains(const std::exception_ptr& thrown);

/// Whether one of them is inside `wrapper`, by `std::throw_with_nested` or Asio's awaitable operators.
bool is_wrapped_in(const std::exception& wrapper);

} // namespace breakwater::detail::unrepeatable_exceptions
