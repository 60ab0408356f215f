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
