// Texture and surface kernels for the documentation and tests of the `hip` crate.
#include <hip/hip_runtime.h>

#if !__HIP_NO_IMAGE_SUPPORT
// Each thread reads at one point `p`. A layer or a level is the last coordinate that is used.
#define READER(name, read)                                                                    \
  extern "C" __global__ void name(hipTextureObject_t t, const float4* points, float4* out) { \
    float4 p = points[threadIdx.x];                                                           \
    out[threadIdx.x] = read;                                                                  \
  }

READER(fetch, tex1Dfetch<float4>(t, int(p.x)))
READER(sample_1d, tex1D<float4>(t, p.x))
READER(sample_2d, tex2D<float4>(t, p.x, p.y))
READER(sample_3d, tex3D<float4>(t, p.x, p.y, p.z))
READER(sample_layered_1d, tex1DLayered<float4>(t, p.x, int(p.y)))
READER(sample_layered_2d, tex2DLayered<float4>(t, p.x, p.y, int(p.z)))
READER(sample_cube, texCubemap<float4>(t, p.x, p.y, p.z))
READER(sample_layered_cube, texCubemapLayered<float4>(t, p.x, p.y, p.z, int(p.w)))
READER(sample_level, tex2DLod<float4>(t, p.x, p.y, p.z))
READER(sample_gradients, tex2DGrad<float4>(t, p.x, p.y, make_float2(p.z, 0), make_float2(0, p.w)))

// Run with one block, of one thread for each texel.
extern "C" __global__ void add_to_surface(hipSurfaceObject_t surface, float amount) {
  int x = threadIdx.x * sizeof(float), y = threadIdx.y;
  float texel;
  surf2Dread(&texel, surface, x, y);
  surf2Dwrite(texel + amount, surface, x, y);
}
#endif
