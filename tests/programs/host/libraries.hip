// Libraries and their kernels, on this program's own bundle and on PTX.
#include <unistd.h>

#include "expect.h"
#include "sections.h"

__device__ int step = 1;

extern "C" __global__ void twice(int* data) { data[threadIdx.x] *= 2; }
extern "C" __global__ void add(int* data) { data[threadIdx.x] += step; }

const char* const PTX_ADD = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry add(.param .u64 data) {
  .reg .b64 %p; .reg .b32 %t;
  ld.param.u64 %p, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %p, %t, 4, %p;
  red.add.u32 [%p], 1;
  ret;
}
)";
const char* const PTX_TWICE = R"(
.visible .entry twice(.param .u64 data) {
  .reg .b64 %p; .reg .b32 %t;
  ld.param.u64 %p, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %p, %t, 4, %p;
  ld.u32 %t, [%p]; add.u32 %t, %t, %t; st.u32 [%p], %t;
  ret;
}
)";

// The header declares these twice, and null options suit both.
hipJitOption* const NO_JIT = nullptr;
hipLibraryOption* const NO_OPTIONS = nullptr;

hipError_t load(hipLibrary_t* library, const void* image, unsigned jit_options = 0) {
  return hipLibraryLoadData(library, image, NO_JIT, nullptr, jit_options, NO_OPTIONS, nullptr, 0);
}

hipError_t load_file(hipLibrary_t* library, const char* path) {
  return hipLibraryLoadFromFile(library, path, NO_JIT, nullptr, 0, NO_OPTIONS, nullptr, 0);
}

void runs_then_unloads(hipLibrary_t library) {
  unsigned count;
  OK(hipLibraryGetKernelCount(&count, library));
  EXPECT(count == 2);

  hipKernel_t all[3] = {}, kernel;
  OK(hipLibraryEnumerateKernels(all, 0, library));
  EXPECT(!all[0]);
  OK(hipLibraryEnumerateKernels(all, 1, library));
  EXPECT(all[0] && !all[1]);
  OK(hipLibraryEnumerateKernels(all, 3, library));
  EXPECT(all[1] && !all[2]);
  const char* names[] = {"add", "twice"};
  for (int i = 0; i < 2; i++) {
    const char* name;
    hipLibrary_t owner;
    OK(hipLibraryGetKernel(&kernel, library, names[i]));
    OK(hipKernelGetName(&name, kernel));
    OK(hipKernelGetLibrary(&owner, kernel));
    EXPECT(kernel == all[i] && !std::strcmp(name, names[i]) && owner == library);
  }
  FAILS(hipErrorNotFound, hipLibraryGetKernel(&kernel, library, "absent"));
  EXPECT(message_has("absent"));

  Buffer<int> data(std::vector<int>{1, 2, 3});
  void* arguments[] = {&data.p};
  OK(hipLaunchKernel(all[0], 1, 3, arguments, 0, nullptr));
  OK(hipModuleLaunchKernel(reinterpret_cast<hipFunction_t>(all[1]), 1, 1, 1, 3, 1, 1, 0, nullptr, arguments, nullptr));
  OK(hipLibraryUnload(library));
  EXPECT(data.read() == std::vector<int>{4, 6, 8});

  if (!amd_differs("stale-handles")) {
    FAILS(hipErrorInvalidHandle, hipKernelGetName(names, all[0]));
    FAILS(hipErrorInvalidHandle, hipLibraryGetKernelCount(&count, library));
    FAILS(hipErrorInvalidHandle, hipLibraryUnload(library));
    FAILS(hipErrorInvalidDeviceFunction, hipLaunchKernel(all[0], 1, 3, arguments, 0, nullptr));
  }
}

void loads_in_every_way(const std::string& image) {
  hipLibrary_t library;
  std::string scratch = image;
  OK(load(&library, scratch.data()));
  if (!amd_differs("library-images")) std::fill(scratch.begin(), scratch.end(), 0);  // The caller may reuse its memory at once.
  runs_then_unloads(library);

  char path[] = "/tmp/hip-library-XXXXXX";
  int file = mkstemp(path);
  EXPECT(write(file, image.data(), image.size()) == ssize_t(image.size()));
  close(file);
  hipError_t status = load_file(&library, path);
  if (!amd_differs("library-images")) unlink(path);
  OK(status);
  runs_then_unloads(library);
  unlink(path);

  hipModule_t module;
  hipFunction_t function;
  unsigned count;
  OK(hipModuleLoadFatBinary(&module, image.data()));
  OK(hipModuleGetFunctionCount(&count, module));
  EXPECT(count == 2);
  OK(hipModuleGetFunction(&function, module, "add"));
  FAILS(hipErrorInvalidHandle, hipKernelGetLibrary(&library, reinterpret_cast<hipKernel_t>(function)));
  FAILS(hipErrorInvalidValue, hipModuleGetFunctionCount(nullptr, module));
  OK(hipModuleUnload(module));
  FAILS(hipErrorNotFound, hipModuleGetFunctionCount(&count, module));
}

hipError_t add_ptx(hipLinkState_t link, std::string ptx) {
  return hipLinkAddData(link, hipJitInputPtx, ptx.data(), ptx.size(), nullptr, 0, nullptr, nullptr);
}

hipError_t add_ptx_file(hipLinkState_t link, std::string ptx) {
  char path[] = "/tmp/hip-link-XXXXXX";
  int file = mkstemp(path);
  EXPECT(write(file, ptx.data(), ptx.size()) == ssize_t(ptx.size()));
  close(file);
  hipError_t status = hipLinkAddFile(link, hipJitInputPtx, path, 0, nullptr, nullptr);
  unlink(path);
  return status;
}

void nvidia_links_ptx_into_a_cubin() {
  std::string first = PTX_ADD, second = first.substr(0, first.find(".visible")) + PTX_TWICE;
  loads_in_every_way(first + PTX_TWICE);

  hipLinkState_t link;
  void* cubin;
  size_t size;
  OK(hipLinkCreate(0, nullptr, nullptr, &link));
  OK(add_ptx(link, first));
  OK(add_ptx_file(link, second));
  OK(hipLinkComplete(link, &cubin, &size));
  loads_in_every_way({static_cast<char*>(cubin), size});
  OK(add_ptx(link, first));
  FAILS(hipErrorInvalidConfiguration, hipLinkComplete(link, &cubin, &size));
  EXPECT(message_has("add"));
  OK(hipLinkDestroy(link));
}

int main(int, char** argv) {
  std::string bundle = section(read_file(argv[0]), ".hip_fatbin");
  loads_in_every_way(bundle);
  loads_in_every_way(bundle.substr(bundle.find(ELFMAG)));

  if (on_nvidia()) {
    nvidia_links_ptx_into_a_cubin();
  } else {
    hipLinkState_t link;
    OK(hipLinkCreate(0, nullptr, nullptr, &link));
    FAILS(hipErrorInvalidValue, add_ptx(link, PTX_ADD));
    FAILS(hipErrorInvalidValue, add_ptx_file(link, PTX_ADD));
    OK(hipLinkDestroy(link));
  }

  hipLibrary_t library;
  hipKernel_t kernel;
  hipModule_t module;
  unsigned count;
  const char* name;
  FAILS(hipErrorInvalidValue, load(nullptr, bundle.data()));
  FAILS(hipErrorInvalidValue, load(&library, nullptr));
  FAILS(hipErrorInvalidValue, load(&library, bundle.data(), 1));
  if (!amd_differs("bad-arguments")) FAILS(hipErrorInvalidValue, load_file(&library, nullptr));
  FAILS(hipErrorInvalidValue, load_file(&library, "/no/such/library"));
  EXPECT(message_has("/no/such/library"));
  FAILS(hipErrorInvalidHandle, hipLibraryUnload(nullptr));
  FAILS(hipErrorInvalidValue, hipLibraryGetKernel(&kernel, nullptr, "add"));
  FAILS(hipErrorInvalidValue, hipLibraryGetKernelCount(&count, nullptr));
  FAILS(hipErrorInvalidValue, hipKernelGetName(&name, nullptr));
  FAILS(hipErrorInvalidValue, hipKernelGetLibrary(&library, nullptr));
  FAILS(hipErrorInvalidValue, hipModuleLoadFatBinary(&module, nullptr));
  FAILS(hipErrorInvalidHandle, hipModuleGetFunctionCount(&count, nullptr));

  // A faulty image shows at its first use.
  OK(load(&library, "This text is neither a bundle nor a code object."));
  FAILS(hipErrorInvalidValue, hipLibraryEnumerateKernels(nullptr, 1, library));
  FAILS(hipErrorInvalidImage, hipLibraryGetKernel(&kernel, library, "add"));
  OK(hipLibraryUnload(library));

  // A reset ends a library's kernels, and the library loads afresh.
  OK(load(&library, bundle.data()));
  OK(hipLibraryGetKernel(&kernel, library, "add"));
  OK(hipDeviceReset());
  if (!amd_differs("reset")) FAILS(hipErrorInvalidHandle, hipKernelGetName(&name, kernel));
  runs_then_unloads(library);
}
