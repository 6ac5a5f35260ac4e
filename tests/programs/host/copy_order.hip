// When an asynchronous copy reads its source. Each is queued behind a wait that only this thread
// can end, so a copy that waits for its stream hangs.
#include "expect.h"

__attribute__((constructor(101))) void ask_for_two_devices() { setenv("HIP_SOFT_DEVICES", "2", 0); }

// More than all the staging buffers hold.
constexpr size_t N = 20 << 20;
hipStream_t stream;
uint32_t* gate;

// Whether `copy` delivered what its source held when the stream got to it, rather than at the call.
template <class Copy>
bool reads_late(void* to, void* from, Copy copy) {
  static Bytes early = pattern(N, 1), late = pattern(N, 2);
  hipStream_t free;
  OK(hipStreamCreateWithFlags(&free, hipStreamNonBlocking));
  OK(hipMemcpyWithStream(from, early.data(), N, hipMemcpyDefault, free));
  OK(hipStreamWaitValue32(stream, gate, *gate + 1, hipStreamWaitValueEq));
  OK(copy(to, from));
  OK(hipMemcpyWithStream(from, late.data(), N, hipMemcpyDefault, free));
  __atomic_fetch_add(gate, 1, __ATOMIC_RELEASE);
  Bytes got(N);
  OK(hipMemcpyWithStream(got.data(), to, N, hipMemcpyDefault, stream));
  OK(hipStreamDestroy(free));
  EXPECT(got == early || got == late);
  return got == late;
}

hipError_t plain(void* to, void* from) { return hipMemcpyAsync(to, from, N, hipMemcpyDefault, stream); }

auto batched(hipMemcpySrcAccessOrder order) {
  return [order](void* to, void* from) {
    void *tos[] = {to, static_cast<char*>(to) + 5}, *froms[] = {from, static_cast<char*>(from) + 5};
    size_t sizes[] = {5, N - 5}, start = 0, failed = 0;
    hipMemcpyAttributes attributes{order};
    hipError_t status = hipMemcpyBatchAsync(tos, froms, sizes, 2, &attributes, &start, 1, &failed, stream);
    EXPECT(failed == SIZE_MAX);
    return status;
  };
}

void a_blocking_call_finishes_with_memory_that_asks_for_it() {
  Buffer<uint32_t> state(1), to(1);
  unsigned on = 1;
  OK(hipPointerSetAttribute(&on, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, to.p));
  slow_step<<<1, 1>>>(state.p);
  OK(hipMemcpy(to.p, state.p, 4, D2D));
  OK(hipStreamQuery(nullptr));
  slow_step<<<1, 1>>>(state.p);
  OK(hipMemset(to.p, 0, 4));
  OK(hipStreamQuery(nullptr));
}

void a_copy_within_the_host_has_finished_when_it_returns(void* to, void* from) {
  std::memset(to, 0, N);
  std::memset(from, 0, N);
  OK(hipLaunchHostFunc(stream, [](void* from) { std::memset(from, 7, N); }, from));
  OK(plain(to, from));
  EXPECT(static_cast<char*>(to)[N - 1] == 7);
}

int main() {
  if (!amd_differs("sync-memops")) a_blocking_call_finishes_with_memory_that_asks_for_it();
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipHostMalloc(&gate, 4));
  *gate = 0;
  int count;
  OK(hipGetDeviceCount(&count));
  Bytes first(N), second(N);
  void *pageable = first.data(), *pinned, *other_pinned, *device, *far;
  OK(hipHostMalloc(&pinned, N));
  OK(hipHostMalloc(&other_pinned, N));
  OK(hipMalloc(&device, N));
  OK(hipSetDevice(count - 1));
  OK(hipMalloc(&far, N));
  OK(hipSetDevice(0));

  if (!amd_differs("waiting-calls")) for (void* to : {device, far}) EXPECT(!reads_late(to, pageable, plain));
  for (void* to : {device, far}) EXPECT(reads_late(to, pinned, plain));
  for (void* from : {pageable, pinned}) a_copy_within_the_host_has_finished_when_it_returns(other_pinned, from);
  if (!amd_differs("batch-attributes")) EXPECT(reads_late(other_pinned, pinned, batched(hipMemcpySrcAccessOrderStream)));
  EXPECT(reads_late(device, far, plain));
  if (!amd_differs("batch-attributes")) {
    for (void* to : {device, pinned, static_cast<void*>(second.data())})
      EXPECT(reads_late(to, pageable, batched(hipMemcpySrcAccessOrderStream)));
    for (void* from : {pageable, pinned, far})
      EXPECT(!reads_late(device, from, batched(hipMemcpySrcAccessOrderDuringApiCall)));
    EXPECT(!reads_late(device, pageable, batched(hipMemcpySrcAccessOrderAny)));
  }
}
