// In a file of its own, so that the linker leaves it out of a program that compiles Boost.Redis itself.
#include <boost/redis/src.hpp>
