#include "scenario.hpp"

#include "random_stack.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>

#include <array>
#include <deque>
#include <memory>
#include <optional>

namespace simulation {
namespace {

struct caller {
    asio::cancellation_signal signal;
    int endings = 0;
    int frames = 0;
    bool is_cancelled = false;
    int good_value = 0; ///< The first that the service gave it.
    int got = 0;
    int attempts = 0;
    bool is_repeatable = true;
};

struct counted {
    explicit counted(int& count) : count_(&count) { ++count; }
    counted(const counted&) = delete;
    counted& operator=(const counted&) = delete;
    ~counted() { --*count_; }

private:
    int* count_;
};

// Has no executor of its own, so that a cancellation reaches the coroutine before `emit` returns.
struct count_ending {
    using cancellation_slot_type = asio::cancellation_slot;
    cancellation_slot_type get_cancellation_slot() const noexcept { return who->signal.slot(); }
    void operator()(const std::exception_ptr& /*any*/) const { ++who->endings; }

    caller* who;
};

class scenario {
public:
    explicit scenario(std::uint64_t seed) : chance_(seed), home_(chance_.between(1, 2)), time_(home_, seed) {}

    report run()
    {
        away_.emplace(chance_.between(1, 2));
        time_.attach(*away_);
        storm();
        drain();
        heal();
        const std::string broken =
            checks_.broken.empty() ? "" : checks_.broken + ", in " + stack_.description();
        return {broken, static_cast<int>(callers_.size()), attempts_};
    }

private:
    void storm()
    {
        const int destroy_at = chance_.between(0, 60);
        for (int turn = 0; turn < 30; ++turn) {
            // Acts after the turn's timers have been queued and before they run.
            time_.advance(tick - bw::duration(1));
            time_.jump(bw::duration(1));
            if (chance_.one_in(2))
                settle();
            if (turn == destroy_at)
                destroy_away();
            stack_.stir();
            if (!callers_.empty() && chance_.one_in(3))
                cancel(callers_[callers_.size() - 1 -
                                static_cast<std::size_t>(chance_.between(0, 7)) % callers_.size()]);
            for (int arrivals = chance_.between(-1, 3); arrivals > 0; --arrivals)
                start(chance_.one_in(2) && away_ ? *away_ : home_);
            settle();
        }
    }

    void settle()
    {
        time_.poll();
        stack_.check_at_rest();
    }

    void drain()
    {
        for (caller& each : callers_)
            cancel(each);
        time_.run();
        stack_.check_idle();
        for (const caller& each : callers_) {
            checks_.require(each.endings == 1 || (!away_ && each.endings == 0),
                            "each call ends exactly once");
            checks_.require(each.frames == 0, "no frame is left behind");
        }
    }

    void heal()
    {
        is_healed_ = true;
        stack_.heal();
        for (int i = 0; i < 3; ++i) {
            time_.advance(stack_.longest_refusal());
            start(home_);
            time_.run();
            checks_.require(callers_.back().got > 0, "a healed service is reached again in bounded time");
        }
        stack_.check_recovered();
    }

    void destroy_away()
    {
        time_.detach(*away_);
        away_.reset();
    }

    void start(asio::io_context& context)
    {
        caller& who = callers_.emplace_back();
        asio::any_io_executor executor = context.get_executor();
        if (chance_.one_in(3))
            executor = asio::make_strand(context);
        asio::co_spawn(executor, call(who), count_ending{&who});
    }

    static void cancel(caller& who)
    {
        who.is_cancelled = true;
        who.signal.emit(asio::cancellation_type::terminal);
    }

    bw::call_options choose_options(caller& who)
    {
        constexpr std::array keys{"a", "b", "c"};
        who.is_repeatable = !chance_.one_in(8);
        return {.deadline = !is_healed_ && chance_.one_in(6) ? time_.now() + chance_.ticks(0, 6) : bw::never,
                .repeatable = who.is_repeatable,
                .key = keys.at(is_healed_ ? 0 : static_cast<std::size_t>(chance_.between(0, 2))),
                .priority = static_cast<bw::priority>(chance_.between(0, bw::priority_count - 1))};
    }

    asio::awaitable<void> call(caller& who)
    {
        const counted frame(who.frames);
        const service_call service = [this, &who](bw::attempt attempt) { return serve(who, attempt); };
        bw::error_code error = bw::errc::exception;
        try {
            auto guarded = stack_.guard(service, choose_options(who));
            const reply result = co_await std::move(guarded);
            who.got = result ? *result : 0;
            error = result.error();
        } catch (const boost::system::system_error& thrown) {
            error = thrown.code();
        } catch (const std::domain_error&) { // NOLINT(bugprone-empty-catch): the service's own
        }
        const auto& [abandons, hedges, caches] = stack_.takes();
        checks_.require(who.good_value == 0 || who.got == who.good_value || abandons ||
                            (hedges && who.got != 0),
                        "no value is lost");
        checks_.require(who.got <= 0 || who.good_value != 0 || caches, "no value comes from another call");
        checks_.require(who.is_repeatable || who.attempts <= 1, "a call marked so is not repeated");
        checks_.require(!error || who.is_cancelled == (error == asio::error::operation_aborted),
                        "an error is a cancellation exactly if the caller cancelled");
        checks_.require(who.frames == 1 || abandons, "a call ends after everything inside it");
        co_await asio::this_coro::throw_if_cancelled(false);
    }

    asio::awaitable<reply> serve(caller& who, bw::attempt attempt)
    {
        const counted frame(who.frames);
        const int value = ++attempts_;
        ++who.attempts;
        checks_.require(!who.is_cancelled && time_.now() < attempt.deadline,
                        "nothing starts once it is too late");
        if (!is_healed_) {
            const bool ignores_cancellation = chance_.one_in(5);
            if (ignores_cancellation)
                co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
            else if (chance_.one_in(4))
                co_await asio::this_coro::reset_cancellation_state();
            const bw::duration takes =
                !ignores_cancellation && chance_.one_in(6) ? bw::forever : chance_.ticks(0, 6);
            if (takes != bw::duration::zero())
                co_await bw::testing::sleep(takes);
            if (chance_.one_in(8))
                throw std::domain_error("the service threw");
            if (chance_.between(1, 4) <= sickness_)
                co_return bw::error_code(asio::error::connection_reset);
        }
        who.good_value = who.good_value == 0 ? value : who.good_value;
        co_return value;
    }

    dice chance_;
    verdict checks_;
    std::deque<caller> callers_;
    int sickness_ = chance_.between(0, 3);
    int attempts_ = 0;
    bool is_healed_ = false;
    asio::io_context home_;
    bw::testing::virtual_time time_;
    random_stack stack_{home_.get_executor(), time_, chance_, checks_};
    std::optional<asio::io_context> away_;
};

} // namespace

report run_scenario(std::uint64_t seed)
{
    return scenario(seed).run();
}

} // namespace simulation
