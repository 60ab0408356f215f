#include <breakwater/detail/build_check.hpp>

namespace breakwater::build_check {

#define BREAKWATER_DEFINE(name, value)                                                                       \
    void needs_library_built_with_##name(set_to<(value)>) noexcept {}
BREAKWATER_SHARED_SETTINGS(BREAKWATER_DEFINE)
#undef BREAKWATER_DEFINE

} // namespace breakwater::build_check
