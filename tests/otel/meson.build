if 'otel' not in optional_deps
  subdir_done()
endif

sdk = []
foreach part : ['trace', 'common', 'exporter_in_memory']
  sdk += dependency('opentelemetry_' + part, include_type: 'system')
endforeach
otel_tests = executable(
  'otel_tests',
  'spans.cpp',
  dependencies: [test_deps, optional_deps['otel'], sdk],
  include_directories: '..',
  link_with: [test_main, test_support],
)
foreach route : ['serial', 'default']
  test('otel-' + route, otel_tests, env: {'ROUTE': route}, suite: 'optional')
endforeach
