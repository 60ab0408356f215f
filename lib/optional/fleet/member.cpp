#include "store_session.hpp"

#include <stdexcept>

namespace breakwater::detail {

member::member(std::shared_ptr<fleet_link> link, store_session& session, std::string_view name)
    : link_(std::move(link)), session_(session), name_(name), id_(session.new_member_id())
{
}

void member::make_due()
{
    if (!is_due_.exchange(true))
        session_.wake(weak_from_this());
}

script_call member::begin_request(script which, bool is_active, std::string terms)
{
    is_due_ = false;
    terms_ = std::move(terms);
    script_call call{which, name_, id_};
    call.add(is_active, terms_);
    return call;
}

void member::handle(script_reply& reply)
{
    const std::string other_terms = reply.text();
    handle_reply(reply);
    set_connection(nullptr);
    if (reply.met_bad_value())
        report(event_kind::fleet_bad_value);
    if (!other_terms.empty())
        note_other_terms(other_terms);
}

void member::set_connection(const std::exception_ptr& why)
{
    const standing now = why ? standing::lost : standing::connected;
    const bool has_new_reason = std::exchange(lost_because_, why) != why;
    if (standing_.exchange(now) != now || has_new_reason)
        report(why ? event_kind::fleet_lost : event_kind::fleet_joined, why);
}

void member::report(event_kind kind, const std::exception_ptr& detail) const
{
    listeners_.notify({.kind = kind,
                       .at = clock_type::now(),
                       .policy = name_,
                       .code = code_of(detail),
                       .exception = detail});
}

// Instances disagree for a moment whenever their options are changed, so only a lasting difference is
// reported.
void member::note_other_terms(const std::string& other)
{
    constexpr duration repeat_after = std::chrono::minutes(1);
    const time_point now = clock_type::now();
    if (now > later(std::exchange(last_disagreed_, now), repeat_after))
        report_disagreement_at_ = later(now, session_.timing().lifetime());
    if (now < report_disagreement_at_)
        return;
    report_disagreement_at_ = later(now, repeat_after);
    report(event_kind::fleet_disagreement,
           std::make_exception_ptr(std::runtime_error("here " + terms_ + "; there " + other)));
}

} // namespace breakwater::detail
