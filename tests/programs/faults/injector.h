// Fails one of the runtime's calls to its driver, and counts what the driver still holds for it.
//
// The runtime finds each function of ROCr or CUDA with `dlsym`. This file defines `dlsym`, and hands out wrappers.
#pragma once
#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <mutex>
#include <utility>

namespace injector {

enum Fault {
  REFUSAL,      // The call is out of memory.
  SHORTAGE,     // So is every later one, until `relent`.
  QUEUE_ERROR,  // ROCr suspends a queue of the first GPU, and leaves its packets pending.
  LOST_DEVICE,  // The call fails, and the first GPU does nothing more.
  FAULTS
};
constexpr const char* FAULT_NAMES[] = {"refusal", "shortage", "queue-error", "lost-device"};

// What is acquired by the functions whose names start in one way, and released by those that start in the other.
struct Resource {
  const char *name, *acquire, *release;
};
constexpr Resource RESOURCES[] = {
    {"allocations", "hsa_amd_memory_pool_allocate", "hsa_amd_memory_pool_free"},
    {"queues", "hsa_queue_create", "hsa_queue_destroy"},
    {"signals", "hsa_signal_create", "hsa_signal_destroy"},
    {"pinned ranges", "hsa_amd_memory_lock", "hsa_amd_memory_unlock"},
    {"attachments", "hsa_amd_ipc_memory_attach", "hsa_amd_ipc_memory_detach"},
    {"readers", "hsa_code_object_reader_create", "hsa_code_object_reader_destroy"},
    {"executables", "hsa_executable_create", "hsa_executable_destroy"},
    {"images", "hsa_ext_image_create", "hsa_ext_image_destroy"},
    {"samplers", "hsa_ext_sampler_create", "hsa_ext_sampler_destroy"},
    {"reservations", "hsa_amd_vmem_address_reserve", "hsa_amd_vmem_address_free"},
    {"handles", "hsa_amd_vmem_handle_create", "hsa_amd_vmem_handle_release"},
    {"handles", "hsa_amd_vmem_import", "hsa_amd_vmem_handle_release"},
    {"mappings", "hsa_amd_vmem_map", "hsa_amd_vmem_unmap"},
    {"allocations", "cuMemAlloc", "cuMemFree_v2"},
    {"pinned allocations", "cuMemHostAlloc", "cuMemFreeHost"},
    {"pinned ranges", "cuMemHostRegister", "cuMemHostUnregister"},
    {"attachments", "cuIpcOpenMemHandle", "cuIpcCloseMemHandle"},
    {"executables", "cuModuleLoad", "cuModuleUnload"},
    {"streams", "cuStreamCreate", "cuStreamDestroy"},
    {"signals", "cuEventCreate", "cuEventDestroy"},
    {"arrays", "cuArray3DCreate", "cuArrayDestroy"},
    {"arrays", "cuMipmappedArrayCreate", "cuMipmappedArrayDestroy"},
    {"images", "cuTexObjectCreate", "cuTexObjectDestroy"},
    {"images", "cuSurfObjectCreate", "cuSurfObjectDestroy"},
    {"graphs", "cuGraphInstantiate", "cuGraphExecDestroy"},
    {"graphs", "cuStreamEndCapture", "cuGraphDestroy"},
    {"reservations", "cuMemAddressReserve", "cuMemAddressFree"},
    {"handles", "cuMemCreate", "cuMemRelease"},
    {"handles", "cuMemImport", "cuMemRelease"},
    {"mappings", "cuMemMap", "cuMemUnmap"},
};
constexpr size_t KINDS = std::size(RESOURCES);

// These return no status, or only read or end a state. Polls would also make the count of calls vary.
constexpr const char* NEVER_FAIL[] = {
    "hsa_status_string", "hsa_signal_load", "hsa_signal_silent", "hsa_signal_wait", "hsa_queue_load", "hsa_queue_store",
    "cuGetErrorString",  "cuCtxGetCurrent", "cuCtxP",            "cuStreamQuery",   "cuEventQuery",   "cuStreamEndCapture"};

// The calls since `arm`.
struct Calls {
  static constexpr size_t MOST = 1 << 16;
  uint32_t count;
  // How many came before the first queue.
  uint32_t early;
  // A hash of the stack that made each, if `arm` asked for it.
  uint64_t sites[MOST];
  // The function at which the fault was injected, or nothing yet.
  char victim[64];
};

using Word = uint64_t;
// Every argument of both drivers travels as integers do, and none has more than this many words.
using Arguments = std::array<Word, 16>;

struct Function {
  char name[64];
  void* real;
  bool can_fail;
  // The first row of `RESOURCES` with the name of what it acquires or releases, and which of the two it does.
  int resource, change;
};

struct Queue {
  Word address, agent, doorbell, callback, data;
  bool is_suspended;
};

struct State {
  std::recursive_mutex lock;
  Function functions[256];
  size_t known;
  std::array<int, KINDS> held;
  Queue queues[256];
  // The first GPU, and the one of its queues that was last given work.
  Word gpu;
  Queue* busy;
  struct {
    Word callback, data;
  } handlers[64];
  size_t handler_count;
  Calls* calls;
  Fault fault;
  uint32_t target;
  bool is_short, is_lost;
};
inline State state;

constexpr uint32_t NO_CALL = -1;

// Injects `fault` at call `target`, counting from now. With `NO_CALL` it notes where each call comes from.
inline void arm(Calls* calls, Fault fault, uint32_t target) {
  std::lock_guard guard(state.lock);
  state.calls = calls, state.fault = fault, state.target = target;
  if (calls) calls->count = calls->victim[0] = 0;
}

inline void disarm() { arm(nullptr, REFUSAL, NO_CALL); }

inline void relent() {
  std::lock_guard guard(state.lock);
  state.is_short = false;
}

inline bool starts_with(const char* name, const char* start) { return !std::strncmp(name, start, std::strlen(start)); }

template <size_t... I>
Word invoke(Word function, const Arguments& arguments, std::index_sequence<I...>) {
  return reinterpret_cast<Word (*)(decltype(I)...)>(function)(arguments[I]...);
}

inline Word invoke(Word function, const Arguments& arguments) { return invoke(function, arguments, std::make_index_sequence<16>()); }

inline uint64_t hash_of_stack() {
  void* frames[64];
  uint64_t hash = 0;
  for (int i = backtrace(frames, std::size(frames)); i--;) hash = (hash ^ uintptr_t(frames[i])) * 0x100000001b3;
  return hash;
}

// Starts the fault, unless it needs a queue and there is none yet.
inline bool begin_fault(bool is_cuda) {
  constexpr Word EXCEPTION = 0x1016, HARDWARE_EVENT = 1;
  state.is_short = state.fault == SHORTAGE;
  if (state.fault < QUEUE_ERROR) return true;
  if (is_cuda) return state.is_lost = state.fault == LOST_DEVICE;
  if (!state.busy) return false;
  if (state.fault == QUEUE_ERROR) {
    state.busy->is_suspended = true;
    invoke(state.busy->callback, {EXCEPTION, state.busy->address, state.busy->data});
    return true;
  }
  state.is_lost = true;
  const Word event[4] = {HARDWARE_EVENT, state.gpu};
  for (size_t i = 0; i < state.handler_count; i++) invoke(state.handlers[i].callback, {Word(event), state.handlers[i].data});
  return true;
}

// Counts a call, and says whether it is the one at which the fault starts.
inline bool is_victim(const Function& function, bool is_cuda) {
  if (!state.calls) return false;
  uint32_t index = state.calls->count++;
  if (state.target == NO_CALL && index < Calls::MOST) state.calls->sites[index] = hash_of_stack();
  if (index != state.target || !begin_fault(is_cuda)) return false;
  std::strcpy(state.calls->victim, function.name);
  return true;
}

inline Queue* find_queue(Word Queue::* field, Word value) {
  for (auto& queue : state.queues)
    if (queue.*field == value) return &queue;
  return nullptr;
}

// Keeps track of a call that has succeeded.
inline void note(const Function& function, const Arguments& arguments) {
  state.held[function.resource] += function.change;
  if (starts_with(function.name, "hsa_amd_register_system_event_handler")) {
    state.handlers[state.handler_count++] = {arguments[0], arguments[1]};
  } else if (starts_with(function.name, "hsa_queue_create")) {
    const Word* made = *reinterpret_cast<Word**>(arguments[7]);
    *find_queue(&Queue::address, 0) = {Word(made), arguments[0], made[2], arguments[3], arguments[4], false};
    if (!state.gpu && state.calls) state.calls->early = state.calls->count;
    if (!state.gpu) state.gpu = arguments[0];
  }
}

inline Word call(const Function& function, const Arguments& arguments) {
  constexpr Word HSA_ERROR = 0x1000, OUT_OF_RESOURCES = 0x1008, CUDA_OUT_OF_MEMORY = 2, CUDA_LAUNCH_FAILED = 719;
  const bool is_cuda = function.name[0] == 'c';
  Word refusal = 0;
  std::unique_lock guard(state.lock);
  if (starts_with(function.name, "hsa_signal_store")) {
    if (Queue* queue = find_queue(&Queue::doorbell, arguments[0])) {
      if (queue->agent == state.gpu) state.busy = queue;
      is_victim(function, is_cuda);
      if (queue->is_suspended || (state.is_lost && queue->agent == state.gpu)) return 0;
    }
  } else if (function.can_fail && (is_victim(function, is_cuda) || state.is_short) && state.fault != QUEUE_ERROR) {
    refusal = state.is_lost ? HSA_ERROR : is_cuda ? CUDA_OUT_OF_MEMORY : OUT_OF_RESOURCES;
  }
  if (is_cuda && state.is_lost && !starts_with(function.name, "cuGetErrorString")) return CUDA_LAUNCH_FAILED;
  // A release that is refused still happens, or nothing could be said about leaks.
  if (refusal && function.change >= 0) return refusal;
  if (starts_with(function.name, "hsa_queue_destroy")) {
    Queue* queue = find_queue(&Queue::address, arguments[0]);
    if (state.busy == queue) state.busy = nullptr;
    *queue = {};
  }
  guard.unlock();
  Word result = invoke(Word(function.real), arguments);
  guard.lock();
  if (uint32_t(result) == 0) note(function, arguments);
  return refusal ? refusal : result;
}

template <size_t INDEX, class... Words>
Word wrapper(Words... arguments) { return call(state.functions[INDEX], {arguments...}); }

template <size_t INDEX, size_t... I>
void* wrapper_at(std::index_sequence<I...>) { return reinterpret_cast<void*>(wrapper<INDEX, decltype(I)...>); }

template <size_t... INDEX>
void* wrapper_for(size_t index, std::index_sequence<INDEX...>) {
  return std::array{wrapper_at<INDEX>(std::make_index_sequence<16>())...}.at(index);
}

inline void* wrap(const char* name, void* real) {
  std::lock_guard guard(state.lock);
  void* wrapper = wrapper_for(state.known, std::make_index_sequence<std::size(state.functions)>());
  Function& function = state.functions[state.known++] = {"", real, true, 0, 0};
  std::strncpy(function.name, name, sizeof function.name - 1);
  for (const char* start : NEVER_FAIL) function.can_fail &= !starts_with(name, start);
  for (const auto& [resource, acquire, release] : RESOURCES) {
    int change = starts_with(name, acquire) - starts_with(name, release);
    if (!change || starts_with(name, "cuMemMapArray")) continue;
    for (function.change = change, function.resource = 0; std::strcmp(RESOURCES[function.resource].name, resource);) function.resource++;
  }
  return wrapper;
}

}  // namespace injector

extern "C" void* dlsym(void* __restrict library, const char* __restrict name) noexcept {
  static auto real = reinterpret_cast<void* (*)(void*, const char*)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  void* symbol = real(library, name);
  // NVIDIA's driver looks up functions of its own too.
  Dl_info caller;
  bool is_drivers = injector::starts_with(name, "hsa_") || injector::starts_with(name, "cu");
  if (!symbol || !is_drivers || !dladdr(__builtin_return_address(0), &caller) || !std::strstr(caller.dli_fname, "libamdhip64")) return symbol;
  return injector::wrap(name, symbol);
}
