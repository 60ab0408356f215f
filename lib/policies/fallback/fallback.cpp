#include <breakwater/fallback.hpp>

namespace breakwater::detail {

void bound_fallback(call_bounds& bounds, fallback_form form, bool is_narrowed)
{
    if (!bounds.can_fail && !bounds.can_be_rejected && !bounds.can_throw)
        bounds.flaw = "a fallback can never act, because another inside it takes every failure; give that "
                      "one a predicate";
    // A coroutine is a call like any other.
    if (form == fallback_form::coroutine) {
        bounds.longest = forever;
        bounds.can_fail = true;
    } else if (!is_narrowed) {
        bounds.can_fail = bounds.can_be_rejected = false;
        bounds.can_throw = form == fallback_form::function;
    }
}

} // namespace breakwater::detail
