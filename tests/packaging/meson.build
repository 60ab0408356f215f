parts = []
installed_libs = [breakwater_lib]
foreach part, built : optional_libs
  installed_libs += built
  if part != 'fleet'
    parts += part
  endif
endforeach

# A program must be compiled as this build's library was. A sanitizer would need its runtime as well.
if not sanitized
  test(
    'installed',
    find_program('installed'),
    args: [meson.global_build_root(), parts],
    depends: installed_libs,
    env: {'CXX': ' '.join(cpp.cmd_array()), 'CXXFLAGS': ' '.join(get_option('cpp_args'))},
    suite: 'packaging',
    priority: 1,
    timeout: 600,
  )
endif
test('mismatch', find_program('mismatch'), suite: 'packaging', timeout: 600)

# These compile the library again, or try many compilers' flags, so they are left to `./dev test --all`.
foreach name, args : {'cmake_source': [], 'meson_source': [], 'shared': [], 'mismatch': ['--all']}
  test(name + '-slow', find_program(name), args: args, suite: 'packaging-slow', priority: 1, timeout: 900)
endforeach
