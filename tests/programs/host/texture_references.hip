// `texture<>` variables, in this program's fat binary and in the same code loaded as a module.
#include "sampling.h"
#include "sections.h"

texture<float, 1> line;
texture<float, 2> plane;
texture<uchar4, 2, hipReadModeNormalizedFloat> picture;
__device__ int not_a_texture;

// HIP's headers have no surface references, but the compiler still registers one.
template <class T, int dimensions>
struct __attribute__((device_builtin_surface_type)) surface : surfaceReference {};
surface<void, 2> canvas;

extern "C" {
__global__ void read_line(float* out, float x, float) { *out = tex1Dfetch(line, int(x)); }
__global__ void read_plane(float* out, float x, float y) { *out = tex2D(plane, x, y); }
__global__ void read_level(float* out, float level, float) { *out = tex2DLod(plane, 0.5f, 0.5f, level); }
__global__ void read_picture(float* out, float x, float y) { *out = tex2D(picture, x, y).w; }
__global__ void read_canvas(float* out, int x, int y) { surf2Dread(out, canvas.surfaceObject, 4 * x, y); }
}

size_t offset;

void binding_memory_gives_the_offset(float* memory) {
  OK(hipBindTexture(nullptr, line, memory, 4 * 10));
  EXPECT(result(read_line, 9, 0) == 9);
  EXPECT(result(read_line, 10, 0) == 0 || amd_differs("fetches-past-the-end"));
  if (!amd_differs("binding-offsets")) {
    OK(hipBindTexture(&offset, line, memory));
    EXPECT(offset == 0 && result(read_line, 1023, 0) == 1023 && result(read_line, 1024, 0) == 0);
    OK(hipBindTexture(&offset, line, memory + 131, 4 * 10));
    EXPECT(offset == 12 && result(read_line, 3 + 9, 0) == 140 && result(read_line, 3 + 10, 0) == 0);
  }

  if (!amd_differs("failed-bindings")) {
    REFUSED(hipErrorInvalidValue, "no offset", hipBindTexture(nullptr, line, memory + 1, 4));
    REFUSED(hipErrorInvalidValue, "of a texel", hipBindTexture(&offset, line, (char*)memory + 1, 4));
    REFUSED(hipErrorInvalidValue, "allocation of 4096", hipBindTexture(&offset, line, memory, 4100));
  }
  FAILS(hipErrorNotFound, hipBindTexture(&offset, line, nullptr, 4));
  FAILS(hipErrorInvalidValue, hipBindTexture(&offset, &line, memory, nullptr, 4));
  if (!amd_differs("failed-bindings"))
    FAILS(hipErrorInvalidChannelDescriptor, hipBindTexture(&offset, line, memory, hipChannelFormatDesc{-1}, 4));
  FAILS(hipErrorInvalidSymbol, hipBindTexture(&offset, nullptr, memory, &F32, 4));
  textureReference unregistered = line;
  FAILS(hipErrorInvalidSymbol, hipBindTexture(&offset, &unregistered, memory, &F32, 4));
  FAILS(hipErrorNotFound, hipTexRefSetAddress(&offset, &unregistered, memory, 4));

  // None of those has disturbed the binding.
  if (!amd_differs("binding-offsets")) {
    offset = 0;
    OK(hipGetTextureAlignmentOffset(&offset, &line));
    EXPECT(offset == 12 && result(read_line, 3, 0) == 131);
  }
  FAILS(hipErrorInvalidValue, hipGetTextureAlignmentOffset(nullptr, &line));
  FAILS(hipErrorInvalidTexture, hipGetTextureAlignmentOffset(&offset, nullptr));

  if (!amd_differs("binding-offsets")) {
    OK(hipBindTexture2D(&offset, &plane, memory + 2, &F32, 10, 4, 256));
    EXPECT(offset == 8 && result(read_plane, 2 + 9.5f, 3.5f) == 2 + 9 + 3 * 64);
  }
  FAILS(hipErrorUnknown, hipBindTexture2D(&offset, nullptr, memory, &F32, 10, 4, 256));
  FAILS(hipErrorNotFound, hipBindTexture2D(&offset, &plane, nullptr, &F32, 10, 4, 256));
  FAILS(hipErrorInvalidValue, hipBindTexture2D(&offset, &plane, memory, &F32, 64, 4, 0));
}

void binding_an_array_takes_the_fields(hipArray_t grid, hipMipmappedArray_t levels) {
  plane.filterMode = hipFilterModeLinear;
  OK(hipBindTextureToArray(plane, grid));
  EXPECT(result(read_plane, 2.0f, 1.5f) == 6.5f);
  hipResourceDesc resource;
  hipTextureObject_t object = plane.textureObject;
  OK(hipGetTextureObjectResourceDesc(&resource, object));
  EXPECT(resource.res.array.array == grid);
  OK(hipUnbindTexture(plane));
  OK(hipUnbindTexture(plane));
  EXPECT(plane.textureObject == nullptr);
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipGetTextureObjectResourceDesc(&resource, object));
  FAILS(hipErrorInvalidValue, hipUnbindTexture(nullptr));

  // The float 1.0 is the bytes 0, 0, 128 and 63.
  OK(hipBindTextureToArray(picture, grid, picture.channelDesc));
  EXPECT(near<float>({result(read_picture, 1.5f, 0.5f)}, {63 / 255.0f}, 1e-4));
  if (!amd_differs("failed-bindings"))
    REFUSED(hipErrorInvalidValue, "8 bytes", hipBindTextureToArray(plane, grid, hipCreateChannelDesc<float2>()));
  FAILS(hipErrorInvalidValue, hipBindTextureToArray(nullptr, grid, &F32));
  FAILS(hipErrorInvalidValue, hipBindTextureToArray(&plane, nullptr, &F32));
  FAILS(hipErrorInvalidValue, hipBindTextureToArray(&plane, grid, nullptr));

  if (levels) {
    FAILS(hipErrorInvalidChannelDescriptor, hipBindTextureToMipmappedArray(plane, levels));
    plane.normalized = 1;
    plane.maxMipmapLevelClamp = 3;
    OK(hipBindTextureToMipmappedArray(plane, levels));
    EXPECT(result(read_level, 2, 0) == 30);
    FAILS(hipErrorInvalidSymbol, hipBindTextureToMipmappedArray(nullptr, levels, &F32));
    FAILS(hipErrorInvalidValue, hipBindTextureToMipmappedArray(&plane, nullptr, &F32));
  }

  const textureReference* found;
  OK(hipGetTextureReference(&found, &plane));
  EXPECT(found == &plane);
  FAILS(hipErrorInvalidValue, hipGetTextureReference(nullptr, &plane));
}

void a_queued_launch_keeps_the_binding_that_it_was_made_under(float* memory) {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  Buffer<uint32_t> state(1);
  Buffer<float> out(1);
  OK(hipBindTexture(nullptr, line, memory + 128, 4));
  slow_step<><<<1, 1, 0, stream>>>(state.p);
  read_line<<<1, 1, 0, stream>>>(out.p, 0, 0);
  OK(hipBindTexture(nullptr, line, memory + 256, 4));
  OK(hipStreamSynchronize(stream));
  EXPECT(out.read()[0] == 128);
  OK(hipStreamDestroy(stream));
}

void a_surface_reference_is_a_symbol(hipArray_t grid) {
  hipResourceDesc resource = over(grid);
  hipSurfaceObject_t object;
  OK(hipCreateSurfaceObject(&object, &resource));
  OK(hipMemcpyToSymbol(static_cast<const void*>(&canvas), &object, sizeof object));
  EXPECT(result(read_canvas, 4, 1) == 9);
  OK(hipDestroySurfaceObject(object));
}

float run(hipModule_t module, const char* name, float x, float y = 0) {
  hipFunction_t function;
  Buffer<float> out(1);
  void* arguments[] = {&out.p, &x, &y};
  OK(hipModuleGetFunction(&function, module, name));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  return out.read()[0];
}

void a_module_binds_memory(hipModule_t module, float* memory) {
  textureReference *ref, *again;
  OK(hipModuleGetTexRef(&ref, module, "line"));
  OK(hipModuleGetTexRef(&again, module, "line"));
  EXPECT(ref != &line && (ref == again || amd_differs("one-reference")));
  FAILS(hipErrorNotFound, hipModuleGetTexRef(&again, module, "absent"));
  REFUSED(hipErrorNotFound, "not a texture", hipModuleGetTexRef(&again, module, "not_a_texture"));
  FAILS(hipErrorInvalidValue, hipModuleGetTexRef(&again, module, ""));
  FAILS(hipErrorInvalidValue, hipModuleGetTexRef(nullptr, module, "line"));
  FAILS(hipErrorInvalidHandle, hipModuleGetTexRef(&again, nullptr, "line"));

  hipDeviceptr_t address;
  hipArray_t array;
  REFUSED(hipErrorInvalidValue, "not bound", hipTexRefGetAddress(&address, ref));
  int skew = !amd_differs("binding-offsets");
  OK(hipTexRefSetAddress(&offset, ref, memory + skew, 400));
  OK(hipTexRefGetAddress(&address, ref));
  EXPECT(offset == 4 * skew && address == memory + skew && run(module, "read_line", 7) == 7);
  REFUSED(hipErrorInvalidValue, "hipResourceTypeLinear", hipTexRefGetArray(&array, ref));
  OK(hipTexRefSetAddress(nullptr, ref, memory, 400));
  OK(hipTexRefSetFormat(ref, HIP_AD_FORMAT_FLOAT, 4));
  if (!amd_differs("settings-after-binding")) EXPECT(run(module, "read_line", 7) == 28);
  if (!amd_differs("failed-bindings")) {
    OK(hipTexRefSetFormat(ref, HIP_AD_FORMAT_FLOAT, 3));
    FAILS(hipErrorInvalidChannelDescriptor, hipTexRefSetAddress(nullptr, ref, memory, 400));
  }

  OK(hipModuleGetTexRef(&ref, module, "plane"));
  HIP_ARRAY_DESCRIPTOR rows{10, 4, HIP_AD_FORMAT_FLOAT, 1};
  OK(hipTexRefSetAddress2D(ref, &rows, memory, 512));
  OK(hipTexRefGetAddress(&address, ref));
  EXPECT(address == memory && run(module, "read_plane", 99, 2.5f) == 265);
  if (!amd_differs("failed-bindings"))
    REFUSED(hipErrorInvalidValue, "pitchInBytes", hipTexRefSetAddress2D(ref, &rows, memory, 40));
  FAILS(hipErrorInvalidValue, hipTexRefSetAddress2D(ref, nullptr, memory, 512));
}

void settings_apply_to_what_is_bound(hipModule_t module, hipArray_t grid, hipMipmappedArray_t levels) {
  textureReference* ref;
  OK(hipModuleGetTexRef(&ref, module, "plane"));
  OK(hipTexRefSetFormat(ref, HIP_AD_FORMAT_SIGNED_INT8, 2));
  REFUSED(hipErrorInvalidValue, "HIP_TRSA_OVERRIDE_FORMAT", hipTexRefSetArray(ref, grid, 0));
  FAILS(hipErrorInvalidValue, hipTexRefSetArray(ref, nullptr, HIP_TRSA_OVERRIDE_FORMAT));
  OK(hipTexRefSetArray(ref, grid, HIP_TRSA_OVERRIDE_FORMAT));
  hipArray_t array;
  hipArray_Format format;
  int channels, anisotropy;
  OK(hipTexRefGetArray(&array, ref));
  OK(hipTexRefGetFormat(&format, &channels, ref));
  EXPECT(array == grid && format == HIP_AD_FORMAT_FLOAT && channels == 1);
  EXPECT(run(module, "read_plane", 2, 1.5f) == 7);

  if (amd_differs("settings-after-binding")) return;
  OK(hipTexRefSetFilterMode(ref, hipFilterModeLinear));
  EXPECT(run(module, "read_plane", 2, 1.5f) == 6.5f);
  float border[] = {-3, 2, 1, 0.5f}, colour[4];
  OK(hipTexRefSetAddressMode(ref, 1, hipAddressModeBorder));
  OK(hipTexRefSetBorderColor(ref, border));
  EXPECT(run(module, "read_plane", 2, 9) == -3);
  OK(hipTexRefSetFlags(ref, HIP_TRSF_NORMALIZED_COORDINATES | HIP_TRSF_READ_AS_INTEGER));
  EXPECT(run(module, "read_plane", 0.5f, 0.5f) == 7);

  hipMipmappedArray_t bound;
  FAILS(hipErrorInvalidValue, hipTexRefGetMipMappedArray(&bound, ref));
  FAILS(hipErrorInvalidValue, hipTexRefSetMipmappedArray(ref, levels, 2));
  FAILS(hipErrorInvalidValue, hipTexRefSetMipmappedArray(ref, nullptr, HIP_TRSA_OVERRIDE_FORMAT));
  OK(hipTexRefSetMipmappedArray(ref, levels, HIP_TRSA_OVERRIDE_FORMAT));
  OK(hipTexRefSetAddressMode(ref, 1, hipAddressModeMirror));
  OK(hipTexRefSetMipmapLevelClamp(ref, 0.5f, 2));
  OK(hipTexRefSetMipmapFilterMode(ref, hipFilterModeLinear));
  OK(hipTexRefSetMipmapLevelBias(ref, -1));
  OK(hipTexRefSetMaxAnisotropy(ref, 2));
  std::vector<float> got{run(module, "read_level", 0), run(module, "read_level", 2), run(module, "read_level", 9)};
  EXPECT(near(got, {15, 20, 30}, 0.01));

  hipTextureFilterMode filter, mip_filter;
  hipTextureAddressMode mode;
  unsigned flags;
  float bias, least, most;
  OK(hipTexRefGetMipMappedArray(&bound, ref));
  OK(hipTexRefGetFilterMode(&filter, ref));
  OK(hipTexRefGetMipmapFilterMode(&mip_filter, ref));
  OK(hipTexRefGetAddressMode(&mode, ref, 1));
  OK(hipTexRefGetBorderColor(colour, ref));
  OK(hipTexRefGetFlags(&flags, ref));
  OK(hipTexRefGetMaxAnisotropy(&anisotropy, ref));
  OK(hipTexRefGetMipmapLevelBias(&bias, ref));
  OK(hipTexRefGetMipmapLevelClamp(&least, &most, ref));
  EXPECT(bound == levels && filter == hipFilterModeLinear && mip_filter == filter && mode == hipAddressModeMirror);
  EXPECT(std::equal(border, border + 4, colour) && anisotropy == 2 && bias == -1 && least == 0.5f && most == 2);
  EXPECT(flags == (HIP_TRSF_NORMALIZED_COORDINATES | HIP_TRSF_READ_AS_INTEGER));

  // These flags do not suit a mipmapped array, so they wait for the next binding.
  OK(hipTexRefSetFlags(ref, 0));
  EXPECT(near<float>({run(module, "read_level", 9)}, {30}, 0.01));

  for (int dim : {-1, 3}) {
    REFUSED(hipErrorInvalidValue, "axes 0 to 2", hipTexRefSetAddressMode(ref, dim, mode));
    FAILS(hipErrorInvalidValue, hipTexRefGetAddressMode(&mode, ref, dim));
  }
  for (hipError_t status : {
           hipTexRefSetAddress(&offset, nullptr, colour, 4), hipTexRefSetArray(nullptr, grid, 1),
           hipTexRefSetMipmappedArray(nullptr, levels, 1), hipTexRefSetAddressMode(nullptr, 0, mode),
           hipTexRefSetBorderColor(nullptr, border), hipTexRefSetBorderColor(ref, nullptr),
           hipTexRefSetFilterMode(nullptr, filter), hipTexRefSetFlags(nullptr, 0),
           hipTexRefSetFormat(nullptr, format, 1), hipTexRefSetMaxAnisotropy(nullptr, 1),
           hipTexRefSetMipmapFilterMode(nullptr, filter), hipTexRefSetMipmapLevelBias(nullptr, 0),
           hipTexRefSetMipmapLevelClamp(nullptr, 0, 1), hipTexRefGetAddress(nullptr, ref),
           hipTexRefGetArray(&array, nullptr), hipTexRefGetMipMappedArray(nullptr, ref),
           hipTexRefGetBorderColor(nullptr, ref), hipTexRefGetFilterMode(&filter, nullptr),
           hipTexRefGetFlags(nullptr, ref), hipTexRefGetFormat(&format, nullptr, ref),
           hipTexRefGetMaxAnisotropy(nullptr, ref), hipTexRefGetMipmapFilterMode(nullptr, ref),
           hipTexRefGetMipmapLevelBias(&bias, nullptr), hipTexRefGetMipmapLevelClamp(&least, nullptr, ref)})
    EXPECT(status == hipErrorInvalidValue);
  EXPECT(hipGetLastError() == hipErrorInvalidValue);

  hipTextureObject_t object = ref->textureObject;
  OK(hipModuleUnload(module));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidValue, hipDestroyTextureObject(object));
  if (!amd_differs("stale-handles")) FAILS(hipErrorNotFound, hipTexRefSetArray(ref, grid, HIP_TRSA_OVERRIDE_FORMAT));
}

void each_device_has_its_own_binding(float* memory) {
  OK(hipBindTexture(nullptr, line, memory, 16));
  OK(hipSetDevice(1));
  REFUSED(hipErrorInvalidValue, "the texels are on", hipBindTexture(nullptr, line, memory, 16));
  Buffer<float> other(ramp(4, 70));
  OK(hipBindTexture(nullptr, line, other.p, 16));
  EXPECT(result(read_line, 1, 0) == 71);
  OK(hipDeviceEnablePeerAccess(0, 0));
  OK(hipBindTexture(nullptr, line, memory + 64, 16));
  EXPECT(result(read_line, 1, 0) == 65);
  OK(hipUnbindTexture(line));
  OK(hipSetDevice(0));
  EXPECT(result(read_line, 1, 0) == 1);
}

void a_reset_unbinds() {
  OK(hipDeviceReset());
  hipDeviceptr_t address;
  FAILS(hipErrorInvalidValue, hipTexRefGetAddress(&address, &line));
  Buffer<float> memory(ramp(4, 50));
  OK(hipTexRefSetAddress(nullptr, &line, memory.p, 16));
  EXPECT(result(read_line, 3, 0) == 53);
}

int main(int, char** argv) {
  setenv("HIP_SOFT_DEVICES", "2", 1);
  if (!has_textures()) return SKIPPED;
  int devices;
  OK(hipGetDeviceCount(&devices));
  {
    Buffer<float> memory(ramp(1024));
    hipArray_t grid = array_of(ramp(15).data(), F32, {5, 3, 0});
    hipMipmappedArray_t levels = staircase();
    binding_memory_gives_the_offset(memory.p);
    binding_an_array_takes_the_fields(grid, levels);
    a_queued_launch_keeps_the_binding_that_it_was_made_under(memory.p);
    a_surface_reference_is_a_symbol(grid);

    hipModule_t module;
    OK(hipModuleLoadData(&module, section(read_file(argv[0]), ".hip_fatbin").data()));
    a_module_binds_memory(module, memory.p);
    settings_apply_to_what_is_bound(module, grid, levels);
    EXPECT(result(read_line, 0, 0) == 256);
    OK(hipMemcpyToSymbol(not_a_texture, &offset, 4));
    if (devices > 1 && !amd_differs("bindings-per-device")) each_device_has_its_own_binding(memory.p);
  }
  if (!amd_differs("reset-unbinds")) a_reset_unbinds();
}
