#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace breakwater::detail {

/// Things that must last as long as some abandoned work, such as its permits.
class keep_list {
public:
    /// The calls around the work leave their stages on different executors.
    void add(std::shared_ptr<void> thing)
    {
        const std::lock_guard lock(mutex_);
        things_.push_back(std::move(thing));
    }

private:
    std::mutex mutex_;
    std::vector<std::shared_ptr<void>> things_;
};

} // namespace breakwater::detail
