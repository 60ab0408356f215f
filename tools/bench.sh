# shellcheck shell=bash
# Runs every benchmark in one go. Each part adds lines of a name, a tab and a figure to one file.

loopback_drills=(replicas chain clients overload)

has_tower() {
    command -v cargo >/dev/null && compgen -G '/usr/share/cargo/registry/tower-0.4*' >/dev/null
}

in_tower() {
    (cd bench/tower && CARGO_TARGET_DIR=../../build/tower cargo "$@")
}

# The least of five, in milliseconds.
compile_time() {
    local began
    for _ in 1 2 3 4 5; do
        began=$(date +%s%N)
        "${CXX:-c++}" -std=c++20 -O2 -Iinclude -c "bench/compile/$1.cpp" -o /dev/null
        echo $((($(date +%s%N) - began) / 1000000))
    done | sort -n | head -n 1
}

measure() {
    export FIGURES=build/bench/figures.tsv
    local has_newest=false
    build bench
    if command -v micromamba >/dev/null; then
        build bench-newest bench/newest_boost
        has_newest=true
    else
        echo 'dev: cancel_after is left out: it needs micromamba, for a newer Boost'
    fi
    if has_tower; then
        in_tower build --release --offline
    else
        echo 'dev: tower is left out: it needs cargo, librust-tower-dev and librust-tokio-dev'
    fi

    : >$FIGURES
    # Short runs in random order, so that a busy spell on the machine does not fall on one row.
    local mixed=(build/bench/bench/calls --benchmark_enable_random_interleaving=true)
    "${mixed[@]}" --benchmark_filter='^(bare|five|or timer)' --benchmark_repetitions=41 --benchmark_min_time=0.02
    "${mixed[@]}" --benchmark_filter='^endings' --benchmark_repetitions=41 --benchmark_min_time=0.005
    "${mixed[@]}" --benchmark_filter='^interfaces' --benchmark_repetitions=11
    build/bench/bench/calls --benchmark_filter='^(scale|http)'
    ! has_tower || build/tower/release/tower-peer >>$FIGURES
    ! $has_newest || build/bench-newest/bench/newest_boost >>$FIGURES
    for file in asio_alone five_policies; do
        printf 'compile/%s\t%s\n' $file "$(compile_time $file)" >>$FIGURES
    done
    build/bench/bench/report $FIGURES build/bench/overhead.svg
    for part in headline figures targets; do
        build/bench/bench/report $FIGURES $part | tee build/bench/$part.md
    done
    build/bench/bench/drills build/bench | tee build/bench/drills.md
    for part in "${loopback_drills[@]}"; do
        build/bench/bench/loopback_drills "$part" build/bench | tee "build/bench/$part.md"
    done
}

publish() {
    cp build/bench/{overhead,drills,overload}.svg docs/images/
    for part in headline figures drills "${loopback_drills[@]}"; do
        sed -i -e "/^<!-- $part -->/,/^<!-- end -->/{//!d}" -e "/^<!-- $part -->/r build/bench/$part.md" docs/{performance,costs}.md
    done
}
