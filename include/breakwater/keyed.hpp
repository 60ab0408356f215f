#pragma once

#include <breakwater/bulkhead.hpp>
#include <breakwater/circuit_breaker.hpp>
#include <breakwater/policy.hpp>
#include <breakwater/rate_limiter.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace breakwater {

struct keyed_options {
    /// How many keys it keeps a policy for. Default: 1,024.
    count max_keys = 1024;

    /// What its rejections give as their policy. Default: "keyed".
    std::string_view name = "keyed";
};

void list_options(option_visitor& visitor, keyed_options& options);

/// A policy of one stage that guards calls of any type and does not repeat them: a breaker, a bulkhead, a
/// rate limiter, or one of your own.
template <class Policy>
concept keyable =
    std::derived_from<Policy, policy<any_result, repeats::no>> && std::copy_constructible<Policy>;

namespace detail {

using untyped_policy = policy<any_result, repeats::no>;
using held_policy = std::shared_ptr<untyped_policy>;

std::vector<std::shared_ptr<stage>> make_keyed_stages(std::function<held_policy(std::string_view)> make,
                                                      const keyed_options& options);
void resize_keyed(stage& keyed, count max_keys);
held_policy find_keyed(stage& keyed, std::string_view key);
std::vector<held_policy> all_keyed(stage& keyed);

} // namespace detail

/// A `Policy` for each `call_options::key`, which every call must give: a breaker for each host, say.
///
/// When it is full, a new key replaces a long unused one that is not in use, open, or short of tokens;
/// keys with no recent failures go first. If there is none, a new key gets no lasting breaker, and a keyed
/// limit refuses its call with `errc::too_many_keys`.
template <keyable Policy>
class keyed : public policy<any_result, repeats::no> {
public:
    /// `make` gives a new key its policy. It runs for one key at a time, and holds up only other new keys.
    explicit keyed(std::function<Policy(std::string_view key)> make, const keyed_options& options = {})
        : policy(detail::make_keyed_stages(
              [make = std::move(make)](std::string_view key) { return std::make_shared<Policy>(make(key)); },
              options))
    {
    }

    /// Changes `max_keys`. Keys beyond it go when the next new one comes.
    void resize(count max_keys) const { detail::resize_keyed(only_stage<stage>(), max_keys); }

    /// The same, from options. The name stays.
    void update(const keyed_options& options) const { resize(options.max_keys); }

    /// The policy for `key`, if it has one now.
    std::optional<Policy> find(std::string_view key) const
    {
        const detail::held_policy found = detail::find_keyed(only_stage<stage>(), key);
        return found ? std::optional(static_cast<const Policy&>(*found)) : std::nullopt;
    }

    /// The policy of every key.
    std::vector<Policy> all() const
    {
        std::vector<Policy> policies;
        for (const detail::held_policy& each : detail::all_keyed(only_stage<stage>()))
            policies.push_back(static_cast<const Policy&>(*each));
        return policies;
    }
};

template <class Make>
keyed(Make, keyed_options = {}) -> keyed<std::invoke_result_t<Make&, std::string_view>>;

} // namespace breakwater
