#pragma once

#include "harness.hpp"

#include <breakwater/settings.hpp>

#include <vector>

namespace bench {

/// Any policy that suits every result type. The benchmarks' calls can all be repeated.
using any_policy = bw::policy<bw::any_result, bw::repeats::yes>;

/// One thing that the library does, in each form that it can be had in.
struct feature {
    using maker = std::function<any_policy(executor)>;

    std::string name;

    /// It admits every call, whatever the call does.
    maker alone;

    /// The same as a stage in a file. Empty if files do not have it.
    std::string in_file = {};

    /// The same for each key, with room for so many, if it can be keyed.
    std::function<any_policy(executor, int keys)> keyed = {};

    /// One that refuses every call, if it can.
    maker refusing = {};
};

/// All but the fallback and the cache, which are made for one result type.
const std::vector<feature>& features();

/// Retry, breaker, bulkhead and timeout from that list: with a fallback around them, the five.
std::vector<const feature*> inside_five();

/// Settings whose one pipeline, "file", has `stages`.
bw::settings settings_with(executor ex, const std::string& stages);

} // namespace bench
