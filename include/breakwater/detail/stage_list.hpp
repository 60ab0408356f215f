#pragma once

#include <breakwater/description.hpp>
#include <breakwater/detail/pipeline_fsm.hpp>
#include <breakwater/drain_result.hpp>
#include <breakwater/failure.hpp>

#include <boost/asio/awaitable.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace breakwater::detail {

class observer;
struct drain_state;

/// The stages of a pipeline, outermost first. A lone policy has a list of one.
struct stage_list : std::enable_shared_from_this<stage_list> {
    std::vector<stage_entry> entries;
    std::shared_ptr<observer> observed_by;
    std::shared_ptr<drain_state> drain;             ///< Null for a lone policy, which cannot be drained.
    std::function<error_code(value_view)> classify; ///< Finds failures among good-looking values.
    std::string name;
    std::vector<std::shared_ptr<stage>> stages;
    bool needs_one_result_type = false; ///< It has a fallback, a cache or a `fail_if`.

    void add(std::shared_ptr<stage> inner);
    void add_classifier(std::function<error_code(value_view)> test);
    void append(const stage_list& inner);
    description describe() const;

    /// Why one of the policies can never act; empty if they all can.
    std::string flaw() const;
};

using shared_stages = std::shared_ptr<const stage_list>;

/// Keeps a stage list alive for the calls of one thread, so that threads do not fight for a reference count.
struct alignas(64) stage_list_pin {
    struct release {
        void operator()(stage_list_pin* pin) const noexcept
        {
            if (pin->holders.fetch_sub(1, std::memory_order_acq_rel) == 1) [[unlikely]]
                pin->retire();
        }
    };

    void retire() noexcept;

    static constexpr std::int64_t spare = -1;

    std::atomic<std::int64_t> holders = spare;
    shared_stages stages;
    std::shared_ptr<stage_list_pin> self; // while it is held
    bool is_after_closing = false;        // it was made for a pipeline that is draining
};

using pinned_stages = std::unique_ptr<stage_list_pin, stage_list_pin::release>;

/// What the copies of a policy share: the stages that their next call will go through.
class pipeline_state;
using shared_state = std::shared_ptr<pipeline_state>;

/// Which calls the handles of a pipeline can guard.
enum class result_types : bool { any, one };

/// For a pipeline, and for a lone policy.
shared_state make_state(stage_list stages, result_types accepted);
shared_state make_state(const std::vector<std::shared_ptr<stage>>& stages, result_types accepted);
shared_stages current_stages(pipeline_state& state);

/// The same for a call. It takes no lock, except for a thread's first call since the stages changed.
pinned_stages pin_stages(pipeline_state& state);

/// For a lone policy, whose stages never change.
stage& first_stage(const pipeline_state& state) noexcept;
const std::string& name_of(const pipeline_state& state) noexcept;

/// Keeps the name and the observer. A pipeline that is draining stays so.
void replace_stages(pipeline_state& state, stage_list next);

/// Tells the registries of these pipelines of a reload. `refusal` is null if it was applied.
void report_reload(const std::vector<shared_state>& pipelines, const std::string& file,
                   const std::exception_ptr& refusal);

boost::asio::awaitable<drain_result> drain(const shared_state& state, duration allowed);

} // namespace breakwater::detail
