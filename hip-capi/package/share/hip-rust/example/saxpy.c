/* Loads a kernel from a bundle and runs it. Usage: saxpy samples.hipfb */
#include <hip/hip_runtime_api.h>
#include <hip_ext_rust.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hipError_t code) {
  if (code == hipSuccess) return;
  fprintf(stderr, "%s\n", hipExtGetLastErrorMessage());
  exit(1);
}

int main(int argc, char** argv) {
  hipModule_t module;
  hipFunction_t saxpy;
  check(hipModuleLoad(&module, argc > 1 ? argv[1] : "samples.hipfb"));
  check(hipModuleGetFunction(&saxpy, module, "saxpy"));

  unsigned n = 3;
  float a = 10, x[] = {1, 2, 3}, y[] = {0.5, 0.5, 0.5};
  void *device_x, *device_y;
  check(hipMalloc(&device_x, sizeof x));
  check(hipMalloc(&device_y, sizeof y));
  check(hipMemcpy(device_x, x, sizeof x, hipMemcpyHostToDevice));
  check(hipMemcpy(device_y, y, sizeof y, hipMemcpyHostToDevice));

  void* arguments[] = {&n, &a, &device_x, &device_y};
  check(hipModuleLaunchKernel(saxpy, 1, 1, 1, n, 1, 1, 0, NULL, arguments, NULL));
  check(hipMemcpy(y, device_y, sizeof y, hipMemcpyDeviceToHost));
  printf("%g %g %g\n", y[0], y[1], y[2]); /* 10.5 20.5 30.5 */

  check(hipFree(device_x));
  check(hipFree(device_y));
  check(hipModuleUnload(module));
  return 0;
}
