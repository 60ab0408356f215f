#pragma once

#include "support/live_setting.hpp"

#include <breakwater/http_client.hpp>
#include <breakwater/waker.hpp>

#include <mutex>

namespace breakwater::detail {

/// Looks names up, each on a thread of its own, because the system's resolver blocks and cannot be cancelled.
/// Those threads touch nothing but this object, so they hold up no call and no context.
class name_lookups : public std::enable_shared_from_this<name_lookups> {
public:
    using resolver = decltype(http::client_options::resolve);

    struct answer {
        std::size_t question;
        std::vector<asio::ip::address> addresses; ///< Sorted; none if there is an error.
        error_code error;
    };

    /// If `resolve` is empty, the system's resolver is used.
    explicit name_lookups(resolver resolve);

    /// `question` comes back with the answer.
    void start(std::size_t question, const std::string& host);

    bool has_answers() const noexcept { return has_answers_; }
    std::vector<answer> take_answers();

    /// Wakes the call when there is an answer to take.
    void notify(waker waiting);

private:
    answer look_up(std::size_t question, const std::string& host) const;
    void deliver(answer found);

    resolver resolve_;
    live<bool> has_answers_;
    std::mutex mutex_;
    std::vector<answer> answers_;
    std::vector<waker> waiting_;
};

} // namespace breakwater::detail
