#pragma once

#include <breakwater/failure.hpp>

#include <boost/asio/awaitable.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <typeinfo>

namespace breakwater::detail {

namespace asio = boost::asio;

class walk;

struct no_value {};

/// What is kept of a result of type `T`.
template <class T>
using stored = std::conditional_t<std::is_void_v<T>, no_value, T>;

/// The user's call and the place for its result, with their types hidden.
class job {
public:
    job() = default;
    job(const job&) = delete;
    job& operator=(const job&) = delete;
    virtual ~job() = default;

    /// Makes one attempt and tells `call` how it went.
    virtual asio::awaitable<void> run(walk& call) = 0;

    /// The same call, with a result of its own. If it may outlive this job, the two share the callable, which
    /// moves out of the driver's frame.
    virtual std::unique_ptr<job> fork(bool may_outlive) = 0;
    virtual void take_result(job& forked) = 0;

    virtual const std::type_info& result_type() const noexcept = 0;
    virtual value_view view() const noexcept = 0;
    virtual void discard() noexcept = 0;
};

template <class Stored>
class job_with_result : public job {
public:
    const std::type_info& result_type() const noexcept final { return typeid(Stored); }
    value_view view() const noexcept final
    {
        return result ? value_view(std::addressof(*result)) : value_view();
    }
    void discard() noexcept final { result.reset(); }

    void take_result(job& forked) final
    {
        result.reset();
        if (auto& theirs = static_cast<job_with_result&>(forked).result)
            result.emplace(std::move(*theirs));
    }

    std::optional<Stored> result;
};

} // namespace breakwater::detail
