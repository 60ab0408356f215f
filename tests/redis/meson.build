valkey = find_program('valkey-server', required: false)
if not valkey.found() or 'fleet' not in optional_deps or boost.version().version_compare('<1.91')
  message('The Redis tests are left out: they need valkey-server, the fleet library and Boost 1.91.')
  subdir_done()
endif

fleet = optional_deps['fleet']
instance = executable('fleet_instance', 'instance.cpp', dependencies: fleet)
servers = static_library(
  'servers',
  '../support/child_process.cpp',
  '../support/loopback.cpp',
  '../support/valkey_server.cpp',
  'test_fleet.cpp',
  cpp_args: ['-DVALKEY_SERVER="@0@"'.format(valkey.full_path()), '-DFLEET_INSTANCE="@0@"'.format(instance.full_path())],
  dependencies: fleet,
  include_directories: '..',
)
redis_tests = executable(
  'redis_tests',
  'fleet.cpp',
  'guarded_connection.cpp',
  'slow_quota.cpp',
  'tls.cpp',
  '../support/certificate.cpp',
  dependencies: [test_deps, fleet],
  include_directories: '..',
  link_with: [test_main, servers],
)
drill = executable('fleet_drill', 'drill.cpp', dependencies: fleet, include_directories: '..', link_with: servers)

# These go by real time across processes, so they have the machine to themselves.
foreach suite : ['fleet', 'fleet_tls', 'guarded_redis', 'slow_quota']
  test(suite, redis_tests, args: ['--test-suite=' + suite], depends: instance, is_parallel: false, suite: 'redis', timeout: 300)
endforeach
test('fleet_drill', drill, depends: instance, is_parallel: false, suite: 'redis', timeout: 120)
