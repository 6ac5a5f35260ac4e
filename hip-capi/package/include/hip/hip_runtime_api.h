/* A program that is compiled as HIP, or for AMD's platform, gets AMD's header if there is one. */
#if (defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)) && __has_include_next(<hip/hip_runtime_api.h>)
#pragma GCC system_header
#include_next <hip/hip_runtime_api.h>
#else
#include "../hip_rust_api.h"
#endif
