// Hand-overs between two GPUs that need a fence. A strict software GPU reports one that is missing.
#include "expect.h"

__global__ void produce(uint32_t* data) { *data = 42; }

__global__ void consume(uint32_t* out, uint32_t* flag, const volatile uint32_t* data) {
  while (__hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) == 0) {}
  *out = *data;
}

// Nothing but the word tells the peer that the data is there.
void a_written_value_publishes_the_work_before_it() {
  uint32_t *data, *flag, *out;
  OK(hipHostMalloc(&out, sizeof *out));
  OK(hipMalloc(&data, sizeof *data));
  OK(hipExtMallocWithFlags(reinterpret_cast<void**>(&flag), sizeof *flag, hipDeviceMallocUncached));
  OK(hipMemset(flag, 0, sizeof *flag));
  OK(hipDeviceSynchronize());
  OK(hipSetDevice(1));
  OK(hipDeviceEnablePeerAccess(0, 0));
  consume<<<1, 1>>>(out, flag, data);
  OK(hipSetDevice(0));
  produce<<<1, 1>>>(data);
  OK(hipStreamWriteValue32(nullptr, flag, 1, 0));
  OK(hipSetDevice(1));
  OK(hipDeviceSynchronize());
  EXPECT(*out == 42);
}

int main() {
  setenv("HIP_BACKEND", "soft", 1);
  setenv("HIP_SOFT_DEVICES", "2", 1);
  setenv("HIP_SOFT_STRICT", "1", 0);
  a_written_value_publishes_the_work_before_it();
}
