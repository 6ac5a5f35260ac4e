cmake_minimum_required(VERSION 3.16)
project(saxpy C)

find_package(hip 7 REQUIRED)
add_executable(saxpy saxpy.c)
target_link_libraries(saxpy PRIVATE hip::host)
