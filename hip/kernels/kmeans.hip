// The kernels of the `kmeans` example. They use integers only, so the order of the sums does not
// matter, and every device gives the same palette.
#include <hip/hip_runtime.h>

constexpr unsigned MOST_COLOURS = 256;

// The first of the colours that are nearest to `pixel`.
__device__ unsigned nearest(uchar4 pixel, const uchar4* palette, unsigned colours) {
  unsigned best = 0;
  int least = INT_MAX;
  for (unsigned i = 0; i < colours; i++) {
    int red = pixel.x - palette[i].x, green = pixel.y - palette[i].y, blue = pixel.z - palette[i].z;
    int distance = red * red + green * green + blue * blue;
    if (distance < least) least = distance, best = i;
  }
  return best;
}

// Adds each pixel to the four `sums` of its nearest colour: red, green, blue, and a count. A block
// first adds up its own pixels, which must be at most 2^24.
extern "C" __global__ void assign(const uchar4* pixels, unsigned count, const uchar4* palette, unsigned colours,
                                  unsigned long long* sums) {
  __shared__ unsigned own[4 * MOST_COLOURS];
  for (unsigned i = threadIdx.x; i < 4 * colours; i += blockDim.x) own[i] = 0;
  __syncthreads();

  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    uchar4 pixel = pixels[i];
    unsigned* sum = &own[4 * nearest(pixel, palette, colours)];
    atomicAdd(sum, pixel.x);
    atomicAdd(sum + 1, pixel.y);
    atomicAdd(sum + 2, pixel.z);
    atomicAdd(sum + 3, 1);
  }
  __syncthreads();

  for (unsigned i = threadIdx.x; i < 4 * colours; i += blockDim.x)
    if (own[i]) atomicAdd(&sums[i], own[i]);
}

// Moves each colour that has pixels to their mean, and counts those that have `moved`.
extern "C" __global__ void recentre(uchar4* palette, unsigned colours, const unsigned long long* sums,
                                    unsigned* moved) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= colours || sums[4 * i + 3] == 0) return;
  auto mean = [sum = &sums[4 * i]](int channel) { return (sum[channel] + sum[3] / 2) / sum[3]; };
  uchar4 colour = make_uchar4(mean(0), mean(1), mean(2), 255);
  if (colour != palette[i]) atomicAdd(moved, 1);
  palette[i] = colour;
}

// Gives each pixel its nearest colour, and leaves its alpha.
extern "C" __global__ void paint(uchar4* pixels, unsigned count, const uchar4* palette, unsigned colours) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  uchar4 colour = palette[nearest(pixels[i], palette, colours)];
  pixels[i] = make_uchar4(colour.x, colour.y, colour.z, pixels[i].w);
}
