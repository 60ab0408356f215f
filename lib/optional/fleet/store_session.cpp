#include "store_session.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/host_name.hpp>

#include <algorithm>
#include <random>

namespace breakwater::detail {
namespace {

using boost::system::system_error;

// So that one exchange stays well within the store's timeout.
constexpr std::size_t most_scripts_at_once = 200;

// This many idle rate limiters keep their share of the quota. More would make idle keys cost the store
// something.
constexpr std::size_t most_idle_members = 16;

// The stream of changes keeps about this many.
constexpr std::size_t changes_kept = 100;

std::string make_id(std::string_view instance)
{
    std::random_device chance;
    return (instance.empty() ? asio::ip::host_name() : std::string(instance)) + '#' +
           std::to_string(chance());
}

} // namespace

store_session::store_session(const asio::any_io_executor& executor, const fleet_options& options)
    : home_(executor),
      prefix_(options.prefix),
      id_(make_id(options.instance)),
      timing_{options.heartbeat.get(), options.store_timeout.get()},
      quorum_(options.quorum),
      assumed_instances_(options.assumed_instances.get()),
      instances_(assumed_instances_)
{
}

void store_session::open(const redis::config& store, const fleet_options& options)
{
    const asio::any_io_executor strand = home_.strand();
    const store_route route(store, options);
    const auto io = std::make_shared<lines>(
        script_runner(strand, route, prefix_, options.group, timing_.lifetime()), store_client(strand, route),
        asio::steady_timer(strand), asio::steady_timer(strand));
    lines_ = io;
    home_.post([self = shared_from_this(), io, strand] {
        const auto keep = [self, io](const std::exception_ptr& /*ending*/) {};
        asio::co_spawn(strand, self->talk(*io), keep);
        asio::co_spawn(strand, self->listen(*io), keep);
    });
}

void store_session::close()
{
    home_.post([self = shared_from_this()] {
        self->is_closed_ = true;
        if (const auto io = self->lines_.lock()) {
            if (!self->is_connected())
                io->scripts.disconnect();
            io->changes.disconnect();
            io->idle.cancel();
            io->retry_listening.cancel();
        }
    });
}

void store_session::end_idling()
{
    if (const auto io = lines_.lock())
        io->idle.cancel();
}

void store_session::add(std::weak_ptr<member> joined)
{
    home_.post([self = shared_from_this(), joined = std::move(joined)] {
        if (self->members_.size() >= self->prune_at_)
            self->prune_at_ = (2 * self->all_members().size()) + 1;
        if (const auto alive = joined.lock()) {
            self->members_.emplace(alive->name(), alive);
            alive->make_due();
        }
    });
}

void store_session::wake(std::weak_ptr<member> due)
{
    home_.post([self = shared_from_this(), due = std::move(due)] {
        const auto alive = due.lock();
        if (alive && self->state_ == state::lost) {
            // It is woken with all the others when the store is back.
            alive->set_connection(self->lost_because_);
            alive->lose_store(self->is_closed_);
        } else if (alive) {
            self->awake_.insert(alive);
            self->end_idling();
        }
    });
}

void store_session::send_farewell(script_call call)
{
    home_.post([self = shared_from_this(), call = std::move(call)] {
        if (self->is_connected()) {
            self->farewells_.push_back(call);
            self->end_idling();
        }
    });
}

asio::awaitable<void> store_session::give(std::shared_ptr<store_session> self, std::string breaker,
                                          std::string kind)
{
    const auto on_strand = [&]() -> asio::awaitable<void> {
        if (self->is_closed_)
            throw system_error(asio::error::shut_down);
        const order given =
            co_await give_order(self->lines_.lock()->changes.route(), self->prefix_, breaker, kind);
        self->orders_.note(breaker, given);
        self->make_due(breaker);
    };
    const asio::any_io_executor strand = self->home_.strand();
    if (!strand)
        throw system_error(asio::error::shut_down);
    co_await asio::co_spawn(strand, on_strand(), asio::use_awaitable);
}

store_session::members store_session::all_members()
{
    members all;
    std::erase_if(members_, [&](const auto& each) { return !all.emplace_back(each.second.lock()); });
    std::erase(all, nullptr);
    return all;
}

void store_session::make_due(const std::string& name)
{
    for (auto [each, end] = members_.equal_range(name); each != end; ++each)
        if (const auto alive = each->second.lock())
            alive->make_due();
}

time_point store_session::next_due()
{
    time_point next = farewells_.empty() ? next_roll_call_ : time_point::min();
    std::erase_if(awake_, [&](const std::weak_ptr<member>& each) {
        const auto alive = each.lock();
        const time_point due = alive ? alive->due() : never;
        next = std::min(next, due);
        return due == never;
    });
    return next;
}

asio::awaitable<void> store_session::talk(lines& io)
{
    for (bool has_worked = false; !is_closed_;) {
        try {
            if (!is_connected() || clock_type::now() >= next_roll_call_)
                co_await call_roll(io);
            co_await talk_for_members(io);
            has_worked = true;
            io.idle.expires_at(std::max(next_due(), time_point()));
        } catch (const std::exception& error) {
            // Most connections that break can be made again at once.
            io.idle.expires_after(std::exchange(has_worked, false) ? duration() : timing_.heartbeat / 2);
            if (!is_closed_)
                lose(std::current_exception(), error.what());
        }
        if (!is_closed_)
            co_await io.idle.async_wait(asio::as_tuple(asio::use_awaitable));
    }
    co_await leave(io);
}

asio::awaitable<void> store_session::call_roll(lines& io)
{
    std::vector<script_call> calls{{script::roll_call, {}, id_}};
    orders_.add_to(calls[0]);
    std::vector<script_reply> replies = co_await io.scripts.run(calls);
    const std::string created = replies[0].text();
    instances_ = replies[0].integer();
    const std::vector<std::string> with_new_orders = orders_.read(replies[0]);
    next_roll_call_ =
        later(clock_type::now(), orders_.has_orders_to_restore() ? duration() : timing_.heartbeat);

    // A flush breaks no connection, and shows only in this.
    if (std::exchange(store_created_, created) != created && is_connected()) {
        const store_error flushed("the store has lost its data");
        lose(std::make_exception_ptr(flushed), flushed.what());
    }
    if (const state before = state_.exchange(state::connected); before == state::lost) {
        // The changes may be coming from a server that is no longer the primary.
        io.changes.disconnect();
        for (const auto& each : all_members()) {
            awake_.insert(each);
            each->regain_store();
        }
    }
    for (const std::string& breaker : with_new_orders)
        make_due(breaker);
    retire_idle_members();
}

void store_session::retire_idle_members()
{
    members idle;
    for (const auto& each : awake_)
        if (auto alive = each.lock(); alive && alive->idle_since() != never)
            idle.push_back(std::move(alive));
    std::ranges::sort(idle, std::ranges::greater(), &member::idle_since);
    for (std::size_t i = most_idle_members; i < idle.size(); ++i)
        if (auto farewell = idle[i]->resign())
            farewells_.push_back(std::move(*farewell));
}

asio::awaitable<void> store_session::talk_for_members(lines& io)
{
    members waiting;
    const time_point now = clock_type::now();
    for (const auto& each : awake_)
        if (auto alive = each.lock(); alive && alive->due() <= now)
            waiting.push_back(std::move(alive));

    // Farewells go first, since a member that has resigned may be back already.
    for (std::size_t next = 0; next < waiting.size() || !farewells_.empty();) {
        const std::size_t leaving = std::min(farewells_.size(), most_scripts_at_once);
        const auto first = farewells_.end() - static_cast<std::ptrdiff_t>(leaving);
        std::vector<script_call> calls(first, farewells_.end());
        farewells_.erase(first, farewells_.end());
        members speakers;
        for (; next < waiting.size() && calls.size() < most_scripts_at_once; ++next) {
            if (auto call = waiting[next]->build_request()) {
                calls.push_back(std::move(*call));
                speakers.push_back(waiting[next]);
            }
        }
        if (calls.empty())
            break;
        std::vector<script_reply> replies = co_await io.scripts.run(calls);
        for (std::size_t i = 0; i < speakers.size(); ++i)
            speakers[i]->handle(replies[leaving + i]);
    }
}

// Hands back this instance's part of each quota, so that the others need not wait to find that it has gone.
asio::awaitable<void> store_session::leave(lines& io)
{
    awake_.clear();
    for (const auto& each : is_connected() ? all_members() : members())
        if (auto farewell = each->resign())
            farewells_.push_back(std::move(*farewell));
    try {
        co_await talk_for_members(io);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the store then finds out by itself
    }
    io.scripts.disconnect();
    lose(std::make_exception_ptr(system_error(asio::error::shut_down)), "closed");
}

// A change only makes a member speak, so one that is heard twice does no harm.
asio::awaitable<void> store_session::listen(lines& io)
{
    for (std::string seen = "0"; !is_closed_;) {
        redis::request request;
        request.push("XREAD", "BLOCK", "1000", "STREAMS", key_prefix(prefix_) + "changes", seen);
        try {
            const std::vector<store_reply> replies =
                co_await io.changes.exchange(request, std::chrono::seconds(1));
            const store_reply& read = replies[0];
            std::size_t entries = 0;
            // Each entry is its id, a list, "breaker" and the name.
            for (std::size_t i = 3; i < read.size(); ++i) {
                if (read[i].depth != 4 || read[i - 3].depth != 3 || read[i - 2].depth != 3)
                    continue;
                ++entries;
                seen = read[i - 3].value;
                make_due(read[i].value);
            }
            // With so many, others may have been dropped unread.
            for (const auto& each : entries >= changes_kept ? all_members() : members())
                each->make_due();
            continue;
        } catch (const std::exception&) {
            seen = "0";
        }
        io.retry_listening.expires_after(is_closed_ ? duration() : timing_.heartbeat / 2);
        co_await io.retry_listening.async_wait(asio::as_tuple(asio::use_awaitable));
    }
}

void store_session::lose(std::exception_ptr why, const std::string& text)
{
    const bool is_news = std::exchange(lost_text_, text) != text;
    if (state_.exchange(state::lost) == state::lost && !is_news)
        return;
    lost_because_ = std::move(why);
    awake_.clear();
    farewells_.clear();
    for (const auto& each : all_members()) {
        each->set_connection(lost_because_);
        each->lose_store(is_closed_);
    }
}

} // namespace breakwater::detail
