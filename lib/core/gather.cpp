#include "task_set.hpp"

#include <breakwater/gather.hpp>
#include <breakwater/stage.hpp>
#include <breakwater/task_group.hpp>

namespace breakwater::detail {
namespace {

class gather_stage final : public stage {
public:
    gather_stage() : stage("gather", enter_only) {}

    step enter(call_context& call) override
    {
        for (gathered_call* each : calls_of(call))
            task_set::of(execution::of(call)).spawn(task_lifetime::joined, &each->operation());
        return task_group(call).join();
    }

    step resume(call_context& call) override
    {
        task_set& tasks = task_set::of(execution::of(call));
        while (execution* ended = tasks.next_ended())
            calls_of(call)[tasks.index_of(*ended)]->conclude(*ended);
        return tasks.pending() != 0 ? task_group(call).join() : step::outward;
    }

private:
    static gathered_calls calls_of(call_context& call)
    {
        return execution::of(call).locals.top()->get<gathered_calls>();
    }
};

} // namespace

const stage_list& gather_stages()
{
    // Never destroyed: a static `io_context` may end its coroutines after this file's statics have gone.
    static const auto& only = *new shared_stages(
        current_stages(*make_state({std::make_shared<gather_stage>()}, result_types::any)));
    return *only;
}

} // namespace breakwater::detail
