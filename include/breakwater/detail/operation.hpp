#pragma once

#include <breakwater/detail/async_event.hpp>
#include <breakwater/detail/frame_memory.hpp>
#include <breakwater/failure.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <typeinfo>

namespace breakwater::detail {

struct execution;

struct no_value {};

/// What is kept of a result of type `T`.
template <class T>
using stored = std::conditional_t<std::is_void_v<T>, no_value, T>;

/// Whether a task may go on after the call that spawned it has ended.
enum class task_lifetime : bool { joined, detachable };

/// The user's callable and the place for its result, with their types hidden.
class erased_operation : public recycled {
public:
    erased_operation() = default;
    erased_operation(const erased_operation&) = delete;
    erased_operation& operator=(const erased_operation&) = delete;
    virtual ~erased_operation() = default;

    /// Drives `call` to its end in a new thread of execution. Call it on the executor of `call`.
    virtual void start_driver(execution& call, end_notifier notify) = 0;

    /// The same callable, with a result of its own. For a detachable task, the callable first moves out of
    /// the caller's frame.
    virtual std::unique_ptr<erased_operation> fork(task_lifetime lifetime) = 0;
    virtual void take_result(erased_operation& forked) = 0;

    virtual const std::type_info& result_type() const noexcept = 0;
    virtual value_view view() const noexcept = 0;
    virtual void discard() noexcept = 0;
};

template <class Stored>
class operation_with_result : public erased_operation {
public:
    const std::type_info& result_type() const noexcept final { return typeid(Stored); }
    value_view view() const noexcept final
    {
        return result ? value_view(std::addressof(*result)) : value_view();
    }
    void discard() noexcept final { result.reset(); }

    void take_result(erased_operation& forked) final
    {
        if (auto& theirs = static_cast<operation_with_result&>(forked).result)
            result.emplace(std::move(*theirs));
        else
            result.reset();
    }

    std::optional<Stored> result;
};

} // namespace breakwater::detail
