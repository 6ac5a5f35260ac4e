// A kernel that spins on a word must not starve whoever is to write it.
// An argument picks the cases whose cause contains it.
#include <unistd.h>

#include "expect.h"
// This header needs the ones above.
#include <hip/hip_ext.h>

// A block says that it has started, waits for `*gate` to be `value`, and says that it has ended.
template <bool sleeps>
__global__ void spin(const uint32_t* gate, uint32_t value, uint32_t* started, uint32_t* ended) {
  if (blockIdx.x + threadIdx.x == 0) __hip_atomic_store(started, value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  while (__hip_atomic_load(gate, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) != value)
    if (sleeps) __builtin_amdgcn_s_sleep(8);
  if (threadIdx.x == 0) atomicAdd(ended, 1);
}

__global__ void release(uint32_t* gate, uint32_t value) {
  __hip_atomic_store(gate, value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
}

constexpr unsigned THREADS = 256, COPIED = 1 << 16;
const char* picked = "";
hipStream_t waiter, other;
uint32_t *started, *host_gate, *staged, turn;

// Starts a waiting grid, and once it runs, lets `open` write the value that it waits for.
template <bool sleeps, class Open>
void ends(const char* cause, unsigned blocks, uint32_t* gate, Open open) {
  if (!std::strstr(cause, picked)) return;
  std::printf("%u blocks wait for %s, %s s_sleep\n", blocks, cause, sleeps ? "with" : "without");
  std::fflush(stdout);
  Buffer<uint32_t> ended(1);
  OK(hipDeviceSynchronize());
  spin<sleeps><<<blocks, THREADS, 0, waiter>>>(gate, ++turn, started, ended.p);
  OK(hipGetLastError());
  while (__atomic_load_n(started, __ATOMIC_ACQUIRE) != turn) {
    // After a fault it never starts.
    OK(hipStreamQuery(other));
    usleep(100);
  }
  open();
  OK(hipGetLastError());
  OK(hipStreamSynchronize(waiter));
  EXPECT(ended.read()[0] == blocks);
}

template <bool sleeps>
void nothing_starves(const hipDeviceProp_t& device) {
  int resident;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&resident, spin<sleeps>, THREADS, 0));
  unsigned overfull = 2 * resident * device.multiProcessorCount;
  // Hardware runs a second kernel only where the first has left room.
  unsigned beside = is_software(device) ? overfull : overfull / 4;
  Buffer<uint32_t> gate(COPIED);
  ends<sleeps>("the host", overfull, host_gate, [] { __atomic_store_n(host_gate, turn, __ATOMIC_RELEASE); });
  ends<sleeps>("a host function", overfull, host_gate, [] {
    OK(hipLaunchHostFunc(other, [](void*) { __atomic_store_n(host_gate, turn, __ATOMIC_RELEASE); }, nullptr));
  });
  ends<sleeps>("a kernel", beside, gate.p, [&] { release<<<1, sleeps ? 1 : 64, 0, other>>>(gate.p, turn); });
  ends<sleeps>("a fill", beside, gate.p, [&] { OK(hipMemsetD32Async(gate.p, turn, 1, other)); });
  ends<sleeps>("a written value", beside, gate.p, [&] { OK(hipStreamWriteValue32(other, gate.p, turn, 0)); });
  for (unsigned words : {1u, COPIED})
    ends<sleeps>("a copy", words == 1 ? beside : overfull, gate.p, [&] {
      *staged = turn;
      OK(hipMemcpyAsync(gate.p, staged, words * 4, H2D, other));
    });
  if (!is_software(device)) return;
  ends<sleeps>("a cooperative kernel", overfull, gate.p, [&] {
    void* arguments[] = {&gate.p, &turn};
    OK(hipLaunchCooperativeKernel(release, overfull / 2, THREADS, arguments, 0, other));
  });
  ends<sleeps>("the next kernel of their own stream", overfull, gate.p, [&] {
    hipExtLaunchKernelGGL(release, 1, 1, 0, waiter, nullptr, nullptr, hipExtAnyOrderLaunch, gate.p, turn);
  });
}

int main(int argc, char** argv) {
  if (argc > 1) picked = argv[1];
  alarm(120);
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  for (hipStream_t* stream : {&waiter, &other}) OK(hipStreamCreateWithFlags(stream, hipStreamNonBlocking));
  for (uint32_t** words : {&started, &host_gate, &staged}) {
    OK(hipHostMalloc(words, COPIED * 4));
    std::fill_n(*words, COPIED, 0);
  }
  // NVIDIA's driver loads no code while a kernel runs, so this loads it beforehand.
  hipFuncAttributes attributes;
  OK(hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(release)));
  nothing_starves<true>(device);
  nothing_starves<false>(device);
}
