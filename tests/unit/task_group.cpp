#include "support/service.hpp"

#include <breakwater/task_group.hpp>

#include <stdexcept>

namespace {

/// Makes three attempts side by side, and hands each that ends to a script.
class forking_stage : public bw::stage {
public:
    using script = std::function<bw::step(const bw::task_group&, bw::call_context& ended)>;

    explicit forking_stage(script on_end) : stage("forking", bw::enter_only), on_end_(std::move(on_end)) {}

    bw::step enter(bw::call_context& call) override
    {
        const bw::task_group tasks(call);
        for (int i = 0; i < 3; ++i)
            tasks.spawn();
        return tasks.join();
    }

    bw::step resume(bw::call_context& call) override
    {
        const bw::task_group tasks(call);
        return on_end_(tasks, *tasks.next_ended());
    }

private:
    script on_end_;
};

struct forking_world : world {
    started<> fork(forking_stage::script on_end)
    {
        return start(bw::policy<>{std::make_shared<forking_stage>(std::move(on_end))}(backend.call()));
    }

    service backend{*this, [](int number) { return gives(number, number * 1s); }};
};

} // namespace

TEST_SUITE_BEGIN("task_group");

TEST_CASE_FIXTURE(forking_world, "a stage hears of each task in the order of their endings")
{
    std::vector<int> values;
    const auto call = fork([&](const bw::task_group& tasks, bw::call_context& ended) {
        values.push_back(*ended.result<int>());
        if (tasks.pending() != 0)
            return tasks.join();
        tasks.adopt(ended);
        return bw::step::outward;
    });
    time.run();
    CHECK(values == std::vector{1, 2, 3});
    CHECK(call->value == 3);
}

TEST_CASE_FIXTURE(forking_world, "tasks that still run when the stage leaves are cancelled and awaited")
{
    started<> call;
    SUBCASE("with a result")
    {
        call = fork([](const bw::task_group& tasks, bw::call_context& ended) {
            return tasks.adopt(ended), bw::step::outward;
        });
        time.run();
        CHECK(call->value == 1);
    }
    SUBCASE("by throwing")
    {
        call = fork([](const bw::task_group& /*tasks*/, bw::call_context& /*ended*/) -> bw::step {
            throw system_error(broken);
        });
        time.run();
        CHECK(call->code() == broken);
    }
    CHECK(call->ended_at == 1s);
    CHECK(backend.cancelled == 2);
    CHECK(backend.running == 0);
}

TEST_SUITE_END();
