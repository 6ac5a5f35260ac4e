// The kernel of the `sparse` example.
#include <hip/hip_runtime.h>

#if !__HIP_NO_IMAGE_SUPPORT
// Reads `side` x `side` texels, which lie `step` apart from (left, top) on.
extern "C" __global__ void look(hipTextureObject_t map, uchar4* out, unsigned left, unsigned top, unsigned step,
                                unsigned side) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < side && y < side) out[y * side + x] = tex2D<uchar4>(map, left + x * step + 0.5f, top + y * step + 0.5f);
}
#endif
