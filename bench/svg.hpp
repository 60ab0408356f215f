#pragma once

#include <array>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace bench {

/// Just enough of a drawing for the charts. Its text is the benchmarks' own, and needs no escaping.
class svg {
public:
    static constexpr std::array<const char*, 3> colours{"#777777", "#d55e00", "#0072b2"};

    svg(double width, double height)
    {
        out_.precision(4);
        out_ << R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 )" << width << ' ' << height
             << R"(" width=")" << width << R"(" font-family="sans-serif" font-size="12">)" << '\n';
        bar(0, 0, width, height, "#ffffff");
    }

    void text(double x, double y, const std::string& words, const char* anchor = "start",
              const char* colour = "#222222")
    {
        out_ << R"(<text x=")" << x << R"(" y=")" << y << R"(" text-anchor=")" << anchor << R"(" fill=")"
             << colour << R"(">)" << words << "</text>\n";
    }

    void bar(double x, double y, double width, double height, const char* colour)
    {
        out_ << R"(<rect x=")" << x << R"(" y=")" << y << R"(" width=")" << width << R"(" height=")" << height
             << R"(" fill=")" << colour << "\"/>\n";
    }

    template <class Points>
    void line(const Points& points, const char* colour, const char* dashes = "none")
    {
        out_ << R"(<polyline fill="none" stroke-width="2" stroke=")" << colour << R"(" stroke-dasharray=")"
             << dashes << R"(" points=")";
        for (const auto& point : points)
            out_ << point.first << ',' << point.second << ' ';
        out_ << "\"/>\n";
    }

    void save(const std::string& path) const
    {
        if (!(std::ofstream(path) << out_.str() << "</svg>\n"))
            throw std::runtime_error("cannot write " + path);
    }

private:
    std::ostringstream out_;
};

/// `value` with this many decimals.
inline std::string fixed(double value, int decimals = 0)
{
    std::ostringstream out;
    out.precision(decimals);
    out << std::fixed << value;
    return out.str();
}

} // namespace bench
