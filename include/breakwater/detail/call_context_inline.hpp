#pragma once

// The members of `call_context` that a healthy call uses. The rest are in the library.

#include <breakwater/detail/execution.hpp>

namespace breakwater {

const asio::any_io_executor& call_context::get_executor() const noexcept
{
    return *detail::execution::of(*this).executor;
}

time_point call_context::now()
{
    detail::execution& self = detail::execution::of(*this);
    return self.time != detail::unread ? self.time : self.read_clock();
}

time_point call_context::deadline() const noexcept
{
    const detail::limit_node* limit = detail::execution::of(*this).limit;
    return limit ? limit->tightest->deadline : never;
}

bool call_context::is_interrupted()
{
    const detail::execution& self = detail::execution::of(*this);
    return self.cancellation() != detail::cancel_reason::none || (self.limit && now() >= deadline());
}

bool call_context::is_repeatable() const noexcept
{
    return detail::execution::of(*this).repeat == detail::repeat_rule::allowed;
}

priority call_context::priority() const noexcept
{
    return detail::execution::of(*this).rank;
}

bool call_context::was_unsent() const noexcept
{
    return detail::execution::of(*this).is_unsent;
}

std::int64_t call_context::cost() const noexcept
{
    const detail::kept_options* options = detail::execution::of(*this).options;
    return options ? options->cost : 1;
}

std::string_view call_context::key() const noexcept
{
    const detail::kept_options* options = detail::execution::of(*this).options;
    return options ? options->key() : std::string_view();
}

bool call_context::has_seen(const void* token) noexcept
{
    detail::execution& self = detail::execution::of(*this);
    return self.tree && detail::has_mark(self, token);
}

bool call_context::may_have_rivals() const noexcept
{
    const detail::execution& self = detail::execution::of(*this);
    return self.tree && detail::is_inside_task(self);
}

void call_context::route_to(const std::string& endpoint) noexcept
{
    detail::execution::of(*this).endpoint = &endpoint;
}

std::string_view call_context::endpoint() const noexcept
{
    const std::string* const chosen = detail::execution::of(*this).endpoint;
    return chosen ? *chosen : std::string_view();
}

ending call_context::kind() const noexcept
{
    return detail::execution::of(*this).verdict.kind();
}

const error_code& call_context::code() const noexcept
{
    return detail::execution::of(*this).verdict.code();
}

template <class T>
const T* call_context::result() const noexcept
{
    return detail::execution::of(*this).operation->view().get_if<T>();
}

const cut_off* call_context::cut_off() const noexcept
{
    return detail::execution::of(*this).verdict.cut_short();
}

bool call_context::is_late() const noexcept
{
    return detail::execution::of(*this).verdict.is_late();
}

bool call_context::has_service_time() const noexcept
{
    const detail::execution& self = detail::execution::of(*this);
    return self.timing == detail::attempt_timing::wanted && self.attempt_started != detail::unread;
}

void call_context::measure_service_time() noexcept
{
    detail::execution::of(*this).timing = detail::attempt_timing::wanted;
}

std::uint32_t call_context::waits_begun() const noexcept
{
    return detail::execution::of(*this).waits.load(std::memory_order_relaxed);
}

template <class T>
void call_context::set_result(T value)
{
    detail::execution& self = detail::execution::of(*this);
    auto& typed = static_cast<detail::operation_with_result<T>&>(self.operation_giving(typeid(T)));
    self.verdict.reset();
    self.conclude(typed.result.emplace(std::move(value)));
}

void call_context::discard_result() noexcept
{
    detail::execution::of(*this).operation->discard();
}

void call_context::report(event_kind kind, const error_code& code, duration delay)
{
    if (detail::execution& self = detail::execution::of(*this); self.is_watched()) [[unlikely]]
        self.publish(kind, self.current_origin().policy, code, delay);
}

template <std::invocable Notice>
std::shared_ptr<void> call_context::when_abandoned(Notice notice)
{
    detail::execution& self = detail::execution::of(*this);
    return self.tree && detail::is_abandonable(self) ? detail::notify_on_abandonment(self, std::move(notice))
                                                     : nullptr;
}

} // namespace breakwater
