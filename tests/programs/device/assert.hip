// A failed assert prints its message and fails the launch, and the process lives on.
// slow variant: clang-22 -O0
// slow variant: -mcode-object-version=4
#include <cassert>

#include "printed.h"

constexpr int ASSERT_LINE = __LINE__ + 2;
__global__ void below(unsigned limit) {
  assert(blockIdx.x * blockDim.x + threadIdx.x < limit);
}

int main() {
  // The choice of a back end may print a line.
  EXPECT(hipInit(0) == hipSuccess);
  hipError_t status;
  auto run = [&](unsigned limit) {
    return printed(STDERR_FILENO, [&] {
      below<<<4, 64>>>(limit);
      status = hipDeviceSynchronize();
    });
  };
  EXPECT(run(256) == "" && status == hipSuccess);

  std::string got = run(254);
  std::string line = formatted("%s:%d: void below(unsigned int): Device-side assertion `%s' failed.\n", __FILE__,
                               ASSERT_LINE, "blockIdx.x * blockDim.x + threadIdx.x < limit");
  // The software GPU adds a line about the trap.
  EXPECT(same_text(got.substr(0, 2 * line.size()), line + line));
  EXPECT(status == hipErrorLaunchFailure);
  EXPECT(hipDeviceSynchronize() == hipErrorLaunchFailure);
}
