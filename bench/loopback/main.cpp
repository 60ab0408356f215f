#include "overload.hpp"

#include <map>

#include <sys/resource.h>

int main(int argc, char** argv)
{
    // Calls that pile up need more sockets than a shell allows by default.
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);

    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::map<std::string, bool (*)()> drills{{"chain", loopback::drill_chain},
                                                   {"clients", loopback::time_clients},
                                                   {"replicas", loopback::drill_replicas}};
    if (!words.empty() && drills.contains(words[0]))
        return drills.at(words[0])() ? 0 : 1;
    if (words.size() == 2 && words[0] == "overload") {
        loopback::drill_overload(words[1]);
    } else if (words.size() == 3 && words[0] == "serve") {
        loopback::serve_overload(words[1], static_cast<unsigned short>(std::stoi(words[2])));
    } else {
        std::cerr << "usage: loopback_drills chain|clients|replicas|overload FOLDER\n";
        return 2;
    }
}
