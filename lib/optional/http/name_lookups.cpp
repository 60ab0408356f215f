#include "name_lookups.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <algorithm>
#include <thread>

namespace breakwater::detail {
namespace {

std::vector<asio::ip::address> ask_the_system(const std::string& host)
{
    asio::io_context own;
    std::vector<asio::ip::address> found;
    for (const auto& each :
         asio::ip::tcp::resolver(own).resolve(host, "", asio::ip::resolver_base::address_configured))
        found.push_back(each.endpoint().address());
    return found;
}

} // namespace

name_lookups::name_lookups(resolver resolve) : resolve_(resolve ? std::move(resolve) : ask_the_system) {}

void name_lookups::start(std::size_t question, const std::string& host)
{
    try {
        std::thread([self = shared_from_this(), question, host] {
            self->deliver(self->look_up(question, host));
        }).detach();
    } catch (const std::system_error& no_thread) {
        deliver({question, {}, no_thread.code()});
    }
}

name_lookups::answer name_lookups::look_up(std::size_t question, const std::string& host) const
{
    try {
        std::vector<asio::ip::address> found = resolve_(host);
        std::ranges::sort(found);
        found.erase(std::ranges::unique(found).begin(), found.end());
        const error_code error = found.empty() ? asio::error::host_not_found : error_code();
        return {question, std::move(found), error};
    } catch (...) {
        return {question, {}, code_of(std::current_exception())};
    }
}

void name_lookups::deliver(answer found)
{
    const std::lock_guard lock(mutex_);
    answers_.push_back(std::move(found));
    has_answers_ = true;
    for (const waker& each : std::exchange(waiting_, {}))
        each.wake();
}

std::vector<name_lookups::answer> name_lookups::take_answers()
{
    const std::lock_guard lock(mutex_);
    has_answers_ = false;
    return std::exchange(answers_, {});
}

void name_lookups::notify(waker waiting)
{
    const std::lock_guard lock(mutex_);
    if (answers_.empty())
        waiting_.push_back(std::move(waiting));
    else
        waiting.wake();
}

} // namespace breakwater::detail
