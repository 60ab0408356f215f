# For add_subdirectory and FetchContent. Meson is the project's own build, and the one that tests and installs.
# The version, the options and the lists of sources are read from its files.
cmake_minimum_required(VERSION 4.4)
include(lib/cmake/read_meson.cmake)

breakwater_read_version(version)
project(breakwater VERSION ${version} LANGUAGES CXX)
breakwater_read_options()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Breakwater needs GCC 16 or later, but this is GCC ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

# A dependency that the parent project already has is used as it is.
macro(breakwater_find target)
  if(NOT TARGET ${target})
    find_package(${ARGN} REQUIRED)
  endif()
endmacro()

function(breakwater_add_library target alias)
  add_library(${target} ${ARGN})
  add_library(breakwater::${alias} ALIAS ${target})
  target_include_directories(${target} PRIVATE lib)
  # The public headers keep to C++20, so programs may use either.
  target_compile_features(${target} PRIVATE cxx_std_23)
  # In a unity build GCC takes every file for a header, and warns of each local type that a coroutine holds.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # The sources mark nothing for export, so a shared library must not hide its symbols.
  set_target_properties(${target} PROPERTIES
    CXX_SCAN_FOR_MODULES OFF CXX_VISIBILITY_PRESET default VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

function(breakwater_add_optional part)
  breakwater_read_sources(sources lib/optional ${part}/sources.txt)
  breakwater_add_library(breakwater-${part} ${part} ${sources})
  target_link_libraries(breakwater-${part} PUBLIC breakwater ${ARGN})
endfunction()

breakwater_find(Boost::headers Boost)
breakwater_find(Threads::Threads Threads)
breakwater_read_sources(sources lib sources.txt)
breakwater_add_library(breakwater breakwater ${sources})
target_compile_features(breakwater PUBLIC cxx_std_20)
target_include_directories(breakwater PUBLIC include)
target_link_libraries(breakwater PUBLIC Boost::headers Threads::Threads)
if(NOT BREAKWATER_ASIO_INTERNALS)
  target_compile_definitions(breakwater PUBLIC BREAKWATER_PUBLIC_ASIO_ONLY)
endif()

if(BREAKWATER_SETTINGS)
  breakwater_find(tomlplusplus::tomlplusplus tomlplusplus)
  breakwater_add_optional(settings PRIVATE tomlplusplus::tomlplusplus)
endif()

if(BREAKWATER_METRICS OR BREAKWATER_ADMIN)
  breakwater_find(prometheus-cpp::core prometheus-cpp)
  breakwater_add_optional(metrics PUBLIC prometheus-cpp::core)
endif()

if(BREAKWATER_ADMIN)
  breakwater_find(nlohmann_json::nlohmann_json nlohmann_json)
  breakwater_add_optional(admin PUBLIC breakwater-metrics PRIVATE nlohmann_json::nlohmann_json)
  breakwater_read(page lib/optional/admin/dashboard.html)
  breakwater_read(style lib/optional/admin/dashboard.css)
  breakwater_read(script lib/optional/admin/dashboard.js)
  string(REPLACE "/* style */" "${style}" page "${page}")
  string(REPLACE "/* script */" "${script}" page "${page}")
  configure_file(lib/optional/admin/dashboard_page.hpp.in admin/dashboard_page.hpp @ONLY)
  target_include_directories(breakwater-admin PRIVATE "${PROJECT_BINARY_DIR}/admin")
endif()

if(BREAKWATER_HTTP)
  breakwater_find(Boost::url Boost COMPONENTS url)
  breakwater_find(OpenSSL::SSL OpenSSL 3)
  breakwater_add_optional(http PUBLIC OpenSSL::SSL PRIVATE Boost::url)
endif()

if(BREAKWATER_GRPC)
  breakwater_find(gRPC::grpc++ gRPC CONFIG)
  breakwater_add_optional(grpc PUBLIC gRPC::grpc++)
endif()

if(BREAKWATER_FLEET)
  if(Boost_VERSION_STRING AND Boost_VERSION_STRING VERSION_LESS 1.84)
    message(FATAL_ERROR "BREAKWATER_FLEET needs Boost.Redis, from Boost 1.84, but found Boost ${Boost_VERSION_STRING}.")
  endif()
  breakwater_find(OpenSSL::SSL OpenSSL)
  breakwater_add_optional(fleet PUBLIC OpenSSL::SSL)
  breakwater_read_sources(standalone lib/optional fleet/standalone_sources.txt)
  target_sources(breakwater-fleet PRIVATE ${standalone})
  set_source_files_properties(${standalone} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
