# HIP in Rust, under the names that AMD's package has.
#
#   hip::host         The shared runtime and its headers. hip::amdhip64 is the same.
#   hip::host_static  The static runtime and its headers.
#   hip::device       Compiles C++ as HIP for GPU_TARGETS. That takes clang and AMD's headers.

get_filename_component(HIP_PACKAGE_PREFIX_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(hip_INCLUDE_DIRS "${HIP_PACKAGE_PREFIX_DIR}/include")
set(hip_LIBRARIES hip::host)
set(HIP_PLATFORM amd)
if(TARGET hip::host)
  return()
endif()

add_library(hip::amdhip64 SHARED IMPORTED)
set_target_properties(hip::amdhip64 PROPERTIES
  IMPORTED_LOCATION "${HIP_PACKAGE_PREFIX_DIR}/lib/libamdhip64.so.7"
  IMPORTED_SONAME libamdhip64.so.7
  INTERFACE_INCLUDE_DIRECTORIES "${hip_INCLUDE_DIRS}")

add_library(hip::host INTERFACE IMPORTED)
target_link_libraries(hip::host INTERFACE hip::amdhip64)

# hipGetProcAddress finds functions among those that the program exports.
add_library(hip::host_static STATIC IMPORTED)
set_target_properties(hip::host_static PROPERTIES
  IMPORTED_LOCATION "${HIP_PACKAGE_PREFIX_DIR}/lib/libamdhip64.a"
  INTERFACE_INCLUDE_DIRECTORIES "${hip_INCLUDE_DIRS}"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m"
  INTERFACE_LINK_OPTIONS "LINKER:--export-dynamic")

set(GPU_TARGETS gfx1100 CACHE STRING "The GPUs for which hip::device compiles")
add_library(hip::device INTERFACE IMPORTED)
target_link_libraries(hip::device INTERFACE hip::host)
target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-xhip>")
foreach(gpu IN LISTS GPU_TARGETS)
  target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:--offload-arch=${gpu}>")
endforeach()
