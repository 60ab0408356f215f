fs = import('fs')
pkgconfig = import('pkgconfig')

public_args = get_option('asio_internals') ? [] : ['-DBREAKWATER_PUBLIC_ASIO_ONLY']
public_includes = include_directories('../include')
private_includes = include_directories('.')
threads = dependency('threads')

breakwater_lib = library(
  'breakwater',
  fs.read('sources.txt').split(),
  cpp_args: public_args + cpp.get_supported_arguments('-fno-semantic-interposition'),
  dependencies: [boost, threads],
  include_directories: [public_includes, private_includes],
  version: meson.project_version(),
  install: true,
)

breakwater_dep = declare_dependency(
  compile_args: public_args,
  dependencies: [boost, threads],
  include_directories: public_includes,
  link_with: breakwater_lib,
)
meson.override_dependency('breakwater', breakwater_dep)

install_subdir('../include/breakwater', install_dir: get_option('includedir'))

pkgconfig.generate(
  breakwater_lib,
  description: 'Resilience policies for Boost.Asio coroutines',
  extra_cflags: public_args,
  libraries: [boost, threads],
)

cmake_dir = get_option('libdir') / 'cmake' / 'breakwater'
cmake_values = {
  'version': meson.project_version(),
  'boost_version': boost.version(),
  'library': fs.name(breakwater_lib.full_path()),
  'libdir': get_option('prefix') / get_option('libdir'),
  'includedir': get_option('prefix') / get_option('includedir'),
  'compile_options': ';'.join(public_args),
}
foreach name : ['breakwater-config.cmake', 'breakwater-config-version.cmake']
  configure_file(input: 'cmake' / name + '.in', output: name, configuration: cmake_values, install_dir: cmake_dir)
endforeach

subdir('optional')
