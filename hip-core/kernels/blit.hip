// The runtime's own kernels: copies and fills, and the start of a cooperative launch.
// `backend/rocr/blit.rs` launches them.
//
// They are built for each processor that ROCm 7.2 knows from gfx9 on. Code for a generic target
// would be version 6, which an older ROCr does not load. They use no header and no device library,
// since ours may not know the newest processors. The bundle is not compressed, because expanding
// it would take longer than all the rest of a program's start.
// targets: gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx942 gfx950
// targets: gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036
// targets: gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201
// compiler: clang-22
// flags: -mcode-object-version=5 -nogpuinc -nogpulib
#define __device__ __attribute__((device))
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256))) void

using size_t = __SIZE_TYPE__;
using uint32_t = __UINT32_TYPE__;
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
  uint32_t first_x = __builtin_amdgcn_workgroup_id_x() * job.block[0] + __builtin_amdgcn_workitem_id_x();
  uint32_t first_y = __builtin_amdgcn_workgroup_id_y() * job.block[1] + __builtin_amdgcn_workitem_id_y();
  for (size_t z = __builtin_amdgcn_workgroup_id_z(); z < job.extent[2]; z += job.grid[2])
    for (size_t y = first_y; y < job.extent[1]; y += job.grid[1])
      for (size_t x = first_x; x < job.extent[0]; x += job.grid[0]) visit(x * job.unit, y, z);
}

__device__ inline void copy_unit(char* to, const char* from, uint32_t unit) {
  if (unit == 16) *(Wide*)to = *(Wide*)from;
  else if (unit == 4) *(uint32_t*)to = *(uint32_t*)from;
  else *to = *from;
}

// The pattern repeats from every multiple of 4, since a fill starts at a multiple of its element.
__device__ inline void fill_unit(char* to, uint32_t pattern, uint32_t unit) {
  if (unit == 16) *(Wide*)to = pattern;
  else if (unit == 4) *(uint32_t*)to = pattern;
  else *to = pattern >> (size_t)to % 4 * 8;
}

KERNEL copy(Job job) {
  for_each_unit(job, [&](size_t x, size_t y, size_t z) { copy_unit(job.to.at(x, y, z), job.from.at(x, y, z), job.unit); });
}

KERNEL fill(Job job) {
  for_each_unit(job, [&](size_t x, size_t y, size_t z) { fill_unit(job.to.at(x, y, z), job.pattern, job.unit); });
}

// Most boxes are one row that the grid covers, and need none of those loops.
template <class Visit>
__device__ inline void for_own_unit(const Job& job, Visit visit) {
  uint32_t x = __builtin_amdgcn_workgroup_id_x() * job.block[0] + __builtin_amdgcn_workitem_id_x();
  if (x >= uint32_t(job.extent[0])) return;
  // With a constant unit, the addresses of neighbouring threads are known to adjoin.
  if (job.unit == 16) visit(size_t(x) * 16, 16);
  else if (job.unit == 4) visit(size_t(x) * 4, 4);
  else visit(x, 1);
}

KERNEL copy_row(Job job) {
  for_own_unit(job, [&](size_t x, uint32_t unit) { copy_unit(job.to.address + x, job.from.address + x, unit); });
}

KERNEL fill_row(Job job) {
  for_own_unit(job, [&](size_t x, uint32_t unit) { fill_unit(job.to.address + x, job.pattern, unit); });
}

// On gfx942, gfx950 and from gfx11, the device library counts a grid's blocks in memory instead.
#if defined(__GFX9__) && !defined(__gfx942__) && !defined(__gfx950__) || defined(__GFX10__)
KERNEL reset_grid_barrier(uint32_t blocks) { __builtin_amdgcn_ds_gws_init(blocks - 1, 0); }
#endif
