// How the stress program makes a call, counts it, and notices one that never returns.
#pragma once
#include <array>
#include <atomic>
#include <initializer_list>
#include <mutex>
#include <shared_mutex>

#include "../host/expect.h"

constexpr int THREADS = 16;

// What the watchdog sees of one thread.
struct alignas(64) Pulse {
  std::atomic<uint64_t> calls{0};
  std::atomic<const char*> call{nullptr};
};

// The last is the main thread's.
inline Pulse pulses[THREADS + 1];
inline thread_local Pulse* pulse = &pulses[THREADS];
inline thread_local uint64_t random_state;
// How many calls lost a race, and said so.
inline std::atomic<uint64_t> refusals;

inline uint32_t below(uint32_t limit) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return uint32_t((random_state >> 32) * limit >> 32);
}

inline uint64_t calls_made() {
  uint64_t total = 0;
  for (Pulse& each : pulses) total += each.calls;
  return total;
}

// Other threads are still running, so no exit handler may.
[[noreturn, gnu::noinline]] inline void give_up(const char* file, int line, const char* what, const std::string& why) {
  std::printf("%s: %s: %s\n", SourceLine(file, line).text, what, why.c_str());
  std::fflush(stdout);
  std::_Exit(1);
}

using Excuses = std::initializer_list<hipError_t>;

[[gnu::noinline]] inline bool judge(hipError_t status, Excuses excuses, const char* file, int line) {
  const char* call = pulse->call.exchange(nullptr, std::memory_order_relaxed);
  pulse->calls.fetch_add(1, std::memory_order_relaxed);
  if (status == hipSuccess) return true;
  if (std::find(excuses.begin(), excuses.end(), status) == excuses.end())
    give_up(file, line, call, hipGetErrorName(status) + (", " + last_message()));
  refusals += status != hipErrorNotReady;
  return false;
}

// Whether the call succeeded. It may fail only with one of `excuses`.
#define TRY(excuses, ...) \
  (pulse->call.store(#__VA_ARGS__, std::memory_order_relaxed), judge((__VA_ARGS__), excuses, __FILE__, __LINE__))
#define DO(...) (void)TRY({}, __VA_ARGS__)
#define HOLDS(...) ((__VA_ARGS__) ? void() : give_up(__FILE__, __LINE__, #__VA_ARGS__, "not so"))

// Ends the process if one call takes `seconds`, and says where each thread is. It aborts, for the sake of a core dump.
inline void watch(const std::atomic<bool>& over, int seconds) {
  uint64_t seen[THREADS + 1] = {};
  int still[THREADS + 1] = {};
  while (!over) {
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    for (int i = 0; i <= THREADS; i++) {
      uint64_t calls = pulses[i].calls;
      still[i] = pulses[i].call && calls == seen[i] ? still[i] + 1 : 0;
      seen[i] = calls;
    }
    if (*std::max_element(std::begin(still), std::end(still)) < 4 * seconds) continue;
    for (int i = 0; i <= THREADS; i++)
      if (const char* call = pulses[i].call) std::printf("thread %d has been %d s in %s\n", i, still[i] / 4, call);
    std::fflush(stdout);
    std::abort();
  }
}

// Handles that any thread may use or destroy at any moment, with no lock.
template <class Handle, size_t N = 6>
struct Contested {
  std::atomic<Handle> slots[N] = {};
  void (*destroy)(Handle);

  explicit Contested(void (*destroy)(Handle)) : destroy(destroy) {}
  // It may have been destroyed by the time that it is used. Giving up the core now and then makes that likelier.
  Handle pick() {
    Handle handle = slots[below(N)];
    if (below(32) == 0) std::this_thread::yield();
    return handle;
  }
  void replace(Handle handle, size_t slot = below(N)) {
    if (Handle old = slots[slot].exchange(handle)) destroy(old);
  }
  template <class Make>
  void fill(Make make) {
    for (size_t slot = 0; slot < N; slot++) replace(make(), slot);
  }
  void clear() { fill([] { return Handle(); }); }
};

// Objects that are named by an address, which the next one may get. So no runtime can tell a stale one, and it is the
// program that must not start work on one that has gone. Work that is under way is the runtime's to protect.
template <class Object, size_t N = 12>
struct Leased {
  struct Slot {
    std::shared_mutex lock;
    Object object{};
  } slots[N];

  template <class Use>
  void with(Use use) {
    Slot& slot = slots[below(N)];
    std::shared_lock held(slot.lock);
    if (slot.object) use(slot.object);
  }
  void replace(Object object, size_t slot = below(N)) {
    std::unique_lock held(slots[slot].lock);
    std::swap(slots[slot].object, object);
    held.unlock();
    if (object) object.destroy();
  }
  void clear() {
    for (size_t slot = 0; slot < N; slot++) replace({}, slot);
  }
};
