#include <breakwater/detail/stage_list_builder.hpp>
#include <breakwater/stage.hpp>

#include <boost/locale/utf.hpp>

#include <format>
#include <stdexcept>
#include <utility>

namespace breakwater::detail {
namespace {

// Names become the labels of metrics, and Prometheus refuses a whole scrape for one that is not UTF-8.
std::string_view checked_name(std::string_view name)
{
    namespace utf = boost::locale::utf;
    for (auto next = name.begin(); next != name.end();)
        if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, name.end())))
            throw std::invalid_argument(std::format("breakwater: the name {:?} is not valid UTF-8", name));
    return name;
}

} // namespace

stage_list_builder::stage_list_builder(const executor_arg& executor, std::string_view name)
    : executor_(executor)
{
    stages_.name = checked_name(name);
}

stage_list_builder::stage_list_builder(const stage_list_builder& other) = default;
stage_list_builder& stage_list_builder::operator=(const stage_list_builder& other) = default;
stage_list_builder::~stage_list_builder() = default;

void stage_list_builder::add(std::shared_ptr<stage> own)
{
    stages_.add(std::move(own));
}

void stage_list_builder::add(const shared_state& shared)
{
    stages_.append(*current_stages(*shared));
}

void stage_list_builder::classify(std::function<error_code(value_view)> test)
{
    stages_.add_classifier(std::move(test));
    stages_.needs_one_result_type = true;
}

shared_state stage_list_builder::build(result_types accepted) const
{
    for (const auto& each : stages_.stages)
        checked_name(each->name());
    if (const std::string flaw = stages_.flaw(); !flaw.empty())
        throw std::invalid_argument("breakwater: pipeline" +
                                    (stages_.name.empty() ? "" : " '" + stages_.name + "'") + ": " + flaw);
    return make_state(stages_, accepted);
}

} // namespace breakwater::detail
