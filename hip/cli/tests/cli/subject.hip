// A program that ignores every error. Its argument names the bug that it has, if any.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__global__ void fill(int* data, int value) { data[threadIdx.x] = value; }

int main(int argc, char** argv) {
  const char* bug = argc > 1 ? argv[1] : "";
  int* data;
  (void)hipMalloc(&data, 10 * sizeof(int));
  std::fputs("an unfinished line", stderr);
  for (int round = 0; round < 3; round++) fill<<<1, std::strcmp(bug, "overrun") ? 10 : 11>>>(data, round);
  (void)hipDeviceSynchronize();
  if (std::strcmp(bug, "leak")) (void)hipFree(data);
  std::puts("done");
}
