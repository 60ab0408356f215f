valkey = find_program('valkey-server', required: false)
if not valkey.found() or 'fleet' not in optional_deps
  message('The Redis tests are left out: they need valkey-server and the fleet library.')
  subdir_done()
endif

fleet = optional_deps['fleet']
instance = executable('fleet_instance', 'instance.cpp', dependencies: fleet)
servers = static_library(
  'servers',
  '../support/child_process.cpp',
  '../support/loopback.cpp',
  '../support/valkey_server.cpp',
  'local_fleet.cpp',
  'relay.cpp',
  'test_fleet.cpp',
  cpp_args: ['-DVALKEY_SERVER="@0@"'.format(valkey.full_path()), '-DFLEET_INSTANCE="@0@"'.format(instance.full_path())],
  dependencies: fleet,
  include_directories: '..',
)
fleet_suites = {
  'fleet': 'fleet.cpp',
  'fleet_breakers': 'breakers.cpp',
  'fleet_orders': 'orders.cpp',
  'fleet_quota': 'quota.cpp',
  'fleet_stores': 'stores.cpp',
  'fleet_tls': 'tls.cpp',
  'fleet_upgrade': 'rolling_deploy.cpp',
  'slow_quota': 'slow_quota.cpp',
}
# This one is about guarding a connection of your own, and is written for the newest Boost.Redis.
if boost.version().version_compare('>=1.91')
  fleet_suites += {'guarded_redis': 'guarded_connection.cpp'}
endif
redis_sources = ['../support/certificate.cpp']
foreach suite, source : fleet_suites
  redis_sources += source
endforeach
redis_tests = executable(
  'redis_tests',
  redis_sources,
  cpp_args: ['-DFLEET_TOOL="@0@"'.format(fleet_tool.full_path()), '-DOLD_SCRIPTS="@0@/release_0_1"'.format(meson.current_source_dir())],
  dependencies: [test_deps, fleet],
  include_directories: '..',
  link_with: [test_main, servers],
)
drill = executable('fleet_drill', 'drill.cpp', dependencies: fleet, include_directories: '..', link_with: servers)
fleet_simulation = executable('fleet_simulation', 'simulation.cpp', dependencies: fleet, include_directories: '..', link_with: servers)

foreach suite, source : fleet_suites
  test(suite, redis_tests, args: ['--test-suite=' + suite], depends: [instance, fleet_tool], suite: 'redis', timeout: 300)
endforeach
test('fleet_simulation', fleet_simulation, args: ['1', '10'], suite: 'redis', timeout: 300)
# It times calls, so it has the machine to itself.
test('fleet_drill', drill, depends: instance, is_parallel: false, suite: 'fleet-drill', timeout: 120)
