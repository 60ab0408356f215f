#include <breakwater/detail/plan.hpp>
#include <breakwater/stage.hpp>

#include <stdexcept>
#include <utility>

namespace breakwater::detail {

void plan::add(std::shared_ptr<stage> inner)
{
    if (!inner)
        throw std::invalid_argument("breakwater: a stage must not be null");
    local_room += inner->local_room_;
    stages.push_back(std::move(inner));
}

shared_plan plan_of(std::shared_ptr<stage> only)
{
    auto made = std::make_shared<plan>();
    made->add(std::move(only));
    return made;
}

const shared_plan& empty_plan()
{
    static const shared_plan empty = std::make_shared<const plan>();
    return empty;
}

} // namespace breakwater::detail
