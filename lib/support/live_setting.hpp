#pragma once

#include "spin_lock.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace breakwater::detail {

/// Settings that can be replaced while they are in use. Reading them takes a lock.
template <class T>
class replaceable {
public:
    std::shared_ptr<const T> get() const noexcept
    {
        const std::lock_guard lock(lock_);
        return value_;
    }

    void set(T value)
    {
        auto other = std::make_shared<const T>(std::move(value));
        const std::lock_guard lock(lock_);
        value_.swap(other);
    }

private:
    mutable spin_lock lock_;
    std::shared_ptr<const T> value_;
};

/// One setting that can be changed while it is in use, and costs nothing to read.
template <class T>
class live {
public:
    live(T value = {}) noexcept : value_(value) {}
    operator T() const noexcept { return get(); }
    T get() const noexcept { return value_.load(std::memory_order_relaxed); }

    live& operator=(T value) noexcept
    {
        value_.store(value, std::memory_order_relaxed);
        return *this;
    }

    /// Writes only a new value, so that threads which mostly agree keep sharing the cache line.
    void change_to(T value) noexcept
    {
        if (get() != value)
            *this = value;
    }

private:
    std::atomic<T> value_;
};

} // namespace breakwater::detail
