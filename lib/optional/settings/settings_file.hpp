#pragma once

#include "option_reader.hpp"

#include <breakwater/keyed.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <variant>

namespace breakwater::detail {

template <class T>
using by_name = std::map<std::string, T, std::less<>>;

struct policy_entry {
    policy_type type;
    std::shared_ptr<erased_options> options;
    std::optional<keyed_options> per_key;
    std::string identity; ///< A policy of the same identity after a reload is the same policy.
};

struct pipeline_entry {
    const toml::node* where;
    std::vector<std::variant<policy_entry, std::string>> stages; ///< Its own, or the name of a shared one.
};

/// A file's text, parsed. Every function throws `settings_error`.
class settings_file {
public:
    settings_file(const std::filesystem::path& path, std::vector<policy_type> types);

    const toml::table& root() const noexcept { return root_; }

    by_name<retry_budget_options> budgets() const;

    // Their options point into this object.
    by_name<policy_entry> shared_policies(named_things known) const;
    by_name<pipeline_entry> pipelines(named_things known) const;

private:
    std::vector<std::string_view> type_names() const;
    const toml::table& section(std::string_view name) const;
    policy_entry read_policy(const toml::node& entry, const std::string& path, named_things known,
                             std::string_view default_name) const;
    pipeline_entry read_pipeline(const toml::node& list, const std::string& path, named_things known) const;

    std::vector<policy_type> types_;
    toml::table root_;
};

} // namespace breakwater::detail
