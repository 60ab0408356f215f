#pragma once

#include "support/call_headers.hpp"

#include <grpcpp/support/string_ref.h>

#include <map>

namespace breakwater::detail {

// gRPC's own, from its design for retries (A6).
inline constexpr const char* earlier_attempts_header = "grpc-previous-rpc-attempts";
inline constexpr const char* pushback_header = "grpc-retry-pushback-ms";

inline std::optional<std::string_view>
find_metadata(const std::multimap<::grpc::string_ref, ::grpc::string_ref>& all, const char* name)
{
    const auto found = all.find(name);
    return found != all.end() ? std::optional(std::string_view(found->second.data(), found->second.size()))
                              : std::nullopt;
}

} // namespace breakwater::detail
