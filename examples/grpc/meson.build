protobuf = dependency('protobuf', include_type: 'system', required: get_option('grpc'))
protoc = find_program('protoc', required: get_option('grpc'))
grpc_plugin = find_program('grpc_cpp_plugin', required: get_option('grpc'))
if not (protobuf.found() and protoc.found() and grpc_plugin.found())
  subdir_done()
endif

stubs = custom_target(
  input: 'shop.proto',
  output: ['shop.pb.cc', 'shop.pb.h', 'shop.grpc.pb.cc', 'shop.grpc.pb.h'],
  command: [protoc, '-I@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '--grpc_out=@OUTDIR@', '--plugin=protoc-gen-grpc=' + grpc_plugin.full_path(), '@INPUT@'],
)
shop_stubs = declare_dependency(
  link_with: static_library('shop_stubs', stubs, dependencies: [grpc, protobuf], override_options: ['warning_level=0', 'werror=false']),
  sources: [stubs[1], stubs[3]],
  include_directories: include_directories('.', is_system: true),
  dependencies: [optional_deps['grpc'], protobuf],
)
test('grpc', executable('grpc', 'main.cpp', dependencies: shop_stubs, implicit_include_directories: false), suite: ['examples', 'grpc'])
