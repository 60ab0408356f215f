#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

/// A file that is removed afterwards.
struct scratch_file {
    scratch_file() = default;
    scratch_file(const scratch_file&) = delete;
    scratch_file& operator=(const scratch_file&) = delete;
    ~scratch_file() { std::filesystem::remove(path); }

    const std::filesystem::path& write(const std::string& text) const
    {
        std::ofstream(path, std::ios::binary) << text;
        return path;
    }

    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("breakwater-" + std::to_string(std::random_device()()));
};
