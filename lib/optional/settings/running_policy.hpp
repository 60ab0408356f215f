#pragma once

#include "settings_file.hpp"

#include <functional>
#include <memory>

namespace breakwater::detail {

/// A policy that a file has made, and the means to give it the next file's options.
struct running_policy {
    shared_state source;
    std::string_view type;
    std::shared_ptr<const void> handle; ///< To a policy of that type; null if there is one for each key.

    /// Empty for a policy with no state worth keeping, which is made anew.
    std::function<void(const policy_entry&, const std::shared_ptr<const settings_file>&)> update;
};

/// `budget` is for a retry or hedge that names none. `file` is what `entry` points into.
running_policy start_policy(const executor_arg& executor, const policy_entry& entry,
                            const retry_budget& budget, const std::shared_ptr<const settings_file>& file);

} // namespace breakwater::detail
