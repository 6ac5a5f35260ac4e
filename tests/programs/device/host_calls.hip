// A kernel calls a function of the host's, and launching it allocates nothing.
#include "../host/expect.h"

using Answer = long __attribute__((ext_vector_type(2)));
extern "C" __device__ Answer __ockl_call_host_function(size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t);

thread_local int allocations;
extern "C" void* __libc_malloc(size_t);
extern "C" void* malloc(size_t size) noexcept { return allocations++, __libc_malloc(size); }

void combine(uint64_t* output, const uint64_t* input) {
  output[0] = input[0] * input[6];
  output[1] = input[1] + input[2] + input[3] + input[4] + input[5];
}

__global__ void ask(size_t function, long* answers) {
  Answer answer = __ockl_call_host_function(function, threadIdx.x, 1, 2, 3, 4, 5, 1000);
  answers[threadIdx.x] = answer.x + answer.y;
}

int main() {
  Buffer<long> answers(50);
  auto launch = [&] { ask<<<1, 50>>>(reinterpret_cast<size_t>(combine), answers.p); };
  launch();
  std::vector<long> got = answers.read();
  for (int i = 0; i < 50; i++) EXPECT(got[i] == i * 1000 + 15);

  int before = allocations;
  for (int i = 0; i < 100; i++) launch();
  int after = allocations;
  EXPECT(before > 0);
  EXPECT(after == before || amd_differs("launches-allocate"));
  OK(hipDeviceSynchronize());
}
