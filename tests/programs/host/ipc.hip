// Memory and events that two processes share by handles.
#include "processes.h"

constexpr size_t SMALL = 1000, LARGE = (1 << 20) + 24, INNER = 4100;

__global__ void invert(uint8_t* bytes, size_t n) {
  for (size_t i = threadIdx.x; i < n; i += blockDim.x) bytes[i] = ~bytes[i];
}

Bytes inverted(Bytes bytes) {
  for (uint8_t& byte : bytes) byte = ~byte;
  return bytes;
}

template <class Handle, class Open>
void refuses_every_changed_byte(Handle handle, hipError_t code, Open open) {
  if (amd_differs("ipc-handles")) return;
  for (char& byte : handle.reserved) {
    for (char bits : {1, -128}) {
      byte ^= bits;
      FAILS(code, open(handle));
      byte ^= bits;
    }
  }
  FAILS(hipErrorInvalidValue, open(Handle{}));
}

void import_memory(Link parent) {
  auto small = parent.receive<hipIpcMemHandle_t>(), large = parent.receive<hipIpcMemHandle_t>();
  auto inner = parent.receive<hipIpcMemHandle_t>(), freed = parent.receive<hipIpcMemHandle_t>();
  void* none = nullptr;
  refuses_every_changed_byte(inner, hipErrorInvalidDevicePointer,
                             [&](auto handle) { return hipIpcOpenMemHandle(&none, handle, LAZY); });
  FAILS(hipErrorInvalidDevicePointer, hipIpcOpenMemHandle(&none, freed, LAZY));
  EXPECT(message_has("has freed"));
  FAILS(hipErrorInvalidValue, hipIpcOpenMemHandle(&none, small, 0));
  FAILS(hipErrorInvalidValue, hipIpcOpenMemHandle(nullptr, small, LAZY));
  EXPECT(none == nullptr);

  uint8_t *a = opened(small), *b = opened(large);
  uint8_t* within = opened(inner);
  EXPECT(opened(small) == a);
  EXPECT(within == b + INNER || amd_differs("ipc-handles"));
  EXPECT(download(a, SMALL) == pattern(SMALL, 2) && download(b, LARGE) == pattern(LARGE, 4));
  void* start;
  size_t size;
  OK(hipMemGetAddressRange(&start, &size, b + INNER));
  EXPECT(start == b && size == LARGE);
  FAILS(hipErrorInvalidValue, hipMemset(a, 0, SMALL + 1));
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFree(a));
  if (!amd_differs("ipc-handles")) FAILS(hipErrorInvalidValue, hipIpcGetMemHandle(&freed, a));

  // Each opening has its closing, and closing waits for the work.
  OK(hipIpcCloseMemHandle(a));
  OK(hipIpcCloseMemHandle(within));
  invert<<<1, 64>>>(a, SMALL);
  invert<<<1, 256>>>(b, LARGE);
  OK(hipIpcCloseMemHandle(a));
  OK(hipIpcCloseMemHandle(b));
  FAILS(hipErrorInvalidValue, hipIpcCloseMemHandle(a));
  FAILS(hipErrorNotFound, hipMemGetAddressRange(&start, &size, b));

  // Neighbours in one of the driver's allocations open and close on their own.
  uint8_t* before = opened(parent.receive<hipIpcMemHandle_t>());
  a = opened(small);
  OK(hipIpcCloseMemHandle(before));
  EXPECT(download(a, SMALL) == inverted(pattern(SMALL, 2)));
  if (!amd_differs("reset-with-imports")) {
    OK(hipDeviceReset());
    FAILS(hipErrorInvalidValue, hipIpcCloseMemHandle(a));
  }
  parent.meet();
}

void export_memory(Link child) {
  uint8_t *before = upload(pattern(SMALL, 1)), *small = upload(pattern(SMALL, 2));
  uint8_t *after = upload(pattern(SMALL, 3)), *large = upload(pattern(LARGE, 4));
  uint8_t* gone = upload(pattern(SMALL, 5));
  hipIpcMemHandle_t freed = handle_of(gone), first = handle_of(small), again = handle_of(small);
  EXPECT(std::memcmp(&first, &again, sizeof first) == 0 || amd_differs("ipc-handles"));
  OK(hipFree(gone));
  FAILS(hipErrorInvalidValue, hipIpcGetMemHandle(&again, gone));
  // This takes the freed one's place, which must not revive its handle.
  uint8_t* successor = upload(pattern(SMALL, 6));
  handle_of(successor);

  void *none, *pinned;
  OK(hipHostMalloc(&pinned, 8));
  for (void* bad : {(void*)nullptr, (void*)&none, pinned, (void*)(small + SMALL)})
    FAILS(hipErrorInvalidValue, hipIpcGetMemHandle(&again, bad));
  FAILS(hipErrorInvalidValue, hipIpcGetMemHandle(nullptr, small));
  FAILS(hipErrorInvalidContext, hipIpcOpenMemHandle(&none, first, LAZY));
  FAILS(hipErrorInvalidValue, hipIpcCloseMemHandle(small));
  FAILS(hipErrorInvalidValue, hipIpcCloseMemHandle(nullptr));

  for (auto handle : {first, handle_of(large), handle_of(large + INNER), freed, handle_of(before)}) child.send(handle);
  child.meet();
  EXPECT(download(small, SMALL) == inverted(pattern(SMALL, 2)) && download(large, LARGE) == inverted(pattern(LARGE, 4)));
  EXPECT(download(before, SMALL) == pattern(SMALL, 1) && download(after, SMALL) == pattern(SMALL, 3));
  for (void* memory : {before, small, after, large, successor}) OK(hipFree(memory));
  OK(hipHostFree(pinned));
}

__global__ void count_up(volatile unsigned* counters, unsigned rounds) {
  for (unsigned round = 0; round < rounds; round++) counters[threadIdx.x * 1024] = counters[threadIdx.x * 1024] + 1;
}

void exporting_loses_no_write_of_a_running_kernel() {
  constexpr unsigned THREADS = 256, ROUNDS = 4000;
  Buffer<unsigned> counters(THREADS * 1024);
  OK(hipMemset(counters.p, 0, THREADS * 4096));
  count_up<<<1, THREADS>>>(counters.p, 1);
  OK(hipDeviceSynchronize());
  count_up<<<1, THREADS>>>(counters.p, ROUNDS);
  usleep(1000);
  handle_of(counters.p);
  auto counts = counters.read();
  for (unsigned thread = 0; thread < THREADS; thread++) EXPECT(counts[thread * 1024] == ROUNDS + 1);
}

void import_event(Link parent) {
  auto handle = parent.receive<hipIpcEventHandle_t>(), destroyed = parent.receive<hipIpcEventHandle_t>();
  hipEvent_t event;
  refuses_every_changed_byte(handle, hipErrorInvalidValue, [&](auto changed) { return hipIpcOpenEventHandle(&event, changed); });
  if (!amd_differs("ipc-events")) FAILS(hipErrorInvalidValue, hipIpcOpenEventHandle(&event, destroyed));
  FAILS(hipErrorInvalidValue, hipIpcOpenEventHandle(nullptr, handle));
  event = opened(handle);
  uint8_t* memory = opened(parent.receive<hipIpcMemHandle_t>());
  EXPECT(hipEventQuery(event) == hipErrorNotReady);

  hipStream_t waiting;
  OK(hipStreamCreateWithFlags(&waiting, hipStreamNonBlocking));
  OK(hipStreamWaitEvent(waiting, event, 0));
  invert<<<1, 64, 0, waiting>>>(memory, SMALL);
  // Other streams run meanwhile, and a later recording does not end the wait.
  EXPECT(download(memory, SMALL) == pattern(SMALL, 7));
  OK(hipEventRecord(event, nullptr));
  OK(hipEventSynchronize(event));
  OK(hipEventQuery(event));
  EXPECT(hipStreamQuery(waiting) == hipErrorNotReady);

  // More recordings are pending than AMD's runtime has room for.
  if (!amd_differs("ipc-events")) for (int i = 0; i < 100; i++) OK(hipEventRecord(event, waiting));
  parent.meet();
  parent.meet();
  OK(hipEventDestroy(event));
  OK(hipIpcCloseMemHandle(memory));
}

void export_event(Child& child) {
  hipEvent_t event = shared_event(), other = shared_event(), plain;
  hipIpcEventHandle_t handle = handle_of(event), destroyed = handle_of(other);
  OK(hipEventQuery(event));
  OK(hipEventDestroy(other));
  OK(hipEventCreateWithFlags(&plain, hipEventDisableTiming));
  FAILS(hipErrorInvalidConfiguration, hipIpcGetEventHandle(&handle, plain));
  FAILS(hipErrorInvalidValue, hipIpcGetEventHandle(&handle, nullptr));
  FAILS(hipErrorInvalidValue, hipIpcGetEventHandle(nullptr, event));
  if (!amd_differs("ipc-events")) FAILS(hipErrorInvalidContext, hipIpcOpenEventHandle(&other, handle));

  uint8_t* memory = upload(pattern(SMALL, 7));
  Held held;
  OK(hipMemsetAsync(memory, 0x12, SMALL, held.stream));
  OK(hipEventRecord(event, held.stream));
  child.send(handle);
  child.send(destroyed);
  child.send(handle_of(memory));
  child.meet();
  if (!amd_differs("ipc-events")) EXPECT(hipEventQuery(event) == hipErrorNotReady);
  held.release();
  OK(hipEventSynchronize(event));
  EXPECT(download(memory, SMALL) == Bytes(SMALL, 0xed) || amd_differs("ipc-events"));
  child.meet();
  child.join();
  OK(hipFree(memory));
}

int main(int count, char**) {
  if (count > 1) {
    OK(hipFree(nullptr));
    import_memory({0});
    import_event({0});
    return 0;
  }
  Child child("importer");
  exporting_loses_no_write_of_a_running_kernel();
  export_memory(child);
  export_event(child);
}
