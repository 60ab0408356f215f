#include "call_tree.hpp"

#include <breakwater/carried_context.hpp>

namespace breakwater {

carried_context::carried_context(const detail::execution& call) noexcept
    : options_{.deadline = call.deadline(), .priority = call.rank, .trace = call.trace()},
      drains_before_(call.drains_before)
{
    if (call.repeat == detail::repeat_rule::forbidden)
        options_.repeatable = false;
}

detail::pinned_stages carried_context::no_stages()
{
    // Never destroyed, so that it can be used while the program ends.
    static const auto& state = *new detail::shared_state(
        detail::make_state(std::vector<std::shared_ptr<stage>>(), detail::result_types::any));
    return detail::pin_stages(*state);
}

detail::kept_options carried_context::kept() const
{
    detail::kept_options options(options_);
    options.drains_before = drains_before_;
    return options;
}

asio::awaitable<carried_context> current_context()
{
    const detail::execution* const call = co_await detail::enclosing_call(detail::as_driver());
    co_return call ? detail::access::make<carried_context>(*call) : carried_context();
}

} // namespace breakwater
