#pragma once

#include <atomic>
#include <thread>

namespace breakwater::detail {

/// For the few instructions that a healthy call spends under a lock. A third of a mutex's cost when it is
/// free.
class spin_lock {
public:
    void lock() noexcept
    {
        while (is_held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
            wait();
    }

    void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

private:
    [[gnu::noinline]] void wait() const noexcept
    {
        // The holder may have been descheduled, and only sleeping is sure to let it run.
        for (int tries = 0; is_held_.load(std::memory_order_relaxed); ++tries) {
            if (tries > 300)
                std::this_thread::sleep_for(std::chrono::microseconds(50));
            else if (tries > 200)
                std::this_thread::yield();
        }
    }

    std::atomic<bool> is_held_ = false;
};

} // namespace breakwater::detail
