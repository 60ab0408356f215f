doctest = dependency('doctest', include_type: 'system', required: tests_wanted)
if not doctest.found()
  subdir_done()
endif

test_deps = [breakwater_dep, doctest]
test_main = static_library('test_main', 'support/main.cpp', dependencies: doctest)

# Virtual-time suites. Each runs on every kind of executor, and so over both ways into a cancellation scope.
suites = [
  'abandon',
  'adaptive_limit',
  'advice',
  'async_call',
  'backoff',
  'balancer',
  'blame',
  'breaker_control',
  'bulkhead',
  'cache',
  'call_options',
  'carried_context',
  'chaos',
  'circuit_breaker',
  'cleanup',
  'decisions',
  'describe',
  'drain',
  'executors',
  'fallback',
  'gather',
  'hedge',
  'history',
  'http',
  'keyed',
  'lifetime',
  'load_shedder',
  'pipeline',
  'priorities',
  'queues',
  'rate_limiter',
  'registry',
  'result_types',
  'results',
  'retry',
  'scoped_subscription',
  'standard_pipeline',
  'task_group',
  'timeout',
  'trace_context',
  'trip_rules',
]
test_support = static_library('test_support', 'support/busy_server.cpp', 'support/load.cpp', 'support/service.cpp', 'support/world.cpp', dependencies: test_deps)
unit_sources = []
foreach suite : suites
  unit_sources += 'unit' / suite + '.cpp'
endforeach
unit = executable('unit_tests', unit_sources, dependencies: test_deps, include_directories: private_includes, link_with: [test_main, test_support])
foreach suite : suites
  foreach route : ['serial', 'strand', 'default']
    test(
      suite + '-' + route,
      unit,
      args: ['--test-suite=' + suite],
      env: {'ROUTE': route},
      suite: 'unit',
      timeout: 120,
    )
  endforeach
endforeach

# A program in C++20 must agree with the library, which is C++23, on which results are failures.
cpp20 = executable('cpp20_tests', 'unit/result_types.cpp', cpp_args: '-std=c++20', dependencies: test_deps, link_with: [test_main, test_support])
test('result_types-cpp20', cpp20, suite: 'unit')

simulation = executable(
  'simulation',
  'simulation/main.cpp',
  'simulation/random_stack.cpp',
  'simulation/scenario.cpp',
  dependencies: breakwater_dep,
)
sanitized = get_option('b_sanitize') != 'none'
test('simulation', simulation, args: ['0', sanitized ? '500' : '3000'], suite: 'simulation', timeout: 300)

traffic = executable(
  'traffic_simulation',
  'traffic/main.cpp',
  'traffic/outcomes.cpp',
  'traffic/run.cpp',
  'traffic/scenario.cpp',
  'traffic/service.cpp',
  'traffic/stacks.cpp',
  dependencies: breakwater_dep,
)
# Each seed sends thousands of calls. `./dev test --all` runs many more, in an optimised build.
test('traffic', traffic, args: ['0', '10'], suite: 'simulation', timeout: 600)

replicas = executable('replica_simulation', 'traffic/replicas.cpp', dependencies: breakwater_dep)
# It sends over a million calls, which only an optimised build does quickly.
if get_option('optimization') in ['2', '3']
  test('replicas', replicas, args: ['0', '1'], suite: 'simulation', timeout: 600)
endif

# These exist to use real threads, clocks and sockets.
real_sources = ['real/blocking.cpp', 'real/clock.cpp', 'real/contexts.cpp', 'real/draining.cpp', 'real/offloading.cpp', 'real/shedding.cpp', 'real/threads.cpp']
real_suites = ['blocking', 'clock', 'contexts', 'draining', 'offloading', 'shedding', 'threads']
real_deps = test_deps
openssl = dependency('openssl', include_type: 'system', required: tests_wanted)
if openssl.found() and host_machine.system() == 'linux'
  real_sources += ['real/sockets.cpp', 'real/unruly_server.cpp', 'support/certificate.cpp']
  real_suites += 'sockets'
  real_deps += openssl
endif
real = executable('real_tests', real_sources, dependencies: real_deps, link_with: test_main)
foreach suite : real_suites
  test(suite, real, args: ['--test-suite=' + suite], suite: 'real', timeout: 300)
endforeach

# Counts calls into the C library, which a sanitizer replaces.
if not sanitized and get_option('asio_internals') and boost.version().version_compare('<1.92') and host_machine.system() == 'linux'
  test('costs', executable('cost_tests', 'real/costs.cpp', dependencies: test_deps, link_with: test_main), suite: 'real')
endif

cobalt = dependency('boost', modules: 'cobalt', required: false)
# Cobalt's own allocator has undefined behaviour in Boost 1.88.
if cobalt.found() and not sanitized
  test('cobalt', executable('cobalt_tests', 'real/cobalt.cpp', dependencies: [test_deps, cobalt], link_with: test_main), suite: 'real')
endif

subdir('grpc')
subdir('http')
subdir('optional')
subdir('otel')
subdir('redis')
subdir('misuse')
subdir('packaging')
