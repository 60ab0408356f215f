#pragma once

#include <breakwater/detail/callable.hpp>
#include <breakwater/detail/job.hpp>
#include <breakwater/detail/spawn.hpp>
#include <breakwater/detail/walk.hpp>

#include <memory>
#include <type_traits>

namespace breakwater::detail {

template <class Executor>
inline constexpr bool is_polymorphic = std::is_same_v<Executor, asio::any_io_executor>;

/// A job whose attempts are `awaitable<T, Executor>`. One class serves every callable that makes them.
template <class T, class Executor>
class typed_job final : public job_with_result<stored<T>> {
public:
    /// Borrows `call`.
    template <class Call>
    explicit typed_job(Call* call) noexcept
        : call_(call), make_([](void* erased, const attempt& current) -> asio::awaitable<T, Executor> {
              return invoke_with_optional(*static_cast<Call*>(erased), current);
          })
    {
    }

    asio::awaitable<void> run(walk& call) override
    {
        if constexpr (is_polymorphic<Executor>)
            return attempt_into_result(call);
        else
            return bridge<asio::any_io_executor>(*call.get_executor().template target<Executor>(),
                                                 attempt_into_result(call), &call);
    }

private:
    // Catches here, because each frame that an exception leaves costs another throw.
    asio::awaitable<void, Executor> attempt_into_result(walk& call)
    {
        try {
            if constexpr (std::is_void_v<T>) {
                co_await make_(call_, call.this_attempt());
                this->result.emplace();
            } else {
                this->result.emplace(co_await make_(call_, call.this_attempt()));
            }
            call.conclude(*this->result);
        } catch (const boost::system::system_error& thrown) {
            call.conclude_with_exception(&thrown);
        } catch (...) {
            call.conclude_with_exception(nullptr);
        }
    }

    void* call_;
    asio::awaitable<T, Executor> (*make_)(void*, const attempt&);
};

} // namespace breakwater::detail
