// Where walks come from and go to. They are reused, so that a call allocates nothing in the steady state.

#include "scope.hpp"

#include <breakwater/detail/walk.hpp>

namespace breakwater::detail {

class walk_pool {
public:
    static walk::handle take()
    {
        if (!first)
            return make();
        ++room;
        return walk::handle(std::exchange(first, first->next_free_));
    }

    static void give_back(walk* finished) noexcept
    {
        if (room == 0) {
            delete finished;
            return;
        }
        --room;
        finished->next_free_ = std::exchange(first, finished);
    }

private:
    // The list itself has no destructor: that keeps it fast, and usable while the thread ends.
    struct owner {
        owner() noexcept { room = capacity; }
        owner(const owner&) = delete;
        owner& operator=(const owner&) = delete;

        ~owner()
        {
            room = 0;
            while (first)
                delete std::exchange(first, first->next_free_);
        }
    };

    static walk::handle make()
    {
        static thread_local const owner of_this_thread;
        return walk::handle(new walk());
    }

    static constexpr std::size_t capacity = 1024;
    static constinit inline thread_local walk* first = nullptr;
    static constinit inline thread_local std::size_t room = 0;
};

walk::walk()
{
    ending_.clear();
}

walk::~walk() = default;

void walk::recycler::operator()(walk* finished) const noexcept
{
    finished->reset();
    walk_pool::give_back(finished);
}

walk::handle walk::begin(const plan& stages, job& work, const caller& from)
{
    handle call = walk_pool::take();
    call->executor_ = from.executor;
    call->executor_kind_ = from.kind;
    call->caller_state_ = from.state;
    call->caller_throws_ = from.throws;
    call->is_branch_ = false;
    call->first_depth_ = call->depth_ = 0;
    call->start(stages, work, scope_membership::find(from.identity));
    return call;
}

walk::handle walk::branch(job& work)
{
    handle call = walk_pool::take();
    call->executor_ = &scope_executor();
    call->executor_kind_ = executor_kind::strand;
    call->caller_state_ = {};
    call->caller_throws_ = true;
    call->is_branch_ = true;
    call->first_depth_ = call->depth_ = depth_;
    call->start(*plan_, work, this);
    return call;
}

void walk::start(const plan& stages, job& work, walk* parent)
{
    plan_ = &stages;
    job_ = &work;
    parent_ = parent;
    limit_ = parent ? parent->limit_ : nullptr;
    waited_ = parent ? parent->waited_ : duration::zero();
    runtime_ = nullptr;
    position_ = position::starting;
    is_parked_ = false;
    attempt_.number = 0;
    gave_up_.store(false, std::memory_order_relaxed);
    locals_.reserve(stages.local_room);
}

void walk::reset() noexcept
{
    stop_listening();
    task_.reset();
    locals_.clear();
    waiter_.reset();
    ending_.clear();
    if (scope_ && !scope_->recycle())
        scope_.reset();
}

} // namespace breakwater::detail
