cmake_minimum_required(VERSION 4.4)
project(shop CXX)

set(BREAKWATER_HTTP ON)
add_subdirectory(breakwater)

add_executable(shop main.cpp)
add_executable(shop_test test.cpp)
target_link_libraries(shop PRIVATE breakwater::http)
target_link_libraries(shop_test PRIVATE breakwater::http)
