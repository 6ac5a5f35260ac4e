// A pool's allocations in another process, and in the one that exported them.
#include "pools.h"
#include "processes.h"

constexpr auto FD = hipMemHandleTypePosixFileDescriptor;
constexpr size_t SIZE = 1000;

hipError_t import_pool(hipMemPool_t* pool, int file) {
  return hipMemPoolImportFromShareableHandle(pool, reinterpret_cast<void*>(intptr_t(file)), FD, 0);
}

void importer() {
  Link parent{0};
  hipMemPool_t pool;
  OK(import_pool(&pool, parent.pass()));
  auto data = parent.receive<hipMemPoolPtrExportData>(), forged = data;
  void* bytes;
  forged.reserved[40] ^= 1;
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipMemPoolImportPointer(&bytes, pool, &forged));
  OK(hipMemPoolImportPointer(&bytes, pool, &data));
  EXPECT(all_are(bytes, SIZE, 1, nullptr));
  OK(hipMemsetAsync(bytes, 2, SIZE, nullptr));
  OK(hipFreeAsync(bytes, nullptr));
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFree(bytes));
  OK(hipDeviceSynchronize());
  parent.meet();
  parent.meet();
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipMemPoolImportPointer(&bytes, pool, &data));
  OK(hipMemPoolDestroy(pool));
}

int main(int count, char**) {
  if (count > 1) return importer(), 0;
  Child child("importer");
  int types, file;
  OK(hipDeviceGetAttribute(&types, hipDeviceAttributeMemoryPoolSupportedHandleTypes, 0));
  EXPECT(types == FD);
  hipMemPoolProps props = pool_on(0);
  props.handleTypes = FD;
  hipMemPool_t pool, twin;
  OK(hipMemPoolCreate(&pool, &props));
  FAILS(hipErrorInvalidValue, hipMemPoolExportToShareableHandle(&file, new_pool(), FD, 0));
  FAILS(hipErrorInvalidValue, hipMemPoolExportToShareableHandle(&file, pool, hipMemHandleTypeNone, 0));
  FAILS(hipErrorInvalidValue, hipMemPoolExportToShareableHandle(&file, pool, FD, 1));
  if (!amd_differs("stale-handles"))
    for (int stranger : {child.end, -1, 9999}) FAILS(hipErrorInvalidValue, import_pool(&twin, stranger));
  OK(hipMemPoolExportToShareableHandle(&file, pool, FD, 0));

  char *neighbour = take(pool, SIZE, nullptr), *bytes = take(pool, SIZE, nullptr);
  for (char* each : {neighbour, bytes}) OK(hipMemsetAsync(each, 1, SIZE, nullptr));
  OK(hipDeviceSynchronize());
  hipMemPoolPtrExportData data;
  FAILS(hipErrorOutOfMemory, hipMemPoolExportPointer(&data, &types));
  OK(hipMemPoolExportPointer(&data, bytes));
  child.pass(file);
  child.send(data);
  child.meet();
  EXPECT(all_are(bytes, SIZE, 2, nullptr) && all_are(neighbour, SIZE, 1, nullptr));

  void* again;
  OK(import_pool(&twin, file));
  OK(hipMemPoolImportPointer(&again, twin, &data));
  EXPECT(all_are(again, SIZE, 2, nullptr));
  OK(hipFree(again));
  EXPECT(used(pool) == 2 * SIZE);
  for (char* each : {neighbour, bytes}) OK(hipFree(each));
  child.meet();
  child.join();
}
