#pragma once

#include <boost/asio/awaitable.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace breakwater::detail {

class keep_list;
class waiter;

/// What a call has only once it waits, runs a stage's coroutine, or has to do with abandoned work.
struct detour {
    void recycle() noexcept;

    std::shared_ptr<waiter> wait;
    bool is_stalled = false; ///< The wait counts as the service's time.

    std::optional<boost::asio::awaitable<void>> task;
    bool task_forks = false;
    bool task_leads_inward = false;

    std::vector<std::weak_ptr<keep_list>> abandoned; ///< For each piece of work left behind inside it.
    std::vector<std::weak_ptr<std::function<void()>>> notices; ///< To call if it is left behind itself.

    detour* next_spare = nullptr;
};

} // namespace breakwater::detail
