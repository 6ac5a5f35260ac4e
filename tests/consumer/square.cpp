// HIP C++ gets AMD's headers, though the package's come first.
#include <hip/hip_runtime.h>
#include <hip_ext_rust.h>

#include <cstdio>

__global__ void square(int* number) { *number *= *number; }

int main() {
  int* number;
  if (hipMallocManaged(&number, sizeof *number) != hipSuccess) return 1;
  *number = 12;
  square<<<1, 1>>>(number);
  if (hipDeviceSynchronize() != hipSuccess) return std::puts(hipExtGetLastErrorMessage()), 1;
  std::printf("%d\n", *number);
}
