// The figures, choice and lifetime of pools, and what their calls refuse.
#include "pools.h"

__global__ void count_up(int* out) { out[threadIdx.x] = threadIdx.x; }

hipMemPool_t pool_of(void* pointer) {
  hipMemPool_t pool;
  OK(hipPointerGetAttribute(&pool, HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, pointer));
  return pool;
}

hipMemPool_t current() {
  hipMemPool_t pool;
  OK(hipDeviceGetMemPool(&pool, 0));
  return pool;
}

void allocations(hipMemPool_t pool, hipStream_t stream) {
  int *numbers, got[25];
  OK(hipMallocAsync(&numbers, sizeof got, stream));
  count_up<<<1, 25, 0, stream>>>(numbers);
  OK(hipMemcpyAsync(got, numbers, sizeof got, D2H, stream));
  char* other = take(pool, 1000, stream);
  EXPECT(amd_differs("pointer-attributes") || pool_of(numbers + 3) == pool);
  EXPECT(used(pool) == 1100 && reserved(pool) >= 1100);
  void* start;
  size_t size;
  OK(hipMemGetAddressRange(&start, &size, other + 999));
  EXPECT(start == other && size == 1000);
  FAILS(hipErrorInvalidValue, hipMemsetAsync(other, 0, 1001, stream));
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFreeAsync(other + 1, stream));
  OK(hipFreeAsync(numbers, stream));
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFreeAsync(numbers, stream));
  OK(hipFree(other));
  EXPECT(got[24] == 24 && used(pool) == 0 && figure(pool, hipMemPoolAttrUsedMemHigh) == 1100);
  for (auto mark : {hipMemPoolAttrUsedMemHigh, hipMemPoolAttrReservedMemHigh}) {
    set(pool, mark, 0);
    EXPECT(figure(pool, mark) == 0);
  }

  OK(hipMallocAsync(&other, 0, stream));
  EXPECT(other == nullptr);
  OK(hipFreeAsync(nullptr, stream));
  for (size_t huge : {size_t(1) << 46, SIZE_MAX}) FAILS(hipErrorOutOfMemory, hipMallocAsync(&other, huge, stream));
  EXPECT(used(pool) == 0 && figure(pool, hipMemPoolAttrUsedMemHigh) == 0);

  // Ordinary memory is freed in stream order too, without a wait.
  Buffer<char> saved(64);
  OK(hipMalloc(&other, 64));
  if (!amd_differs("pointer-attributes")) EXPECT(pool_of(other) == nullptr);
  OK(hipDeviceSynchronize());
  Gate gate(stream);
  if (amd_differs("waiting-calls")) gate.open();
  OK(hipMemsetAsync(other, 7, 64, stream));
  OK(hipMemcpyAsync(saved.p, other, 64, D2D, stream));
  OK(hipFreeAsync(other, stream));
  gate.open();
  EXPECT(all_are(saved.p, 64, 7, stream));
  FAILS(hipErrorInvalidValue, hipFree(other));
}

void lifetimes(hipMemPool_t initial, hipStream_t stream) {
  hipMemPool_t pool = new_pool(1000);
  OK(hipDeviceSetMemPool(0, pool));
  char *kept, *more;
  OK(hipMallocAsync(&kept, 600, stream));
  EXPECT(current() == pool && (amd_differs("pointer-attributes") || pool_of(kept) == pool));
  FAILS(hipErrorOutOfMemory, hipMallocAsync(&more, 401, stream));
  EXPECT(message_has("401") && used(pool) == 600);
  OK(hipMemPoolDestroy(pool));
  EXPECT(current() == initial);
  OK(hipMemsetAsync(kept, 3, 600, stream));
  EXPECT(all_are(kept, 600, 3, stream));
  OK(hipFreeAsync(kept, stream));
  if (!amd_differs("stale-handles")) {
    FAILS(hipErrorInvalidValue, hipMemPoolDestroy(pool));
    FAILS(hipErrorInvalidValue, hipMallocFromPoolAsync(&more, 1, pool, stream));
    FAILS(hipErrorInvalidValue, hipMemPoolTrimTo(pool, 0));
    FAILS(hipErrorInvalidValue, hipDeviceSetMemPool(0, pool));
  }
  FAILS(hipErrorInvalidValue, hipMemPoolDestroy(initial));
}

void refusals(hipMemPool_t pool, hipStream_t stream) {
  hipMemPool_t none;
  uint64_t value = 1;
  FAILS(hipErrorInvalidValue, hipMallocAsync(nullptr, 1, stream));
  FAILS(hipErrorInvalidValue, hipFreeAsync(&value, stream));
  FAILS(hipErrorInvalidDevice, hipDeviceGetDefaultMemPool(&none, -1));
  FAILS(hipErrorInvalidValue, hipDeviceGetMemPool(&none, 99));
  FAILS(hipErrorInvalidValue, hipDeviceSetMemPool(-1, pool));
  hipMemPoolProps wrong[] = {pool_on(99), pool_on(0), pool_on(0)};
  wrong[1].allocType = hipMemAllocationTypeInvalid;
  wrong[2].location.type = hipMemLocationTypeHost;
  for (auto& props : wrong) FAILS(hipErrorInvalidValue, hipMemPoolCreate(&none, &props));
  FAILS(hipErrorInvalidValue, hipMemPoolCreate(&none, nullptr));
  for (int attribute = hipMemPoolAttrReservedMemCurrent; attribute <= 9; attribute++)
    FAILS(hipErrorInvalidValue, hipMemPoolSetAttribute(pool, hipMemPoolAttr(attribute), &value));
  FAILS(hipErrorInvalidValue, hipMemPoolGetAttribute(pool, hipMemPoolAttr(9), &value));
  FAILS(hipErrorInvalidValue, hipMemPoolGetAttribute(pool, hipMemPoolAttrReleaseThreshold, nullptr));
  int policy[2] = {7, 7};
  OK(hipMemPoolGetAttribute(pool, hipMemPoolReuseAllowOpportunistic, policy));
  EXPECT(policy[0] == 1 && policy[1] == 7);

  hipMemAccessDesc grant{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtNone};
  FAILS(hipErrorInvalidDevice, hipMemPoolSetAccess(pool, &grant, 1));
  FAILS(hipErrorInvalidDevice, hipMemPoolSetAccess(pool, &grant, 99));
  FAILS(hipErrorInvalidValue, hipMemPoolSetAccess(pool, nullptr, 1));
  grant.location.id = 99;
  hipMemAccessFlags flags;
  FAILS(hipErrorInvalidValue, hipMemPoolGetAccess(&flags, pool, &grant.location));
}

void reset(hipMemPool_t initial) {
  hipMemPool_t pool = new_pool();
  char* pointers[] = {take(pool, MiB, nullptr), take(initial, MiB, nullptr)};
  set(initial, hipMemPoolAttrReleaseThreshold, UINT64_MAX);
  OK(hipDeviceSetMemPool(0, pool));
  OK(hipDeviceReset());
  if (!amd_differs("reset")) {
    EXPECT(current() == initial && reserved(initial) == 0 && figure(initial, hipMemPoolAttrReleaseThreshold) == 0);
    FAILS(hipErrorInvalidValue, hipMemPoolDestroy(pool));
    for (char* pointer : pointers) FAILS(hipErrorInvalidValue, hipFree(pointer));
  }
}

int main() {
  int supported;
  OK(hipDeviceGetAttribute(&supported, hipDeviceAttributeMemoryPoolsSupported, 0));
  hipMemPool_t initial;
  OK(hipDeviceGetDefaultMemPool(&initial, 0));
  EXPECT(supported == 1 && current() == initial);
  hipStream_t stream = new_stream();
  allocations(initial, stream);
  lifetimes(initial, stream);
  refusals(initial, stream);
  reset(initial);
}
