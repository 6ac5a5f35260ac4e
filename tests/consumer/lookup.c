/* A program that holds the runtime itself can still find its functions by name. */
#define HIP_API_PER_THREAD_DEFAULT_STREAM
#include <hip/hip_runtime_api.h>
#include <stdio.h>

int main(void) {
  void* found = NULL;
  hipDeviceProp_t properties;
  hipError_t lookup =
      hipGetProcAddress("hipMemcpy", &found, HIP_VERSION, hipEnablePerThreadDefaultStream, NULL);
  if (lookup != hipSuccess || hipGetDeviceProperties(&properties, 0) != hipSuccess) return 1;
  printf("%d %d\n", found == (void*)hipMemcpy, properties.warpSize);
}
