fs = import('fs')
pkgconfig = import('pkgconfig')

public_args = get_option('asio_internals') ? [] : ['-DBREAKWATER_PUBLIC_ASIO_ONLY']
public_includes = include_directories('../include')
private_includes = include_directories('.')
threads = dependency('threads')

breakwater_lib = library(
  'breakwater',
  'call/branch_group.cpp',
  'call/call_context.cpp',
  'call/ending_record.cpp',
  'call/forking.cpp',
  'call/kept_options.cpp',
  'call/plan.cpp',
  'call/plan_source.cpp',
  'call/scope.cpp',
  'call/scope_membership.cpp',
  'call/walk.cpp',
  'call/walk_pool.cpp',
  'call/walk_scope.cpp',
  'runtime/deadline_queue.cpp',
  'runtime/runtime.cpp',
  'runtime/waiter.cpp',
  'errc.cpp',
  'failure.cpp',
  'gather.cpp',
  'options/option_check.cpp',
  'plan_builder.cpp',
  'testing.cpp',
  'event.cpp',
  'observe/observer.cpp',
  'registry.cpp',
  'policies/abandonment.cpp',
  'policies/backoff.cpp',
  'policies/breaker/breaker_core.cpp',
  'policies/breaker/breaker_settings.cpp',
  'policies/breaker/circuit.cpp',
  'policies/breaker/circuit_breaker.cpp',
  'policies/breaker/rate_window.cpp',
  'policies/breaker/trial_ledger.cpp',
  'policies/bulkhead.cpp',
  'policies/cache.cpp',
  'policies/chaos.cpp',
  'policies/fallback.cpp',
  'policies/hedge.cpp',
  'policies/keyed.cpp',
  'policies/limit_finder.cpp',
  'policies/option_list.cpp',
  'policies/permit_pool.cpp',
  'policies/rate_limiter.cpp',
  'policies/retry.cpp',
  'policies/retry_budget.cpp',
  'policies/timeout.cpp',
  cpp_args: public_args + cpp.get_supported_arguments('-fno-semantic-interposition'),
  dependencies: [boost, threads],
  include_directories: [public_includes, private_includes],
  # Two units, so that a call's path is inlined across files. The first must take in all of call/ and runtime/.
  override_options: ['unity=on', 'unity_size=24'],
  version: meson.project_version(),
  install: true,
)

breakwater_dep = declare_dependency(
  compile_args: public_args,
  dependencies: [boost, threads],
  include_directories: public_includes,
  link_with: breakwater_lib,
)
meson.override_dependency('breakwater', breakwater_dep)

install_subdir('../include/breakwater', install_dir: get_option('includedir'))

pkgconfig.generate(
  breakwater_lib,
  description: 'Resilience policies for Boost.Asio coroutines',
  extra_cflags: public_args,
  libraries: [boost, threads],
)

cmake_dir = get_option('libdir') / 'cmake' / 'breakwater'
cmake_values = {
  'version': meson.project_version(),
  'boost_version': boost.version(),
  'library': get_option('prefix') / get_option('libdir') / fs.name(breakwater_lib.full_path()),
  'includedir': get_option('prefix') / get_option('includedir'),
  'compile_options': ';'.join(public_args),
}
foreach name : ['breakwater-config.cmake', 'breakwater-config-version.cmake']
  configure_file(input: 'cmake' / name + '.in', output: name, configuration: cmake_values, install_dir: cmake_dir)
endforeach

subdir('optional')
