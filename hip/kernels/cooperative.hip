// A kernel for the documentation and tests of cooperative launches.
#include <hip/hip_runtime.h>
// This header needs the one above.
#include <hip/hip_cooperative_groups.h>

// Reverses `data` in place, with one thread for each element.
extern "C" __global__ void mirror(int* data) {
  auto grid = cooperative_groups::this_grid();
  int value = data[grid.thread_rank()];
  grid.sync();
  data[grid.size() - 1 - grid.thread_rank()] = value;
}
