// Checks a settings file before it is deployed, and prints each pipeline with its worst case.

#include <breakwater/settings.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>

int main(int argc, char** argv)
{
    if (argc != 2) {
        std::cerr << "usage: check_settings FILE\n";
        return 2;
    }
    try {
        boost::asio::io_context context;
        const breakwater::settings settings{context, argv[1]};
        for (const std::string& name : settings.pipeline_names())
            std::cout << to_string(settings.pipeline(name).describe());
    } catch (const breakwater::settings_error& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
