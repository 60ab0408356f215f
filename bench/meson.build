# Built only with -Dbench=enabled, or when asked for by name.
google_benchmark = dependency('benchmark', include_type: 'system', required: false)
if google_benchmark.found() and 'settings' in optional_deps and host_machine.system() == 'linux'
  executable(
    'calls',
    'endings.cpp',
    'features.cpp',
    'harness.cpp',
    'headline.cpp',
    'http.cpp',
    'interfaces.cpp',
    'main.cpp',
    'scale.cpp',
    build_by_default: bench_wanted.enabled(),
    dependencies: [optional_deps['settings'], google_benchmark],
    include_directories: '../tests',
  )
endif

if boost.version().version_compare('>=1.86')
  executable('newest_boost', 'newest_boost.cpp', build_by_default: bench_wanted.enabled(), dependencies: breakwater_dep)
endif

executable('report', 'report.cpp', build_by_default: bench_wanted.enabled())

drills = executable('drills', 'drills/main.cpp', 'drills/trial.cpp', build_by_default: bench_wanted.enabled(), dependencies: breakwater_dep)
if bench_wanted.enabled()
  test('drills', drills, args: [meson.current_build_dir()], suite: 'bench', timeout: 600)
endif

haproxy = find_program('haproxy', dirs: proxies, required: false)
curl = dependency('libcurl', include_type: 'system', required: false)
if 'http' in optional_deps and nginx.found() and haproxy.found() and curl.found()
  loopback = executable(
    'loopback_drills',
    'loopback/chain.cpp',
    'loopback/clients.cpp',
    'loopback/main.cpp',
    'loopback/open_loop.cpp',
    'loopback/overload.cpp',
    'loopback/overload_server.cpp',
    'loopback/replicas.cpp',
    '../examples/gateway/server.cpp',
    '../tests/support/child_process.cpp',
    '../tests/support/loopback.cpp',
    build_by_default: bench_wanted.enabled(),
    cpp_args: [nginx_args, '-DHAPROXY="@0@"'.format(haproxy.full_path()), '-DCONFIGURATIONS="@0@/loopback"'.format(meson.current_source_dir())],
    dependencies: [optional_deps['http'], curl],
    include_directories: ['../examples', '../tests'],
  )
  if bench_wanted.enabled()
    test('chain', loopback, args: 'chain', suite: 'bench', timeout: 300)
  endif
endif
