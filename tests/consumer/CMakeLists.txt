# A project that uses the targets which the package's own example does not.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(hip 7.2 REQUIRED)
find_package(hiprtc REQUIRED)

add_executable(lookup lookup.c)
target_link_libraries(lookup PRIVATE hip::host_static)

add_executable(version version.cpp)
target_link_libraries(version PRIVATE hip::host hiprtc::hiprtc)

add_executable(square square.cpp)
target_link_libraries(square PRIVATE hip::device)
separate_arguments(sdk_flags UNIX_COMMAND "${SDK_FLAGS}")
target_compile_options(square PRIVATE ${sdk_flags})
