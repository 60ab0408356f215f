#pragma once

#include <breakwater/description.hpp>
#include <breakwater/failure.hpp>
#include <breakwater/stage_hooks.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace breakwater {
class stage;
}

namespace breakwater::detail {

class observer;

/// The stages of a pipeline, outermost first. A lone policy has a plan of one.
struct plan : std::enable_shared_from_this<plan> {
    struct stop {
        stage* where;
        stage_hooks hooks;
    };

    std::vector<stop> route;
    std::string name;
    std::vector<std::shared_ptr<stage>> stages;
    std::size_t local_room = 0;
    std::function<error_code(value_view)> classify; ///< Finds failures among good-looking values.
    std::shared_ptr<observer> observed_by;

    void add(std::shared_ptr<stage> inner);
    void add_classifier(std::function<error_code(value_view)> test);
    void append(const plan& inner);
    description describe() const;

    /// Why one of the policies can never act; empty if they all can.
    std::string flaw() const;
};

using shared_plan = std::shared_ptr<const plan>;

/// One thread's count of the calls that follow a plan, so that threads do not fight for a cache line.
struct alignas(64) plan_share {
    struct release {
        void operator()(plan_share* share) const noexcept
        {
            if (share->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) [[unlikely]]
                share->retire();
        }
    };

    void retire() noexcept;

    static constexpr std::int64_t spare = -1;

    std::atomic<std::int64_t> holders = spare;
    shared_plan stages;
    std::shared_ptr<plan_share> self; // while it is held
};

using held_plan = std::unique_ptr<plan_share, plan_share::release>;

/// What the copies of a policy share: the plan that their next call will follow.
class plan_source;
using shared_source = std::shared_ptr<plan_source>;

shared_source source_of(plan stages);
shared_source source_of(std::shared_ptr<stage> only);
shared_plan current_plan(plan_source& source) noexcept;

/// The same for a call. It takes no lock, except for a thread's first call since the plan changed.
held_plan hold_plan(plan_source& source);

/// For a lone policy, whose plan never changes.
stage& first_stage(const plan_source& source) noexcept;
const std::string& name_of(const plan_source& source) noexcept;

/// Keeps the name and the observer.
void replace_plan(plan_source& source, plan next);

} // namespace breakwater::detail
