# shellcheck shell=bash
# shellcheck disable=SC2034 # the scripts that read this file use its variables
# What the packaging tests share. Each runs in a folder of its own, outside the checkout.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
source=$(dirname "$(dirname "$here")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

read -ra compiler <<<"${CXX:-c++} -std=c++20 ${CXXFLAGS-}"
quick=(-Doptimization=0 -Ddebug=false -Dunity=on -Dunity_size=100)

needs() {
    local tool
    for tool in "$@"; do
        command -v "$tool" >/dev/null || { echo "skipped: needs $tool"; exit 77; }
    done
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# The optional libraries that this machine can build. The fleet's needs a newer Boost than most have.
available_parts() {
    ! pkg-config --exists tomlplusplus || echo settings
    ! pkg-config --exists prometheus-cpp-core || echo metrics
    ! pkg-config --exists prometheus-cpp-core nlohmann_json || echo admin
    ! "${compiler[@]}" -x c++ - -lboost_url -lssl -o /dev/null <<<'int main() {}' 2>/dev/null || echo http
    ! pkg-config --exists grpc++ || echo grpc
}

# Builds the CMake consumer in FOLDER with the optional libraries PARTS, and runs its programs.
with_cmake() {
    local folder=$1 parts=$2 program
    cmake -S "$here/consumer" -B "$folder" -G Ninja -DPARTS="${parts//[$' \n']/;}" "${@:3}"
    cmake --build "$folder" -j "${JOBS:-2}"
    for program in consumer $parts; do
        "$folder/$program"
    done
}

# Installs the Meson build in BUILD, and moves the result away from its prefix, to $work/moved.
install_and_move() {
    meson install -C "$1" --no-rebuild --quiet --destdir "$work/staged"
    mv "$work/staged" "$work/moved"
    PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name breakwater.pc)")${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
    export PKG_CONFIG_PATH
    package=$(dirname "$(find "$work/moved" -name breakwater-config.cmake)")
}

# Builds and runs programs against what install_and_move left.
use_installed() {
    local parts=$1 flags
    echo '== CMake, after a move'
    with_cmake with-cmake "$parts" -Dbreakwater_DIR="$package"

    # The objects are CMake's, since compiling them again would prove little.
    echo '== pkg-config, after a move'
    read -ra flags < <(pkg-config --cflags breakwater)
    "${compiler[@]}" "${flags[@]}" -M "$here/consumer/main.cpp" >headers.txt
    grep -q "$work/moved/.*/breakwater.hpp" headers.txt || fail 'pkg-config does not lead to the moved headers'
    for program in consumer $parts; do
        read -ra flags < <(pkg-config --libs "$([ "$program" = consumer ] && echo breakwater || echo "breakwater-$program")")
        "${compiler[@]}" "with-cmake/CMakeFiles/$program.dir"/*.o "${flags[@]}" -Wl,-rpath,"$package/../.." -o linked
        ./linked
    done
}
