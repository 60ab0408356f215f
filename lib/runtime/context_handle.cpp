#include "context_service.hpp"

#include <boost/asio/post.hpp>

namespace breakwater {

context_handle::context_handle(const executor_arg& executor)
    : service_(detail::context_service::of(executor.get()).shared_from_this())
{
    executors_.inner = executor.get();
    const std::lock_guard lock(service_->handles_mutex);
    service_->handles.push_back(executors_);
}

context_handle::~context_handle()
{
    const std::lock_guard lock(service_->handles_mutex);
    if (executors_.is_linked())
        service_->handles.erase(service_->handles.iterator_to(executors_));
    executors_.inner = nullptr;
    executors_.strand = nullptr;
}

time_point context_handle::now() const noexcept
{
    return service_->clock().now();
}

bool context_handle::has_reached(time_point moment) const noexcept
{
    return service_->clock().has_reached(moment);
}

time_point context_handle::coarse_now() const noexcept
{
    return service_->clock().coarse_now();
}

double context_handle::random() const
{
    return service_->random().next();
}

void context_handle::set_timer(timer_entry& entry, time_point at) const
{
    service_->deadlines().set(entry, at);
}

void context_handle::cancel_timer(timer_entry& entry) const noexcept
{
    service_->deadlines().cancel(entry);
}

void context_handle::post(std::function<void()> function)
{
    const std::lock_guard lock(service_->handles_mutex);
    if (const asio::any_io_executor own = strand())
        asio::post(own, std::move(function));
}

asio::any_io_executor context_handle::strand()
{
    const std::lock_guard lock(service_->handles_mutex);
    if (!executors_.strand && executors_.inner)
        executors_.strand = asio::make_strand(executors_.inner);
    return executors_.strand;
}

} // namespace breakwater
