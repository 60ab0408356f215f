#include "support/duration_text.hpp"
#include "support/live_setting.hpp"

#include <breakwater/option_visitor.hpp>
#include <breakwater/task_group.hpp>
#include <breakwater/time_limit.hpp>
#include <breakwater/timeout.hpp>

#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <string>

namespace breakwater {
namespace {

class timeout_stage final : public stateful_stage<time_limit> {
public:
    explicit timeout_stage(const timeout_settings& settings)
        : stateful_stage(settings.name, enter_only), abandons_(settings.abandon)
    {
        update(settings);
    }

    step enter(call_context& call) override
    {
        if (const duration limit = limit_; limit != forever)
            emplace_local(call, call, later(call.now(), limit), terms());
        return abandons_ ? spawn(call) : step::inward;
    }

    // The task has ended, or the call has been cut off.
    step resume(call_context& call) override
    {
        const task_group tasks(call);
        if (call_context* const ended = tasks.next_ended()) {
            tasks.adopt(*ended);
            return step::outward;
        }
        // Nobody will wait for a caller's gentle cancellation to work, so the task gets a terminal one.
        if (call.now() < call.deadline())
            tasks.cancel();
        return tasks.detach();
    }

    void describe(stage_info& info) const override
    {
        info.kind = timeout::type_name;
        info.settings = detail::to_text(limit_) + (abandons_ ? ", abandoning" : "");
    }

    void bound(call_bounds& bounds) const override
    {
        const duration limit = limit_;
        if (limit == forever)
            return;
        const bool is_gentle = terms().cancellation != asio::cancellation_type::terminal && !abandons_;
        const duration ends_by =
            later(time_point(limit), is_gentle ? terms().grace : duration()).time_since_epoch();
        if (bounds.longest_timeout > ends_by)
            bounds.flaw = "a timeout of " + detail::to_text(bounds.longest_timeout) +
                          " can never act, because one of " + detail::to_text(limit) + " is around it";
        // An abandoning timeout also returns at outer deadlines, so it is never redundant.
        bounds.longest_timeout = abandons_ ? duration() : limit;
        bounds.longest = std::min(bounds.longest, ends_by);
        bounds.can_fail = true;
    }

    void update(const timeout_settings& settings)
    {
        checked_options(timeout::type_name, settings);
        const std::lock_guard lock(updating_);
        const auto known = std::ranges::find_if(all_terms_, [&](const time_limit::terms& each) {
            return each.cancellation == settings.cancellation && each.grace == settings.grace.get();
        });
        terms_ = known != all_terms_.end()
                     ? &*known
                     : &*all_terms_.insert(all_terms_.end(),
                                           {name(), settings.cancellation, settings.grace.get()});
        limit_ = settings.limit.get();
    }

private:
    [[gnu::noinline]] static step spawn(call_context& call)
    {
        const task_group tasks(call);
        tasks.spawn_detachable();
        return tasks.join();
    }

    const time_limit::terms& terms() const noexcept { return *terms_.load(std::memory_order_acquire); }

    detail::live<duration> limit_;
    std::atomic<const time_limit::terms*> terms_ = nullptr;
    bool abandons_;
    std::mutex updating_;
    std::list<time_limit::terms> all_terms_; // calls in flight refer to earlier ones
};

} // namespace

timeout::timeout(const executor_arg& executor, time_span limit, const timeout_options& options)
    : timeout(executor, timeout_settings{options, limit})
{
}

timeout::timeout(const executor_arg& /*executor*/, const timeout_settings& settings)
    : policy(std::make_shared<timeout_stage>(settings))
{
}

void timeout::update(time_span limit, const timeout_options& options) const
{
    only_stage<timeout_stage>().update({options, limit});
}

void list_options(option_visitor& visitor, timeout_settings& options)
{
    using enum asio::cancellation_type;
    constexpr std::array types{terminal, partial, total};
    visitor.visit("limit", options.limit, sign::positive);
    const auto type =
        static_cast<std::size_t>(std::ranges::find(types, options.cancellation) - types.begin());
    if (type == types.size())
        visitor.refuse_value("cancellation", std::to_string(static_cast<unsigned>(options.cancellation)),
                             "terminal, partial or total");
    options.cancellation = types.at(visitor.choose("cancellation", {"terminal", "partial", "total"}, type));
    visitor.visit("grace", options.grace, sign::positive);
    visitor.visit("name", options.name);
    // `abandon` is left out: only the code knows whether its calls own what they use.
}

} // namespace breakwater
