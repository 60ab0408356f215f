#include "child_process.hpp"

#include <cerrno>
#include <csignal>
#include <system_error>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

child_process::child_process(std::vector<std::string> command, int output, int input)
{
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& each : command)
        arguments.push_back(each.data());
    arguments.push_back(nullptr);

    id_ = ::fork();
    if (id_ < 0)
        throw std::system_error(errno, std::generic_category(), "fork");
    if (id_ == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (output >= 0)
            ::dup2(output, STDOUT_FILENO);
        if (input >= 0)
            ::dup2(input, STDIN_FILENO);
        // A socket that the child inherited would outlive its closing here.
        for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; ++descriptor)
            ::close(descriptor);
        ::execv(arguments.front(), arguments.data());
        ::_exit(127);
    }
}

child_process::~child_process()
{
    signal(SIGKILL);
    ::waitpid(id_, nullptr, 0);
}

void child_process::signal(int number) const
{
    ::kill(id_, number);
}
