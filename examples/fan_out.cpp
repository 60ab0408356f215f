// A policy of your own that runs attempts side by side, draws on a budget, and is named in a settings file.

#include <breakwater/breakwater.hpp>
#include <breakwater/settings.hpp>
#include <breakwater/task_group.hpp>
#include <breakwater/testing.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace bw = breakwater;
using namespace std::chrono_literals;

// [options]
struct fan_out_options {
    bw::count width = 2;
    std::optional<bw::retry_budget> budget = {};
    std::string_view name = "fan_out";
};

void list_options(bw::option_visitor& visitor, fan_out_options& options)
{
    visitor.visit("width", options.width, 1, 10);
    visitor.visit("budget", options.budget);
    visitor.visit("name", options.name);
}
// [options]

// [stage]
/// Starts several attempts at once, as far as the budget allows, and takes the first success.
class fan_out_stage : public bw::stateful_stage<bw::retry_budget::claim> {
public:
    explicit fan_out_stage(const fan_out_options& options)
        : stateful_stage(options.name, bw::enter_only),
          width_(options.width.get()),
          budget_(options.budget.value_or(bw::retry_budget()))
    {
    }

    bw::step enter(bw::call_context& call) override
    {
        emplace_local(call, budget_);
        const bw::task_group attempts(call);
        attempts.spawn();
        while (attempts.spawned() < width_ && call.is_repeatable() &&
               budget_.try_spend(call, bw::retry_budget::funds::saved))
            attempts.spawn();
        return attempts.join();
    }

    bw::step resume(bw::call_context& call) override
    {
        const bw::task_group attempts(call);
        while (bw::call_context* const ended = attempts.next_ended()) {
            local(call)->earn(call, ended->kind());
            if (ended->kind() == bw::ending::success || attempts.pending() == 0) {
                attempts.adopt(*ended);
                return bw::step::outward; // the others are cancelled and awaited first
            }
        }
        return attempts.join();
    }

private:
    std::int64_t width_;
    bw::retry_budget budget_;
};
// [stage]

// [policy]
struct fan_out : bw::policy<> {
    using options_type = fan_out_options;
    static constexpr std::string_view type_name = "fan_out";
    static constexpr bool has_state = false;

    fan_out(const bw::executor_arg& /*executor*/, const fan_out_options& options)
        : policy(std::make_shared<fan_out_stage>(bw::checked_options(type_name, options)))
    {
    }
};
// [policy]

namespace {

/// The third replica is the quick one.
asio::awaitable<std::int64_t> ask_replica(bw::attempt attempt)
{
    co_await bw::testing::sleep(attempt.number == 3 ? 10ms : 1000ms);
    co_return attempt.number;
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 2) {
        std::cerr << "usage: fan_out SETTINGS_FILE\n";
        return 2;
    }
    asio::io_context context(1);
    bw::testing::virtual_time time{context};
    // [use]
    const bw::settings settings{context, argv[1], {}, {}, {bw::policy_type_of<fan_out>()}};
    // [use]
    const bw::pipeline<> search = settings.pipeline("search");

    // The file's budget has room for two extra attempts, so the second call goes to one replica only.
    const std::int64_t first = time.run(search(ask_replica));
    const std::int64_t second = time.run(search(ask_replica));
    std::cout << "replica " << first << " answered, then replica " << second << '\n';
    return first == 3 && second == 1 ? 0 : 1;
}
