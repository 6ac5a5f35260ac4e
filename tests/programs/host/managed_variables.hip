// `__managed__` variables: before the runtime starts, on several devices, after a reset and in modules.
#include "expect.h"
#include "sections.h"

struct alignas(16384) Page {
  int words[5000];
};

__managed__ int counter = 40;
__managed__ Page page;
__managed__ double primes[3] = {2, 3, 5};

// Taken before the first HIP call.
int* early_address;

extern "C" __global__ void advance(int by) {
  atomicAdd(&counter, by);
  page.words[4999] += int(primes[2]);
}

__global__ void address_of_counter(int** out) { *out = &counter; }
__global__ void twice(int* value) { *value *= 2; }

void run(int by) {
  advance<<<1, 1>>>(by);
  OK(hipGetLastError());
  OK(hipDeviceSynchronize());
}

void is_managed_memory() {
  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, &primes[1]));
  if (!amd_differs("managed-variables")) EXPECT(attributes.type == hipMemoryTypeManaged && attributes.isManaged);
  int mostly = 0;
  OK(hipMemAdvise(&page, sizeof page, hipMemAdviseSetReadMostly, 0));
  OK(hipMemRangeGetAttribute(&mostly, 4, hipMemRangeAttributeReadMostly, &page, sizeof page));
  EXPECT(mostly == 1);
  OK(hipMemPrefetchAsync(&page, sizeof page, 0));
  OK(hipMemset(&page, 0, 8));
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFree(&counter));
  FAILS(hipErrorInvalidValue, hipMemset(&counter, 0, 5));
}

void is_a_symbol() {
  void* address;
  size_t size;
  OK(hipGetSymbolAddress(&address, HIP_SYMBOL(primes)));
  OK(hipGetSymbolSize(&size, HIP_SYMBOL(primes)));
  EXPECT(address == primes && size == sizeof primes);
  double seven = 7, got = 0;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(primes), &seven, 8, 8));
  OK(hipMemcpyFromSymbol(&got, HIP_SYMBOL(primes), 8, 16));
  EXPECT(primes[1] == 7 && got == primes[2]);
  FAILS(hipErrorInvalidValue, hipMemcpyToSymbol(HIP_SYMBOL(primes), &seven, 8, 17));
}

void each_load_of_a_module_has_its_own() {
  std::string image = section(read_file("/proc/self/exe"), ".hip_fatbin");
  for (int load = 0, before = counter; load < 2; load++) {
    hipModule_t module;
    hipFunction_t function;
    hipDeviceptr_t own;
    size_t size;
    OK(hipModuleLoadData(&module, image.data()));
    OK(hipModuleGetGlobal(&own, &size, module, "page"));
    EXPECT(size == sizeof page);
    OK(hipModuleGetGlobal(&own, &size, module, "counter"));
    int& value = *static_cast<int*>(own);
    EXPECT(size == 4 && value == 40);
    value = 100;
    int by = 3;
    void* arguments[] = {&by};
    OK(hipModuleGetFunction(&function, module, "advance"));
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr));
    OK(hipDeviceSynchronize());
    EXPECT(value == 106 && counter == before);
    OK(hipModuleUnload(module));
    FAILS(hipErrorInvalidValue, hipMemPtrGetInfo(own, &size));
  }
}

int main() {
  // This has an effect only because registering the variables did not start the runtime.
  setenv("HIP_SOFT_DEVICES", "2", 1);
  early_address = &counter;
  EXPECT(counter == 40 && primes[2] == 5 && page.words[4999] == 0);
  volatile uintptr_t address = reinterpret_cast<uintptr_t>(&page);
  EXPECT(address % alignof(Page) == 0);
  primes[2] = 11;
  if (!amd_differs("managed-variables")) is_managed_memory();

  int devices;
  hipDeviceProp_t properties;
  OK(hipGetDeviceCount(&devices));
  OK(hipGetDeviceProperties(&properties, 0));
  EXPECT(devices == 2 || !is_software(properties));
  for (int device = 0; device < devices; device++) {
    OK(hipSetDevice(device));
    counter = 1, page.words[4999] = 0;
    run(2);
    twice<<<1, 1>>>(early_address);
    run(1);
    EXPECT(counter == 7 && page.words[4999] == 22);
    Buffer<int*> seen(1);
    address_of_counter<<<1, 1>>>(seen.p);
    EXPECT(seen.read()[0] == early_address && &counter == early_address);
    if (!amd_differs("managed-variables")) is_a_symbol();
    each_load_of_a_module_has_its_own();
  }

  OK(hipSetDevice(0));
  OK(hipDeviceReset());
  counter++;
  run(2);
  EXPECT(counter == 10 && &counter == early_address);
  is_managed_memory();
}
