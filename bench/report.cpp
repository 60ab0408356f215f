// Turns a file of names and figures into the tables and the chart of docs/performance.md and docs/costs.md.

#include "svg.hpp"
#include "table.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <tuple>
#include <vector>

namespace {

using bench::cells;
using bench::fixed;
using bench::print_row;

class report {
public:
    explicit report(const std::string& path)
    {
        std::ifstream in(path);
        for (std::string name, value; std::getline(in, name, '\t') && std::getline(in, value);) {
            figures_[name] = std::stod(value);
        }
    }

    void print_headline() const
    {
        bench::print_heads({"Nanoseconds added to a call", "Call is ready", "Call suspends once"});
        const auto row = [this](const std::string& label, const std::string& name, const std::string& bare) {
            print_row({label, show(at(name + "/ready") - at(bare + "/ready")),
                       show(at(name + "/suspends") - at(bare + "/suspends"))});
        };
        row("Breakwater, five policies, `io_context{1}`", "five", "bare");
        row("Breakwater, five policies, default `io_context`", "five, default context",
            "bare, default context");
        row("Rust's tower, three policies", "tower/three", "tower/bare");
        row("Asio's `cancel_after`, a timeout alone", "newest/cancel_after", "bare");
        row("Asio's `op \\|\\| timer`, a timeout alone", "or timer", "bare");
    }

    void print_figures() const
    {
        peers();
        endings();
        interfaces();
        scale();
    }

    /// For contributors. It is not published.
    void print_targets() const
    {
        const double bare = at("bare/ready");
        const auto in_calls = [bare](const std::string& name, double ns, double most) {
            target(name, ns / bare, most, " B", " (" + show(ns) + " ns)");
        };
        table("Against the targets, where B, a bare call, is " + show(bare, 1) + " ns",
              {"Case", "Measured", "At most", ""});
        in_calls("empty pipeline, added", at("endings/empty pipeline/success") - bare, 2.5);
        in_calls("closed breaker, added", at("endings/breaker/success") - bare, 3.2);
        in_calls("open breaker, `as_outcome`, whole call", at("endings/breaker/rejected, as_outcome"), 2.5);
        for (const std::string call : {"ready", "suspends"})
            target("five policies, " + call + ", added, against tower's three",
                   added("five", call) / tower_added(call), 0.5, "x",
                   " (" + show(added("five", call)) + " ns)");
        in_calls("five policies, default `io_context`, suspends, added",
                 at("five, default context/suspends") - at("bare, default context/suspends"), 30);
        target("five policies shared by two threads, time against tower's",
               at("five, two threads") / at("tower/two threads"), 0.5, "x",
               " (" + show(1000 / at("five, two threads"), 1) + " M calls/s)");
        in_calls("hedge that does not fire, added", at("endings/hedge/success") - bare, 12);
        in_calls("abandoning timeout that does not fire, added",
                 at("endings/abandoning timeout/success") - bare, 12);
        for (const std::string name : {"balancer", "balancer, 2,000 endpoints"})
            in_calls(name + ", added to an empty pipeline",
                     at("endings/" + name + "/success") - at("endings/empty pipeline/success"), 6);
        in_calls("load shedder, added to an empty pipeline",
                 at("endings/load shedder/success") - at("endings/empty pipeline/success"), 4);
        target("memory added to each suspended call",
               at("scale/1000000/mixed/bytes") - at("scale/1000000/bare/bytes"), 800, " bytes");
        target("compile time, against Asio alone", at("compile/five_policies") / at("compile/asio_alone"),
               1.3, "x");
    }

    void chart(const std::string& path) const
    {
        const std::vector<std::pair<std::string, double>> bars{
            {"Breakwater, five policies, serial executor", added("five", "suspends")},
            {"tower, three policies", tower_added("suspends")},
            {"Breakwater, five policies, default io_context", added("five, default context", "suspends")},
            {"co_spawn with cancel_after (a timeout alone)",
             at("newest/cancel_after/suspends") - at("bare/suspends")},
            {"op || timer (a timeout alone)", added("or timer", "suspends")}};
        bench::svg picture(720, 180);
        picture.text(10, 20, "Nanoseconds added to a call that suspends once (shorter is better)");
        double y = 34;
        for (const auto& [name, ns] : bars) {
            if (std::isnan(ns))
                continue;
            const double width = 360 * ns / bars.back().second;
            picture.text(295, y + 14, name, "end");
            picture.bar(300, y, width, 20, bench::svg::colours[name.starts_with("Breakwater") ? 2 : 0]);
            picture.text(305 + width, y + 14, fixed(ns));
            y += 28;
        }
        picture.save(path);
    }

private:
    double at(const std::string& name) const
    {
        return figures_.contains(name) ? figures_.at(name) : std::nan("");
    }
    double added(const std::string& name, const std::string& call) const
    {
        return at(name + "/" + call) - at("bare/" + call);
    }
    double tower_added(const std::string& call) const
    {
        return at("tower/three/" + call) - at("tower/bare/" + call);
    }
    static std::string show(double value, int decimals = 0)
    {
        return std::isnan(value) ? "-" : fixed(value, decimals);
    }

    static void table(const std::string& title, const cells& heads)
    {
        std::cout << "\n## " << title << '\n';
        bench::print_heads(heads);
    }

    static void target(const std::string& name, double value, double most, const std::string& unit,
                       const std::string& more = {})
    {
        const char* verdict = value <= most ? "met" : "**missed**";
        print_row(
            {name, show(value, 2) + unit + more, fixed(most, 2) + unit, std::isnan(value) ? "-" : verdict});
    }

    void peers() const
    {
        table("Whole calls, in ns", {"", "Call is ready", "Call suspends once"});
        const std::vector<std::pair<std::string, std::string>> rows{
            {"bare", "bare"},
            {"five", "five policies"},
            {"five, cancellable caller", "five, caller has a cancellation slot"},
            {"five, observed", "five, in a registry"},
            {"five, from a file", "five, from a settings file"},
            {"bare on a strand", "bare, on a strand"},
            {"five on a strand", "five, on a strand"},
            {"five, default context", "five, default `io_context`"},
            {"or timer", "`op \\|\\| timer`"},
            {"newest/five", "five, default `io_context`, Boost 1.91"},
            {"newest/cancel_after", "`co_spawn` with `cancel_after`, Boost 1.91"},
            {"tower/bare", "tokio, bare"},
            {"tower/three", "tower: retry, concurrency limit, timeout"}};
        for (const auto& [name, label] : rows)
            print_row({label, show(at(name + "/ready")), show(at(name + "/suspends"))});
        std::cout << "\nTwo threads sharing tower's concurrency limit make "
                  << show(1000 / at("tower/two threads"), 1) << " M calls/s. Five policies take "
                  << show(at("http/percent"), 1) << "% off the throughput of keep-alive HTTP requests of "
                  << show(at("http/ns") / 1000, 1) << " us each.\n";
        std::cout << "A file with five policies takes "
                  << show(at("compile/five_policies") / at("compile/asio_alone"), 2)
                  << " times as long to compile as one with Asio alone.\n";
        std::cout << "Two threads make " << show(1000 / at("five, observed, two threads"), 1)
                  << " M calls/s through five policies in a registry.\n";
    }

    /// A row for each ROW of the figures named "GROUP/ROW/...". `cell` is given "GROUP/ROW/COLUMN".
    template <class Cell>
    void grid(const std::string& group, const std::string& title, const cells& columns, Cell cell) const
    {
        cells heads{""};
        heads.insert(heads.end(), columns.begin(), columns.end());
        table(title, heads);
        std::vector<std::string> rows;
        for (const auto& [name, figure] : figures_)
            if (name.starts_with(group + "/"))
                rows.push_back(
                    name.substr(group.size() + 1, name.find('/', group.size() + 1) - group.size() - 1));
        std::ranges::sort(rows, {}, [](const std::string& name) {
            return std::tuple(name != "bare", name != "empty pipeline", name);
        });
        rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
        for (const std::string& name : rows) {
            cells each{name};
            for (const std::string& column : columns)
                each.push_back(cell(std::string(group).append("/").append(name).append("/").append(column)));
            print_row(each);
        }
    }

    void endings() const
    {
        grid("endings", "Every ending: whole calls that are ready, in ns",
             {"success", "success, as_outcome", "512 B result", "error value", "throws", "throws, as_outcome",
              "rejected", "rejected, as_outcome"},
             [this](const std::string& name) { return show(at(name)); });
    }

    void interfaces() const
    {
        grid("interfaces",
             "Every interface: ns added to the bare call under a mixed load, at the usual size / at ten "
             "times that",
             {"alone", "builder", "file", "keyed", "observed", "traced", "handler", "default context"},
             [this](const std::string& name) {
                 const auto at_size = [&](const std::string& size) {
                     const std::string venue =
                         name.ends_with("/default context") ? "default context" : "alone";
                     const std::string bare = "interfaces/bare/" + venue + size;
                     return show(at(name + size) - (name + size == bare ? 0 : at(bare)));
                 };
                 return figures_.contains(name + "/1") ? at_size("/1") + " / " + at_size("/10") : "-";
             });
    }

    void scale() const
    {
        table("Calls suspended at once, under five policies",
              {"Calls", "Deadlines", "ns a call", "Bytes a call", "Late, p50 (ms)", "Late, p99 (ms)"});
        for (const std::string size : {"1000", "100000", "1000000"}) {
            for (const std::string kind :
                 {"bare", "equal", "mixed", "all expire, spread out", "all expire at once"}) {
                const std::string name = std::string("scale/").append(size).append("/").append(kind);
                print_row({size, kind, show(at(name + "/ns")), show(at(name + "/bytes")),
                           show(at(name + "/p50") / 1000, 2), show(at(name + "/p99") / 1000, 2)});
            }
        }
    }

    std::map<std::string, double> figures_;
};

} // namespace

int main(int argc, char** argv)
{
    const std::string_view part = argc == 3 ? argv[2] : "";
    if (part.empty()) {
        std::cerr << "usage: report FIGURES headline|figures|targets|CHART.svg\n";
        return 2;
    }
    const report whole(argv[1]);
    if (part == "headline")
        whole.print_headline();
    else if (part == "figures")
        whole.print_figures();
    else if (part == "targets")
        whole.print_targets();
    else
        whole.chart(argv[2]);
}
