#pragma once

#include "support/child_process.hpp"
#include "support/valkey_server.hpp"

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

/// A real store, and instances in processes of their own.
class test_fleet {
public:
    using figures = std::map<std::string, long long>;
    static constexpr const char* password = "hunter2";

    /// Returns when they are all connected, and the store has had time to count them.
    explicit test_fleet(int size);
    test_fleet(const test_fleet&) = delete;
    test_fleet& operator=(const test_fleet&) = delete;
    ~test_fleet();

    int size() const noexcept;
    void add(const std::string& with_password = password);

    void kill(int index);

    figures tell(int index, const std::string& order = "report");
    void tell_all(const std::string& order);
    long long sum(const std::string& figure);

    /// Whether `condition` came to hold within ten seconds.
    static bool eventually(const std::function<bool()>& condition);
    bool all_become(const std::string& figure, long long value);

    valkey_server store{password};

private:
    struct instance;
    std::vector<std::unique_ptr<instance>> instances_;
};
