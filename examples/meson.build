gateway = executable(
  'gateway',
  'gateway/drill.cpp',
  'gateway/gateway.cpp',
  'gateway/http_io.cpp',
  'gateway/main.cpp',
  'gateway/mock_service.cpp',
  'gateway/traffic.cpp',
  dependencies: breakwater_dep,
)
foreach fault : ['hang', '500', 'refuse']
  test('gateway-' + fault, gateway, args: ['--quick', '--fault', fault], suite: 'examples')
endforeach

# Each checks its own result.
foreach name : ['errors', 'own_policy', 'quick_start', 'virtual_time']
  test(name, executable(name, name + '.cpp', dependencies: breakwater_dep), suite: 'examples')
endforeach
