#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace breakwater::detail {

class context_service;

/// A strand for one call at a time.
class call_strand {
public:
    call_strand(context_service& home, const boost::asio::any_io_executor& inner);

    const boost::asio::any_io_executor& executor() const noexcept { return executor_; }

    template <class Function>
    void execute(Function function) const
    {
        if (plain_)
            plain_->execute(std::move(function));
        else
            executor_.execute(std::move(function));
    }

    bool can_be_reused() const noexcept { return plain_ != nullptr; }

    /// False while a handler is on it, or the user has kept a copy of it for work of their own.
    bool is_idle() const noexcept;

    context_service& home() const noexcept { return home_; }

private:
    context_service& home_;
    boost::asio::any_io_executor executor_;
    const boost::asio::strand<boost::asio::io_context::executor_type>* plain_;
};

/// One thread's spare strands over one `io_context`. Making a strand takes a lock and an allocation.
class strand_pool {
public:
    struct give_back {
        void operator()(call_strand* used) const noexcept;
    };
    using lease = std::unique_ptr<call_strand, give_back>;

    explicit strand_pool(context_service& home) : home_(home) { spares_.reserve(capacity); }

    lease take(const boost::asio::any_io_executor& inner);
    void clear() noexcept { spares_.clear(); }

private:
    static constexpr std::size_t capacity = 256;

    context_service& home_;
    std::vector<std::unique_ptr<call_strand>> spares_;
};

} // namespace breakwater::detail
