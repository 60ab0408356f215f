#pragma once

// What gRPC's status codes mean to the policies. It needs nothing of gRPC's, so every file can have it.

#include <breakwater/errc.hpp>
#include <breakwater/retry_advice.hpp>

namespace breakwater::grpc {

/// The category of a failing status's code, whose value is the `grpc::StatusCode`.
const boost::system::error_category& status_category() noexcept;

/// No error for OK.
error_code to_error_code(int status) noexcept;

/// The service is well, and has answered "no": NOT_FOUND, INVALID_ARGUMENT, PERMISSION_DENIED and their like.
bool is_permanent(int status) noexcept;

/// Of the other failures, only UNAVAILABLE and DEADLINE_EXCEEDED are worth retrying.
retry_advice advice_for(int status) noexcept;

} // namespace breakwater::grpc
