#include "store_session.hpp"
#include "support/duration_text.hpp"

#include <algorithm>
#include <cmath>

namespace breakwater::detail {
namespace {

using fractional_ms = std::chrono::duration<double, std::milli>;

/// Leases tokens of the fleet's quota, and keeps this instance's holding in the store. quota.lua explains
/// those.
class quota_member final : public member_as<quota_peers> {
public:
    quota_member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name,
                 std::weak_ptr<quota_holder> limiter)
        : member_as(std::move(link), session, name), limiter_(std::move(limiter))
    {
    }

    quota_member(const quota_member&) = delete;
    quota_member& operator=(const quota_member&) = delete;

    // NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory
    ~quota_member() override
    {
        if (next_renewal_ != never)
            session().send_farewell(request_with(false, {}));
    }

    void want_tokens() override
    {
        // It may be asleep, though a change for the whole fleet has marked it as due.
        if (!is_wanted_.exchange(true) && is_due())
            session().wake(weak_from_this());
        make_due();
    }

    void hand_back(std::int64_t tokens) noexcept override { handed_back_ = tokens; }
    double share_without_holding() const noexcept override
    {
        return 1.0 / static_cast<double>(session().instances());
    }

    duration longest_lease() const noexcept override
    {
        return later(time_point(session().timing().heartbeat), session().timing().store_timeout)
            .time_since_epoch();
    }

    time_point due() const noexcept override
    {
        return is_due() && !is_asleep() ? std::min(not_before_, next_renewal_) : next_renewal_;
    }

    time_point idle_since() const noexcept override
    {
        const bool is_idle = clock_type::now() > later(last_used_, session().timing().active_for());
        return is_idle && next_renewal_ != never ? last_used_ : never;
    }

    std::optional<script_call> build_request() override
    {
        const auto limiter = limiter_.lock();
        if (!limiter)
            return std::nullopt;
        const fleet_timing& timing = session().timing();
        const time_point now = clock_type::now();
        last_used_ = is_wanted_.exchange(false) ? now : last_used_;
        // A busy instance speaks often, because it may use its share only after it has been silent for that
        // long.
        const duration renew_after =
            now < later(last_used_, timing.lifetime()) ? timing.heartbeat / 5 : timing.heartbeat;
        const duration speaks_within = renew_after + (timing.heartbeat / 5);
        account_ = limiter->begin_lease(speaks_within);
        last_used_ = account_.taken != 0 ? now : last_used_;
        next_renewal_ = account_.is_alone ? now : later(now, renew_after);
        recent_ = (recent_ * std::exp(-fractional_ms(now - std::exchange(recent_at_, now)) / memory())) +
                  static_cast<double>(account_.taken);
        return request_with(true, speaks_within);
    }

    std::optional<script_call> resign() override
    {
        const auto limiter = limiter_.lock();
        if (!limiter || std::exchange(next_renewal_, never) == never)
            return std::nullopt;
        handed_back_ = limiter->give_up_holding();
        script_call farewell = request_with(false, {});
        last_ = {};
        return farewell;
    }

    void lose_store(bool /*is_for_good*/) override
    {
        if (const auto limiter = limiter_.lock())
            limiter->carry_on_alone();
    }

    void regain_store() override
    {
        make_due();
        // Asleep, it will hear no reply, and its limiter would go on borrowing.
        if (const auto limiter = limiter_.lock(); limiter && is_asleep()) {
            limiter->give_up_holding();
            set_connection(nullptr);
        }
    }

private:
    static constexpr double whole_share = 1e6;

    /// What the store said last. If the store loses its data, the instances rebuild it from this.
    struct last_answer {
        double share = 0;
        std::int64_t allowance = 0;
        double at = 0;
        double level = 0;
        double all_shares = 0;
        double all_allowances = 0;
    };

    bool is_asleep() const noexcept { return next_renewal_ == never && !is_wanted_; }

    fractional_ms interval() const noexcept
    {
        return fractional_ms(account_.per) / static_cast<double>(account_.limit);
    }

    /// Use is averaged over this long, so that a few calls, or one burst, do not pass for the use of a slow
    /// quota.
    fractional_ms memory() const noexcept
    {
        constexpr fractional_ms least{2000};
        constexpr std::int64_t least_tokens = 100;
        return std::max(least, interval() * std::max(least_tokens, 2 * account_.burst));
    }

    script_call request_with(bool stays, duration speaks_within)
    {
        const duration reserved_for = 40 * session().timing().heartbeat;
        script_call call =
            begin_request(script::quota, stays,
                          "limit " + std::to_string(account_.limit) + " per " + to_text(account_.per) +
                              ", burst " + std::to_string(account_.burst));
        call.add(interval().count(), account_.burst, session().assumed_instances(), reserved_for)
            .add(account_.held, account_.wanted, account_.largest_cost,
                 std::exchange(account_.returned, 0) + handed_back_.exchange(0))
            .add(std::exchange(account_.taken, 0), recent_, memory().count())
            .add(last_.share, last_.allowance, account_.is_alone, speaks_within)
            .add(last_.at, last_.level, last_.all_shares, last_.all_allowances);
        return call;
    }

    void handle_reply(script_reply& reply) override
    {
        const std::int64_t granted = reply.integer();
        const std::int64_t allowance = reply.integer();
        const double share = reply.number();
        const duration pause = reply.milliseconds();
        last_ = {share, allowance, reply.number(), reply.number(), reply.number(), reply.number()};
        not_before_ = later(clock_type::now(), pause);
        if (const auto limiter = limiter_.lock())
            limiter->end_lease({granted, allowance, share / whole_share, pause, last_.level});
    }

    std::weak_ptr<quota_holder> limiter_;
    std::atomic<bool> is_wanted_ = true;
    std::atomic<std::int64_t> handed_back_ = 0;
    quota_holder::account account_{};
    last_answer last_;
    time_point not_before_ = time_point::min();
    time_point next_renewal_ = never; // while it has no holding
    time_point last_used_;
    double recent_ = 0;
    time_point recent_at_ = clock_type::now();
};

} // namespace

std::shared_ptr<quota_peers> make_quota_member(std::shared_ptr<fleet_link> link, store_session& session,
                                               std::string_view name, std::weak_ptr<quota_holder> limiter)
{
    return std::make_shared<quota_member>(std::move(link), session, name, std::move(limiter));
}

} // namespace breakwater::detail
