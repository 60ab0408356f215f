#pragma once

#include "dice.hpp"

#include <breakwater/stage.hpp>

#include <functional>
#include <utility>

namespace simulation {

/// Tells a function of each call that enters. What that returns is told how the call left, or null if it was
/// destroyed.
using on_exit = std::function<void(bw::call_context*)>;

struct visit {
    explicit visit(on_exit report) : tell(std::move(report)) {}
    visit(const visit&) = delete;
    visit& operator=(const visit&) = delete;
    ~visit() { end(nullptr); }

    void end(bw::call_context* call)
    {
        if (tell)
            std::exchange(tell, nullptr)(call);
    }

    on_exit tell;
};

class spy final : public bw::stateful_stage<visit> {
public:
    explicit spy(std::function<on_exit()> on_entry) : stateful_stage("spy"), on_entry_(std::move(on_entry)) {}

    bw::step enter(bw::call_context& call) override
    {
        emplace_local(call, on_entry_());
        return bw::step::inward;
    }

    bw::step leave(bw::call_context& call) override
    {
        local(call)->end(&call);
        return bw::step::outward;
    }

private:
    std::function<on_exit()> on_entry_;
};

} // namespace simulation
