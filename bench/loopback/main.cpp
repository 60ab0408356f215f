#include "drills.hpp"

#include <map>

#include <sys/resource.h>

int main(int argc, char** argv)
{
    const std::map<std::string_view, bool (*)()> drills{{"chain", loopback::drill_chain},
                                                        {"clients", loopback::time_clients},
                                                        {"replicas", loopback::drill_replicas}};
    if (argc != 2 || !drills.contains(argv[1])) {
        std::cerr << "usage: loopback_drills chain|clients|replicas\n";
        return 2;
    }
    // Calls that pile up need more sockets than a shell allows by default.
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
    return drills.at(argv[1])() ? 0 : 1;
}
