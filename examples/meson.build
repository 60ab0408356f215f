# Each checks its own result.
foreach name : ['errors', 'own_policy', 'plain_asio', 'protect_server', 'quick_start', 'recipes', 'replicas', 'tour', 'virtual_time']
  test(name, executable(name, name + '.cpp', dependencies: breakwater_dep), suite: 'examples')
endforeach

if 'http' in optional_deps
  shop = static_library('shop', 'gateway/gateway.cpp', 'gateway/mock_service.cpp', 'gateway/server.cpp', 'gateway/traffic.cpp', dependencies: optional_deps['http'])
  gateway = executable('gateway', 'gateway/drill.cpp', 'gateway/main.cpp', dependencies: optional_deps['http'], link_with: shop)
  foreach fault : ['hang', '500', 'refuse']
    test('gateway-' + fault, gateway, args: ['--quick', '--fault', fault], suite: 'examples')
  endforeach
  executable('tutorial', 'tutorial/main.cpp', dependencies: optional_deps['http'])
  test('tutorial', executable('tutorial_test', 'tutorial/test.cpp', dependencies: optional_deps['http']), suite: 'examples')
  test('http_service', executable('http_service', 'http_service.cpp', dependencies: optional_deps['http'], link_with: shop), suite: 'examples')
endif

sample_settings = meson.current_source_dir() / 'gateway/pipelines.toml'
if 'settings' in optional_deps
  check_settings = executable('check_settings', 'check_settings.cpp', dependencies: optional_deps['settings'])
  test('check_settings', check_settings, args: [sample_settings], suite: 'examples')
  fan_out = executable('fan_out', 'fan_out.cpp', dependencies: optional_deps['settings'])
  test('fan_out', fan_out, args: files('fan_out.toml'), suite: 'examples')
endif
if 'http' in optional_deps and 'settings' in optional_deps and 'admin' in optional_deps
  executable(
    'gateway_serve',
    'gateway/serve.cpp',
    cpp_args: '-DDEFAULT_SETTINGS="@0@"'.format(sample_settings),
    dependencies: [optional_deps['http'], optional_deps['settings'], optional_deps['admin']],
    link_with: shop,
  )
endif
if 'grpc' in optional_deps
  subdir('grpc')
endif
if 'fleet' in optional_deps
  static_library('fleet_example', 'fleet.cpp', dependencies: optional_deps['fleet'])
endif
if 'otel' in optional_deps
  static_library('tracing_example', 'tracing.cpp', dependencies: optional_deps['otel'])
endif
