# PARTS lists the optional libraries to use. With FETCH_FROM, Breakwater is built from that folder.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)
add_compile_options(-Wall -Wextra -Werror -Wno-cpp) # the last is for Debian's gRPC

if(FETCH_FROM)
  foreach(part IN LISTS PARTS)
    string(TOUPPER ${part} part)
    set(BREAKWATER_${part} ON)
  endforeach()
  include(FetchContent)
  FetchContent_Declare(breakwater SOURCE_DIR "${FETCH_FROM}")
  FetchContent_MakeAvailable(breakwater)
else()
  find_package(breakwater 0.1 REQUIRED COMPONENTS ${PARTS})
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE breakwater::breakwater)
foreach(part IN LISTS PARTS)
  add_executable(${part} ${part}.cpp)
  target_link_libraries(${part} PRIVATE breakwater::${part})
endforeach()
