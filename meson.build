project(
  'breakwater',
  'cpp',
  version: '0.1.0',
  license: 'BSL-1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=release',
    'default_library=static',
    'warning_level=3',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<16')
  error('Breakwater needs GCC 16 or later, but this is GCC ' + cpp.version() + '.')
endif

# Meson 1.0 has no name for this standard. The public headers keep to C++20, so programs may use either.
add_project_arguments('-std=c++23', language: 'cpp')

# Not as a system dependency: -isystem/usr/include would reach users' flags through pkg-config, and break libstdc++.
boost = dependency('boost', required: false)
if not boost.found()
  error('Breakwater needs the headers of Boost 1.81 or later (Debian: libboost1.81-dev). Install them, or set BOOST_ROOT.')
elif boost.version().version_compare('<1.81')
  error(
    'Breakwater needs Boost 1.81 or later, but found Boost ' + boost.version() +
    '. Install a newer one (Debian: libboost1.81-dev), or set BOOST_ROOT.',
  )
endif

# In a unity build GCC takes every file for a header, and warns of each local type that a coroutine holds.
# Debian's gRPC includes a header that the standard library warns of, even from a system header.
# doctest names its tests with __COUNTER__, which Clang calls an extension.
add_project_arguments(cpp.get_supported_arguments('-Wno-subobject-linkage', '-Wno-cpp', '-Wno-c2y-extensions'), language: 'cpp')

subdir('lib')

examples_wanted = get_option('examples').disable_auto_if(meson.is_subproject())
bench_wanted = get_option('bench').disable_auto_if(meson.is_subproject())
tests_wanted = get_option('tests').disable_auto_if(meson.is_subproject())

# Real peers for the tests and the benchmarks. `./dev` unpacks them.
proxies = [meson.current_source_dir() / '.toolchains/proxies/usr/sbin', '/usr/sbin']
nginx = find_program('nginx', dirs: proxies, required: tests_wanted.enabled() and 'http' in optional_deps)
nginx_args = nginx.found() ? ['-DNGINX="@0@"'.format(nginx.full_path())] : []

if examples_wanted.allowed()
  subdir('examples')
endif
if tests_wanted.allowed()
  subdir('tests')
endif
if bench_wanted.allowed()
  subdir('bench')
endif
