// When a pool reuses memory, and when it gives memory back.
// unchecked: the checks give every allocation pages of its own
#include "pools.h"

constexpr size_t BLOCK = 4 * MiB;
hipStream_t first, second;

// Frees a block behind a gate on the first stream, after filling it and saving it in `saved`.
char* free_pending(hipMemPool_t pool, char* saved) {
  char* block = take(pool, BLOCK, first);
  OK(hipMemsetAsync(block, 1, BLOCK, first));
  OK(hipMemcpyAsync(saved, block, BLOCK, D2D, first));
  OK(hipFreeAsync(block, first));
  return block;
}

// Whether `stream` is given the block that the first stream has yet to free. Either way, its writes
// must not reach the first stream's work.
template <class Between>
bool reuses(hipMemPool_t pool, hipStream_t stream, Between between) {
  Buffer<char> saved(BLOCK);
  OK(hipDeviceSynchronize());
  Gate gate(first);
  char* old = free_pending(pool, saved.p);
  between();
  char* block = take(pool, BLOCK, stream);
  OK(hipMemsetAsync(block, 2, BLOCK, stream));
  gate.open();
  EXPECT(all_are(block, BLOCK, 2, stream) && all_are(saved.p, BLOCK, 1, first));
  OK(hipFreeAsync(block, stream));
  OK(hipMemPoolDestroy(pool));
  return block == old;
}

hipMemPool_t without(hipMemPoolAttr policy, size_t limit = 0) {
  hipMemPool_t pool = new_pool(limit);
  EXPECT(figure(pool, policy) == 1);
  set(pool, policy, 0);
  EXPECT(figure(pool, policy) == 0);
  return pool;
}

void policies() {
  hipEvent_t event;
  OK(hipEventCreate(&event));
  auto nothing = [] {};
  auto wait = [&] { OK(hipStreamWaitEvent(second, event)); };
  auto follow = [&] { OK(hipEventRecord(event, first)); wait(); };
  EXPECT(reuses(new_pool(), first, nothing));
  EXPECT(!reuses(new_pool(), second, nothing));
  EXPECT(reuses(new_pool(), second, follow));
  // The event now lies before the free.
  if (!amd_differs("pool-reuse")) {
    EXPECT(!reuses(new_pool(), second, wait));
    EXPECT(!reuses(without(hipMemPoolReuseFollowEventDependencies), second, follow));

    // A pool that cannot grow makes the second stream wait, or else fails.
    EXPECT(reuses(new_pool(BLOCK), second, nothing));
    hipMemPool_t full = without(hipMemPoolReuseAllowInternalDependencies, BLOCK);
    EXPECT(reuses(full, first, [&] {
      void* none = &none;
      FAILS(hipErrorOutOfMemory, hipMallocFromPoolAsync(&none, BLOCK, full, second));
      EXPECT(none == nullptr && used(full) == 0 && reserved(full) == BLOCK);
    }));
  }

  for (bool allowed : {true, false}) {
    hipMemPool_t pool = allowed ? new_pool() : without(hipMemPoolReuseAllowOpportunistic);
    char* old = take(pool, BLOCK, first);
    OK(hipMemsetAsync(old, 1, BLOCK, first));
    OK(hipFreeAsync(old, first));
    while (hipStreamQuery(first) == hipErrorNotReady) std::this_thread::yield();
    char* block = take(pool, BLOCK, second);
    EXPECT((block == old) == allowed);
    OK(hipFree(block));
    OK(hipMemPoolDestroy(pool));
  }
}

// A free in the null stream comes after the work of blocking streams.
void null_stream() {
  hipMemPool_t pool = new_pool();
  hipStream_t blocking = new_stream(hipStreamDefault);
  char* old = take(pool, BLOCK, blocking);
  Gate gate(blocking);
  OK(hipFreeAsync(old, nullptr));
  char* block = take(pool, BLOCK, second);
  EXPECT(block != old);
  gate.open();
  OK(hipFree(block));
  OK(hipMemPoolDestroy(pool));
}

void releasing() {
  hipMemPool_t pool = new_pool();
  auto cycle = [&] {
    char* blocks[] = {take(pool, BLOCK, first), take(pool, BLOCK, first), take(pool, BLOCK, first)};
    for (char* block : blocks) OK(hipFreeAsync(block, first));
    EXPECT(used(pool) == 0 && reserved(pool) == 3 * BLOCK);
  };
  Gate gate(first);
  cycle();
  OK(hipMemPoolTrimTo(pool, 0));
  EXPECT(reserved(pool) == 3 * BLOCK);
  gate.open();
  OK(hipStreamSynchronize(first));
  EXPECT(reserved(pool) == 0 && figure(pool, hipMemPoolAttrReservedMemHigh) == 3 * BLOCK);

  set(pool, hipMemPoolAttrReleaseThreshold, BLOCK);
  cycle();
  hipEvent_t event;
  OK(hipEventCreate(&event));
  OK(hipEventRecord(event, first));
  OK(hipEventSynchronize(event));
  EXPECT(reserved(pool) == BLOCK);

  set(pool, hipMemPoolAttrReleaseThreshold, UINT64_MAX);
  cycle();
  OK(hipDeviceSynchronize());
  EXPECT(reserved(pool) == 3 * BLOCK && figure(pool, hipMemPoolAttrReleaseThreshold) == UINT64_MAX);
  OK(hipMemPoolTrimTo(pool, BLOCK + 1));
  EXPECT(reserved(pool) == 2 * BLOCK);
  set(pool, hipMemPoolAttrReleaseThreshold, 0);
  OK(hipDeviceSynchronize());
  EXPECT(reserved(pool) == 0);
  OK(hipMemPoolDestroy(pool));
}

int main() {
  first = new_stream(), second = new_stream();
  policies();
  null_stream();
  if (!amd_differs("pool-release")) releasing();
}
