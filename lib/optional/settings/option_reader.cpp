#include "option_reader.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

namespace breakwater::detail {
namespace {

std::string shown(const toml::node& value)
{
    constexpr std::size_t longest = 60;
    if (!value.is_value())
        return value.is_table() ? "a table" : "a list";
    std::ostringstream out;
    out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
    return out.str().size() <= longest ? out.str() : "a long text";
}

} // namespace

void complain(const toml::node& where, const std::string& key, const std::string& problem)
{
    const toml::source_region& at = where.source();
    throw settings_error((at.path ? *at.path : "settings") + ":" +
                         std::to_string(std::max(at.begin.line, 1U)) + ": " + key + " " + problem);
}

std::string any_of(const std::vector<std::string_view>& names)
{
    constexpr std::size_t most_shown = 30;
    std::string text = names.empty() ? "none" : "";
    for (std::size_t i = 0; i < std::min(names.size(), most_shown); ++i)
        text.append(i == 0 ? "" : i + 1 == names.size() ? " or " : ", ").append(names[i]);
    return names.size() > most_shown ? text + " and more" : text;
}

option_reader::option_reader(const toml::node& table, std::string path, named_things known)
    : known_(std::move(known))
{
    descend(&table, std::move(path));
}

void option_reader::descend(const toml::node* table, std::string path)
{
    if (table && !table->is_table())
        complain(*table, path, "is " + shown(*table) + ", but must be a table");
    here_ = {table ? table->as_table() : nullptr, path.empty() ? "" : std::move(path) + ".", {}};
}

const toml::node* option_reader::find(name option)
{
    if (std::ranges::find(here_.known, option) == here_.known.end())
        here_.known.push_back(option);
    return here_.table ? here_.table->get(option) : nullptr;
}

void option_reader::refuse(name option, const std::string& valid) const
{
    const toml::node& value = *here_.table->get(option);
    complain(value, here_.path + std::string(option), "is " + shown(value) + ", but must be " + valid);
}

template <class T>
std::optional<T> option_reader::read(name option, const char* valid)
{
    const toml::node* value = find(option);
    // A whole number may be written 5.0, and a fraction 1; nothing else is converted.
    constexpr bool is_number = std::is_same_v<T, double> || std::is_same_v<T, std::int64_t>;
    const std::optional<T> typed = !value                            ? std::nullopt
                                   : is_number && value->is_number() ? value->value<T>()
                                                                     : value->value_exact<T>();
    if (value && !typed)
        refuse(option, valid);
    return typed;
}

void option_reader::visit(name option, count& value, std::int64_t /*low*/, std::int64_t /*high*/)
{
    value = read<std::int64_t>(option, "a whole number").value_or(value.get());
}

void option_reader::visit(name option, double& value, double /*low*/, double /*high*/)
{
    value = read<double>(option, "a number").value_or(value);
}

void option_reader::visit(name option, time_span& value, sign /*wanted*/)
{
    constexpr const char* valid =
        R"(a duration with a unit (ns, us, ms, s, min or h), such as "250ms", or "forever")";
    if (const auto text = read<std::string_view>(option, valid)) {
        const std::optional<duration> length = parse_duration(*text);
        if (!length)
            refuse(option, valid);
        value = *length;
    }
}

void option_reader::visit(name option, bool& value)
{
    value = read<bool>(option, "true or false").value_or(value);
}

void option_reader::visit(name option, std::string_view& value)
{
    value = read<std::string_view>(option, "text in quotes").value_or(value);
}

void option_reader::visit(name option, failure_predicate& value)
{
    if (const auto text = read<std::string_view>(option, "a predicate's name, in quotes")) {
        const auto found = known_.predicates.find(*text);
        if (found == known_.predicates.end())
            refuse(option, "one of the program's predicates: " + any_of(keys_of(known_.predicates)));
        value = found->second;
    }
}

void option_reader::visit(name option, std::optional<retry_budget>& value)
{
    if (const auto text = read<std::string_view>(option, "a budget's name, in quotes")) {
        const auto found = known_.budgets.find(*text);
        if (found == known_.budgets.end() && *text != "unlimited")
            refuse(option, "unlimited, or one of [budgets]: " + any_of(keys_of(known_.budgets)));
        value = found == known_.budgets.end() ? retry_budget::unlimited() : found->second;
    }
}

void option_reader::visit(name option, fleet_membership& value)
{
    if (const auto joins = read<bool>(option, "true or false")) {
        if (*joins && !known_.fleet.link)
            refuse(option, "false, because the program has given its settings no fleet");
        value = *joins ? known_.fleet : fleet_membership();
    }
}

void option_reader::visit(name option, endpoint_list& value)
{
    const toml::node* list = find(option);
    if (!list)
        return;
    if (!list->is_array())
        refuse(option, R"(a list such as ["a:80", { name = "b:80", weight = 2, backup = true }])");
    value.clear();
    for (const toml::node& entry : *list->as_array()) {
        std::string_view text = entry.value_exact<std::string_view>().value_or("");
        count weight = 1;
        bool is_backup = false;
        if (!entry.is_string()) {
            option_reader reader(
                entry, here_.path + std::string(option) + "[" + std::to_string(value.size()) + "]", known_);
            reader.visit("name", text);
            reader.visit("weight", weight, 1, most_counted);
            reader.visit("backup", is_backup);
            reader.finish();
        }
        value.emplace_back(text, weight, is_backup ? endpoint_group::backup : endpoint_group::primary);
    }
}

std::size_t option_reader::choose(name option, const std::vector<name>& names, std::size_t current)
{
    const std::string valid = any_of(names);
    const auto text = read<std::string_view>(option, valid.c_str());
    if (!text)
        return current;
    const auto found = std::ranges::find(names, *text);
    if (found == names.end())
        refuse(option, valid);
    return static_cast<std::size_t>(found - names.begin());
}

// `false` takes back what the defaults have set.
bool option_reader::is_set(name option, bool current)
{
    const toml::node* value = find(option);
    return value ? value->value_exact<bool>().value_or(true) : current;
}

bool option_reader::is_duration(name option, bool current)
{
    const toml::node* value = find(option);
    return value ? value->is_string() : current;
}

void option_reader::group(name option, const std::function<void()>& members)
{
    const toml::node* table = find(option);
    level outer = here_;
    descend(table, outer.path + std::string(option));
    members();
    finish();
    here_ = std::move(outer);
}

void option_reader::finish() const
{
    if (here_.table)
        for (const auto& [key, value] : *here_.table)
            if (std::ranges::find(here_.known, key.str()) == here_.known.end())
                complain(value, here_.path + std::string(key.str()),
                         "is not a known key; here there can be " + any_of(here_.known));
}

} // namespace breakwater::detail
