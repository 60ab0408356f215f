valkey = find_program('valkey-server', required: false)
if not valkey.found() or not openssl.found() or boost.version().version_compare('<1.91')
  message('The Redis tests are left out: they need valkey-server, OpenSSL and Boost 1.91.')
  subdir_done()
endif

redis_tests = executable(
  'redis_tests',
  '../support/child_process.cpp',
  '../support/valkey_server.cpp',
  'boost_redis.cpp',
  'guarded_connection.cpp',
  cpp_args: '-DVALKEY_SERVER="@0@"'.format(valkey.full_path()),
  dependencies: real_deps,
  include_directories: '..',
  link_with: test_main,
)
test('guarded_redis', redis_tests, args: ['--test-suite=guarded_redis'], suite: 'redis', timeout: 120)
