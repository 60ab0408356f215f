# shellcheck shell=bash
# Finds, or on Debian 12 installs, what the tasks need. No package here brings a system service.

is_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

has_header() {
    local flags
    read -ra flags <<<"${CPPFLAGS-} ${CXXFLAGS-} ${BOOST_ROOT:+-I$BOOST_ROOT/include}"
    printf '#include <%s>\n%b' "$1" "${2-}" | "${CXX:-c++}" -std=c++20 "${flags[@]}" -x c++ -E - >/dev/null 2>&1
}

# Goes by what is usable, not by what Debian's database says, so that it holds on other systems too.
has_package() {
    case $1 in
    ninja-build) command -v ninja ;;
    xz-utils) command -v xz ;;
    libboost1.81-dev) has_header boost/version.hpp '#if BOOST_VERSION < 108100\n#error\n#endif\n' ;;
    libboost-url1.81-dev) echo 'int main() {}' | "${CXX:-c++}" ${BOOST_ROOT:+"-L$BOOST_ROOT/lib"} -x c++ - -lboost_url -o /dev/null ;;
    libgrpc++-dev) pkg-config --exists grpc++ ;;
    libprotobuf-dev) pkg-config --exists protobuf ;;
    protobuf-compiler-grpc) command -v grpc_cpp_plugin && command -v protoc ;;
    libcurl4-openssl-dev) pkg-config --exists libcurl ;;
    liblua5.3-0 | libopentracing-c-wrapper0) dpkg -s "$1" ;;
    doctest-dev) has_header doctest/doctest.h ;;
    libssl-dev) has_header openssl/ssl.h ;;
    libclang-rt-22-dev) compgen -G "$(clang++-22 -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.tsan*" ;;
    libtomlplusplus-dev) pkg-config --exists tomlplusplus ;;
    prometheus-cpp-dev) pkg-config --exists prometheus-cpp-core ;;
    nlohmann-json3-dev) pkg-config --exists nlohmann_json ;;
    libbenchmark-dev) pkg-config --exists benchmark ;;
    librust-*-dev) compgen -G "/usr/share/cargo/registry/$(cut -d - -f 2 <<<"$1")-[0-9]*" ;;
    rustfmt) cargo fmt --version ;;
    rust-clippy) cargo clippy --version ;;
    lua-check) command -v luacheck ;;
    llvm-22) command -v llvm-symbolizer-22 ;;
    *) command -v "$1" ;;
    esac &>/dev/null
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need() {
    local package missing=()
    for package in "$@"; do
        has_package "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! is_debian_12; then
        echo "dev: please install these, or your system's equivalents: ${missing[*]}" >&2
        exit 1
    fi
    echo "dev: installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian 12's own are too old, so these are never installed from here.
need_version() {
    local program=$1 least=$2 found
    found=$("$program" --version 2>/dev/null | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1 || true)
    printf '%s\n' "$least" "${found:-0}" | sort --version-sort --check=quiet && return 0
    echo "dev: this needs $program $least or later, but found ${found:-none}" >&2
    exit 1
}

need_build_tools() {
    need_version "${CXX:-c++}" 16
    need meson ninja-build pkg-config libboost1.81-dev
}

need_http() {
    need libboost-url1.81-dev libssl-dev
}

need_grpc() {
    need libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc
}

need_optional_libraries() {
    need_http
    need libtomlplusplus-dev prometheus-cpp-dev nlohmann-json3-dev
}

need_test_tools() {
    need_build_tools
    need_version cmake 4.4
    need doctest-dev libssl-dev git xz-utils
    need_optional_libraries
    need_proxy nginx
}

need_bench_tools() {
    need libbenchmark-dev libcurl4-openssl-dev
    need_proxy nginx
    need_proxy haproxy
}

need_node_modules() {
    need_version node 26
    [ tests/dashboard/node_modules/.complete -nt tests/dashboard/package.json ] && return 0
    npm install --prefix tests/dashboard --no-package-lock --no-audit --no-fund --silent
    touch tests/dashboard/node_modules/.complete
}

# Puts Debian's packages in .toolchains/NAME. Installing them would start their servers.
unpack() {
    local folder=$PWD/.toolchains/$1 file
    mkdir -p "$folder"
    as_root apt-get update -qq
    (cd "$folder" && apt-get download -qq "${@:2}" && for file in *.deb; do dpkg-deb -x "$file" . && rm "$file"; done)
}

need_promtool() {
    PROMTOOL=$(command -v promtool || echo "$PWD/.toolchains/prometheus/usr/bin/promtool")
    [ ! -x "$PROMTOOL" ] || return 0
    is_debian_12 || need promtool
    unpack prometheus prometheus
}

# Takes nginx or haproxy.
need_proxy() {
    ! command -v "$1" >/dev/null && [ ! -x "/usr/sbin/$1" ] && [ ! -x ".toolchains/proxies/usr/sbin/$1" ] || return 0
    is_debian_12 || need "$1"
    [ "$1" = nginx ] || need liblua5.3-0 libopentracing-c-wrapper0
    unpack proxies "$1"
}

newest=$PWD/.toolchains/newest

# Puts conda-forge's packages in a folder.
from_conda() {
    local folder=$1 packages=("${@:2}")
    [ "$(cat "$folder/.complete" 2>/dev/null)" != "${packages[*]}" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "dev: this needs micromamba, to install these from conda-forge into .toolchains/: ${packages[*]}" >&2
        echo "dev: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
        exit 1
    fi
    echo "dev: installing ${packages[*]} into .toolchains/"
    rm -rf "$folder"
    micromamba create -q -y -p "$folder" -c conda-forge "${packages[@]}"
    mkdir -p "$folder/lib" # Meson looks for it
    echo "${packages[*]}" >"$folder/.complete"
}

need_newest_toolchain() {
    from_conda "$newest" libboost-headers=1.91 libboost=1.91 openssl valkey-server doctest libgrpc zlib libcurl libopentelemetry-cpp
}
