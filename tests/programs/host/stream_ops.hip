// Host functions, waits for values, and what else a stream can be asked.
#include <atomic>
#include <thread>

#include "expect.h"

hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

void host_functions_run_between_kernels() {
  struct Seen {
    uint32_t* state;
    hipStream_t stream;
    hipError_t status;
  } seen{nullptr, nullptr, hipErrorUnknown};
  OK(hipHostMalloc(&seen.state, 4));
  *seen.state = 0;
  hipStream_t stream = new_stream();
  slow_step<<<1, 1, 0, stream>>>(seen.state);
  OK(hipLaunchHostFunc(stream, [](void* state) { *static_cast<uint32_t*>(state) += 7; }, seen.state));
  slow_step<<<1, 1, 0, stream>>>(seen.state);
  auto callback = [](hipStream_t stream, hipError_t status, void* data) {
    auto seen = static_cast<Seen*>(data);
    *seen->state ^= 1, seen->stream = stream, seen->status = status;
  };
  OK(hipStreamAddCallback(stream, callback, &seen, 0));
  OK(hipStreamSynchronize(stream));
  EXPECT(*seen.state == (slow_mix(slow_mix(0) + 7) ^ 1) && seen.stream == stream && seen.status == hipSuccess);

  FAILS(hipErrorInvalidValue, hipStreamAddCallback(stream, nullptr, nullptr, 0));
  FAILS(hipErrorInvalidValue, hipStreamAddCallback(stream, callback, &seen, 1));
  FAILS(hipErrorInvalidValue, hipLaunchHostFunc(stream, nullptr, nullptr));
  OK(hipStreamDestroy(stream));
  OK(hipHostFree(seen.state));
}

// Each case is a comparison, its value and mask, a word that holds the stream and one that frees it.
template <class T>
void each_comparison_holds_a_stream(void* word, hipError_t wait(hipStream_t, void*, T, unsigned, T),
                                    hipError_t write(hipStream_t, void*, T, unsigned)) {
  constexpr T ALL = ~T(0), TOP = ALL ^ ALL >> 1;
  const T cases[][5] = {
      {hipStreamWaitValueGte, 5, ALL, 4, TOP},         {hipStreamWaitValueGte, 5, 0xf, 0xf4, 5},
      {hipStreamWaitValueEq, TOP | 1, ALL, 1, TOP | 1}, {hipStreamWaitValueEq, 3, 7, 7, 0xb},
      {hipStreamWaitValueAnd, 6, 3, 5, 2},             {hipStreamWaitValueNor, 1, ALL, ALL - 1, ALL ^ TOP},
      {hipStreamWaitValueNor, 1, 3, 2, 0xd},
  };
  hipStream_t waiter = new_stream(), writer = new_stream();
  for (auto [comparison, value, mask, holds, frees] : cases) {
    OK(write(waiter, word, holds, 0));
    OK(hipStreamSynchronize(waiter));
    OK(wait(waiter, word, value, comparison, mask));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    EXPECT(hipStreamQuery(waiter) == hipErrorNotReady);
    OK(write(writer, word, frees, 0));
    OK(hipStreamSynchronize(waiter));
    OK(hipStreamSynchronize(writer));
  }
  T pageable;
  FAILS(hipErrorInvalidValue, wait(waiter, word, 0, 4, ALL));
  FAILS(hipErrorInvalidValue, wait(waiter, nullptr, 0, 0, ALL));
  FAILS(hipErrorInvalidValue, write(waiter, &pageable, 0, 0));
  OK(hipStreamDestroy(waiter));
  OK(hipStreamDestroy(writer));
  FAILS(hipErrorContextIsDestroyed, write(waiter, word, 0, 0));
}

void values_are_awaited_in_every_kind_of_memory() {
  void *device, *pinned, *signal, *registered;
  alignas(4096) static uint64_t page[512];
  OK(hipMalloc(&device, 8));
  OK(hipHostMalloc(&pinned, 8));
  OK(hipExtMallocWithFlags(&signal, 8, hipMallocSignalMemory));
  OK(hipHostRegister(page, sizeof page, 0));
  OK(hipHostGetDevicePointer(&registered, page + 1, 0));
  for (void* word : {device, pinned, signal, registered}) {
    each_comparison_holds_a_stream<uint32_t>(word, hipStreamWaitValue32, hipStreamWriteValue32);
    each_comparison_holds_a_stream<uint64_t>(word, hipStreamWaitValue64, hipStreamWriteValue64);
  }
  EXPECT(page[0] == 0 && page[1] == 0xd && page[2] == 0);
  OK(hipHostUnregister(page));
  for (void* word : {device, pinned, signal}) OK(hipFree(word));
}

void a_batch_runs_in_order() {
  Buffer<uint64_t> words(std::vector<uint64_t>{0, ~0ull, 0});
  hipStream_t stream = new_stream();
  hipStreamBatchMemOpParams batch[3] = {};
  batch[0].waitValue = {hipStreamMemOpWaitValue32, words.p, {1}, hipStreamWaitValueEq};
  batch[1].writeValue = {hipStreamMemOpWriteValue32, words.p + 1, {2}};
  batch[2].writeValue = {hipStreamMemOpWriteValue64, words.p + 2};
  batch[2].writeValue.value64 = 3ull << 40;
  OK(hipStreamBatchMemOp(stream, 3, batch, 0));
  EXPECT(words.read()[2] == 0);
  OK(hipStreamWriteValue32(nullptr, words.p, 1, 0));
  OK(hipStreamSynchronize(stream));
  EXPECT(words.read() == std::vector<uint64_t>{1, 0xffffffff00000002, 3ull << 40});

  FAILS(hipErrorInvalidValue, hipStreamBatchMemOp(stream, 0, batch, 0));
  FAILS(hipErrorInvalidValue, hipStreamBatchMemOp(stream, 257, batch, 0));
  FAILS(hipErrorInvalidValue, hipStreamBatchMemOp(stream, 3, batch, 1));
  FAILS(hipErrorInvalidValue, hipStreamBatchMemOp(stream, 3, nullptr, 0));
  batch[2].operation = hipStreamMemOpBarrier;
  FAILS(hipErrorInvalidValue, hipStreamBatchMemOp(stream, 3, batch, 0));
  OK(hipStreamDestroy(stream));
}

void streams_have_ids_and_attributes() {
  hipStream_t first = new_stream(), second;
  OK(hipStreamCreateWithPriority(&second, 0, -1));
  unsigned long long ids[4];
  hipStream_t streams[] = {first, second, nullptr, hipStreamLegacy};
  for (int i = 0; i < 4; i++) OK(hipStreamGetId(streams[i], &ids[i]));
  EXPECT(ids[0] != ids[1] && ids[1] != ids[2] && ids[2] == ids[3] && hipGetStreamDeviceId(first) == 0);

  hipStreamAttrValue value;
  OK(hipStreamGetAttribute(second, hipStreamAttributePriority, &value));
  EXPECT(value.priority == -1);
  FAILS(hipErrorInvalidValue, hipStreamSetAttribute(second, hipStreamAttributePriority, &value));
  for (auto policy : {hipSyncPolicySpin, hipSyncPolicyYield, hipSyncPolicyBlockingSync}) {
    Buffer<uint32_t> state(1);
    value.syncPolicy = policy;
    OK(hipStreamSetAttribute(first, hipStreamAttributeSynchronizationPolicy, &value));
    OK(hipStreamCopyAttributes(second, first));
    value = {};
    OK(hipStreamGetAttribute(second, hipStreamAttributeSynchronizationPolicy, &value));
    slow_step<<<1, 1, 0, second>>>(state.p);
    OK(hipStreamSynchronize(second));
    OK(hipStreamQuery(second));
    EXPECT(value.syncPolicy == policy);
  }
  value = {};
  FAILS(hipErrorInvalidValue, hipStreamSetAttribute(first, hipStreamAttributeSynchronizationPolicy, &value));

  if (!amd_differs("extensions")) {
    auto native = reinterpret_cast<hipError_t (*)(void**, hipStream_t)>(dlsym(RTLD_DEFAULT, "hipExtStreamGetNativeHandle"));
    void* queues[2] = {};
    OK(native(&queues[0], first));
    OK(native(&queues[1], second));
    EXPECT(queues[0] && queues[1] && queues[0] != queues[1]);
  }

  OK(hipStreamDestroy(first));
  OK(hipStreamDestroy(second));
  FAILS(hipErrorInvalidHandle, hipStreamGetId(first, ids));
  FAILS(hipErrorInvalidHandle, hipStreamCopyAttributes(nullptr, first));
  EXPECT(hipGetStreamDeviceId(first) == -1);
}

void a_stream_uses_every_compute_unit() {
  int units, counted = 0;
  uint32_t mask[32] = {};
  OK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  OK(hipExtStreamGetCUMask(nullptr, 32, mask));
  for (uint32_t word : mask) counted += __builtin_popcount(word);
  EXPECT(counted == units);
  hipStream_t stream;
  OK(hipExtStreamCreateWithCUMask(&stream, 32, mask));
  FAILS(hipErrorInvalidValue, hipExtStreamGetCUMask(stream, 0, mask));
  OK(hipStreamDestroy(stream));
}

// `counts` holds how many blocks are resident, and the most that have been.
__global__ void count_residents(int* counts) {
  if (threadIdx.x == 0) atomicMax(counts + 1, atomicAdd(counts, 1) + 1);
  for (int i = 0; i < 8; i++) __builtin_amdgcn_s_sleep(1);
  __syncthreads();
  if (threadIdx.x == 0) atomicSub(counts, 1);
}

int most_residents(hipStream_t stream) {
  Buffer<int> counts(2);
  count_residents<<<8, 1024, 0, stream>>>(counts.p);
  return counts.read()[1];
}

void a_mask_confines_a_stream_to_its_units() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  if (device.multiProcessorCount == 1) return;
  // The second stream takes over the first one's queue.
  for (uint32_t mask : {1, 2}) {
    hipStream_t stream;
    if (on_nvidia()) {
      FAILS(hipErrorNotSupported, hipExtStreamCreateWithCUMask(&stream, 1, &mask));
      continue;
    }
    uint32_t back[32] = {};
    OK(hipExtStreamCreateWithCUMask(&stream, 1, &mask));
    OK(hipExtStreamGetCUMask(stream, 32, back));
    EXPECT(back[0] == mask && back[1] == 0);
    int room = device.maxThreadsPerMultiProcessor / 1024, most = most_residents(stream);
    EXPECT(1 <= most && most <= room && most_residents(nullptr) > room);
    OK(hipStreamDestroy(stream));
  }
}

void every_event_flag_is_taken() {
  hipEvent_t event;
  for (unsigned flags : std::initializer_list<unsigned>{
           hipEventBlockingSync, hipEventDisableSystemFence, hipEventReleaseToDevice, hipEventReleaseToSystem,
           hipEventInterprocess | hipEventDisableTiming}) {
    OK(hipEventCreateWithFlags(&event, flags));
    OK(hipEventRecord(event));
    OK(hipEventSynchronize(event));
    if (!amd_differs("bad-arguments")) FAILS(hipErrorIllegalState, hipStreamWaitEvent(nullptr, event, hipEventWaitExternal));
    OK(hipEventDestroy(event));
  }
  FAILS(hipErrorContextIsDestroyed, hipEventDestroy(event));
}

int main() {
  host_functions_run_between_kernels();
  values_are_awaited_in_every_kind_of_memory();
  if (!amd_differs("batch-operations")) a_batch_runs_in_order();
  streams_have_ids_and_attributes();
  a_stream_uses_every_compute_unit();
  a_mask_confines_a_stream_to_its_units();
  every_event_flag_is_taken();

  // The process ends with a stream that still waits.
  uint32_t* never;
  OK(hipMalloc(&never, 4));
  OK(hipMemset(never, 0, 4));
  if (!amd_differs("waiting-calls")) OK(hipStreamWaitValue32(nullptr, never, 1, hipStreamWaitValueEq));
}
