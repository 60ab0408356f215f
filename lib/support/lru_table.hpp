#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <list>
#include <string>
#include <string_view>

namespace breakwater::detail {

/// Values by key, with the least recently used at hand. A value stays where it is until it is erased.
template <class Value>
class lru_table {
public:
    struct entry {
        std::string key;
        Value value;
        std::size_t moved_at = 0; ///< How many moves to the front there had been, with its own.
    };

    std::size_t size() const noexcept { return index_.size(); }
    auto begin() noexcept { return entries_.begin(); }
    auto end() noexcept { return entries_.end(); }
    entry& oldest() noexcept { return entries_.back(); }

    /// Finds a value, and makes it one of the most recently used.
    Value* use(std::string_view key)
    {
        const auto found = index_.find(key);
        if (found == index_.end())
            return nullptr;
        // In a large table a move costs cache misses, and does nothing for an entry that is far from being
        // dropped.
        constexpr std::size_t exact_up_to = 64;
        if (size() <= exact_up_to || moves_ - found->second->moved_at > size() / 8) {
            entries_.splice(entries_.begin(), entries_, found->second);
            found->second->moved_at = ++moves_;
        }
        return &found->second->value;
    }

    /// `key` must be new.
    Value& add(std::string_view key, Value value)
    {
        std::list<entry> added;
        added.push_back({std::string(key), std::move(value), ++moves_});
        index_.emplace(added.front().key, added.begin());
        entries_.splice(entries_.begin(), added);
        return entries_.front().value;
    }

    /// Returns the value, so that the caller can let it end outside a lock.
    Value take(std::string_view key)
    {
        const auto found = index_.find(key);
        if (found == index_.end())
            return {};
        const auto position = found->second;
        Value value = std::move(position->value);
        index_.erase(found);
        entries_.erase(position);
        return value;
    }

private:
    std::list<entry> entries_; // newest first
    boost::unordered_flat_map<std::string_view, typename std::list<entry>::iterator> index_;
    std::size_t moves_ = 0;
};

} // namespace breakwater::detail
