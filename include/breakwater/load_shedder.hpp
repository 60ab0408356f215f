#pragma once

#include <breakwater/policy.hpp>

#include <string_view>

namespace breakwater {

struct load_shedder_options {
    /// What its rejections give as their policy. Default: "load_shedder".
    std::string_view name = "load_shedder";
};

void list_options(option_visitor& visitor, load_shedder_options& options);

/// Protects a server that is offered more work than its event loop can do. Put it around each request's
/// handler.
///
/// While the loop of the call's context has a standing backlog, it refuses calls with `errc::overloaded`,
/// lowest priority first. A call inside one that a load shedder has admitted is never refused.
class load_shedder : public policy<any_result, repeats::no> {
public:
    using options_type = load_shedder_options;
    static constexpr std::string_view type_name = "load_shedder";

    /// What it knows belongs to each context, and all load shedders share that.
    static constexpr bool has_state = false;

    explicit load_shedder(const executor_arg& executor, const load_shedder_options& options = {});
};

} // namespace breakwater
