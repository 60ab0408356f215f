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
    local name=$1 environment=() compiler=${CXX:-c++} boost=
    # Unity builds parse Asio once for each target instead of once for each file.
    local options=(-Dwerror=true -Doptimization=0 -Dunity=on -Dunity_size=41)
    # Features are asked for by name, so that a missing package is an error and not a silent gap.
    local everything=(-Dauto_features=enabled -Dbench=disabled -Dfleet=disabled -Dgrpc=disabled -Dotel=disabled)
    local clients=(-Dauto_features=disabled -Dtests=enabled -Dhttp=enabled -Dfleet=enabled)
    case $name in
    demo) options+=(-Dauto_features=disabled -Dexamples=enabled -Dhttp=enabled -Dwerror=false) ;;
    serve) options+=("${everything[@]}" -Dtests=disabled -Dwerror=false) ;;
    default) options+=("${everything[@]}" -Dunity_size=21) ;;
    asan)
        compiler=clang boost=1.88
        options+=("${everything[@]}" -Dgrpc=enabled -Dfleet=enabled '-Db_sanitize=address,undefined' -Db_lundef=false)
        # Frames that are recycled would hide a use after free.
        options+=('-Dcpp_args=-g1 -fno-sanitize-recover=all -DBOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING')
        ;;
    tsan) compiler=clang options+=("${everything[@]}" -Db_sanitize=thread -Db_lundef=false -Dcpp_args=-g1) ;;
    public-asio) compiler=clang boost=1.84 options+=("${clients[@]}" -Dasio_internals=false) ;;
    optimised) options+=(-Dauto_features=disabled -Dtests=enabled -Doptimization=2) ;;
    # conda-forge's Abseil links only with programs that define NDEBUG.
    newest) options+=("${clients[@]}" -Dexamples=enabled -Dgrpc=enabled -Dotel=enabled -Db_ndebug=true) ;;
    tidy) compiler=clang options+=(-Dauto_features=enabled -Dfleet=disabled -Dotel=disabled -Dunity_size=100) ;;
    bench) options=(-Dauto_features=disabled -Dsettings=enabled -Dhttp=enabled -Dbench=enabled -Db_ndebug=true) ;;
    bench-newest) options+=(-Dauto_features=disabled -Dbench=enabled -Doptimization=3 -Dwerror=false -Db_ndebug=true) ;;
    esac
    if [ "$compiler" = clang ]; then
        need clang-22 libclang-rt-22-dev llvm-22
        compiler="clang++-22 $with_gcc_library"
    fi
    if [[ $name = *newest ]]; then
        need_newest_toolchain
        environment=("BOOST_ROOT=${newest:?}" "PKG_CONFIG_LIBDIR=$newest/lib/pkgconfig")
        options+=("-Dcpp_args=-isystem$newest/include" "-Dcpp_link_args=-Wl,-rpath,$newest/lib")
    elif [ -n "$boost" ]; then
        local root=$PWD/.toolchains/boost-$boost
        need_newest_toolchain # for Valkey
        from_conda "$root" "libboost-devel=$boost"
        environment=("BOOST_ROOT=$root")
        options+=("-Dcpp_link_args=-Wl,-rpath,$root/lib")
        compiler+=" -isystem$root/include"
    fi
    environment+=("CXX=$(cached "$compiler")")
    local stamp="${environment[*]} ${options[*]}"
    [ "$(cat "build/$name/.options" 2>/dev/null)" != "$stamp" ] || [ ! -e "build/$name/build.ninja" ] || return 0
    rm -rf "build/$name"
    mkdir -p build
    PATH=$(path_for "$name") env "${environment[@]}" meson setup "build/$name" "${options[@]}" >"build/$name.log" ||
        { cat "build/$name.log" && exit 1; }
    echo "$stamp" >"build/$name/.options"
}

# Where a build looks for programs. Ninja needs it too, because it may configure again.
path_for() {
    case $1 in
    *newest) echo "$newest/bin:$PATH" ;;
    asan | public-asio) echo "$PATH:$newest/bin" ;;
    *) echo "$PATH" ;;
    esac
}

build() {
    configure "$1"
    PATH=$(path_for "$1") ninja -C "build/$1" "${@:2}"
}

count_results() {
    grep -cE "\"result\": \"($2)\"" "build/$1/meson-logs/testlog.json" || true
}

# Takes a build and options for `meson test`, which builds only what the chosen tests need.
run_tests() {
    local name=$1 status=0
    echo "== $*"
    configure "$name"
    PATH=$(path_for "$name") meson test -C "build/$name" --print-errorlogs "${@:2}" || status=$?
    [ "$status" -ne 125 ] || exit 1 # it did not build
    passed=$((passed + $(count_results "$name" OK)))
    skipped=$((skipped + $(count_results "$name" SKIP)))
    [ "$status" -eq 0 ] || status=$(count_results "$name" '[A-Z]*(FAIL|TIMEOUT|ERROR|INTERRUPT)' | sed 's/^0$/1/')
    failed=$((failed + status))
}

# Each build varies several things at once, so that all of them fit in one run.
run_other_builds() {
    run_tests asan --suite={unit,simulation,real,http,grpc,optional}
    run_tests tsan --suite={real,http,optional,misuse}
    run_tests public-asio --suite={unit,simulation,real,http}
    run_tests newest --suite={unit,real,http,grpc,optional}
    # The fleet's tests mostly wait, so many run at once.
    for name in asan public-asio newest; do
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
    count_run build/optimised/tests/replica_simulation 0 1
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
