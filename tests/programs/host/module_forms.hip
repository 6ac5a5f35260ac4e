// One kernel in every form of image, from a file and from memory; then damaged copies.
// variant: clang-22 --offload-compress --offload-arch=gfx11-generic --offload-arch=gfx90a:xnack-
#include "expect.h"
#include "sections.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

using Image = std::string;

const unsigned char V4[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/v4.co"
}, V5[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/v5.co"
}, V6[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/v6.co"
}, PLAIN[] = {  // For gfx11-generic, gfx1100, gfx90a:xnack+ and gfx90a:xnack-, as are the next five.
#embed "../../../hip-core/crates/code-object/tests/fixtures/plain.bundle"
}, ZLIB1[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/zlib1.bundle"
}, ZLIB2[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/zlib2.bundle"
}, ZSTD1[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/zstd1.bundle"
}, ZSTD2[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/zstd2.bundle"
}, ZSTD3[] = {
#embed "../../../hip-core/crates/code-object/tests/fixtures/zstd3.bundle"
}, PTX[] = {
#embed "nvidia/count.ptx"
}, CUBIN[] = {
#embed "nvidia/count.cubin"
}, FATBIN[] = {
#embed "nvidia/count.fatbin"
};

template <size_t N>
Image image(const unsigned char (&bytes)[N]) { return Image(bytes, bytes + N); }

template <class T>
Image bytes_of(T value) { return Image(reinterpret_cast<char*>(&value), sizeof value); }

Image replaced(Image image, const Image& old, const Image& by) { return image.replace(image.find(old), old.size(), by); }

__device__ int counter = 7;
extern "C" __global__ void count() { counter *= 2; }

void counts_then_unloads(hipModule_t module) {
  hipFunction_t function;
  hipDeviceptr_t address;
  int value = 0;
  OK(hipModuleGetFunction(&function, module, "count"));
  OK(hipModuleGetGlobal(&address, nullptr, module, "counter"));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  OK(hipMemcpyDtoH(&value, address, sizeof value));
  EXPECT(value == 14);
  OK(hipModuleUnload(module));
}

void runs(const Image& image) {
  hipModule_t module;
  OK(load_as_file(&module, image));
  counts_then_unloads(module);
  OK(hipModuleLoadData(&module, image.data()));
  counts_then_unloads(module);
}

void is_refused(const Image& image, hipError_t code, const char* reason) {
  hipModule_t module;
  FAILS(code, load_as_file(&module, image));
  EXPECT(message_has(reason));
}

void amds_forms_run() {
  for (const Image& each : {image(V4), image(V5), image(V6), image(PLAIN), image(ZLIB1), image(ZLIB2), image(ZSTD1),
                            image(ZSTD2), image(ZSTD3)})
    runs(each);
  // Version 3 only widens the two sizes.
  const Image zlib = image(ZLIB2);
  runs("CCOB" + bytes_of(uint32_t(3)) + bytes_of(zlib.size() + 8) + bytes_of(sizeof PLAIN) + zlib.substr(16));
}

void the_target_decides() {
  const Image generic = replaced(image(PLAIN), "gfx1100", "gfx1030");
  runs(generic);
  const Image others = replaced(generic, "gfx11-generic", "gfx12-generic");
  is_refused(others, hipErrorInvalidImage, "gfx12-generic, gfx1030, gfx90a:xnack+, gfx90a:xnack-");
  // The device has no XNACK, so code that insists on it is passed over.
  const Image insisting = replaced(others, "amdhsa--gfx90a:xnack+", "amdhsa-gfx1100:xnack+");
  is_refused(insisting, hipErrorInvalidImage, "gfx1100:xnack+");

  if (amd_differs("joined-bundles")) return;
  for (const Image& last : {image(PLAIN), image(ZSTD3)}) {
    hipModule_t module;
    OK(load_as_file(&module, others + Image(4096 - others.size() % 4096, 0) + last));
    counts_then_unloads(module);
  }
}

void nvidias_forms_run_on_its_gpus_alone() {
  if (!on_nvidia()) {
    for (const Image& each : {image(PTX), image(CUBIN), image(FATBIN)}) is_refused(each, hipErrorInvalidImage, "NVIDIA GPU");
    return;
  }
  runs(image(PTX));
  runs(image(FATBIN));
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  if (std::strstr(properties.name, "H100")) runs(image(CUBIN));
  is_refused(image(CUBIN).substr(0, sizeof CUBIN - 1), hipErrorInvalidImage, "truncated");
  is_refused(image(FATBIN).substr(0, sizeof FATBIN - 1), hipErrorInvalidImage, "truncated");
  is_refused(replaced(image(PTX), "add.u32", "add.u99"), hipErrorInvalidImage, "line 11");
}

// The offsets are those that llvm-readelf prints for v5.co.
void damage_is_named() {
  is_refused(image(ZSTD3).replace(16, 8, bytes_of(size_t(1) << 40)), hipErrorInvalidImage, "limit of 2147483648");
  is_refused(image(V5).replace(image(V5).find("amdhsa.kernels") + 15, 99, Image(99, '\x91')), hipErrorInvalidImage, "limit of 16 levels");
  is_refused(image(V5).replace(0xa80 + 19, 1, "\1"), hipErrorInvalidImage, "`count` at offset 0xa80");

  hipModule_t module;
  hipFunction_t function;
  OK(hipModuleLoadData(&module, image(V5).replace(0xd00, 4, Image(4, '\xff')).data()));
  OK(hipModuleGetFunction(&function, module, "count"));
  FAILS(hipErrorNotSupported, hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  EXPECT(message_has("`count`") && message_has("offset 0x1d00"));
  OK(hipModuleUnload(module));
}

// Asking for a kernel's attributes compiles it for the device, and runs nothing.
void random_damage_is_survived() {
  int compiled = 0;
  for (uint32_t seed = 0; seed < 300; seed++) {
    Image damaged = image(V5);
    damaged[mix(seed) % 0xe00] ^= 1 << seed % 8;
    hipModule_t module;
    hipFunction_t function;
    int registers;
    if (load_as_file(&module, damaged) == hipSuccess) {
      if (hipModuleGetFunction(&function, module, seed % 2 ? "scale" : "count") == hipSuccess)
        compiled += hipFuncGetAttribute(&registers, HIP_FUNC_ATTRIBUTE_NUM_REGS, function) == hipSuccess;
      OK(hipModuleUnload(module));
    }
    if (hipGetLastError() != hipSuccess) EXPECT(last_message().find("bug") == Image::npos);
  }
  EXPECT(compiled > 100 && compiled < 300);
}

int main(int, char** argv) {
  amds_forms_run();
  the_target_decides();
  nvidias_forms_run_on_its_gpus_alone();
  if (!amd_differs("damaged-code")) {
    damage_is_named();
    random_damage_is_survived();
  }

  int value = 0;
  runs(section(read_file(argv[0]), ".hip_fatbin"));
  count<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&value, counter, sizeof value));
  EXPECT(value == 14);
}
