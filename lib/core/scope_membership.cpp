#include "support/thread_shard.hpp"

#include <breakwater/detail/scope_membership.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <mutex>

namespace breakwater::detail {
namespace {

// Asio's public API gives a coroutine no place for data of ours, so its scope is looked up by its
// cancellation slot.
struct alignas(cache_line) shard {
    std::mutex mutex;
    boost::unordered_flat_map<std::uintptr_t, execution*> calls;
};

std::uintptr_t key_of(asio::cancellation_slot identity) noexcept
{
    return std::bit_cast<std::uintptr_t>(identity);
}

shard& shard_of(asio::cancellation_slot identity)
{
    constexpr unsigned bits = 6;
    // Never destroyed: a static `io_context` may end its coroutines after this file's statics have gone.
    static auto& shards = *new std::array<shard, 1U << bits>();
    return shards[(std::uint64_t{key_of(identity)} * 0x9e37'79b9'7f4a'7c15U) >> (64 - bits)];
}

[[gnu::noinline]] execution* look_up(asio::cancellation_slot identity) noexcept
{
    shard& home = shard_of(identity);
    const std::lock_guard lock(home.mutex);
    const auto found = home.calls.find(key_of(identity));
    return found == home.calls.end() ? nullptr : found->second;
}

} // namespace

scope_membership::scope_membership(asio::cancellation_slot identity, execution& call) : identity_(identity)
{
    shard& home = shard_of(identity_);
    const std::lock_guard lock(home.mutex);
    home.calls[key_of(identity_)] = &call;
}

scope_membership::~scope_membership()
{
    shard& home = shard_of(identity_);
    const std::lock_guard lock(home.mutex);
    home.calls.erase(key_of(identity_));
}

execution* scope_membership::find(asio::cancellation_slot identity) noexcept
{
    return identity.is_connected() ? look_up(identity) : nullptr;
}

} // namespace breakwater::detail
