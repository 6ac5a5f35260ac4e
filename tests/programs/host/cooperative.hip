// Cooperative launches: barriers across a grid that fills the device, and across devices.
// variant: -fgpu-default-stream=per-thread -mcode-object-version=4 -DUNITS=2
#include "expect.h"
// This header needs the ones above.
#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

__attribute__((constructor(101))) void ask_for_two_devices() { setenv("HIP_SOFT_DEVICES", "2", 0); }

// Version 4 does not say that a kernel uses a whole multiprocessor, so occupancy is that of a half.
// On NVIDIA, the driver gives the occupancy.
#ifndef UNITS
#define UNITS 1
#endif

constexpr unsigned ROUNDS = 4;

// In each round, every thread takes the value of the one opposite.
template <class Group>
__device__ void exchange(Group group, uint32_t* cells) {
  unsigned rank = group.thread_rank(), value = rank;
  for (unsigned round = 0; round < ROUNDS && group.is_valid(); round++) {
    cells[rank] = value;
    group.sync();
    value = mix(cells[group.size() - 1 - rank] + round);
    group.sync();
    cells[rank] = value;
  }
}

__global__ void in_grid(uint32_t* cells) { exchange(cg::this_grid(), cells); }

__global__ void across_grids(uint32_t* cells, uint32_t* place) {
  auto group = cg::this_multi_grid();
  exchange(group, cells);
  if (group.thread_rank() % cg::this_grid().size() == 0) *place = 10 * group.num_grids() + group.grid_rank();
}

__global__ void is_cooperative(uint32_t* answer) { *answer = 1 + cg::this_grid().is_valid(); }

template <class Kernel>
void* stub(Kernel kernel) { return reinterpret_cast<void*>(kernel); }

std::vector<uint32_t> exchanged(unsigned threads) {
  std::vector<uint32_t> cells(threads);
  for (unsigned i = 0; i < threads; i++) cells[i] = i;
  for (unsigned round = 0; round < ROUNDS; round++) {
    std::reverse(cells.begin(), cells.end());
    for (uint32_t& cell : cells) cell = mix(cell + round);
  }
  return cells;
}

int attribute(hipDeviceAttribute_t name) {
  int value;
  OK(hipDeviceGetAttribute(&value, name, 0));
  return value;
}

unsigned most_blocks(unsigned threads, unsigned shared) {
  int blocks;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, in_grid, threads, shared));
  return blocks * (on_nvidia() ? 1 : UNITS) * attribute(hipDeviceAttributeMultiprocessorCount);
}

// `launch` takes a grid, a block, arguments and bytes of shared memory.
template <class Launch>
void fills_the_device_and_no_more(Launch launch) {
  for (auto [block, shared] : {std::pair{dim3(32), 0u}, {dim3(5, 7, 3), 0u}, {dim3(1024), 0u}, {dim3(64), 30000u}}) {
    unsigned threads = block.x * block.y * block.z, blocks = most_blocks(threads, shared);
    Buffer<uint32_t> cells(blocks * threads);
    void* arguments[] = {&cells.p};
    OK(launch(dim3(blocks), block, arguments, shared));
    FAILS(hipErrorCooperativeLaunchTooLarge, launch(dim3(blocks + 1), block, arguments, shared));
    FAILS(hipErrorCooperativeLaunchTooLarge, launch(dim3(blocks, 1, 2), block, arguments, shared));
    EXPECT(cells.read() == exchanged(cells.n));
  }
}

void on_one_device() {
  EXPECT(attribute(hipDeviceAttributeCooperativeLaunch) == 1);
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, stub(in_grid)));
  hipLaunchAttribute attributes[] = {{hipLaunchAttributePriority}, {hipLaunchAttributeCooperative}};
  attributes[1].val.cooperative = 1;
  auto by_stub = [](dim3 grid, dim3 block, void** arguments, unsigned shared, hipStream_t stream = nullptr) {
    return hipLaunchCooperativeKernel(stub(in_grid), grid, block, arguments, shared, stream);
  };
  auto by_handle = [&](dim3 g, dim3 b, void** arguments, unsigned shared, hipStream_t stream = nullptr) {
    return hipModuleLaunchCooperativeKernel(function, g.x, g.y, g.z, b.x, b.y, b.z, shared, stream, arguments);
  };
  fills_the_device_and_no_more(by_stub);
  fills_the_device_and_no_more(by_handle);
  fills_the_device_and_no_more([&](dim3 grid, dim3 block, void** arguments, unsigned shared) {
    hipLaunchConfig_t config{grid, block, shared, nullptr, attributes, 2};
    return hipLaunchKernelExC(&config, stub(in_grid), arguments);
  });
  fills_the_device_and_no_more([&](dim3 g, dim3 b, void** arguments, unsigned shared) {
    HIP_LAUNCH_CONFIG config{g.x, g.y, g.z, b.x, b.y, b.z, shared, nullptr, attributes, 2};
    return hipDrvLaunchKernelEx(&config, function, arguments, nullptr);
  });

  Buffer<uint32_t> answer(1);
  void* arguments[] = {&answer.p};
  OK(hipLaunchCooperativeKernel(stub(is_cooperative), 1, 1, arguments, 0, nullptr));
  EXPECT(answer.read()[0] == 2);
  is_cooperative<<<1, 1>>>(answer.p);
  EXPECT(answer.read()[0] == 1);

  hipStream_t stale;
  OK(hipStreamCreate(&stale));
  OK(hipStreamDestroy(stale));
  FAILS(hipErrorInvalidHandle, by_stub(1, 1, arguments, 0, stale));
  FAILS(hipErrorInvalidSymbol, hipLaunchCooperativeKernel(stub(&stale), 1, 1, arguments, 0, nullptr));
  FAILS(hipErrorInvalidConfiguration, by_stub(0, 1, arguments, 0));
  FAILS(hipErrorInvalidConfiguration, by_stub(1, 1025, arguments, 0));
  FAILS(hipErrorCooperativeLaunchTooLarge, by_stub(1, 1, arguments, 1 << 20));
  FAILS(hipErrorInvalidValue, by_stub(1, 1, nullptr, 0));
  FAILS(hipErrorContextIsDestroyed, by_handle(1, 1, arguments, 0, stale));
  FAILS(hipErrorInvalidValue, by_handle(0, 1, arguments, 0));
  FAILS(hipErrorInvalidValue, by_handle(1, 1025, arguments, 0));
  FAILS(hipErrorInvalidValue, by_handle(1, 1, arguments, 1 << 20));
  FAILS(hipErrorInvalidHandle, hipModuleLaunchCooperativeKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments));
}

// Each grid wants the whole device. Half of the streams are held back, so their launches are kept.
void grids_of_several_streams_keep_their_order() {
  unsigned blocks = most_blocks(128, 0), threads = blocks * 128;
  Buffer<uint32_t> cells(4 * threads);
  uint32_t* gate;
  OK(hipHostMalloc(&gate, sizeof *gate));
  *gate = 0;
  hipStream_t streams[4];
  OK(hipDeviceSynchronize());
  for (unsigned i = 0; i < 4; i++) {
    uint32_t* own = cells.p + i * threads;
    void* arguments[] = {&own};
    OK(hipStreamCreateWithFlags(&streams[i], hipStreamNonBlocking));
    if (i % 2) OK(hipStreamWaitValue32(streams[i], gate, 1, hipStreamWaitValueEq));
    slow_step<<<1, 1, 0, streams[i]>>>(own);
    OK(hipLaunchCooperativeKernel(stub(in_grid), blocks, 128, arguments, 0, streams[i]));
    OK(hipMemsetD32Async(own + 1, 5, 1, streams[i]));
  }
  __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
  for (hipStream_t stream : streams) OK(hipStreamSynchronize(stream));
  std::vector<uint32_t> got = cells.read(), want = exchanged(threads);
  want[1] = 5;
  for (unsigned i = 0; i < 4; i++) EXPECT(std::equal(want.begin(), want.end(), got.begin() + i * threads));
}

void on_all_devices() {
  int count;
  OK(hipGetDeviceCount(&count));
  unsigned threads = count * 2 * 48;
  uint32_t* cells;
  OK(hipHostMalloc(&cells, (threads + count) * sizeof *cells));
  std::vector<uint32_t*> places(count);
  std::vector<std::vector<void*>> arguments(count);
  std::vector<hipLaunchParams> list(count + 1);
  std::vector<hipFunctionLaunchParams> handles(count + 1);
  // A grid's rank is its place in the list, whichever its device.
  for (int i = 0; i < count; i++) {
    hipStream_t stream;
    hipFunction_t function;
    OK(hipSetDevice(amd_differs("device-order") ? i : count - 1 - i));
    OK(hipStreamCreate(&stream));
    OK(hipGetFuncBySymbol(&function, stub(across_grids)));
    places[i] = cells + threads + i;
    arguments[i] = {&cells, &places[i]};
    list[i] = {stub(across_grids), 2, 48, arguments[i].data(), 0, stream};
    handles[i] = {function, 2, 1, 1, 48, 1, 1, 0, stream, arguments[i].data()};
  }
  auto check_and_clear = [&] {
    EXPECT(std::vector(cells, cells + threads) == exchanged(threads));
    for (int i = 0; i < count; i++) EXPECT(*places[i] == 10u * count + i);
    std::fill_n(cells, threads + count, 0);
  };
  if (attribute(hipDeviceAttributeCooperativeMultiDeviceLaunch)) {
    OK(hipLaunchCooperativeKernelMultiDevice(list.data(), count, 0));
    check_and_clear();
    OK(hipModuleLaunchCooperativeKernelMultiDevice(handles.data(), count, hipCooperativeLaunchMultiDeviceNoPostSync));
    for (int i = 0; i < count; i++) OK(hipStreamSynchronize(list[i].stream));
    check_and_clear();
  } else {
    FAILS(hipErrorLaunchFailure, hipLaunchCooperativeKernelMultiDevice(list.data(), count, 0));
  }

  // Only the last part is spoilt. If the others ran, they would wait for it for ever.
  auto spoilt = [&](auto spoil) {
    std::vector<hipLaunchParams> copy = list;
    spoil(copy[count - 1]);
    return hipLaunchCooperativeKernelMultiDevice(copy.data(), count, 0);
  };
  FAILS(hipErrorInvalidHandle, spoilt([](auto& part) { part.stream = nullptr; }));
  FAILS(hipErrorInvalidSymbol, spoilt([](auto& part) { part.func = nullptr; }));
  FAILS(hipErrorInvalidConfiguration, spoilt([](auto& part) { part.blockDim.y = 0; }));
  if (!amd_differs("failed-calls")) FAILS(hipErrorInvalidValue, spoilt([](auto& part) { part.args = nullptr; }));
  if (count > 1) {
    FAILS(hipErrorInvalidDevice, spoilt([&](auto& part) { part.stream = list[0].stream; }));
    FAILS(hipErrorInvalidValue, spoilt([](auto& part) { part.func = stub(in_grid); }));
    FAILS(hipErrorInvalidValue, spoilt([](auto& part) { part.gridDim.x = 1; }));
    FAILS(hipErrorInvalidValue, spoilt([](auto& part) { part.sharedMem = 4; }));
  }
  FAILS(hipErrorInvalidValue, hipLaunchCooperativeKernelMultiDevice(nullptr, 1, 0));
  FAILS(hipErrorInvalidValue, hipLaunchCooperativeKernelMultiDevice(list.data(), 0, 0));
  FAILS(hipErrorInvalidValue, hipLaunchCooperativeKernelMultiDevice(list.data(), count, 4));
  FAILS(hipErrorInvalidDevice, hipLaunchCooperativeKernelMultiDevice(list.data(), count + 1, 0));
  FAILS(hipErrorInvalidDevice, hipExtLaunchMultiKernelMultiDevice(list.data(), -1, 0));
  FAILS(hipErrorInvalidValue, hipExtLaunchMultiKernelMultiDevice(nullptr, 1, 0));
  FAILS(hipErrorInvalidValue, hipModuleLaunchCooperativeKernelMultiDevice(nullptr, 1, 0));
  FAILS(hipErrorInvalidValue, hipModuleLaunchCooperativeKernelMultiDevice(handles.data(), count + 1, 0));

  for (int i = 0; i < count; i++) list[i].func = stub(is_cooperative), list[i].args++;
  OK(hipExtLaunchMultiKernelMultiDevice(list.data(), count, 0));
  for (int i = 0; i < count; i++) EXPECT(*places[i] == 1);
}

int main() {
  on_one_device();
  grids_of_several_streams_keep_their_order();
  on_all_devices();
}
