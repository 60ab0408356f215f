#include "support/listener_list.hpp"
#include "support/live_setting.hpp"
#include "support/lru_table.hpp"
#include "support/option_check.hpp"

#include <breakwater/keyed.hpp>

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <mutex>
#include <ranges>
#include <stdexcept>

namespace breakwater::detail {
namespace {

struct keyed_entry {
    keyed_entry() = default;
    keyed_entry(const keyed_entry&) = delete;
    keyed_entry& operator=(const keyed_entry&) = delete;
    ~keyed_entry() { listening.unsubscribe(); }

    /// A handle's own state is a quarter of a key's memory, and only those who ask for the handle need it.
    void strip_handle()
    {
        static const auto& nothing = *new untyped_policy(std::vector<std::shared_ptr<stage>>());
        *handle = nothing;
    }

    const held_policy& whole_handle()
    {
        if (!std::exchange(is_handle_whole, true))
            *handle = untyped_policy(inner);
        return handle;
    }

    subscription listening;
    held_policy handle;
    std::shared_ptr<stage> inner;
    std::atomic<std::int64_t> users = 0;
    bool is_handle_whole = false;
    bool is_temporary = false; ///< It is not in the table, and belongs to its one user.
};

struct unpin {
    void operator()(keyed_entry* entry) const noexcept
    {
        if (entry->is_temporary) [[unlikely]]
            delete entry;
        else
            entry->users.fetch_sub(1, std::memory_order_release);
    }
};

using pinned_entry = std::unique_ptr<keyed_entry, unpin>;

/// Finds the key's policy and pins it. `keyed_proxy`, the next stage, then stands in for that policy.
class keyed_table final : public stateful_stage<pinned_entry> {
public:
    keyed_table(std::function<held_policy(std::string_view)> make, const keyed_options& options)
        : stateful_stage(options.name, enter_only), make_(std::move(make)), max_keys_(options.max_keys.get())
    {
    }

    static stage& chosen(call_context& call) noexcept { return *local_from_inside(call)->inner; }

    step enter(call_context& call) override
    {
        if (call.key().empty())
            return call.abort(
                "breakwater: a call through a keyed policy needs a key: policy(call, {.key = ...})");
        pinned_entry entry = pin_known(call.key());
        if (!entry)
            entry = pin_new(call.key());
        if (!entry)
            return call.reject(errc::too_many_keys);
        emplace_local(call, std::move(entry));
        return step::inward;
    }

    void describe(stage_info& info) const override
    {
        constexpr std::size_t most_listed = 32;
        const auto policies = present();
        info.kind = "keyed";
        info.limit = max_keys_.get();
        info.in_use = policies.size();
        for (const auto& [key, policy] : policies) {
            stage_info inner;
            policy->describe(inner);
            info.settings = inner.kind + " for each key";
            info.is_observing = inner.is_observing;
            if (inner.state)
                info.open_keys = info.open_keys.value_or(0) + (inner.state == circuit_state::open ? 1 : 0);
            if (inner.state == circuit_state::open && info.some_open_keys.size() < most_listed)
                info.some_open_keys.push_back({key, inner.reason, inner.next_trial_in});
        }
    }

    void bound(call_bounds& bounds) const override
    {
        // Any key's policy may have a queue.
        bounds.longest = forever;
        bounds.can_be_rejected = true;
    }

    subscription subscribe(const std::function<void(const event&)>& listener) override
    {
        subscription added = listeners_.add(listener);
        const std::lock_guard one_at_a_time(making_);
        // No key comes or goes meanwhile, so the entries outlast the table's lock.
        if (!std::exchange(is_listened_to_, true))
            for (const auto& [key, entry] : entries())
                listen_to(*entry, key);
        return added;
    }

    void resize(std::int64_t max_keys) noexcept { max_keys_ = max_keys; }

    held_policy find(std::string_view key)
    {
        const std::lock_guard lock(lock_);
        const auto* found = entries_.use(key);
        return found ? (*found)->whole_handle() : nullptr;
    }

    // Waits for one that is being made, so that a change to all of them misses none.
    std::vector<held_policy> all() const
    {
        const std::lock_guard one_at_a_time(making_);
        std::vector<held_policy> handles;
        for (keyed_entry* each : entries() | std::views::values) {
            const std::lock_guard lock(lock_);
            handles.push_back(each->whole_handle());
        }
        return handles;
    }

private:
    static pinned_entry pinned(keyed_entry& entry) noexcept
    {
        entry.users.fetch_add(1, std::memory_order_relaxed);
        return pinned_entry(&entry);
    }

    /// They are valid only while `making_` is held.
    std::vector<std::pair<std::string_view, keyed_entry*>> entries() const
    {
        std::vector<std::pair<std::string_view, keyed_entry*>> all;
        const std::lock_guard lock(lock_);
        for (const auto& each : entries_)
            all.emplace_back(each.key, each.value.get());
        return all;
    }

    /// Each stage, with the beginning of its key.
    std::vector<std::pair<std::string, std::shared_ptr<stage>>> present() const
    {
        constexpr std::size_t shown_of_key = 200;
        std::vector<std::pair<std::string, std::shared_ptr<stage>>> policies;
        const std::lock_guard lock(lock_);
        for (const auto& each : entries_)
            policies.emplace_back(each.key.substr(0, shown_of_key), each.value->inner);
        return policies;
    }

    pinned_entry pin_known(std::string_view key)
    {
        const std::lock_guard lock(lock_);
        const auto* found = entries_.use(key);
        return found ? pinned(**found) : nullptr;
    }

    // The user's function runs outside the table's lock, so that calls on other keys do not wait for it.
    pinned_entry pin_new(std::string_view key)
    {
        boost::container::small_vector<std::unique_ptr<keyed_entry>, 1> evicted; // they end outside the locks
        const std::lock_guard one_at_a_time(making_);
        std::unique_lock lock(lock_);
        if (const auto* made_meanwhile = entries_.use(key))
            return pinned(**made_meanwhile);
        bool has_room = true;
        while (has_room && std::ssize(entries_) >= max_keys_)
            has_room = evicted.emplace_back(evict()) != nullptr;
        if (!has_room && entries_.oldest().value->inner->guards_a_quota())
            return nullptr;
        lock.unlock();
        std::unique_ptr<keyed_entry> made = make_entry(key);
        if (!has_room) {
            made->is_temporary = true;
            return pinned_entry(made.release());
        }
        lock.lock();
        return pinned(*entries_.add(key, std::move(made)));
    }

    // Those that are spared go to the back of the line, so that they are not looked at again for a while.
    std::unique_ptr<keyed_entry> evict()
    {
        const std::string* second_best = nullptr;
        for (std::size_t left = std::min(entries_.size(), max_search); left > 0; --left) {
            auto& oldest = entries_.oldest();
            if (oldest.value->users.load(std::memory_order_acquire) == 0 &&
                oldest.value->inner->is_at_rest()) {
                if (!oldest.value->inner->has_history())
                    return entries_.take(oldest.key);
                second_best = second_best ? second_best : &oldest.key;
            }
            entries_.use(oldest.key);
        }
        return second_best ? entries_.take(*second_best) : nullptr;
    }

    std::unique_ptr<keyed_entry> make_entry(std::string_view key)
    {
        auto entry = std::make_unique<keyed_entry>();
        entry->handle = make_(key);
        const auto stages = entry->handle->stages();
        if (stages.size() != 1)
            throw std::logic_error("breakwater: a keyed policy must be of one stage");
        entry->inner = stages.front();
        entry->strip_handle();
        if (is_listened_to_)
            listen_to(*entry, key);
        return entry;
    }

    void listen_to(keyed_entry& entry, std::string_view key)
    {
        entry.listening = entry.inner->subscribe(
            [listeners = listeners_, policy = name(), key = std::string(key)](event happened) {
                happened.policy = policy;
                happened.key = key;
                listeners.notify(happened);
            });
    }

    // Keeps the cost of a refusal flat in a very large table.
    static constexpr std::size_t max_search = 1024;

    std::function<held_policy(std::string_view)> make_;
    live<std::int64_t> max_keys_;
    mutable std::recursive_mutex making_; // recursive, so that `make_` can ask for `all()`
    mutable spin_lock lock_;
    mutable lru_table<std::unique_ptr<keyed_entry>> entries_;
    listener_list<event> listeners_;
    bool is_listened_to_ = false;
};

class keyed_proxy final : public stage {
public:
    explicit keyed_proxy(std::string_view name) : stage(name) {}

    step enter(call_context& call) override
    {
        return with_detail(call, keyed_table::chosen(call).enter(call));
    }
    step resume(call_context& call) override
    {
        return with_detail(call, keyed_table::chosen(call).resume(call));
    }

    step leave(call_context& call) override
    {
        stage& chosen = keyed_table::chosen(call);
        const bool is_wanted =
            call.kind() == ending::success ? chosen.hooks().leave_on_success : chosen.hooks().leave_otherwise;
        return is_wanted ? with_detail(call, chosen.leave(call)) : step::outward;
    }

    void describe(stage_info& info) const override { info.kind.clear(); }
    void bound(call_bounds& /*bounds*/) const override {}

private:
    // The key's stage may be evicted once the call has left it, and could then no longer give a rejection's
    // cause.
    static step with_detail(call_context& call, step next)
    {
        if (call.kind() == ending::rejection) [[unlikely]]
            call.failure();
        return next;
    }
};

} // namespace

std::vector<std::shared_ptr<stage>> make_keyed_stages(std::function<held_policy(std::string_view)> make,
                                                      const keyed_options& options)
{
    return {std::make_shared<keyed_table>(std::move(make), checked_options("keyed", options)),
            std::make_shared<keyed_proxy>(options.name)};
}

void resize_keyed(stage& keyed, count max_keys)
{
    static_cast<keyed_table&>(keyed).resize(checked_options("keyed", keyed_options{max_keys}).max_keys.get());
}

held_policy find_keyed(stage& keyed, std::string_view key)
{
    return static_cast<keyed_table&>(keyed).find(key);
}

std::vector<held_policy> all_keyed(stage& keyed)
{
    return static_cast<keyed_table&>(keyed).all();
}

} // namespace breakwater::detail

namespace breakwater {

void list_options(option_visitor& visitor, keyed_options& options)
{
    visitor.visit("max_keys", options.max_keys, 1, most_counted);
}

} // namespace breakwater
