// The kernel of the `floor` example. One thread computes one pixel.
#include <hip/hip_runtime.h>

// `Camera` in examples/floor/scene.rs has the same layout.
struct Camera {
  unsigned width, height;
  float horizon;       // rows of sky
  float focal_length;  // in pixels
  float altitude;      // in repeats of the texture
  float sin, cos;      // of the angle between the view and the texture's y axis
};

#if !__HIP_NO_IMAGE_SUPPORT
// Draws the floor, and leaves the sky as it is.
extern "C" __global__ void draw_floor(hipTextureObject_t tiles, uchar4* out, Camera camera) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float down = y + 0.5f - camera.horizon;
  if (x >= camera.width || y >= camera.height || down <= 0) return;

  auto turned = [&](float right, float ahead) {
    return make_float2(camera.cos * right + camera.sin * ahead, camera.cos * ahead - camera.sin * right);
  };
  // Where the pixel's ray meets the floor, and how far that point moves for a step of one pixel.
  float scale = camera.altitude / down;
  float2 at = turned(x + 0.5f - 0.5f * camera.width, camera.focal_length) * scale;
  float2 along_x = turned(scale, 0), along_y = at * (-1 / down);

  float4 colour = tex2DGrad<float4>(tiles, at.x, at.y, along_x, along_y) * 255.0f + 0.5f;
  out[size_t(y) * camera.width + x] = make_uchar4(colour.x, colour.y, colour.z, colour.w);
}
#endif
