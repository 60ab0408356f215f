#include <breakwater/service_judge.hpp>

#include <algorithm>

namespace breakwater {
namespace {

using namespace std::chrono_literals;
constexpr auto relaxed = std::memory_order_relaxed;

// An overdue attempt that has run for this long is not merely one of a service's slower kind.
constexpr duration plainly_hung = 1s;

// With no answer to so many attempts for so long, the service is down, however impatient its callers are.
constexpr float misses_of_silence = 20;
constexpr duration length_of_silence = 1s;

// A real outage also ends in a success, and must not make long runs of misses look usual.
constexpr float most_usual_misses = 16;

} // namespace

void service_judge::note_success(duration took, time_point now) noexcept
{
    latencies_.record(took, now);
    last_success_.store(now, relaxed);
    const auto run = static_cast<float>(misses_in_a_row_.exchange(0, relaxed));
    const float faded = usual_misses_.load(relaxed) > 0.1F ? usual_misses_.load(relaxed) * 0.98F : 0;
    usual_misses_.store(std::max(faded, std::min(run, most_usual_misses)), relaxed);
}

void service_judge::note_success(call_context& call)
{
    note_success(*call.service_time(), call.now());
}

service_health service_judge::judge(const cut_off& attempt, time_point now) noexcept
{
    if (attempt.loop_was_stalled)
        return service_health::unknown;
    if (attempt.had_whole_timeout)
        return service_health::failing;
    const bool is_overdue = attempt.service_time > latencies_.overdue_after(now);
    if (is_overdue && attempt.service_time >= plainly_hung)
        return service_health::failing;

    // Impatient callers never see a service's slow answers, so those all look overdue. Such misses count only
    // when the quick answers have stopped too.
    if (!latencies_.is_known() || attempt.service_time < latencies_.quantile(0.5) ||
        last_success_.load(relaxed) > now - attempt.service_time)
        return service_health::unknown;
    const auto run = static_cast<float>(misses_in_a_row_.fetch_add(1, relaxed) + 1);
    if (run == 1)
        silent_since_.store(now, relaxed);
    const float usual = usual_misses_.load(relaxed);
    const bool is_silent = run > std::max(misses_of_silence, 3 * usual) &&
                           now - silent_since_.load(relaxed) >= length_of_silence;
    return (is_overdue && run > 2 * usual) || is_silent ? service_health::failing : service_health::unknown;
}

service_health service_judge::judge_trouble(call_context& call)
{
    if (const cut_off* const attempt = call.cut_off()) {
        const service_health found = judge(*attempt, call.now());
        if (call.is_late() && !attempt->had_whole_timeout && !attempt->loop_was_stalled)
            note_success(attempt->service_time, call.now());
        return found;
    }
    if (call.kind() != ending::failure || call.failure().is_duplicate)
        return service_health::unknown;
    return call.failure().is_permanent ? service_health::healthy : service_health::failing;
}

} // namespace breakwater
