#include <breakwater/failure.hpp>

#include <array>
#include <utility>

namespace breakwater {
namespace {

std::string context_of(const failure& details)
{
    std::string text = details.pipeline.empty() ? "breakwater" : details.pipeline;
    if (!details.policy.empty())
        text += ": " + details.policy;
    if (details.retry_after) {
        const auto wait = std::chrono::ceil<std::chrono::milliseconds>(*details.retry_after);
        text += " (try again in " + std::to_string(wait.count()) + " ms)";
    }
    if (details.cause)
        text += " (cause: " + details.cause.code.message() + ")";
    return text;
}

failure to_keep(failure details)
{
    details.value = {};
    details.exception = nullptr;
    return details;
}

} // namespace

std::string_view to_string(ending kind) noexcept
{
    constexpr std::array names{"success", "failure", "rejection", "cancellation", "misuse"};
    return names[static_cast<std::size_t>(kind)];
}

error::error(failure details)
    : system_error(details.code, context_of(details)),
      details_(std::make_shared<const failure>(to_keep(std::move(details))))
{
}

} // namespace breakwater
