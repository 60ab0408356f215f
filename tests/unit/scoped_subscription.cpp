#include "support/service.hpp"

TEST_SUITE_BEGIN("scoped_subscription");

namespace {

struct watched_breaker : world {
    bw::subscription count_into(int& changes) const
    {
        return breaker.on_state_change([&changes](const bw::state_change&) { ++changes; });
    }

    bw::circuit_breaker breaker{ex, small_breaker()};
    int first = 0;
    int second = 0;
};

} // namespace

static_assert(!std::copy_constructible<bw::scoped_subscription>);

TEST_CASE_FIXTURE(watched_breaker, "a listener is removed with its scoped subscription, and not before")
{
    const bw::scoped_subscription kept = count_into(first);
    {
        const bw::scoped_subscription dropped = count_into(second);
    }
    trip(*this, breaker);
    CHECK(first == 1);
    CHECK(second == 0);
}

TEST_CASE_FIXTURE(watched_breaker, "assignment removes the old listener and takes over the new one")
{
    bw::scoped_subscription kept = count_into(first);
    {
        bw::scoped_subscription moved = count_into(second);
        kept = std::move(moved);
    }
    trip(*this, breaker);
    CHECK(first == 0);
    CHECK(second == 1);
}

TEST_CASE_FIXTURE(watched_breaker, "a scoped subscription can be released, or ended early")
{
    bw::scoped_subscription(count_into(first)).release();
    bw::scoped_subscription ended = count_into(second);
    ended.unsubscribe();
    trip(*this, breaker);
    CHECK(first == 1);
    CHECK(second == 0);
}

TEST_CASE_FIXTURE(world, "a scoped subscription may outlive its policy, and does not keep the listener")
{
    const auto captured = std::make_shared<int>();
    const bw::scoped_subscription kept =
        bw::circuit_breaker{ex}.on_state_change([captured](const bw::state_change&) {});
    CHECK(captured.use_count() == 1);
}

TEST_SUITE_END();
