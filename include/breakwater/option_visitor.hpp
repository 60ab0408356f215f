#pragma once

#include <breakwater/failure.hpp>
#include <breakwater/fleet_membership.hpp>
#include <breakwater/options.hpp>
#include <breakwater/time.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace breakwater {

class retry_budget;
struct endpoint_list;

/// The most of anything that is counted in memory.
inline constexpr std::int64_t most_counted = 1'000'000'000;

enum class sign : bool { not_negative, positive };

/// A policy lists its options' names and ranges once, in a function `list_options(option_visitor&,
/// Options&)`. Checking the options and reading them from a settings file are two visitors of that list.
class option_visitor {
public:
    using name = std::string_view;

    option_visitor() = default;
    option_visitor(const option_visitor&) = delete;
    option_visitor& operator=(const option_visitor&) = delete;
    virtual ~option_visitor() = default;

    virtual void visit(name option, count& value, std::int64_t low, std::int64_t high) = 0;
    virtual void visit(name option, double& value, double low, double high) = 0;
    virtual void visit(name option, time_span& value, sign wanted) = 0;

    // These have no range.
    virtual void visit(name /*option*/, bool& /*value*/) {}
    virtual void visit(name /*option*/, std::string_view& /*value*/) {}
    virtual void visit(name /*option*/, failure_predicate& /*value*/) {}
    virtual void visit(name /*option*/, std::optional<retry_budget>& /*value*/) {}

    virtual void visit(name /*option*/, fleet_membership& /*value*/) {}
    virtual void visit(name /*option*/, endpoint_list& /*value*/) {}

    /// Which of `names` the option is to be.
    virtual std::size_t choose(name /*option*/, const std::vector<name>& /*names*/, std::size_t current)
    {
        return current;
    }

    /// Whether an optional option is to be set.
    virtual bool is_set(name /*option*/, bool current) { return current; }

    /// Whether an option that is a duration or a count is to be the duration.
    virtual bool is_duration(name /*option*/, bool current) { return current; }

    /// Visits options that belong together, under one name.
    virtual void group(name option, const std::function<void()>& members) = 0;

    /// The option breaks a rule that is more than a range.
    virtual void refuse_value(name /*option*/, const std::string& /*value*/, const std::string& /*valid*/) {}

    /// Visits `members(*value)` if the option is set. It is given `initial` if it had no value.
    template <class T, std::invocable<T&> Members>
    void if_set(name option, std::optional<T>& value, T initial, Members members)
    {
        if (!is_set(option, value.has_value()))
            value.reset();
        else
            members(value ? *value : value.emplace(initial));
    }

    /// The same for an option that is a group.
    template <class T, std::invocable<T&> Members>
    void optional_group(name option, std::optional<T>& value, Members members)
    {
        if_set(option, value, T(), [&](T& present) { group(option, [&] { members(present); }); });
    }

    /// Refuses `option` if it is on the wrong side of the option named `other`.
    void at_least(name option, time_span value, const std::string& other, time_span low);
    void at_most(name option, count value, const std::string& other, count high);
};

namespace detail {
void check_options(std::string_view policy, const std::function<void(option_visitor&)>& list);
}

/// Gives `options` back, or throws `std::invalid_argument` for the first that is out of range.
template <class Options>
    requires requires(option_visitor& visitor, Options& options) { list_options(visitor, options); }
Options checked_options(std::string_view policy, Options options)
{
    detail::check_options(policy, [&](option_visitor& visitor) { list_options(visitor, options); });
    return options;
}

} // namespace breakwater
