public_args = get_option('asio_internals') ? [] : ['-DBREAKWATER_PUBLIC_ASIO_ONLY']
public_includes = include_directories('../include')
private_includes = include_directories('.')
threads = dependency('threads')

breakwater_lib = library(
  'breakwater',
  'call/branch_group.cpp',
  'call/call_context.cpp',
  'call/ending_record.cpp',
  'call/plan.cpp',
  'call/scope.cpp',
  'call/scope_membership.cpp',
  'call/walk.cpp',
  'call/walk_pool.cpp',
  'call/walk_scope.cpp',
  'errc.cpp',
  'failure.cpp',
  'gather.cpp',
  'option_check.cpp',
  'policies/backoff.cpp',
  'policies/breaker/breaker_core.cpp',
  'policies/breaker/circuit.cpp',
  'policies/breaker/circuit_breaker.cpp',
  'policies/breaker/trial_ledger.cpp',
  'policies/bulkhead.cpp',
  'policies/permit_pool.cpp',
  'policies/retry.cpp',
  'policies/retry_budget.cpp',
  'policies/timeout.cpp',
  'runtime/deadline_queue.cpp',
  'runtime/runtime.cpp',
  'runtime/waiter.cpp',
  'testing.cpp',
  cpp_args: public_args,
  dependencies: [boost, threads],
  include_directories: [public_includes, private_includes],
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

import('pkgconfig').generate(
  breakwater_lib,
  description: 'Resilience policies for Boost.Asio coroutines',
  extra_cflags: public_args,
  libraries: [boost, threads],
)

cmake_dir = get_option('libdir') / 'cmake' / 'breakwater'
cmake_values = {
  'version': meson.project_version(),
  'boost_version': boost.version(),
  'library': get_option('prefix') / get_option('libdir') / import('fs').name(breakwater_lib.full_path()),
  'includedir': get_option('prefix') / get_option('includedir'),
  'compile_options': ';'.join(public_args),
}
foreach name : ['breakwater-config.cmake', 'breakwater-config-version.cmake']
  configure_file(input: 'cmake' / name + '.in', output: name, configuration: cmake_values, install_dir: cmake_dir)
endforeach
