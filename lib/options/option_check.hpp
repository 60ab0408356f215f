#pragma once

#include "option_visitor.hpp"
#include "support/duration_text.hpp"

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

    std::string option;  ///< Such as "backoff.max".
    std::string problem; ///< Such as "is 0s, but must be more than 0".
};

/// Throws `bad_option` for the first that is out of range.
class option_check final : public option_visitor {
public:
    explicit option_check(std::string_view policy) noexcept : policy_(policy) {}

    using option_visitor::visit;
    void visit(name option, count& value, std::int64_t low, std::int64_t high) override;
    void visit(name option, double& value, double low, double high) override;
    void visit(name option, time_span& value, sign wanted) override;
    void group(name option, const std::function<void()>& members) override;
    void require(bool holds, name option, const std::string& value, const std::string& valid) override;

private:
    std::string_view policy_;
    std::string path_;
};

} // namespace breakwater::detail
