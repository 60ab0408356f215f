#pragma once

#include <breakwater/detail/stage_list_builder.hpp>
#include <breakwater/option_visitor.hpp>
#include <breakwater/policy.hpp>

#include <concepts>
#include <memory>
#include <string_view>

namespace breakwater {

/// A policy that a settings file can name as `type = "<type_name>"`.
///
/// If `has_state` is true, a reload keeps the policy and calls `update`, and unless the policy repeats calls,
/// the file may have one for each key. Otherwise a reload makes the policy anew.
template <class Policy, class Options = Policy::options_type>
concept file_policy =
    std::constructible_from<Policy, const executor_arg&, const Options&> &&
    requires(option_visitor& visitor, Options& options) {
        { Policy::type_name } -> std::convertible_to<std::string_view>;
        { options.name } -> std::same_as<std::string_view&>;
        list_options(visitor, options);
    } &&
    (!Policy::has_state || requires(const Policy& made, const Options& options) { made.update(options); });

namespace detail {

/// A policy of any class.
struct erased_policy : policy<any_result, repeats::no> {
    template <file_policy Policy>
    explicit erased_policy(const std::shared_ptr<const Policy>& made)
        : policy(access::state_of(*made)), handle(made)
    {
    }

    std::shared_ptr<const void> handle;
};

/// The options of one policy in a file, with their type hidden.
class erased_options {
public:
    erased_options() = default;
    erased_options(const erased_options&) = delete;
    erased_options& operator=(const erased_options&) = delete;
    virtual ~erased_options() = default;

    virtual void list(option_visitor& visitor) = 0;
    virtual std::string_view& name() noexcept = 0;

    /// Null for a type that has no such option.
    virtual fleet_membership* fleet() noexcept = 0;

    /// `budget` is for a retry or hedge that names none.
    virtual erased_policy make(const executor_arg& executor, const retry_budget& budget) const = 0;
    virtual void update(const erased_policy& made, const retry_budget& budget) const = 0;
};

template <file_policy Policy>
class options_of final : public erased_options {
public:
    void list(option_visitor& visitor) override { list_options(visitor, options_); }
    std::string_view& name() noexcept override { return options_.name; }

    fleet_membership* fleet() noexcept override
    {
        if constexpr (requires { options_.fleet.link; })
            return &options_.fleet;
        else
            return nullptr;
    }

    erased_policy make(const executor_arg& executor, const retry_budget& budget) const override
    {
        return erased_policy(std::make_shared<const Policy>(executor, with_budget(options_, budget)));
    }

    void update([[maybe_unused]] const erased_policy& made,
                [[maybe_unused]] const retry_budget& budget) const override
    {
        if constexpr (Policy::has_state)
            static_cast<const Policy*>(made.handle.get())->update(with_budget(options_, budget));
    }

private:
    Policy::options_type options_;
};

} // namespace detail

/// What `settings` knows of one type of policy. Get it from `policy_type_of`.
struct policy_type {
    std::string_view name;
    bool has_state;
    bool can_be_keyed;
    std::shared_ptr<detail::erased_options> (*default_options)();
};

template <file_policy Policy>
policy_type policy_type_of()
{
    return {Policy::type_name, Policy::has_state,
            Policy::has_state && std::derived_from<Policy, policy<any_result, repeats::no>>,
            []() -> std::shared_ptr<detail::erased_options> {
                return std::make_shared<detail::options_of<Policy>>();
            }};
}

} // namespace breakwater
