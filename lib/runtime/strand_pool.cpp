#include "strand_pool.hpp"

#include "context_service.hpp"

namespace breakwater::detail {
namespace {

using plain_executor = asio::io_context::executor_type;

asio::any_io_executor strand_over(const asio::any_io_executor& executor)
{
    // This one is small enough for `any_io_executor` to hold without allocating.
    if (const auto* plain = executor.target<plain_executor>())
        return asio::make_strand(*plain);
    return asio::make_strand(executor);
}

} // namespace

call_strand::call_strand(context_service& home, const asio::any_io_executor& inner)
    : home_(home), executor_(strand_over(inner)), plain_(executor_.target<asio::strand<plain_executor>>())
{
}

bool call_strand::is_idle() const noexcept
{
    return is_unshared(*plain_);
}

// The newest is often still busy, because the last call's caller is resumed on it. So two are tried.
strand_pool::lease strand_pool::take(const asio::any_io_executor& inner)
{
    if (!spares_.empty() && inner.target<plain_executor>()) {
        if (spares_.size() > 1 && !spares_.back()->is_idle())
            std::swap(spares_.back(), spares_[spares_.size() - 2]);
        if (spares_.back()->is_idle()) {
            lease reused(spares_.back().release());
            spares_.pop_back();
            return reused;
        }
        if (spares_.size() > 1)
            spares_.pop_back();
    }
    return lease(new call_strand(home_, inner));
}

void strand_pool::give_back::operator()(call_strand* used) const noexcept
{
    std::unique_ptr<call_strand> owner(used);
    if (!uses_asio_internals || !used->can_be_reused() || used->home().has_shut_down())
        return;
    if (auto& spares = used->home().strands().spares_; spares.size() < capacity)
        spares.push_back(std::move(owner));
}

} // namespace breakwater::detail
