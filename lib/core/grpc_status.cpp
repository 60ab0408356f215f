#include <breakwater/grpc_status.hpp>

#include <array>
#include <string>

namespace breakwater::grpc {
namespace {

enum class meaning : unsigned char { good, transient, lasting_fault, refusal };

struct status_row {
    const char* name;
    meaning means;
};

// By code. gRPC's guide to status codes and Google's AIP-194 say which may be retried.
constexpr std::array<status_row, 17> status_rows{{
    {"OK", meaning::good},
    {"CANCELLED", meaning::lasting_fault},
    {"UNKNOWN", meaning::lasting_fault},
    {"INVALID_ARGUMENT", meaning::refusal},
    {"DEADLINE_EXCEEDED", meaning::transient}, // the next attempt has a deadline of its own
    {"NOT_FOUND", meaning::refusal},
    {"ALREADY_EXISTS", meaning::refusal},
    {"PERMISSION_DENIED", meaning::refusal},
    {"RESOURCE_EXHAUSTED", meaning::lasting_fault},
    {"FAILED_PRECONDITION", meaning::refusal},
    {"ABORTED", meaning::refusal}, // the whole transaction must be repeated, not this call
    {"OUT_OF_RANGE", meaning::refusal},
    {"UNIMPLEMENTED", meaning::refusal},
    {"INTERNAL", meaning::lasting_fault},
    {"UNAVAILABLE", meaning::transient},
    {"DATA_LOSS", meaning::lasting_fault},
    {"UNAUTHENTICATED", meaning::refusal},
}};

const status_row& row_of(int status) noexcept
{
    constexpr std::size_t unknown = 2;
    const auto index = static_cast<std::size_t>(status);
    return status_rows[index < status_rows.size() ? index : unknown];
}

} // namespace

const boost::system::error_category& status_category() noexcept
{
    struct category final : boost::system::error_category {
        constexpr category() noexcept : error_category(0xb7ea'4a7e'91c3'5d04) {}
        const char* name() const noexcept override { return "grpc"; }

        using error_category::message;
        std::string message(int status) const override { return std::string("gRPC ") + row_of(status).name; }
    };
    static constinit const category instance;
    return instance;
}

error_code to_error_code(int status) noexcept
{
    return status == 0 ? error_code() : error_code(status, status_category());
}

bool is_permanent(int status) noexcept
{
    return row_of(status).means == meaning::refusal;
}

retry_advice advice_for(int status) noexcept
{
    return row_of(status).means == meaning::lasting_fault ? retry_advice::do_not_retry : retry_advice::none;
}

} // namespace breakwater::grpc
