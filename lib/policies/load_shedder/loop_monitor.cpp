#include "loop_monitor.hpp"

#include <breakwater/call_options.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

namespace breakwater::detail {
namespace {

constexpr duration probe_interval = std::chrono::milliseconds(10);

// What a probe itself may take, when another thread must wake up for it.
constexpr duration longest_empty_turn = std::chrono::microseconds(100);

// A probe may be stuck behind one slow handler, on a kind of strand that is not known here. Another is then
// posted, and the first to run counts.
constexpr duration probe_patience = std::chrono::milliseconds(100);

// A busy strand says nothing about the loop, which may have other threads.
asio::any_io_executor without_strand(const asio::any_io_executor& executor)
{
    if (const auto* plain = executor.target<asio::strand<asio::io_context::executor_type>>())
        return plain->get_inner_executor();
    if (const auto* any = executor.target<asio::strand<asio::any_io_executor>>())
        return without_strand(any->get_inner_executor());
    return executor;
}

} // namespace

loop_monitor::decision loop_monitor::consider(call_context& call)
{
    const time_point now = call.now();
    const std::lock_guard lock(mutex_);
    empty_turns_ = 0;
    if (!turn_began_ && shedding_ && !shedding_->note_turn({.began = now}))
        shedding_.reset();
    if (!turn_began_ || now >= last_probe_posted_ + probe_patience)
        post_probe(without_strand(call.get_executor()), now);
    if (const auto calls_a_second = backlog_.note_call(*turn_began_, now))
        shedding_.emplace(*calls_a_second, now);
    quiet_until_ = shedding_ || backlog_.is_suspicious() ? time_point::min() : now + probe_patience;
    return {!shedding_ || shedding_->admits(call.priority(), now), last_delay_};
}

void loop_monitor::post_probe(const asio::any_io_executor& executor, time_point now)
{
    asio::post(executor, [this, executor, number = turn_number_] { on_probe(executor, number); });
    last_probe_posted_ = now;
    turn_began_ = turn_began_.value_or(now);
}

void loop_monitor::on_probe(const asio::any_io_executor& executor, std::uint64_t number)
{
    const time_point now = breakwater::now(executor);
    const std::lock_guard lock(mutex_);
    if (number != turn_number_ || !turn_began_)
        return;
    const loop_turn ended{*turn_began_, now - *turn_began_};
    ++turn_number_;
    turn_began_.reset();
    const bool is_empty = ended.length < longest_empty_turn;
    empty_turns_ = is_empty ? empty_turns_ + 1 : 0;
    if (!is_empty || !shedding_)
        last_delay_ = ended.length;

    if (!shedding_)
        backlog_.note_turn(ended);
    else if (!shedding_->note_turn(is_empty ? loop_turn{.began = now} : ended))
        shedding_.reset();
    // Without waiting for a call, so that work between calls is seen, and so is a pause between bursts.
    if (shedding_ ? empty_turns_ < loop_turn::quiet_run : backlog_.is_suspicious())
        post_probe(executor, now);
    quiet_until_ = shedding_ || turn_began_ ? time_point::min() : ended.began + probe_interval;
}

} // namespace breakwater::detail
