#include "call/branch_group.hpp"

#include <breakwater/gather.hpp>

namespace breakwater::detail {
namespace {

asio::awaitable<void> run_branches(walk& whole, std::span<gather_branch* const> branches)
{
    co_await asio::this_coro::throw_if_cancelled(false);
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    branch_group group(whole, state);
    for (gather_branch* each : branches)
        each->call = forking(whole).branch(*each->work);
    for (gather_branch* each : branches)
        group.start(*each->call);
    while (group.running() != 0)
        if (!group.take())
            co_await group.wait();
    group.report_to_parent();
}

} // namespace

asio::awaitable<void> run_side_by_side(as_driver /*tag*/, caller from,
                                       std::span<gather_branch* const> branches)
{
    if (branches.empty())
        co_return;
    // The whole makes no attempt and has no result, so any job will do for it.
    const plan no_stages;
    const walk::handle whole = walk::begin(no_stages, *branches.front()->work, from, nullptr);
    co_await forking::run_alone(*whole, run_branches(*whole, branches));
}

} // namespace breakwater::detail
