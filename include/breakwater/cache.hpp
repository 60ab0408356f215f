#pragma once

#include <breakwater/policy.hpp>

#include <concepts>
#include <memory>
#include <string_view>

namespace breakwater {

struct cache_options {
    /// How many keys it keeps. Those used least recently go first. Default: 1,024.
    count max_entries = 1024;

    /// How long a value is served without a call. With zero, only concurrent calls share one. Default: 1 s.
    time_span fresh_for = std::chrono::seconds(1);

    /// How much longer it is served in place of a failure or rejection. Default: 5 minutes.
    time_span stale_for = std::chrono::minutes(5);

    /// How many calls may wait for one key's call; more are refused with `errc::bulkhead_full`. Default:
    /// 10,000.
    count max_waiting = 10'000;

    /// Which failures the last good value replaces. Default: those that `is_outage` accepts.
    failure_predicate when = {};

    /// What its events give as their policy. Default: "cache".
    std::string_view name = "cache";
};

void list_options(option_visitor& visitor, cache_options& options);

/// Whether a failure shows that the service could not be reached or was not working: one of Breakwater's
/// timeouts or rejections, a network error, or HTTP 408, 429 or 5xx.
bool is_outage(const failure& why);

namespace detail {

/// The two things that a cache does with the type of its values.
struct cached_type {
    std::shared_ptr<const void> (*copy_from)(const call_context& call);
    void (*give_to)(call_context& call, const void* value);
};

std::shared_ptr<stage> make_cache_stage(const executor_arg& executor, const cache_options& options,
                                        cached_type type);
void erase_cached(stage& cache, std::string_view key);
void clear_cached(stage& cache);
void update_cache(stage& cache, const cache_options& options);

} // namespace detail

/// Keeps good values by `call_options::key`, which every call must give.
///
/// Concurrent calls on a key wait for one of them, and share its ending. If that one is cancelled, runs out
/// of time or is overdue, the waiter with the most time left makes its own call. One that is cancelled while
/// it waits just leaves.
template <std::copy_constructible T>
class cache : public policy<T, repeats::no> {
public:
    explicit cache(const executor_arg& executor, const cache_options& options = {})
        : policy<T, repeats::no>(detail::make_cache_stage(executor, options, {&copy_from, &give_to}))
    {
    }

    /// Forgets a key's value. A call that is running for the key answers only those who wait for it already.
    void erase(std::string_view key) const { detail::erase_cached(this->template only_stage<stage>(), key); }

    /// The same for every key.
    void clear() const { detail::clear_cached(this->template only_stage<stage>()); }

    /// Changes every option but the name. Values that are cached keep their time to be fresh.
    void update(const cache_options& options) const
    {
        detail::update_cache(this->template only_stage<stage>(), options);
    }

private:
    static std::shared_ptr<const void> copy_from(const call_context& call)
    {
        const T* value = call.result<T>();
        return value ? std::make_shared<const T>(*value) : nullptr;
    }

    static void give_to(call_context& call, const void* value)
    {
        call.set_result<T>(*static_cast<const T*>(value));
    }
};

} // namespace breakwater
