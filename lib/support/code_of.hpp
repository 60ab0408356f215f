#pragma once

#include <breakwater/errc.hpp>

namespace breakwater::detail {

/// For rejections, which come in floods: copying a code that has only just been made stalls the processor.
template <errc Value>
const error_code& code_of() noexcept
{
    static const error_code code = Value;
    return code;
}

} // namespace breakwater::detail
