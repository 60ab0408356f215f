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
    g++) command -v "${CXX:-c++}" ;;
    ninja-build) command -v ninja ;;
    xz-utils) command -v xz ;;
    libboost1.81-dev) has_header boost/version.hpp '#if BOOST_VERSION < 108100\n#error\n#endif\n' ;;
    doctest-dev) has_header doctest/doctest.h ;;
    libssl-dev) has_header openssl/ssl.h ;;
    libclang-rt-19-dev) compgen -G "$(clang++-19 -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.tsan*" ;;
    llvm-19) command -v llvm-symbolizer-19 ;;
    *) command -v "$1" ;;
    esac >/dev/null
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

need_build_tools() {
    need g++ meson ninja-build pkg-config libboost1.81-dev
}

need_test_tools() {
    need g++ meson ninja-build pkg-config libboost1.81-dev doctest-dev libssl-dev cmake git xz-utils
}

newest=$PWD/.toolchains/newest

need_newest_toolchain() {
    [ ! -e "$newest/.complete" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "dev: this needs micromamba, to install GCC 16, Boost 1.91 and Valkey from conda-forge into .toolchains/." >&2
        echo "dev: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
        exit 1
    fi
    echo "dev: installing GCC 16, Boost 1.91 and Valkey into .toolchains/"
    rm -rf "$newest"
    micromamba create -q -y -p "$newest" -c conda-forge gxx_linux-64=16 libboost-headers=1.91 openssl valkey-server doctest
    touch "$newest/.complete"
}
