optional_sources = []
optional_suites = []
foreach name : ['admin', 'metrics', 'settings']
  if name in optional_deps
    optional_sources += name + '.cpp'
    optional_suites += name
  endif
endforeach
if optional_suites.length() == 0
  subdir_done()
endif

used = test_deps
foreach name : optional_suites
  used += optional_deps[name]
endforeach
optional_tests = executable('optional_tests', optional_sources, dependencies: used, include_directories: '..', link_with: [test_main, test_support])
foreach suite : optional_suites
  test(suite, optional_tests, args: ['--test-suite=' + suite], suite: 'optional', timeout: 120)
endforeach

if 'admin' in optional_deps and 'settings' in optional_deps
  executable('many_pipelines', 'many_pipelines.cpp', dependencies: used, include_directories: '..', build_by_default: false)
endif
