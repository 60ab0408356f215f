#include <breakwater/errc.hpp>

#include <string>

namespace breakwater {
namespace {

// NOLINTNEXTLINE(*-virtual-class-destructor): like its base, it is never deleted through a pointer
class category final : public boost::system::error_category {
public:
    constexpr category() noexcept : error_category(0xb7ea'4a7e'91c3'5d02) {}

    const char* name() const noexcept override { return "breakwater"; }

    using error_category::message;
    std::string message(int value) const override
    {
        switch (static_cast<errc>(value)) {
        case errc::circuit_open:
            return "circuit open";
        case errc::timed_out:
            return "timed out";
        case errc::bulkhead_full:
            return "bulkhead full";
        case errc::rate_limited:
            return "rate limited";
        case errc::exception:
            return "the call threw an exception";
        case errc::bad_result:
            return "the call's result counts as a failure";
        }
        return "unknown breakwater error";
    }

    boost::system::error_condition default_error_condition(int value) const noexcept override
    {
        if (static_cast<errc>(value) == errc::timed_out)
            return boost::system::errc::make_error_condition(boost::system::errc::timed_out);
        return {value, *this};
    }
};

constinit const category the_category;

} // namespace

const boost::system::error_category& error_category() noexcept
{
    return the_category;
}

} // namespace breakwater
