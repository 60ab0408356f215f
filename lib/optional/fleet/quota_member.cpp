#include "store_session.hpp"

#include <algorithm>
#include <cmath>

namespace breakwater::detail {
namespace {

using fractional_ms = std::chrono::duration<double, std::milli>;

/// Leases batches of the fleet's quota, and works out the share that is this instance's if the store is lost.
class quota_member final : public member_as<quota_peers> {
public:
    quota_member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name,
                 std::weak_ptr<quota_holder> limiter)
        : member_as(std::move(link), session, name),
          limiter_(std::move(limiter)),
          share_(session.first_share())
    {
    }

    void want_tokens() override { make_due(); }
    double first_share() const noexcept override { return session().first_share(); }
    time_point due() const noexcept override { return std::max(member::due(), not_before_); }

    std::optional<script_call> speak() override
    {
        clear_due();
        const auto limiter = limiter_.lock();
        if (!limiter)
            return std::nullopt;
        const quota_holder::account now = limiter->begin_lease();
        interval_ = fractional_ms(now.per) / static_cast<double>(now.limit);
        // Long enough that a few calls, or one burst, do not pass for the use of a slow quota.
        memory_ = std::max(least_memory, interval_ * std::max(least_tokens_remembered, 2 * now.burst));
        borrowed_ = now.borrowed;
        // Remembered, so that the tokens gathered for a costly call are not taken back before it comes again.
        largest_cost_ = std::min(std::max(now.largest_cost, largest_cost_), now.burst);
        return script_call{script::quota,
                           name(),
                           {to_argument(interval_.count()), std::to_string(now.burst),
                            std::to_string(now.held), std::to_string(largest_cost_),
                            std::to_string(now.borrowed), to_argument(share_), to_argument(memory_.count())}};
    }

    void hear(std::istream& reply) override
    {
        std::int64_t granted = 0;
        std::int64_t batch = 0;
        double wait_ms = 0;
        double left_in_store = 0;
        double live = 0;
        double recent_in_all = 0;
        bool knows_the_fleet = false;
        const auto limiter = limiter_.lock();
        if (!(reply >> granted >> batch >> wait_ms >> left_in_store >> live >> recent_in_all >>
              knows_the_fleet) ||
            !limiter)
            return;

        const time_point now = clock_type::now();
        not_before_ = later(now, time_span(fractional_ms(wait_ms)).get());
        recent_ = (recent_ * std::exp(-fractional_ms(now - std::exchange(recent_at_, now)) / memory_)) +
                  static_cast<double>(std::max<std::int64_t>(granted, 0) + borrowed_);
        recent_ = std::min(recent_, recent_in_all); // the store may have been flushed
        // What it has been using, and an equal part of what nobody has.
        const double quota = std::max(memory_ / interval_, recent_in_all);
        if (knows_the_fleet)
            share_ = std::clamp((recent_ + ((quota - recent_in_all) / std::max(live, 1.0))) / quota,
                                least_share, 1.0);
        limiter->end_lease(
            {granted, std::max((batch + 1) / 2, largest_cost_), share_, not_before_ - now, left_in_store});
    }

    void lose_store() override
    {
        if (const auto limiter = limiter_.lock())
            limiter->carry_on_alone();
    }

private:
    static constexpr fractional_ms least_memory{2000};
    static constexpr std::int64_t least_tokens_remembered = 100;
    static constexpr double least_share = 1e-4;

    std::weak_ptr<quota_holder> limiter_;
    fractional_ms interval_{};
    fractional_ms memory_{}; // over which use is averaged
    time_point not_before_ = time_point::min();
    std::int64_t borrowed_ = 0;
    std::int64_t largest_cost_ = 0;
    double share_;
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
