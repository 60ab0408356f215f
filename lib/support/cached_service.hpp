#pragma once

#include <boost/asio/execution_context.hpp>

#include <atomic>
#include <cstdint>

namespace breakwater::detail {

/// A base for an Asio service that calls look up. Asio's own lookup takes a lock and a search, so each thread
/// remembers the last service that it found.
template <class Service>
class cached_service : public boost::asio::execution_context::service {
public:
    using key_type = Service;

    cached_service(const cached_service&) = delete;
    cached_service& operator=(const cached_service&) = delete;

    static Service& of(boost::asio::execution_context& context)
    {
        return last.context == &context && last.generation == generation() ? *last.found : look_up(context);
    }

    /// Changes whenever one of these services is destroyed. A new context may have a dead one's address.
    static std::uint64_t generation() noexcept { return destroyed.load(std::memory_order_relaxed); }

private:
    friend Service;

    struct lookup {
        const boost::asio::execution_context* context;
        Service* found;
        std::uint64_t generation;
    };

    explicit cached_service(boost::asio::execution_context& context) : service(context) {}
    ~cached_service() override { destroyed.fetch_add(1, std::memory_order_relaxed); }

    [[gnu::noinline]] static Service& look_up(boost::asio::execution_context& context)
    {
        last = {&context, &boost::asio::use_service<Service>(context), generation()};
        return *last.found;
    }

    static constinit inline thread_local lookup last{};
    static constinit inline std::atomic<std::uint64_t> destroyed = 0;
};

} // namespace breakwater::detail
