# The stubs are those of the example.
if not is_variable('shop_stubs')
  subdir_done()
endif

grpc_tests = executable('grpc_tests', 'calls.cpp', dependencies: [test_deps, shop_stubs], include_directories: '..', link_with: test_main)
test('grpc', grpc_tests, suite: 'grpc', timeout: 300)
