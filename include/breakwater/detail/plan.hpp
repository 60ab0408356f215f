#pragma once

#include <breakwater/failure.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace breakwater {
class stage;
}

namespace breakwater::detail {

/// The stages of a pipeline, outermost first. A lone policy has a plan of one.
struct plan {
    std::string name;
    std::vector<std::shared_ptr<stage>> stages;
    std::size_t local_room = 0;
    std::function<error_code(value_view)> classify; ///< Finds failures among good-looking values.

    void add(std::shared_ptr<stage> inner);
};

using shared_plan = std::shared_ptr<const plan>;

shared_plan plan_of(std::shared_ptr<stage> only);
const shared_plan& empty_plan();

} // namespace breakwater::detail
