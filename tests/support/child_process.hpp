#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

/// A program that is killed when this is destroyed, or when this process dies.
class child_process {
public:
    /// With `output` or `input`, the child's standard output or input is that descriptor.
    explicit child_process(std::vector<std::string> command, int output = -1, int input = -1);
    child_process(const child_process&) = delete;
    child_process& operator=(const child_process&) = delete;
    ~child_process();

    void signal(int number) const;

private:
    pid_t id_;
};
