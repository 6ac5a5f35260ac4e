// A formatted load whose offset is in a register, as unoptimized code has it. Zero reads the texel.
// Any other is not implemented, and must fault rather than give a wrong one.
// unchecked: it ends with a fault
#include "../check.h"

using Descriptor = int __attribute__((ext_vector_type(4)));

__global__ void load_second(hipTextureObject_t texture, int offset, int* out) {
  Descriptor descriptor = *(__attribute__((address_space(4))) Descriptor*)texture;
  asm volatile("buffer_load_format_x %0, %1, %2, %3 idxen\ns_waitcnt vmcnt(0)"
               : "=v"(*out)
               : "v"(1), "s"(descriptor), "s"(offset));
}

int main() {
  Buffer<int> texels({5, 7, 9}), out(1);
  hipResourceDesc resource{hipResourceTypeLinear};
  resource.res.linear = {texels.p, hipCreateChannelDesc<int>(), 3 * sizeof(int)};
  hipTextureDesc sampler{};
  hipTextureObject_t texture;
  OK(hipCreateTextureObject(&texture, &resource, &sampler, nullptr));

  load_second<<<1, 1>>>(texture, 0, out.p);
  int texel = out.read()[0];
  load_second<<<1, 1>>>(texture, 4, out.p);
  hipError_t status = hipDeviceSynchronize();
  std::printf("offset 0 gave %d, and offset 4 %s\n", texel, hipGetErrorName(status));
  // The device is lost, so the buffers cannot be freed.
  std::exit(texel != 7 || status != hipErrorIllegalAddress);
}
