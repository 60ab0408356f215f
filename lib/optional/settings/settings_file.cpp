#include "settings_file.hpp"

#include "support/option_check.hpp"

#include <algorithm>
#include <cerrno>
#include <format>
#include <fstream>

namespace breakwater::detail {
namespace {

constexpr std::size_t largest_file = std::size_t{1} << 20U;
const named_predicates no_predicates;
const by_name<retry_budget> no_budgets;

std::string read_text(const std::filesystem::path& path)
{
    std::ifstream in(path, std::ios::binary);
    std::string text(largest_file + 1, '\0');
    in.read(text.data(), std::ssize(text));
    if (!in.is_open() || in.bad())
        throw settings_error(path.string() + ": cannot be read: " + std::generic_category().message(errno));
    text.resize(static_cast<std::size_t>(in.gcount()));
    if (text.size() > largest_file)
        throw settings_error(path.string() + ": is larger than 1 MiB, the most that a settings file may be");
    return text;
}

/// The position of the last character of the comment or string that begins at `first`.
std::size_t end_of_text(std::string_view text, std::size_t first)
{
    const char mark = text[first];
    if (mark == '#')
        return std::min(text.find('\n', first), text.size()) - 1;
    const std::string quotes(text.substr(first, 3) == std::string(3, mark) ? 3 : 1, mark);
    std::size_t at = first + quotes.size();
    while (at < text.size() && !text.substr(at).starts_with(quotes))
        at += mark == '"' && text[at] == '\\' ? 2 : 1;
    // Three quotes may close a string that ends in quotes of its own.
    return quotes.size() == 1 ? at : std::min(text.find_first_not_of(mark, at), text.size()) - 1;
}

// The parser recurses for each bracket and each part of a dotted key, and has no limit on the two together.
void refuse_deep_nesting(std::string_view text, const std::filesystem::path& path)
{
    constexpr int most_levels = 32;
    std::vector<int> open_brackets{0}; // the depth inside each
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char each = text[at];
        if (each == '#' || each == '"' || each == '\'')
            at = end_of_text(text, at);
        else if (each == '.')
            ++depth;
        else if (each == '[' || each == '{')
            open_brackets.push_back(++depth);
        else if ((each == ']' || each == '}') && open_brackets.size() > 1)
            open_brackets.pop_back();
        else if (each == ',' || each == '\n')
            depth = open_brackets.back();
        if (depth > most_levels)
            throw settings_error(
                std::format("{}:{}: is nested more than {} deep, the most that a file may be", path.string(),
                            std::ranges::count(text.substr(0, at), '\n') + 1, most_levels));
    }
}

/// Checks ranges, and blames the first of `tables` that has the option.
void check_ranges(const std::function<void(option_visitor&)>& list, const std::string& path,
                  std::initializer_list<const toml::node*> tables)
{
    try {
        check_options(path, list);
    } catch (const bad_option& bad) {
        for (const toml::node* table : tables)
            if (const toml::node* value = table ? table->at_path(bad.option).node() : nullptr)
                complain(*value, path + "." + bad.option, bad.problem);
        complain(**tables.begin(), path + "." + bad.option, "is not given, and so " + bad.problem);
    }
}

} // namespace

settings_file::settings_file(const std::filesystem::path& path, std::vector<policy_type> types)
    : types_(std::move(types))
{
    const std::string text = read_text(path);
    refuse_deep_nesting(text, path);
    try {
        root_ = toml::parse(text, path.string());
    } catch (const toml::parse_error& error) {
        throw settings_error(path.string() + ":" + std::to_string(error.source().begin.line) +
                             ": is not valid TOML in UTF-8: " + std::string(error.description()));
    }
    option_reader top(root_, "", {no_predicates, no_budgets});
    count version = 1;
    top.visit("version", version, 1, 1);
    if (version.get() != 1)
        complain(*top.find("version"), "version",
                 "is " + std::to_string(version.get()) + ", but this release reads only 1");
    for (const char* name : {"defaults", "budgets", "policies", "pipelines"})
        if (const toml::node* table = top.find(name))
            static_cast<void>(option_reader(*table, name, {no_predicates, no_budgets}));
    top.finish();
    if (section("pipelines").empty())
        complain(root_, "pipelines", "is missing or empty; a file needs at least one");
}

std::vector<std::string_view> settings_file::type_names() const
{
    std::vector<std::string_view> names;
    names.reserve(types_.size());
    for (const policy_type& each : types_)
        names.push_back(each.name);
    return names;
}

const toml::table& settings_file::section(std::string_view name) const
{
    static const toml::table absent;
    return root_.contains(name) ? *root_.get_as<toml::table>(name) : absent;
}

by_name<retry_budget_options> settings_file::budgets() const
{
    by_name<retry_budget_options> all;
    for (const auto& [key, table] : section("budgets")) {
        const std::string path = "budgets." + std::string(key.str());
        if (key == "unlimited")
            complain(table, path, "has a name that is taken; choose another");
        option_reader reader(table, path, {no_predicates, no_budgets});
        retry_budget_options& options = all[std::string(key.str())];
        list_options(reader, options);
        reader.finish();
        check_ranges([&](option_visitor& check) { list_options(check, options); }, path, {&table});
    }
    return all;
}

by_name<policy_entry> settings_file::shared_policies(named_things known) const
{
    // Defaults that nothing uses yet are checked too, so that a mistake does not wait for an incident.
    option_reader defaults(section("defaults"), "defaults", known);
    for (const policy_type& type : types_) {
        const auto options = type.default_options();
        // Defaults need not give the one option that has none.
        if (type.name == timeout::type_name) {
            const toml::table endless{{"limit", "forever"}};
            option_reader reader(endless, {}, known);
            options->list(reader);
        }
        defaults.group(type.name, [&] { options->list(defaults); });
        if (const toml::node* table = defaults.find(type.name))
            check_ranges([&](option_visitor& check) { options->list(check); },
                         "defaults." + std::string(type.name), {table});
    }
    defaults.finish();

    by_name<policy_entry> all;
    for (const auto& [key, table] : section("policies"))
        all.emplace(key.str(), read_policy(table, "policies." + std::string(key.str()), known, key.str()));
    return all;
}

by_name<pipeline_entry> settings_file::pipelines(named_things known) const
{
    by_name<pipeline_entry> all;
    for (const auto& [key, list] : section("pipelines"))
        all.emplace(key.str(), read_pipeline(list, "pipelines." + std::string(key.str()), known));
    return all;
}

pipeline_entry settings_file::read_pipeline(const toml::node& list, const std::string& path,
                                            named_things known) const
{
    constexpr std::size_t most_stages = 100;
    if (!list.is_array() || list.as_array()->size() > most_stages)
        complain(list, path, "must be a list of up to 100 stages, each under [[" + path + "]]");
    pipeline_entry pipeline{&list, {}};
    by_name<int> seen;
    for (const toml::node& entry : *list.as_array()) {
        const std::string at = path + "[" + std::to_string(pipeline.stages.size()) + "]";
        option_reader reader(entry, at, known);
        if (const toml::node* use = reader.find("use")) {
            std::string_view shared;
            reader.visit("use", shared);
            reader.finish();
            if (!section("policies").contains(shared))
                complain(*use, at + ".use",
                         "must be one of [policies]: " + any_of(keys_of(section("policies"))));
            pipeline.stages.emplace_back(std::string(shared));
        } else {
            policy_entry own = read_policy(entry, at, known, {});
            own.identity += "#" + std::to_string(seen[own.identity]++);
            pipeline.stages.emplace_back(std::move(own));
        }
    }
    return pipeline;
}

policy_entry settings_file::read_policy(const toml::node& entry, const std::string& path, named_things known,
                                        std::string_view default_name) const
{
    option_reader reader(entry, path, known);
    const std::vector<std::string_view> names = type_names();
    const std::size_t type = reader.choose("type", names, names.size());
    if (type == names.size())
        complain(entry, path, "needs a type: " + any_of(names));
    const std::string type_name(names[type]);

    policy_entry policy{types_[type], types_[type].default_options(), {}, type_name};
    const toml::node* defaults = section("defaults").get(type_name);
    if (defaults) {
        option_reader default_reader(*defaults, "defaults." + type_name, known);
        policy.options->list(default_reader);
    }
    std::string_view& name = policy.options->name();
    if (!default_name.empty())
        name = default_name;
    policy.options->list(reader);

    if (policy.type.can_be_keyed && reader.is_set("per_key", false)) {
        policy.per_key = {.name = name};
        reader.group("per_key", [&] { list_options(reader, *policy.per_key); });
        check_ranges([&](option_visitor& check) { list_options(check, *policy.per_key); }, path + ".per_key",
                     {reader.find("per_key")});
    }
    reader.finish();
    check_ranges([&](option_visitor& check) { policy.options->list(check); }, path, {&entry, defaults});
    const bool is_in_fleet = policy.options->fleet() && policy.options->fleet()->link;
    // The name is what instances share it by, so a default would join unrelated policies.
    if (is_in_fleet && (policy.per_key || name == type_name))
        complain(entry, path, "is in a fleet, and so needs a name of its own, and cannot be per_key");
    policy.identity += is_in_fleet ? " in fleet" : "";
    policy.identity += (policy.per_key ? " per key " : " ") + std::string(name);
    return policy;
}

} // namespace breakwater::detail
