#pragma once

#include "support/duration_text.hpp"

#include <breakwater/option_visitor.hpp>

#include <stdexcept>
#include <string>
#include <string_view>

namespace breakwater::detail {

class bad_option : public std::invalid_argument {
public:
    bad_option(std::string_view policy, const std::string& path, const std::string& complaint)
        : invalid_argument("breakwater: " + std::string(policy) + ": " + path + " " + complaint),
          option(path),
          problem(complaint)
    {
    }

    bad_option(std::string_view policy, const std::string& path, const std::string& value,
               const std::string& valid)
        : bad_option(policy, path, "is " + value + ", but must be " + valid)
    {
    }

    std::string option;  ///< Such as "backoff.max".
    std::string problem; ///< Such as "is 0s, but must be more than 0".
};

[[noreturn]] void refuse_count(std::string_view policy, std::string_view option, std::int64_t value,
                               std::int64_t low, std::int64_t high);

/// Throws `bad_option` unless `value` is from `low` to `high`.
inline void check_range(std::string_view policy, std::string_view option, std::int64_t value,
                        std::int64_t low, std::int64_t high)
{
    if (value < low || value > high) [[unlikely]]
        refuse_count(policy, option, value, low, high);
}

/// Throws `bad_option` for the first that is out of range.
class option_check final : public option_visitor {
public:
    explicit option_check(std::string_view policy) noexcept : policy_(policy) {}

    using option_visitor::visit;
    void visit(name option, count& value, std::int64_t low, std::int64_t high) override;
    void visit(name option, double& value, double low, double high) override;
    void visit(name option, time_span& value, sign wanted) override;
    void group(name option, const std::function<void()>& members) override;
    void refuse_value(name option, const std::string& value, const std::string& valid) override;

private:
    std::string_view policy_;
    std::string path_;
};

} // namespace breakwater::detail
