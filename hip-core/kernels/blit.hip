// The runtime's own kernels: a copy and a fill of a box, and the start of a cooperative launch.
// `backend/rocr/blit.rs` launches them.
#include <hip/hip_runtime.h>

using Wide = uint32_t __attribute__((ext_vector_type(4)));

struct Rows {
  char* address;
  size_t pitch, slice;
  __device__ char* at(size_t x, size_t y, size_t z) const { return address + x + y * pitch + z * slice; }
};

// Mirrors `Job` in blit.rs. It carries the launch's shape, so the kernels need no hidden arguments.
struct Job {
  Rows to, from;
  size_t extent[3];  // units in a row, rows, slices
  uint32_t grid[3];  // threads along each axis
  uint32_t block[2];
  uint32_t unit;  // 1, 4 or 16 bytes
  uint32_t pattern;
  uint32_t padding;
};

// Calls `visit` with the byte, row and slice of each of this thread's units.
template <class Visit>
__device__ inline void for_each_unit(const Job& job, Visit visit) {
  uint32_t first_x = blockIdx.x * job.block[0] + threadIdx.x;
  uint32_t first_y = blockIdx.y * job.block[1] + threadIdx.y;
  for (size_t z = blockIdx.z; z < job.extent[2]; z += job.grid[2])
    for (size_t y = first_y; y < job.extent[1]; y += job.grid[1])
      for (size_t x = first_x; x < job.extent[0]; x += job.grid[0]) visit(x * job.unit, y, z);
}

extern "C" __global__ __launch_bounds__(256) void copy(Job job) {
  for_each_unit(job, [&](size_t x, size_t y, size_t z) {
    char *to = job.to.at(x, y, z), *from = job.from.at(x, y, z);
    if (job.unit == 16) *(Wide*)to = *(Wide*)from;
    else if (job.unit == 4) *(uint32_t*)to = *(uint32_t*)from;
    else *to = *from;
  });
}

// The pattern repeats from every multiple of 4, since a fill starts at a multiple of its element.
extern "C" __global__ __launch_bounds__(256) void fill(Job job) {
  for_each_unit(job, [&](size_t x, size_t y, size_t z) {
    char* to = job.to.at(x, y, z);
    if (job.unit == 16) *(Wide*)to = job.pattern;
    else if (job.unit == 4) *(uint32_t*)to = job.pattern;
    else *to = job.pattern >> (uintptr_t)to % 4 * 8;
  });
}

// On later processors the device library counts a grid's blocks in memory instead.
#if defined(__gfx90a__) || defined(__GFX10__)
extern "C" __global__ void reset_grid_barrier(uint32_t blocks) { __builtin_amdgcn_ds_gws_init(blocks - 1, 0); }
#endif
