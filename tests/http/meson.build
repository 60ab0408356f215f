if 'http' not in optional_deps or host_machine.system() != 'linux'
  subdir_done()
endif

http_sources = ['connections.cpp', 'server.cpp', 'urls.cpp', '../real/unruly_server.cpp', '../support/certificate.cpp', '../support/loopback.cpp']
http_suites = ['http_connections', 'http_server', 'http_urls']
if nginx.found()
  http_sources += ['nginx.cpp', '../support/child_process.cpp']
  http_suites += 'http_nginx'
endif
http_tests = executable(
  'http_tests',
  http_sources,
  cpp_args: nginx_args,
  dependencies: [test_deps, optional_deps['http']],
  include_directories: '..',
  link_with: [test_main, test_support],
)
foreach suite : http_suites
  test(suite, http_tests, args: ['--test-suite=' + suite], suite: 'http', timeout: 300)
endforeach
