#pragma once

#include <breakwater/policy.hpp>
#include <breakwater/trip_rule.hpp>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace breakwater {

/// A backup gets a call only if every primary endpoint is ejected, or has been tried for that call.
enum class endpoint_group : bool { primary, backup };

/// One replica of a service.
struct endpoint {
    template <std::convertible_to<std::string_view> Text>
    endpoint(const Text& text, count share = 1, endpoint_group in = endpoint_group::primary)
        : name(std::string_view(text)), weight(share), group(in)
    {
    }

    std::string name; ///< Any text but the empty one. Attempts get it as `attempt::endpoint`.
    count weight;     ///< From 1 to 1,000. Among healthy endpoints, calls are shared in proportion to it.
    endpoint_group group;
};

/// Up to 10,000 endpoints with different names, given in braces or as a vector of strings or of endpoints.
struct endpoint_list : std::vector<endpoint> {
    using vector::vector;
    endpoint_list(const std::vector<endpoint>& endpoints) : vector(endpoints) {}
    endpoint_list(const std::vector<std::string>& names) : vector(names.begin(), names.end()) {}
};

struct balancer_options {
    /// Whether calls with the same `call_options::key` go to the same endpoint while it is well. Default: no.
    bool affinity = false;

    /// How long an endpoint that is new or back takes to reach its whole share, from a tenth. Default: 10 s.
    time_span slow_start = std::chrono::seconds(10);

    // These are the options of each endpoint's circuit breaker.
    failure_share trip = {};
    time_span open_for = std::chrono::seconds(1);
    time_span longest_open_for =
        std::chrono::seconds(30); ///< The period doubles up to this while trials fail.
    count trial_calls = 5;
    failure_predicate when = {};
    failure_predicate healthy_when = {};

    /// What its rejections and events give as their policy. Default: "balancer".
    std::string_view name = "balancer";
};

/// A balancer's endpoints and its options as one, as a settings file has them.
struct balancer_settings : balancer_options {
    /// If this is not set, the list is left to `set_endpoints`.
    std::optional<endpoint_list> endpoints = {};
};

void list_options(option_visitor& visitor, balancer_settings& options);

/// Chooses an endpoint for each attempt, and routes around those that fail, hang or are slow. Put it inside
/// a retry or hedge, and outside the timeout of each attempt.
///
/// Refuses with `errc::circuit_open` while every endpoint is ejected, and with `errc::no_endpoints` while it
/// has none.
class balancer : public policy<any_result, repeats::yes> {
public:
    using options_type = balancer_settings;
    static constexpr std::string_view type_name = "balancer";
    static constexpr bool has_state = true;

    /// `executor`'s context must keep running for ejected endpoints to be tried again.
    balancer(const executor_arg& executor, const endpoint_list& endpoints,
             const balancer_options& options = {});

    // A template, so that a list in braces is never taken for settings.
    template <std::same_as<balancer_settings> Settings>
    balancer(const executor_arg& executor, const Settings& settings)
        : balancer(executor, settings.endpoints.value_or(endpoint_list()), settings)
    {
    }

    /// The outermost balancer among a pipeline's `stages()`, if there is one.
    static std::optional<balancer> find_among(const std::vector<std::shared_ptr<stage>>& stages);

    /// Endpoints that stay keep their state, and calls to one that is removed finish. Throws
    /// `std::invalid_argument`, and changes nothing, if the list is not valid.
    void set_endpoints(const endpoint_list& endpoints) const;

    /// Changes every option but the name.
    void update(const balancer_options& options) const;

    template <std::same_as<balancer_settings> Settings>
    void update(const Settings& settings) const
    {
        update(static_cast<const balancer_options&>(settings));
        if (settings.endpoints)
            set_endpoints(*settings.endpoints);
    }

private:
    explicit balancer(std::shared_ptr<stage> found) : policy(std::move(found)) {}
};

} // namespace breakwater
