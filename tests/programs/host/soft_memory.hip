// HIP_SOFT_MEMORY sizes the software GPU, even beyond the host's memory.
// unchecked: checking keeps a shadow of each allocation, and this one is huge
#include "expect.h"

int main() {
  constexpr size_t GiB = size_t(1) << 30;
  setenv("HIP_BACKEND", "soft", 1);
  setenv("HIP_SOFT_MEMORY", "524288", 1);
  size_t available, total;
  OK(hipMemGetInfo(&available, &total));
  EXPECT(total == 512 * GiB && available > 511 * GiB);

  char *most, *more;
  OK(hipMalloc(&most, 400 * GiB));
  FAILS(hipErrorOutOfMemory, hipMalloc(&more, 200 * GiB));
  char last = 0;
  OK(hipMemset(most + 400 * GiB - 1, 7, 1));
  OK(hipMemcpy(&last, most + 400 * GiB - 1, 1, D2H));
  EXPECT(last == 7);
  OK(hipFree(most));
}
