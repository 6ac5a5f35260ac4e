// Forks, exits, and the devices that the environment shows. Each case is a child of a process that
// has made no HIP call.
#include <hip_ext_rust.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "expect.h"

template <class Body>
void in_child(Body body) {
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    body();
    std::exit(0);
  }
  int status;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

__global__ void add(int* value) { *value += 7; }

void compute() {
  Buffer<int> value(1);
  add<<<1, 1>>>(value.p);
  EXPECT(value.read()[0] == 7);
}

void a_late_child_gets_errors_and_leaves_its_parent_whole() {
  Buffer<int> value(1);
  hipStream_t stream;
  hipEvent_t event;
  OK(hipStreamCreate(&stream));
  OK(hipEventCreate(&event));
  add<<<1, 1, 0, hipStreamPerThread>>>(value.p);
  OK(hipEventRecord(event, stream));
  // Some forks will catch this thread holding a lock.
  std::atomic<bool> stop = false;
  std::thread busy([&] {
    while (!stop) compute();
  });
  for (int i = 0; i < 10; i++) {
    in_child([&] {
      int number;
      void* memory;
      FAILS(hipErrorNotInitialized, hipGetDeviceCount(&number));
      EXPECT(message_has("forked"));
      FAILS(hipErrorNotInitialized, hipMalloc(&memory, 4));
      FAILS(hipErrorNotInitialized, (add<<<1, 1, 0, stream>>>(value.p), hipPeekAtLastError()));
      FAILS(hipErrorNotInitialized, hipMemcpy(&number, value.p, 4, D2H));
      FAILS(hipErrorNotInitialized, hipEventSynchronize(event));
      FAILS(hipErrorNotInitialized, hipStreamDestroy(stream));
      FAILS(hipErrorNotInitialized, hipFree(value.p));
      FAILS(hipErrorNotInitialized, hipDeviceReset());
    });
  }
  stop = true;
  busy.join();
  EXPECT(value.read()[0] == 7);
}

// It is made before the first HIP call, so it is destroyed after all that the runtime registers.
struct Last {
  bool armed = false, on_cuda;
  hipStream_t stream;
  int* value;
  ~Last() {
    if (!armed) return;
    int seen = 0;
    add<<<1, 1, 0, stream>>>(value);
    hipError_t copied = hipMemcpyWithStream(&seen, value, 4, D2H, stream);
    // The CUDA driver has shut itself down by now, and takes no new work.
    bool ok = on_cuda ? copied == hipErrorDeinitialized : copied == hipSuccess && seen == 14;
    ok = ok && hipDeviceSynchronize() == hipSuccess && hipStreamDestroy(stream) == hipSuccess && hipFree(value) == hipSuccess;
    if (!ok) std::printf("in a static destructor: %s\n", hipGetErrorName(hipGetLastError()));
    std::fflush(nullptr);
    std::_Exit(!ok);
  }
} last;

void static_destructors_and_exit_handlers_can_work() {
  OK(hipStreamCreate(&last.stream));
  OK(hipMalloc(&last.value, 4));
  OK(hipMemset(last.value, 0, 4));
  last.armed = true;
  auto native = reinterpret_cast<decltype(&hipExtDeviceGetNativeHandle)>(dlsym(RTLD_DEFAULT, "hipExtDeviceGetNativeHandle"));
  unsigned backend;
  uint64_t handle;
  if (!amd_differs("extensions")) {
    OK(native(0, &backend, &handle, nullptr));
    last.on_cuda = backend == hipExtBackendCuda;
  }
  std::atexit([] {
    int seen = 0;
    add<<<1, 1, 0, last.stream>>>(last.value);
    if (hipMemcpy(&seen, last.value, 4, D2H) != hipSuccess || seen != 7) std::_Exit(3);
  });
  // Only the destructor can make this a success.
  std::exit(2);
}

__global__ void for_ever(volatile int* never) {
  while (!*never) {
  }
}

void exit_does_not_wait_for_work_in_flight() {
  int *never, *value;
  OK(hipHostMalloc(&never, 4));
  OK(hipMalloc(&value, 4));
  *never = 0;
  add<<<1, 1>>>(value);
  for_ever<<<1, 1, 0, hipStreamPerThread>>>(never);
  add<<<1, 1>>>(value);
  OK(hipGetLastError());
}

// Software GPU n is on bus n + 1.
void shows(const char* variable, const char* list, std::vector<int> wanted) {
  in_child([&] {
    setenv("HIP_BACKEND", "soft", 1);
    setenv("HIP_SOFT_DEVICES", "3", 1);
    unsetenv("HIP_VISIBLE_DEVICES");
    setenv("CUDA_VISIBLE_DEVICES", "2", 1);
    setenv(variable, list, 1);
    int count, bus;
    EXPECT(hipGetDeviceCount(&count) == (wanted.empty() ? hipErrorNoDevice : hipSuccess));
    if (count != int(wanted.size())) std::printf("%s=%s shows %d\n", variable, list, count);
    EXPECT(count == int(wanted.size()) && (count || message_has(variable)));
    for (int device = 0; device < count; device++) {
      OK(hipDeviceGetAttribute(&bus, hipDeviceAttributePciBusId, device));
      EXPECT(bus == wanted[device] + 1);
      OK(hipSetDevice(device));
      compute();
    }
  });
}

int main() {
  in_child([] {
    in_child(compute);
    compute();
  });
  if (!amd_differs("forked-children")) in_child(a_late_child_gets_errors_and_leaves_its_parent_whole);
  if (!amd_differs("static-destructors")) in_child(static_destructors_and_exit_handlers_can_work);
  if (!amd_differs("waiting-calls")) in_child(exit_does_not_wait_for_work_in_flight);
  shows("HIP_VISIBLE_DEVICES", amd_differs("device-lists") ? "\"1,0,\"" : "\"1, 0,\"", {1, 0});
  shows("HIP_VISIBLE_DEVICES", "GPU-50f7000000000002,1,0,-1,2", {1, 0});
  shows("HIP_VISIBLE_DEVICES", "", {});
  shows("CUDA_VISIBLE_DEVICES", "2,0", {2, 0});
  shows("CUDA_VISIBLE_DEVICES", "-1", {});
}
