#pragma once

// An optional library: breakwater-settings.

#include <breakwater/pipeline_builder.hpp>
#include <breakwater/policy_type.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace breakwater {

/// Its text is "file:line: key: what is wrong and what is allowed".
class settings_error : public std::runtime_error {
public:
    using runtime_error::runtime_error;
};

/// Reads a number and a unit (ns, us, ms, s, min or h), such as "250ms" or "1.5 s", or "forever".
std::optional<duration> parse_duration(std::string_view text) noexcept;

/// Predicates that a file may name in `when` and `healthy_when`.
using named_predicates = std::map<std::string, failure_predicate, std::less<>>;

namespace detail {
class settings_core;
}

/// Pipelines from a TOML file of up to 1 MiB. A cheap handle that any thread may use.
class settings {
public:
    /// `fleet` is the one that policies with `fleet = true` join. `own_types` are policies of your own that
    /// the file may name. Throws `settings_error`.
    settings(const executor_arg& executor, std::filesystem::path file, named_predicates predicates = {},
             fleet_membership fleet = {}, const std::vector<policy_type>& own_types = {});

    /// The file's pipeline of that name. It follows every reload. Throws `settings_error` if there is none.
    breakwater::pipeline<> pipeline(std::string_view name) const;

    /// The same for the builder's name, inside what the builder has, such as a fallback.
    template <class Result>
    breakwater::pipeline<Result> pipeline(const pipeline_builder<Result>& outer) const
    {
        breakwater::pipeline<Result> whole = outer.build();
        attach(detail::access::state_of(whole));
        return whole;
    }

    /// One of the file's shared breakers, to force or to listen to. Throws `settings_error` if there is none.
    breakwater::circuit_breaker circuit_breaker(std::string_view name) const;

    /// The same for a balancer, to set its endpoints from code.
    breakwater::balancer balancer(std::string_view name) const;

    /// In alphabetical order.
    std::vector<std::string> pipeline_names() const;

    /// Reads the file again and applies all of it, or throws `settings_error` and applies none.
    /// Policies that remain keep their state, and calls in flight are not disturbed.
    void reload() const;

private:
    void attach(const detail::shared_state& source) const;

    std::shared_ptr<detail::settings_core> core_;
};

} // namespace breakwater
