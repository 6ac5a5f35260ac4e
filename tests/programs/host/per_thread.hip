// The `_spt` twins, for which the null stream is the calling thread's own.
#include "expect.h"

__global__ void wait_for(volatile uint32_t* flag) {
  while (*flag == 0) __threadfence_system();
}

int main() {
  uint32_t *flag, value = 0;
  unsigned flags = 99;
  int priority = 99;
  hipStream_t other;
  hipEvent_t event;
  Buffer<uint32_t> state(1);
  OK(hipHostMalloc(&flag, sizeof *flag));
  OK(hipStreamCreate(&other));
  OK(hipEventCreate(&event));
  // A kernel's first launch may wait for the whole device, so it comes before the blocking one.
  slow_step<<<1, 1>>>(state.p);
  OK(hipDeviceSynchronize());

  // The null stream would wait for `other` for ever; the thread's own stream does not.
  *flag = 0;
  wait_for<<<1, 1, 0, other>>>(flag);
  void* arguments[] = {&state.p};
  OK(hipMemset_spt(state.p, 1, 4));
  OK(hipLaunchKernel_spt(reinterpret_cast<const void*>(slow_step<>), 1, 1, arguments, 0, nullptr));
  OK(hipEventRecord_spt(event, nullptr));
  OK(hipStreamWaitEvent_spt(nullptr, event, 0));
  OK(hipMemcpy_spt(&value, state.p, 4, D2H));
  EXPECT(value == slow_mix(0x01010101));
  std::string order;
  auto function = [](void* order) { *static_cast<std::string*>(order) += "function "; };
  auto callback = [](hipStream_t, hipError_t, void* order) { *static_cast<std::string*>(order) += "callback"; };
  OK(hipLaunchHostFunc_spt(nullptr, function, &order));
  OK(hipStreamAddCallback_spt(nullptr, callback, &order, 0));
  OK(hipStreamSynchronize_spt(nullptr));
  EXPECT(order == "function callback");
  OK(hipStreamQuery_spt(nullptr));
  EXPECT(hipStreamQuery(nullptr) == hipErrorNotReady && hipStreamQuery_spt(other) == hipErrorNotReady);
  __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
  OK(hipStreamSynchronize(nullptr));

  OK(hipStreamGetFlags_spt(nullptr, &flags));
  OK(hipStreamGetPriority_spt(nullptr, &priority));
  EXPECT(flags == hipStreamDefault && priority == 0);
  FAILS(hipErrorInvalidValue, hipStreamGetFlags(nullptr, &flags));
}
