#include "support/option_check.hpp"

#include <breakwater/detail/kept_options.hpp>

namespace breakwater::detail {

[[gnu::flatten]] kept_options::kept_options(const call_options& given)
    : deadline(given.deadline),
      repeatable(given.repeatable),
      priority(given.priority),
      has_idempotency_key(given.has_idempotency_key),
      cost(given.cost.get()),
      trace(given.trace)
{
    check_range("call", "cost", cost, 0, most_counted);
    check_range("call", "priority", static_cast<std::int64_t>(breakwater::priority(priority)), 0,
                priority_count - 1);
    check_range("call", "the size of key", std::ssize(given.key), 0, 65'536);
    if (!given.key.empty()) {
        kept_key = make_pooled<key_text>();
        kept_key->text = given.key;
    }
}

void key_text::recycle() noexcept
{
    constexpr std::size_t most_kept = 512;
    if (text.capacity() > most_kept)
        delete this;
    else
        thread_cache<key_text>::give_back(this);
}

} // namespace breakwater::detail
