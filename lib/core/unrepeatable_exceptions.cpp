#include "unrepeatable_exceptions.hpp"

#include <breakwater/time.hpp>

#include <boost/asio/multiple_exceptions.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

namespace breakwater::detail::unrepeatable_exceptions {
namespace {

constexpr std::size_t capacity = 65'536;
constexpr duration lifetime = std::chrono::minutes(1);

/// It owns the exceptions, so that no later exception can have the address of one of them.
class exception_table {
public:
    void add(const std::exception_ptr& thrown)
    {
        std::vector<std::exception_ptr> expired; // they end outside the lock
        const std::lock_guard lock(mutex_);
        if (addresses_.insert(address_of(thrown)).second)
            entries_.push_back({thrown, clock_type::now() + lifetime});
        expired = take_expired();
    }

    bool contains(const std::exception_ptr& thrown)
    {
        std::vector<std::exception_ptr> expired;
        const std::lock_guard lock(mutex_);
        const bool is_there = addresses_.contains(address_of(thrown));
        expired = take_expired();
        return is_there;
    }

    static constinit inline std::atomic<bool> is_empty = true;

private:
    struct entry {
        std::exception_ptr thrown;
        time_point expiry;
    };

    // An `exception_ptr` cannot be hashed, but begins with the exception's address.
    static std::uintptr_t address_of(const std::exception_ptr& thrown) noexcept
    {
        std::uintptr_t address = 0;
        std::memcpy(&address, static_cast<const void*>(&thrown), sizeof(address));
        return address;
    }

    std::vector<std::exception_ptr> take_expired()
    {
        std::vector<std::exception_ptr> expired;
        const time_point now = clock_type::now();
        while (entries_.size() > capacity || (!entries_.empty() && entries_.front().expiry < now)) {
            addresses_.erase(address_of(entries_.front().thrown));
            expired.push_back(std::move(entries_.front().thrown));
            entries_.pop_front();
        }
        is_empty.store(entries_.empty(), std::memory_order_relaxed);
        return expired;
    }

    std::mutex mutex_;
    std::deque<entry> entries_;
    boost::unordered_flat_set<std::uintptr_t> addresses_;
};

// Never destroyed: calls may still end while the program's statics are being destroyed.
exception_table& table()
{
    static auto& only = *new exception_table;
    return only;
}

} // namespace

void add(const std::exception_ptr& thrown)
{
    table().add(thrown);
}

bool contains(const std::exception_ptr& thrown)
{
    return !exception_table::is_empty.load(std::memory_order_relaxed) && table().contains(thrown);
}

bool is_wrapped_in(const std::exception& wrapper)
{
    if (exception_table::is_empty.load(std::memory_order_relaxed))
        return false;
    std::exception_ptr inner;
    if (const auto* nested = dynamic_cast<const std::nested_exception*>(&wrapper))
        inner = nested->nested_ptr();
    else if (const auto* several = dynamic_cast<const boost::asio::multiple_exceptions*>(&wrapper))
        inner = several->first_exception();
    if (!inner || contains(inner))
        return inner != nullptr;
    try {
        std::rethrow_exception(inner);
    } catch (const std::exception& next) {
        return is_wrapped_in(next);
    } catch (...) {
        return false;
    }
}

} // namespace breakwater::detail::unrepeatable_exceptions
