#include "test_fleet.hpp"

#include <boost/asio/connect_pipe.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/asio/writable_pipe.hpp>
#include <boost/asio/write.hpp>

#include <sstream>
#include <thread>

namespace asio = boost::asio;
using namespace std::chrono_literals;

struct test_fleet::instance {
    instance(const std::string& port, const std::string& with_password)
    {
        asio::readable_pipe its_input(context);
        asio::writable_pipe its_output(context);
        asio::connect_pipe(its_input, orders);
        asio::connect_pipe(answers, its_output);
        process.emplace(std::vector<std::string>{FLEET_INSTANCE, port, with_password},
                        its_output.native_handle(), its_input.native_handle());
    }

    asio::io_context context;
    asio::writable_pipe orders{context};
    asio::readable_pipe answers{context};
    std::optional<child_process> process;
};

test_fleet::test_fleet(int size)
{
    for (int i = 0; i < size; ++i)
        add();
    if (!all_become("connected", 1))
        throw std::runtime_error("the instances did not connect");
    std::this_thread::sleep_for(1100ms);
}

test_fleet::~test_fleet() = default;

int test_fleet::size() const noexcept
{
    return static_cast<int>(instances_.size());
}

void test_fleet::add(const std::string& with_password)
{
    instances_.push_back(std::make_unique<instance>(store.port(), with_password));
}

void test_fleet::kill(int index)
{
    instances_.erase(instances_.begin() + index);
}

test_fleet::figures test_fleet::tell(int index, const std::string& order)
{
    instance& chosen = *instances_.at(static_cast<std::size_t>(index));
    asio::write(chosen.orders, asio::buffer(order + "\n"));
    std::string line;
    asio::read_until(chosen.answers, asio::dynamic_buffer(line), '\n');
    figures all;
    std::istringstream words(line);
    for (std::string name; words >> name;)
        words >> all[name];
    return all;
}

void test_fleet::tell_all(const std::string& order)
{
    for (int i = 0; i < size(); ++i)
        tell(i, order);
}

long long test_fleet::sum(const std::string& figure)
{
    long long total = 0;
    for (int i = 0; i < size(); ++i)
        total += tell(i)[figure];
    return total;
}

bool test_fleet::eventually(const std::function<bool()>& condition)
{
    for (const auto end = std::chrono::steady_clock::now() + 10s; std::chrono::steady_clock::now() < end;) {
        if (condition())
            return true;
        std::this_thread::sleep_for(20ms);
    }
    return false;
}

bool test_fleet::all_become(const std::string& figure, long long value)
{
    return eventually([&] {
        for (int i = 0; i < size(); ++i)
            if (tell(i)[figure] != value)
                return false;
        return true;
    });
}
