#pragma once

#include "support/option_check.hpp"

#include <breakwater/settings.hpp>

#include <toml++/toml.h>

#include <map>
#include <string>
#include <vector>

namespace breakwater::detail {

/// Throws a `settings_error` that points at `where`.
[[noreturn]] void complain(const toml::node& where, const std::string& key, const std::string& problem);

/// What a file's options may refer to by name.
struct named_things {
    const named_predicates& predicates;
    const std::map<std::string, retry_budget, std::less<>>& budgets;
    fleet_membership fleet = {};
};

/// Sets the options that a table has, and leaves the rest. It checks types; ranges are for `option_check`.
class option_reader final : public option_visitor {
public:
    /// `path` is the table's key, for messages. Names that are read point into the table.
    option_reader(const toml::node& table, std::string path, named_things known);

    void visit(name option, count& value, std::int64_t low, std::int64_t high) override;
    void visit(name option, double& value, double low, double high) override;
    void visit(name option, time_span& value, sign wanted) override;
    void visit(name option, bool& value) override;
    void visit(name option, std::string_view& value) override;
    void visit(name option, failure_predicate& value) override;
    void visit(name option, std::optional<retry_budget>& value) override;
    void visit(name option, fleet_membership& value) override;
    void visit(name option, endpoint_list& value) override;
    std::size_t choose(name option, const std::vector<name>& names, std::size_t current) override;
    bool is_set(name option, bool current) override;
    bool is_duration(name option, bool current) override;
    void group(name option, const std::function<void()>& members) override;

    /// The option's value, if it is there. Asking for it makes it a known key.
    const toml::node* find(name option);

    /// Complains of any key that has not been asked for.
    void finish() const;

private:
    struct level {
        const toml::table* table; // null if it is absent
        std::string path;
        std::vector<name> known;
    };

    void descend(const toml::node* table, std::string path);
    [[noreturn]] void refuse(name option, const std::string& valid) const;

    template <class T>
    std::optional<T> read(name option, const char* valid);

    level here_{};
    named_things known_;
};

/// "a, b or c", or "none".
std::string any_of(const std::vector<std::string_view>& names);

template <class Map>
std::vector<std::string_view> keys_of(const Map& map)
{
    std::vector<std::string_view> keys;
    keys.reserve(map.size());
    for (const auto& each : map)
        keys.emplace_back(each.first);
    return keys;
}

} // namespace breakwater::detail
