#include "support/live_setting.hpp"

#include <breakwater/fallback.hpp>

namespace breakwater::detail {

struct basic_fallback_stage::live_options {
    replaceable<failure_predicate> when;
};

basic_fallback_stage::basic_fallback_stage(fallback_form form, const fallback_options& options)
    : stage(options.name, {.enter = false, .leave_on_success = false}),
      form_(form),
      options_(std::make_unique<live_options>())
{
    update(options);
}

basic_fallback_stage::~basic_fallback_stage() = default;

void basic_fallback_stage::update(const fallback_options& options)
{
    options_->when.set(options.when);
}

bool basic_fallback_stage::takes_over(call_context& call) const
{
    if (call.kind() != ending::failure && call.kind() != ending::rejection)
        return false;
    const bool is_in_time =
        form_ == fallback_form::coroutine ? !call.is_interrupted() : call.may_substitute();
    if (!is_in_time || !call.matches(*options_->when.get()))
        return false;
    call.report(event_kind::fallback, call.code());
    return true;
}

void basic_fallback_stage::describe(stage_info& info) const
{
    info.kind = "fallback";
}

void basic_fallback_stage::bound(call_bounds& bounds) const
{
    if (!bounds.can_fail && !bounds.can_be_rejected && !bounds.can_throw)
        bounds.flaw = "a fallback can never act, because another inside it takes every failure; give that "
                      "one a predicate";
    // A coroutine is a call like any other.
    if (form_ == fallback_form::coroutine) {
        bounds.longest = forever;
        bounds.can_fail = true;
    } else if (!*options_->when.get()) {
        bounds.can_fail = bounds.can_be_rejected = false;
        bounds.can_throw = form_ == fallback_form::function;
    }
}

} // namespace breakwater::detail
