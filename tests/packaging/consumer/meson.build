project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'warning_level=2', 'werror=true'])
executable('consumer', 'main.cpp', dependencies: dependency('breakwater'))
