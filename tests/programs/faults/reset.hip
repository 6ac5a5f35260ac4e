// A kernel's fault sticks to its own device, and a reset clears it where the driver can go on.
// unchecked: the kernels fault on purpose
#include <unistd.h>

#include "../host/expect.h"
// This header needs the ones above.
#include <hip/hip_cooperative_groups.h>

__device__ int counter = 5;

__global__ void store(int* to) { *to = 1; }
__global__ void traps() { __builtin_trap(); }
__global__ void add(int* to) { *to = ++counter; }
__global__ void spins(volatile int* word) { while (true) *word = *word + 1; }
__global__ void prints(int* to) { atomicAdd(to, printf("%s", "") + 1); }
// The other waves are in the middle of their calls to the host when one traps.
__global__ void traps_while_printing() {
  for (int turn = 0;; turn++) {
    printf("%s", "");
    if (blockIdx.x == 0 && turn == 2) __builtin_trap();
  }
}

__global__ void first_grid_traps() {
  auto group = cooperative_groups::this_multi_grid();
  if (group.grid_rank() == 0) __builtin_trap();
  group.sync();
}

int* const WILD = reinterpret_cast<int*>(0x123450000);

// The fat binary is loaded afresh, so its variable starts again.
void expect_as_new() {
  Buffer<int> out(1);
  add<<<1, 1>>>(out.p);
  add<<<1, 1, 0, hipStreamPerThread>>>(out.p);
  EXPECT(out.read()[0] == 7);
}

void expect_stuck(hipError_t code) {
  void* memory;
  FAILS(code, hipDeviceSynchronize());
  FAILS(code, hipMalloc(&memory, 1));
  FAILS(code, hipStreamQuery(nullptr));
}

void reset_after(hipError_t code) {
  expect_stuck(code);
  OK(hipDeviceReset());
  OK(hipDeviceSynchronize());
}

hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

size_t free_memory() {
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  return free;
}

void each_reset_clears_a_fault_and_frees_the_memory() {
  // This loads the runtime's own kernels, which stay.
  expect_as_new();
  OK(hipDeviceReset());
  size_t before = free_memory();
  for (int round = 0; round < 4; round++) {
    char* memory;
    OK(hipMalloc(&memory, 64 << 20));
    round % 2 ? traps<<<1, 1>>>() : store<<<1, 1>>>(WILD);
    // A copy engine is left waiting, if the fault is not known yet.
    (void)hipMemcpyAsync(memory, memory + (1 << 20), 1 << 20, D2D, nullptr);
    reset_after(round % 2 ? hipErrorLaunchFailure : hipErrorIllegalAddress);
    EXPECT(free_memory() == before);
    expect_as_new();
    OK(hipDeviceReset());
  }
}

void a_reset_ends_running_kernels_and_drops_parked_work() {
  static int flags[2];
  OK(hipSetDevice(1));
  OK(hipHostRegister(flags, sizeof flags, 0));
  OK(hipSetDevice(0));
  int* mapped;
  OK(hipHostGetDevicePointer(reinterpret_cast<void**>(&mapped), flags, 0));
  hipStream_t busy = new_stream(), parked = new_stream(), faulty = new_stream();
  OK(hipStreamWaitValue32(parked, mapped + 1, 1, hipStreamWaitValueEq));
  store<<<1, 1, 0, parked>>>(mapped + 1);
  spins<<<1, 1, 0, busy>>>(mapped);
  while (!__atomic_load_n(flags, __ATOMIC_RELAXED)) {}
  traps<<<1, 1, 0, faulty>>>();
  reset_after(hipErrorLaunchFailure);
  int reached = __atomic_load_n(flags, __ATOMIC_RELAXED);
  expect_as_new();
  EXPECT(__atomic_load_n(flags, __ATOMIC_RELAXED) == reached && flags[1] == 0);
  OK(hipHostUnregister(flags));
}

void calls_to_the_host_and_graphs_work_after_a_reset() {
  hipGraph_t graph;
  hipGraphExec_t executable;
  OK(hipStreamBeginCapture(hipStreamPerThread, hipStreamCaptureModeGlobal));
  traps_while_printing<<<32, 64, 0, hipStreamPerThread>>>();
  OK(hipStreamEndCapture(hipStreamPerThread, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 2; round++) {
    OK(hipGraphLaunch(executable, nullptr));
    reset_after(hipErrorLaunchFailure);
  }
  Buffer<int> printed(1);
  prints<<<2, 32>>>(printed.p);
  EXPECT(printed.read()[0] == 64);
}

void another_device_goes_on_and_reuses_its_memory() {
  store<<<1, 1>>>(WILD);
  expect_stuck(hipErrorIllegalAddress);
  OK(hipSetDevice(1));
  expect_as_new();
  size_t before = free_memory();
  { Buffer<char> large(40 << 20); }
  EXPECT(free_memory() == before);
  OK(hipSetDevice(0));
  reset_after(hipErrorIllegalAddress);
}

void a_device_that_waits_for_a_faulted_one_stops_too(bool is_parked) {
  static int released;
  Buffer<int> word(1);
  hipEvent_t event;
  hipStream_t endless = new_stream(), faulty = new_stream();
  OK(hipDeviceSynchronize());
  OK(hipEventCreate(&event));
  spins<<<1, 1, 0, endless>>>(word.p);
  OK(hipEventRecord(event, endless));
  OK(hipSetDevice(1));
  auto hold = [](void*) { while (!__atomic_load_n(&released, __ATOMIC_RELAXED)) usleep(100); };
  if (is_parked) OK(hipLaunchHostFunc(nullptr, hold, nullptr));
  OK(hipStreamWaitEvent(nullptr, event));
  OK(hipSetDevice(0));
  traps<<<1, 1, 0, faulty>>>();
  FAILS(hipErrorLaunchFailure, hipStreamSynchronize(faulty));
  __atomic_store_n(&released, is_parked, __ATOMIC_RELAXED);
  OK(hipSetDevice(1));
  FAILS(hipErrorLaunchFailure, hipDeviceSynchronize());
  EXPECT(message_has("was waiting for a device"));
  for (int device : {1, 0}) {
    OK(hipSetDevice(device));
    reset_after(hipErrorLaunchFailure);
    expect_as_new();
  }
  word.p = nullptr;
}

void a_grid_that_waits_for_a_faulted_one_stops_too() {
  hipLaunchParams parts[2];
  void* no_arguments[1];
  for (int device : {1, 0}) {
    OK(hipSetDevice(device));
    parts[device] = {reinterpret_cast<void*>(first_grid_traps), 1, 32, no_arguments, 0, new_stream()};
  }
  // The trap comes before or after the second grid is launched, which is then refused or stopped.
  hipError_t status = hipLaunchCooperativeKernelMultiDevice(parts, 2, hipCooperativeLaunchMultiDeviceNoPostSync);
  OK(hipSetDevice(1));
  if (status == hipSuccess) reset_after(hipErrorLaunchFailure);
  else EXPECT(status == hipErrorLaunchFailure && hipDeviceReset() == hipSuccess);
  expect_as_new();
  OK(hipSetDevice(0));
  reset_after(hipErrorLaunchFailure);
}

int main() {
  setenv("HIP_SOFT_DEVICES", "2", true);
  // A fault drops the fences of the work that it ends.
  unsetenv("HIP_SOFT_STRICT");
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  if (!is_software(device)) {
    store<<<1, 1>>>(WILD);
    expect_stuck(hipErrorIllegalAddress);
    FAILS(hipErrorIllegalAddress, hipDeviceReset());
    EXPECT(message_has("the process must be restarted"));
    expect_stuck(hipErrorIllegalAddress);
    return 0;
  }
  each_reset_clears_a_fault_and_frees_the_memory();
  a_reset_ends_running_kernels_and_drops_parked_work();
  calls_to_the_host_and_graphs_work_after_a_reset();
  another_device_goes_on_and_reuses_its_memory();
  for (bool is_parked : {false, true}) a_device_that_waits_for_a_faulted_one_stops_too(is_parked);
  for (int round = 0; round < 10; round++) a_grid_that_waits_for_a_faulted_one_stops_too();
}
