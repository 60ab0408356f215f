#include "load.hpp"

#include <algorithm>

load::load(world& in, bw::duration length, bw::duration gap, int at_once,
           const std::function<awaitable<int>()>& call)
{
    for (const bw::duration end = in.time.elapsed() + length; in.time.elapsed() < end; in.time.advance(gap))
        for (int i = 0; i < at_once; ++i)
            push_back(in.spawn(call()));
}

int load::served() const
{
    return static_cast<int>(
        std::ranges::count_if(*this, [](const started<>& each) { return each->value.has_value(); }));
}

int load::ended_with(error_code code) const
{
    return static_cast<int>(std::ranges::count_if(
        *this, [&](const started<>& each) { return each->done() && each->code() == code; }));
}

awaitable<int> queueing_service::operator()()
{
    std::erase_if(busy_until_, [this](bw::time_point each) { return each <= time_.now(); });
    const auto first_free = std::ranges::min_element(busy_until_);
    bw::time_point& worker =
        busy_until_.size() < workers ? busy_until_.emplace_back(time_.now()) : *first_free;
    worker += work_;
    return gives(1, worker - time_.now());
}
