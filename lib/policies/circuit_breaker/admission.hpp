#pragma once

#include "breaker_core.hpp"

#include <breakwater/stage.hpp>

#include <optional>

namespace breakwater::detail {

/// Counts a running call as slow once it is, so that calls which never end can trip a `slow_call_rate`.
class slow_call_timer final : private timer_entry {
public:
    slow_call_timer(breaker_core& core, circuit::phase phase, call_context& call, duration slower_than)
        : core_(core), phase_(phase), call_(call), waits_before_(call.waits_begun())
    {
        core.home().set_timer(*this, later(call.now(), slower_than));
    }
    slow_call_timer(const slow_call_timer&) = delete;
    slow_call_timer& operator=(const slow_call_timer&) = delete;
    ~slow_call_timer() { stop(); }

    /// Whether the call has been counted.
    bool stop() noexcept
    {
        if (!std::exchange(is_stopped_, true))
            core_.home().cancel_timer(*this);
        return has_counted_;
    }

private:
    void on_expiry() override
    {
        // Time in our own queues does not make a call slow, so a call that has waited is judged when it ends.
        has_counted_ = call_.waits_begun() == waits_before_;
        if (has_counted_)
            core_.count_slow_call(phase_);
    }

    breaker_core& core_;
    circuit::phase phase_;
    const call_context& call_;
    std::uint32_t waits_before_;
    bool has_counted_ = false;
    bool is_stopped_ = false;
};

/// How a call got through a breaker, or is trying to.
struct admission {
    static constexpr bool ends_with_call = true;

    enum class role : unsigned char {
        uncounted, ///< Its result changes nothing.
        counted,
        counted_running ///< It is also one of the running calls of a `share_window`.
    };

    /// What few calls have.
    struct extras : pooled_object {
        std::shared_ptr<trial_ticket> trial;
        std::shared_ptr<void> abandonment_notice;
        std::optional<slow_call_timer> slow_timer;
    };

    admission(breaker_core& owner, circuit::phase seen) noexcept : core(owner), phase(seen) {}
    admission(const admission&) = delete;
    admission& operator=(const admission&) = delete;

    ~admission()
    {
        stop_counting();
        if (trial()) [[unlikely]]
            core.settle_trial(std::move(rare->trial));
    }

    void stop_counting() noexcept
    {
        if (std::exchange(part, role::uncounted) == role::counted_running)
            core.machine().shares()->end(in_window);
    }

    trial_ticket* trial() const noexcept { return rare ? rare->trial.get() : nullptr; }
    extras& with_extras() { return *(rare ? rare : rare = std::make_unique<extras>()); }

    breaker_core& core;
    circuit::phase phase;
    std::unique_ptr<extras> rare;
    share_window::ticket in_window;
    role part = role::uncounted;
};

} // namespace breakwater::detail
