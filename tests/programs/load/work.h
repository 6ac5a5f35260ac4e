// Streams, events, launches, host functions and modules, and the results that they must give.
#pragma once
#include "calls.h"

// What a call says of a stream or an event that has been destroyed.
constexpr Excuses STALE = {hipErrorContextIsDestroyed, hipErrorInvalidHandle, hipErrorInvalidValue};
constexpr Excuses STALE_OR_BUSY = {hipErrorContextIsDestroyed, hipErrorInvalidHandle, hipErrorNotReady};
// Any capture forbids the synchronous calls, and is spoilt by them.
constexpr Excuses CAPTURING = {hipErrorStreamCaptureUnsupported, hipErrorStreamCaptureImplicit};

// In device memory.
struct Counters {
  // Work adds to it in any order. A call that succeeds must add once, and one that fails never.
  uint32_t tally;
  // How many words a kernel has found wrong.
  uint32_t wrong;
  // For work that may or may not run.
  uint32_t ignored;
};

inline Counters* counters;
inline std::atomic<uint32_t> tally_due, host_calls, host_calls_due;
inline std::string own_bundle;

extern "C" __global__ void add(uint32_t* total, uint32_t amount) { atomicAdd(total, amount); }

// Steps do not commute, so their result tells their order.
__host__ __device__ inline uint32_t stepped(uint32_t value, uint32_t by) { return value * 31 + by; }
__global__ void step(uint32_t* value, uint32_t by) { *value = stepped(*value, by); }

template <class... Parameters>
hipError_t launch(void (*kernel)(Parameters...), hipStream_t stream, unsigned threads, std::common_type_t<Parameters>... values) {
  void* arguments[] = {&values...};
  return hipLaunchKernel(reinterpret_cast<void*>(kernel), 1, threads, arguments, 0, stream);
}

inline hipStream_t new_stream(unsigned flags = below(2) ? hipStreamNonBlocking : hipStreamDefault) {
  hipStream_t stream;
  DO(hipStreamCreateWithPriority(&stream, flags, int(below(3)) - 1));
  return stream;
}

inline hipEvent_t new_event() {
  hipEvent_t event;
  DO(hipEventCreateWithFlags(&event, below(2) ? hipEventDisableTiming : hipEventDefault));
  return event;
}

inline hipModule_t new_module() {
  hipModule_t module;
  DO(hipModuleLoadData(&module, own_bundle.data()));
  return module;
}

inline void destroy_stream(hipStream_t stream) { DO(hipStreamDestroy(stream)); }
inline void destroy_event(hipEvent_t event) { DO(hipEventDestroy(event)); }

inline Contested<hipStream_t> streams(destroy_stream);
inline Contested<hipEvent_t> events(destroy_event);
inline Contested<hipModule_t, 2> modules([](hipModule_t module) { DO(hipModuleUnload(module)); });

inline hipStream_t any_stream() {
  uint32_t kind = below(16);
  return kind == 0 ? nullptr : kind == 1 ? hipStreamPerThread : streams.pick();
}

// Unlike hipDeviceSynchronize, a free waits for the device whatever other threads are capturing.
inline void wait_for_device() {
  void* memory;
  DO(hipMalloc(&memory, 1));
  DO(hipFree(memory));
}

// What only one thread uses. All work on `value` is ordered in `stream`, so the host can follow it in `model`.
struct Own {
  hipStream_t stream = new_stream(hipStreamNonBlocking);
  hipEvent_t event = new_event();
  uint32_t *value, model = 0;

  Own() {
    DO(hipHostMalloc(&value, sizeof *value));
    *value = 0;
  }

  ~Own() {
    check();
    DO(hipHostFree(value));
    destroy_event(event);
    destroy_stream(stream);
  }

  void check() {
    DO(hipStreamSynchronize(stream));
    HOLDS(*value == model);
  }

  void step_here(uint32_t* at) {
    uint32_t by = below(1000);
    DO(launch(step, stream, 1, at, by));
    model = stepped(model, by);
  }

  // The value passes through other memory, which must be this thread's alone.
  void step_through(void* memory) {
    DO(hipMemcpyAsync(memory, value, sizeof *value, hipMemcpyDefault, stream));
    step_here(static_cast<uint32_t*>(memory));
    DO(hipMemcpyAsync(value, memory, sizeof *value, hipMemcpyDefault, stream));
  }

  void step_on_host() {
    auto function = [](void* at) { *static_cast<uint32_t*>(at) = stepped(*static_cast<uint32_t*>(at), 7); };
    DO(hipLaunchHostFunc(stream, function, value));
    model = stepped(model, 7);
  }

  void step_elsewhere() {
    hipStream_t other = any_stream();
    DO(hipEventRecord(event, stream));
    if (!TRY(STALE, hipStreamWaitEvent(other, event, 0)) || !TRY(STALE, launch(step, other, 1, value, 5))) return;
    model = stepped(model, 5);
    if (!TRY(STALE, hipEventRecord(event, other))) return wait_for_device();
    if (below(8)) return DO(hipStreamWaitEvent(stream, event, 0));
    DO(hipEventSynchronize(event));
    HOLDS(*value == model);
  }

  // No event orders these steps, but only the null stream's rule.
  void step_around_null() {
    DO(hipEventRecord(event, stream));
    DO(hipStreamWaitEvent(hipStreamPerThread, event, 0));
    for (hipStream_t next : {hipStreamPerThread, hipStream_t(), hipStreamPerThread}) {
      uint32_t by = below(1000);
      DO(launch(step, next, 1, value, by));
      model = stepped(model, by);
    }
    DO(hipEventRecord(event, hipStreamPerThread));
    DO(hipStreamWaitEvent(stream, event, 0));
  }

  // The stream waits for the host, which meanwhile gives it more.
  void step_behind_a_value() {
    uint32_t* word;
    DO(hipHostMalloc(&word, sizeof *word));
    *word = 0;
    DO(hipStreamWaitValue32(stream, word, 1, hipStreamWaitValueEq, ~0u));
    step_here(value);
    __atomic_store_n(word, 1, __ATOMIC_RELEASE);
    DO(hipHostFree(word));
  }
};

inline void add_to_tally(Own&) {
  uint32_t amount = below(1000);
  if (TRY(STALE, launch(add, any_stream(), 1, &counters->tally, amount))) tally_due += amount;
}

inline void add_from_module(Own&) {
  hipFunction_t function;
  if (!TRY(STALE, hipModuleGetFunction(&function, modules.pick(), "add"))) return;
  uint32_t *total = &counters->tally, amount = below(1000);
  void* arguments[] = {&total, &amount};
  if (TRY(STALE, hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, any_stream(), arguments, nullptr))) tally_due += amount;
}

inline void call_host(Own&) {
  if (TRY(STALE, hipLaunchHostFunc(any_stream(), [](void*) { host_calls++; }, nullptr))) host_calls_due++;
}

inline void use_event(Own&) {
  float elapsed;
  uint32_t kind = below(32);
  if (kind < 12) TRY(STALE, hipEventRecord(events.pick(), any_stream()));
  else if (kind < 20) TRY(STALE, hipStreamWaitEvent(any_stream(), events.pick(), 0));
  else if (kind < 28) TRY(STALE_OR_BUSY, hipEventQuery(events.pick()));
  else if (kind < 31) TRY(STALE_OR_BUSY, hipEventElapsedTime(&elapsed, events.pick(), events.pick()));
  else TRY(STALE, hipEventSynchronize(events.pick()));
}

inline void ask_about_stream(Own&) {
  int priority = 0;
  uint32_t kind = below(16);
  if (kind < 12) TRY(STALE, hipStreamGetPriority(any_stream(), &priority));
  else if (kind < 15) TRY(STALE_OR_BUSY, hipStreamQuery(any_stream()));
  else TRY(STALE, hipStreamSynchronize(any_stream()));
  HOLDS(std::abs(priority) <= 1);
}
