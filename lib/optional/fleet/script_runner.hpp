#pragma once

#include "store_client.hpp"

#include <concepts>

namespace breakwater::detail {

enum class script : unsigned char { roll_call, breaker, quota };

/// One run of a script. The arguments are those that follow the id and the lifetime.
struct script_call {
    script which;
    std::string name; ///< Of the policy.
    std::string id;
    std::vector<std::string> arguments = {};

    template <class... Values>
    script_call& add(const Values&... values)
    {
        (arguments.push_back(to_argument(values)), ...);
        return *this;
    }

    static std::string to_argument(std::string_view text) { return std::string(text); }
    static std::string to_argument(double value);
    static std::string to_argument(duration length); ///< In milliseconds.
    static std::string to_argument(std::integral auto value) { return std::to_string(value); }
};

/// What a script gave, to be read in order. Reading throws if the value is not there.
class script_reply {
public:
    explicit script_reply(store_reply nodes);

    /// Whether the script dropped something that it could not read.
    bool met_bad_value() const noexcept { return met_bad_value_; }

    bool has_more() const noexcept { return next_ < nodes_.size(); }
    std::string text();
    double number();
    std::int64_t integer() { return static_cast<std::int64_t>(number()); }
    duration milliseconds() { return time_span(std::chrono::duration<double, std::milli>(number())).get(); }

private:
    store_reply nodes_;
    std::size_t next_ = 1;
    bool met_bad_value_;
};

/// The beginning of every key of the fleet. The braces keep them all in one slot of a Cluster.
inline std::string key_prefix(std::string_view prefix)
{
    return "{" + std::string(prefix) + "}:v1:";
}

/// Runs scripts in the store, on the keys of one fleet.
class script_runner {
public:
    script_runner(const asio::any_io_executor& strand, store_route route, std::string_view prefix,
                  std::string_view group, duration lifetime);

    asio::awaitable<std::vector<script_reply>> run(const std::vector<script_call>& calls);
    void disconnect() noexcept { client_.disconnect(); }

private:
    asio::awaitable<void> load_scripts();
    std::vector<std::string> keys_of(const script_call& call) const;

    store_client client_;
    std::string prefix_;
    std::string breaker_prefix_;
    duration lifetime_;
    std::vector<std::string> script_ids_;
};

} // namespace breakwater::detail
