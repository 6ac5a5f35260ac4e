# The run-time compiler of HIP in Rust, as hiprtc::hiprtc.

if(TARGET hiprtc::hiprtc)
  return()
endif()
get_filename_component(hiprtc_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(hiprtc::hiprtc SHARED IMPORTED)
set_target_properties(hiprtc::hiprtc PROPERTIES
  IMPORTED_LOCATION "${hiprtc_PREFIX}/lib/libhiprtc.so.7"
  IMPORTED_SONAME libhiprtc.so.7
  INTERFACE_INCLUDE_DIRECTORIES "${hiprtc_PREFIX}/include")
