# Reads what the Meson build already says, so that CMakeLists.txt need not repeat it.

# CMake configures again when the file changes.
function(breakwater_read result path)
  file(READ "${CMAKE_CURRENT_SOURCE_DIR}/${path}" text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(breakwater_read_version result)
  breakwater_read(text meson.build)
  string(REGEX MATCH "[ \n]version: '([0-9.]+)'" match "${text}")
  set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

# The list is in `folder`, and its paths start from there.
function(breakwater_read_sources result folder list)
  breakwater_read(text ${folder}/${list})
  string(REGEX MATCHALL "[^ \r\n]+" sources "${text}")
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Makes BREAKWATER_<NAME> of each boolean option, and of each optional library, which is off as in a subproject.
function(breakwater_read_options)
  breakwater_read(text meson_options.txt)
  string(REPLACE ";" "," text "${text}") # a semicolon would split the list of matches
  set(pattern "'([a-z_]+)',[ \r\n]*type: '([a-z]+)',[ \r\n]*value: '?([a-z]+)'?,[ \r\n]*description: '([^']*)'")
  string(REGEX MATCHALL "${pattern}" options "${text}")
  foreach(each IN LISTS options)
    string(REGEX MATCH "${pattern}" match "${each}")
    string(TOUPPER "BREAKWATER_${CMAKE_MATCH_1}" name)
    if(CMAKE_MATCH_2 STREQUAL "boolean")
      option(${name} "${CMAKE_MATCH_4}" ${CMAKE_MATCH_3})
    elseif(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/lib/optional/${CMAKE_MATCH_1}/sources.txt")
      option(${name} "${CMAKE_MATCH_4}" OFF)
    endif()
  endforeach()
endfunction()
