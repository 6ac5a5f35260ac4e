// The other ways to launch a kernel: with events, by threads, piece by piece and with attributes.
#include "expect.h"
// This header needs the ones above.
#include <hip/hip_ext.h>

extern "C" __global__ __launch_bounds__(256) void number(char base, int* out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = base + i;
}

const void* const NUMBER = reinterpret_cast<const void*>(number);
const void* const SLOW = reinterpret_cast<const void*>(slow_step<>);

// The C++ names, which AMD's headers no longer declare.
#define BY_THREADS \
  hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t, hipStream_t, void**, void**, hipEvent_t, hipEvent_t
hipError_t old_ext(BY_THREADS, uint32_t) asm(
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j");
hipError_t old_hcc(BY_THREADS) asm(
    "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_");

// The arguments of `number`, in both forms.
struct Numbers {
  Buffer<int> out{100};
  struct {
    char base;
    int* out;
  } packed{1, out.p};
  size_t size = sizeof packed;
  void* pointers[2] = {&packed.base, &packed.out};
  void* extra[5] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};

  // Whether exactly `threads` threads have run since the last call.
  bool written_by(int threads) {
    std::vector<int> want(out.n), got = out.read();
    for (int i = 0; i < threads; i++) want[i] = packed.base + i;
    OK(hipMemset(out.p, 0, out.n * sizeof(int)));
    packed.base++;
    return got == want;
  }
};

hipFunction_t handle_of(const void* stub) {
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, stub));
  return function;
}

hipStream_t stale_stream() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipStreamDestroy(stream));
  return stream;
}

template <class Launch>
void events_enclose_the_kernel(Launch launch) {
  hipEvent_t start, stop;
  hipStream_t stream;
  uint32_t* state;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  OK(hipStreamCreate(&stream));
  OK(hipHostMalloc(&state, sizeof *state));
  *state = 7;
  void* arguments[] = {&state};
  float elapsed;
  FAILS(hipErrorInvalidValue, launch(stream, nullptr, start, stop));
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&elapsed, start, start));
  OK(launch(stream, arguments, start, stop));
  OK(hipEventSynchronize(stop));
  EXPECT(*state == slow_mix(7));
  OK(hipEventElapsedTime(&elapsed, start, stop));
  EXPECT(elapsed > 0);
  OK(hipEventDestroy(stop));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, launch(stream, arguments, start, stop));
  OK(hipStreamDestroy(stream));
  EXPECT(*state == slow_mix(7));
}

void amds_launches() {
  hipFunction_t slow = handle_of(SLOW), function = handle_of(NUMBER);
  events_enclose_the_kernel([](hipStream_t stream, void** arguments, auto... events) {
    return hipExtLaunchKernel(SLOW, 1, 1, arguments, 0, stream, events..., 0);
  });
  events_enclose_the_kernel([=](hipStream_t stream, void** arguments, auto... events) {
    return hipExtModuleLaunchKernel(slow, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr, events..., 0);
  });
  events_enclose_the_kernel([=](hipStream_t stream, void** arguments, auto... events) {
    return hipHccModuleLaunchKernel(slow, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr, events...);
  });

  Numbers n;
  hipExtLaunchKernelGGL(number, 3, 8, 0, nullptr, nullptr, nullptr, 0, n.packed.base, n.out.p);
  EXPECT(n.written_by(24));
  auto by_threads = [&](uint32_t threads, uint32_t block, size_t shared = 0, hipStream_t stream = nullptr) {
    return hipExtModuleLaunchKernel(function, threads, 1, 1, block, 1, 1, shared, stream, nullptr, n.extra);
  };
  OK(by_threads(96, 32));
  EXPECT(n.written_by(96));
  OK(by_threads(5, 64));  // A block shrinks to a smaller grid.
  EXPECT(n.written_by(5));
  OK(old_ext(function, 12, 1, 1, 4, 1, 1, 0, nullptr, n.pointers, nullptr, nullptr, nullptr, 0));
  EXPECT(n.written_by(12));
  OK(old_hcc(function, 14, 1, 1, 7, 1, 1, 0, nullptr, nullptr, n.extra, nullptr, nullptr));
  EXPECT(n.written_by(14));

  FAILS(hipErrorInvalidValue, by_threads(70, 32));
  EXPECT(message_has("needs whole blocks"));
  FAILS(hipErrorInvalidConfiguration, by_threads(0, 32));
  FAILS(hipErrorInvalidConfiguration, by_threads(32, 0));
  FAILS(hipErrorInvalidConfiguration, by_threads(8, 1025));
  FAILS(hipErrorLaunchFailure, by_threads(8, 512));
  if (!amd_differs("overruns")) FAILS(hipErrorInvalidValue, by_threads(8, 8, size_t(1) << 32));
  FAILS(hipErrorContextIsDestroyed, by_threads(8, 8, 0, stale_stream()));
  FAILS(hipErrorInvalidHandle, hipExtModuleLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, n.pointers, nullptr));
  FAILS(hipErrorInvalidValue, hipHccModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, n.pointers, n.extra));
  FAILS(hipErrorInvalidDeviceFunction, hipExtLaunchKernel(nullptr, 1, 1, n.pointers, 0, nullptr, nullptr, nullptr, 0));
  FAILS(hipErrorInvalidConfiguration, hipExtLaunchKernel(NUMBER, 0, 1, n.pointers, 0, nullptr, nullptr, nullptr, 0));
  FAILS(hipErrorInvalidValue, hipExtLaunchKernel(NUMBER, 1, 1, n.pointers, 0, stale_stream(), nullptr, nullptr, 0));
  EXPECT(n.written_by(0));
}

void piece_by_piece() {
  Numbers n;
  if (!amd_differs("bad-arguments")) {
    FAILS(hipErrorMissingConfiguration, hipSetupArgument(&n.packed.base, 1, 0));
    FAILS(hipErrorMissingConfiguration, hipLaunchByPtr(NUMBER));
  }
  OK(hipConfigureCall(2, 5));
  OK(hipSetupArgument(&n.packed.out, 8, 8));
  OK(hipSetupArgument(&n.packed.base, 1, 0));
  if (!amd_differs("bad-arguments")) FAILS(hipErrorInvalidValue, hipSetupArgument(nullptr, 1, 0));
  if (!amd_differs("overruns")) FAILS(hipErrorInvalidValue, hipSetupArgument(&n, 2, SIZE_MAX));
  // Another launch in between leaves this one as it is.
  number<<<1, 3>>>(99, n.out.p);
  OK(hipLaunchByPtr(NUMBER));
  EXPECT(n.written_by(10));

  OK(hipConfigureCall(1, 1));
  FAILS(hipErrorInvalidDeviceFunction, hipLaunchByPtr(&n));
  OK(hipConfigureCall(1, 1));
  FAILS(hipErrorInvalidValue, hipLaunchByPtr(NUMBER));
  OK(hipConfigureCall(0, 1));
  OK(hipSetupArgument(&n.packed, sizeof n.packed, 0));
  FAILS(hipErrorInvalidValue, hipLaunchByPtr(NUMBER));
  if (!amd_differs("bad-arguments")) FAILS(hipErrorMissingConfiguration, hipLaunchByPtr(NUMBER));
}

void with_attributes() {
  Numbers n;
  hipFunction_t function = handle_of(NUMBER);
  hipLaunchConfig_t config{3, 4, 0, nullptr, nullptr, 0};
  HIP_LAUNCH_CONFIG driver{2, 1, 1, 9, 1, 1, 0, nullptr, nullptr, 0};
  OK(hipLaunchKernelExC(&config, NUMBER, n.pointers));
  EXPECT(n.written_by(12));
  OK(hipDrvLaunchKernelEx(&driver, function, n.pointers, nullptr));
  EXPECT(n.written_by(18));
  if (!amd_differs("launch-buffers")) {
    OK(hipDrvLaunchKernelEx(&driver, function, nullptr, n.extra));
    EXPECT(n.written_by(18));
  }

  FAILS(hipErrorInvalidDeviceFunction, hipLaunchKernelExC(nullptr, nullptr, n.pointers));
  FAILS(hipErrorInvalidConfiguration, hipLaunchKernelExC(nullptr, NUMBER, n.pointers));
  FAILS(hipErrorInvalidValue, hipLaunchKernelExC(&config, NUMBER, nullptr));
  FAILS(hipErrorInvalidHandle, hipDrvLaunchKernelEx(nullptr, nullptr, n.pointers, nullptr));
  FAILS(hipErrorInvalidValue, hipDrvLaunchKernelEx(nullptr, function, n.pointers, nullptr));
  driver.blockDimZ = 0;
  FAILS(hipErrorInvalidConfiguration, hipDrvLaunchKernelEx(&driver, function, n.pointers, nullptr));
  config.numAttrs = 1;
  if (!amd_differs("bad-arguments")) FAILS(hipErrorInvalidValue, hipLaunchKernelExC(&config, NUMBER, n.pointers));
  hipLaunchAttribute priority{hipLaunchAttributePriority};
  config.attrs = &priority;
  FAILS(hipErrorInvalidConfiguration, hipLaunchKernelExC(&config, NUMBER, n.pointers));
  EXPECT(n.written_by(0));
}

int main() {
  amds_launches();
  piece_by_piece();
  with_attributes();
}
