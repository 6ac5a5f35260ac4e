// The module API, on this program's own bundle and on damaged copies of it.
#include <elf.h>

#include "expect.h"
#include "sections.h"

__device__ int bias = 100;
// The file holds no bytes for this.
__device__ char zeros[5000];

extern "C" __global__ void affine(short scale, int* data) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = scale * tile[blockDim.x - 1 - threadIdx.x] + bias;
}

// Each load has its own globals, so this also shows that earlier ones left no trace.
void runs_then_unloads(hipModule_t module) {
  hipFunction_t function;
  hipDeviceptr_t global;
  size_t size;
  OK(hipModuleGetFunction(&function, module, "affine"));
  OK(hipModuleGetGlobal(&global, &size, module, "zeros"));
  std::vector<char> first(size, 1);
  OK(hipMemcpyDtoH(first.data(), global, size));
  EXPECT(first == std::vector<char>(sizeof zeros));
  OK(hipMemsetD8(global, 0xff, size));
  OK(hipModuleGetGlobal(&global, &size, module, "bias"));
  OK(hipModuleGetGlobal(nullptr, &size, module, "bias"));
  EXPECT(size == sizeof(int));

  Buffer<int> data(std::vector<int>{1, 2, 3});
  struct {
    short scale;
    int* data;
  } packed{2, data.p};
  void* pointers[] = {&packed.scale, &packed.data};
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 3, 1, 1, 12, nullptr, pointers, nullptr));
  EXPECT(data.read() == std::vector<int>{106, 104, 102});

  int one = 1;
  size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  OK(hipMemcpyHtoD(global, &one, sizeof one));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 3, 1, 1, 12, nullptr, nullptr, extra));
  FAILS(hipErrorInvalidValue, hipModuleLaunchKernel(function, 1, 1, 1, 3, 1, 1, 12, nullptr, pointers, extra));

  hipFunction_t missing;
  FAILS(hipErrorNotFound, hipModuleGetFunction(&missing, module, "absent"));
  EXPECT(message_has("absent"));
  FAILS(hipErrorNotFound, hipModuleGetGlobal(&global, &size, module, "absent"));

  OK(hipModuleUnload(module));
  EXPECT(data.read() == std::vector<int>{205, 209, 213});
  if (!amd_differs("stale-handles")) {
    EXPECT(hipModuleLaunchKernel(function, 1, 1, 1, 3, 1, 1, 12, nullptr, pointers, nullptr) != hipSuccess);
    EXPECT(hipModuleUnload(module) != hipSuccess);
  }
}

int main(int, char** argv) {
  std::string program = read_file(argv[0]), bundle = section(program, ".hip_fatbin");
  std::string code_object = bundle.substr(bundle.find(ELFMAG));
  hipModule_t module, neighbour;
  // While this stays, a driver keeps the page that the others share with it, and does not clear it.
  OK(hipModuleLoadData(&neighbour, bundle.data()));
  for (const std::string& image : {bundle, code_object}) {
    std::string scratch = image;
    OK(hipModuleLoadData(&module, scratch.data()));
    std::fill(scratch.begin(), scratch.end(), 0);  // The caller may reuse its memory at once.
    runs_then_unloads(module);
    OK(load_as_file(&module, image));
    runs_then_unloads(module);
  }
  OK(hipModuleLoadDataEx(&module, bundle.data(), 0, nullptr, nullptr));
  runs_then_unloads(module);

  // The program's own copy of the kernel has a handle too.
  hipFunction_t function;
  Buffer<int> data(std::vector<int>{1});
  short scale = 5;
  void* arguments[] = {&scale, &data.p};
  OK(hipGetFuncBySymbol(&function, reinterpret_cast<const void*>(affine)));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 4, nullptr, arguments, nullptr));
  EXPECT(data.read()[0] == 105);

  FAILS(hipErrorInvalidValue, hipModuleLoadData(&module, nullptr));
  FAILS(hipErrorFileNotFound, hipModuleLoad(&module, "/no/such/module"));
  EXPECT(message_has("/no/such/module"));
  FAILS(hipErrorInvalidImage, hipModuleLoadData(&module, "This text is neither a bundle nor a code object."));
  FAILS(hipErrorInvalidImage, load_as_file(&module, program));
  if (!amd_differs("damaged-code")) {
    FAILS(hipErrorInvalidImage, load_as_file(&module, code_object.substr(0, code_object.size() / 2)));
    FAILS(hipErrorInvalidImage, load_as_file(&module, bundle.substr(0, bundle.size() - code_object.size() / 2)));
    EXPECT(message_has("gfx1100"));
  }

  std::string other = bundle;
  other.replace(other.find("gfx1100"), 7, "gfx1010");
  other[other.find(ELFMAG) + offsetof(Elf64_Ehdr, e_flags)] = 0x33;
  FAILS(hipErrorInvalidImage, hipModuleLoadData(&module, other.data()));
  EXPECT(message_has("gfx1010") && message_has("gfx1100"));
  FAILS(hipErrorNoBinaryForGpu, hipModuleLoadData(&module, other.substr(other.find(ELFMAG)).data()));
  EXPECT(message_has("gfx1010") && message_has("gfx1100"));
}
