#include "call/branch_group.hpp"

#include <breakwater/gather.hpp>

namespace breakwater::detail {
namespace {

asio::awaitable<void> run_branches(walk& whole, std::span<gather_branch* const> branches)
{
    co_await asio::this_coro::throw_if_cancelled(false);
    branch_group group(whole);
    for (gather_branch* each : branches)
        each->call = whole.branch(*each->work);
    for (gather_branch* each : branches)
        group.start(*each->call);
    while (group.running() != 0)
        co_await group.next();
    group.report_to_parent();
}

} // namespace

asio::awaitable<void> run_side_by_side(caller from, std::span<gather_branch* const> branches)
{
    if (branches.empty())
        co_return;
    const plan no_stages;
    const walk::handle whole = walk::begin(no_stages, *branches.front()->work, from, nullptr);
    whole->heed_caller();
    co_await whole->in_scope(run_branches(*whole, branches), true);
    whole->finish();
    if (whole->exception())
        std::rethrow_exception(whole->exception());
}

} // namespace breakwater::detail
