# shellcheck shell=bash
# The named builds, each in build/NAME, and the count of their tests.

passed=0
failed=0
skipped=0

# Meson uses ccache by itself if it is there, but not for a compiler that CXX names.
cached() {
    if command -v ccache >/dev/null; then echo "ccache $1"; else echo "$1"; fi
}

# Left to itself, Clang takes Debian's older standard library.
with_gcc_library=--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name 2>/dev/null)")

configure() {
    local name=$1 environment=()
    # Unity builds parse Asio once for each target instead of once for each file.
    local options=(-Dwerror=true -Doptimization=0 -Dunity=on -Dunity_size=13)
    # Features are asked for by name, so that a missing package is an error and not a silent gap.
    local everything=(-Dauto_features=enabled -Dbench=disabled -Dfleet=disabled -Dgrpc=disabled -Dotel=disabled)
    local core_only=(-Dauto_features=disabled -Dexamples=enabled)
    # Frames that are recycled would hide a use after free.
    local sanitized=('-Db_sanitize=address,undefined' '-Dcpp_args=-g1 -fno-sanitize-recover=all -DBOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING')
    if [[ $name = *newest ]]; then
        need_newest_toolchain
        environment=("BOOST_ROOT=${newest:?}" "PKG_CONFIG_LIBDIR=$newest/lib/pkgconfig" "PATH=$newest/bin:$PATH")
        options+=("-Dcpp_args=-isystem$newest/include" "-Dcpp_link_args=-Wl,-rpath,$newest/lib")
    elif [[ $name = boost-* ]]; then
        need_newest_toolchain
        from_conda "$PWD/.toolchains/$name" "libboost-headers=${name#boost-}"
        environment=("BOOST_ROOT=$PWD/.toolchains/$name" "PATH=$PATH:$newest/bin" "CXX=$(cached "${CXX:-c++}") -isystem$PWD/.toolchains/$name/include")
        options+=(-Dauto_features=disabled -Dtests=enabled -Dfleet=enabled)
    elif [[ $name = tsan || $name = tidy ]]; then
        need clang-22 libclang-rt-22-dev llvm-22
        environment=("CXX=$(cached clang++-22) $with_gcc_library")
    fi
    case $name in
    demo) options+=("${core_only[@]}" -Dhttp=enabled -Dwerror=false) ;;
    serve) options+=("${everything[@]}" -Dtests=disabled -Dwerror=false) ;;
    default) options+=("${everything[@]}") ;;
    asan) options+=("${everything[@]}" -Dgrpc=enabled "${sanitized[@]}") ;;
    boost-1.88) options+=("${sanitized[@]}") ;;
    # The examples have one thread each.
    tsan) options+=("${everything[@]}" -Dexamples=disabled -Db_sanitize=thread -Db_lundef=false -Dcpp_args=-g1) ;;
    public-asio) options+=("${core_only[@]}" -Dtests=enabled -Dhttp=enabled -Dasio_internals=false) ;;
    optimised) options+=(-Dauto_features=disabled -Dtests=enabled -Doptimization=2) ;;
    # conda-forge's Abseil links only with programs that define NDEBUG.
    newest) options+=("${core_only[@]}" -Db_ndebug=true -Dtests=enabled -Dbench=enabled -Dfleet=enabled -Dhttp=enabled -Dgrpc=enabled -Dotel=enabled) ;;
    tidy) options+=(-Dauto_features=enabled -Dfleet=disabled -Dotel=disabled -Dunity_size=100) ;;
    bench) options=(-Dauto_features=disabled -Dsettings=enabled -Dhttp=enabled -Dbench=enabled -Db_ndebug=true) ;;
    bench-newest) options+=(-Dauto_features=disabled -Dbench=enabled -Doptimization=3 -Dwerror=false -Db_ndebug=true) ;;
    esac
    local stamp="${environment[*]} ${options[*]}"
    [ "$(cat "build/$name/.options" 2>/dev/null)" != "$stamp" ] || [ ! -e "build/$name/build.ninja" ] || return 0
    rm -rf "build/$name"
    mkdir -p build
    env "${environment[@]}" meson setup "build/$name" "${options[@]}" >"build/$name.log" ||
        { cat "build/$name.log" && exit 1; }
    echo "$stamp" >"build/$name/.options"
}

build() {
    configure "$1"
    # Ninja may configure again, and must then still find the toolchain's own programs.
    local path=$PATH
    [[ $1 != *newest ]] || path=$newest/bin:$PATH
    [[ $1 != boost-* ]] || path=$PATH:$newest/bin
    PATH=$path ninja -C "build/$1" "${@:2}"
}

count_results() {
    grep -cE "\"result\": \"($2)\"" "build/$1/meson-logs/testlog.json" || true
}

run_tests() {
    local name=$1 only=("${@:2}") status=0
    echo "== $name"
    if [[ $name = boost-* ]]; then
        build "$name" tests/redis/{redis_tests,fleet_instance,fleet_simulation} lib/optional/breakwater-fleet
    else
        build "$name"
    fi
    # These do not depend on how the library was built.
    [ "$name" = default ] || only+=(--no-suite packaging --no-suite packaging-slow)
    [ "$name" != asan ] && [ "$name" != public-asio ] || only+=(--no-suite misuse)
    rm -f "build/$name/meson-logs/testlog.json"
    meson test -C "build/$name" --no-rebuild --print-errorlogs "${only[@]}" || status=$?
    passed=$((passed + $(count_results "$name" OK)))
    skipped=$((skipped + $(count_results "$name" SKIP)))
    [ "$status" -eq 0 ] || status=$(count_results "$name" '[A-Z]*(FAIL|TIMEOUT|ERROR|INTERRUPT)' | sed 's/^0$/1/')
    failed=$((failed + status))
}

# On the oldest Boost that the fleet supports, on one between, and on the newest. They mostly wait, so many run at once.
run_fleet_tests() {
    for name in boost-1.84 boost-1.88 newest; do
        run_tests $name --suite redis --num-processes 10
    done
}

count_run() {
    if "$@"; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
}

# Only an optimised build gets through hundreds of seeds in a minute.
run_traffic_simulation() {
    echo '== traffic simulation'
    build optimised tests/traffic_simulation tests/replica_simulation
    build/optimised/tests/traffic_simulation 0 600 &
    count_run build/optimised/tests/replica_simulation 0 5
    count_run wait $!
}

run_operations_tests() {
    local log=build/operations.log status=0
    echo '== dashboard, metrics and demo service'
    need chromium
    need_node_modules
    need_promtool
    build default tests/optional/many_pipelines
    BUILD=$PWD/build/default PROMTOOL=$PROMTOOL node --test --test-reporter=tap tests/dashboard/operations.test.js >$log || status=1
    grep -v '^#\|^1\.\.' $log
    passed=$((passed + $(grep -c '^ok' $log || true)))
    failed=$((failed + status))
}

report_tests() {
    [ "$skipped" -eq 0 ] || echo "$skipped skipped"
    echo "$passed passed, $failed failed"
    [ "$failed" -eq 0 ]
}
