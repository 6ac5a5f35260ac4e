// Devices, their properties and attributes, and versions.
#include <thread>

#include "expect.h"

// What a program built before HIP 6 calls, and the start of what it passes.
#undef hipGetDeviceProperties
extern "C" hipError_t hipGetDeviceProperties(void*, int);
extern "C" hipError_t hipGetDevicePropertiesR0000(void*, int);
struct OldProperties {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock;
  char rest[792 - 272];
};

__global__ void wave_size(int* out) { *out = warpSize; }

__global__ void wall_clock(long long* out) { *out = wall_clock64(); }

int attribute(hipDeviceAttribute_t which) {
  int value;
  OK(hipDeviceGetAttribute(&value, which, 0));
  return value;
}

int main() {
  int count = 0, device = -1, runtime, driver;
  OK(hipInit(0));
  FAILS(hipErrorInvalidValue, hipInit(1));
  OK(hipRuntimeGetVersion(&runtime));
  OK(hipDriverGetVersion(&driver));
  EXPECT(runtime / 100000 == HIP_VERSION / 100000 && runtime >= HIP_VERSION && driver == runtime);

  OK(hipGetDeviceCount(&count));
  EXPECT(count >= 1);
  OK(hipSetDevice(count - 1));
  FAILS(hipErrorInvalidDevice, hipSetDevice(count));
  FAILS(hipErrorInvalidDevice, hipSetDevice(-1));
  OK(hipGetDevice(&device));
  EXPECT(device == count - 1);
  OK(hipDeviceGet(&device, 0));
  EXPECT(device == 0);
  OK(hipSetDevice(0));
  FAILS(hipErrorInvalidValue, hipGetDeviceCount(nullptr));

  hipDeviceProp_t p;
  OK(hipGetDevicePropertiesR0600(&p, 0));
  FAILS(hipErrorInvalidDevice, hipGetDevicePropertiesR0600(&p, count));
  Buffer<int> seen(1);
  wave_size<<<1, 1>>>(seen.p);
  EXPECT(p.warpSize == seen.read()[0] && p.warpSize == attribute(hipDeviceAttributeWarpSize));
  EXPECT(std::strncmp(p.gcnArchName, "gfx1100", 7) == 0);
  EXPECT(p.maxThreadsPerBlock == 1024 && attribute(hipDeviceAttributeMaxThreadsPerBlock) == 1024);
  EXPECT(p.multiProcessorCount > 0 && p.multiProcessorCount == attribute(hipDeviceAttributeMultiprocessorCount));
  FAILS(hipErrorInvalidValue, hipDeviceGetAttribute(&device, hipDeviceAttribute_t(-1), 0));

  // A quantity too wide for an attribute saturates, and none is negative.
  EXPECT(size_t(attribute(hipDeviceAttributeTotalGlobalMem)) == std::min<size_t>(p.totalGlobalMem, INT32_MAX));
  for (int first : {0, int(hipDeviceAttributeAmdSpecificBegin)}) {
    for (int which = first; which < first + 100; which++) {
      if (which == hipDeviceAttributeHostNumaId) continue;
      int value[2] = {};
      hipError_t status = hipDeviceGetAttribute(value, hipDeviceAttribute_t(which), 0);
      bool is_address = which == hipDeviceAttributeHdpMemFlushCntl || which == hipDeviceAttributeHdpRegFlushCntl;
      EXPECT((status == hipSuccess || status == hipErrorInvalidValue) && (is_address || value[0] >= 0));
    }
  }
  EXPECT(attribute(hipDeviceAttributeHostNumaId) >= -1 && attribute(hipDeviceAttributeIsLargeBar) == p.isLargeBar);

  // The wall clock's rate turns two readings into a time that lies between the host's bounds.
  Buffer<long long> ticks(2);
  double start = now_ms();
  wall_clock<<<1, 1>>>(ticks.p);
  OK(hipDeviceSynchronize());
  const double least = 20;
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(least));
  wall_clock<<<1, 1>>>(ticks.p + 1);
  auto readings = ticks.read();
  double elapsed = double(readings[1] - readings[0]) / attribute(hipDeviceAttributeWallClockRate);
  EXPECT(elapsed >= 0.9 * least && elapsed <= 1.1 * (now_ms() - start));

  int major, minor;
  size_t total;
  hipUUID uuid;
  OK(hipDeviceComputeCapability(&major, &minor, 0));
  OK(hipDeviceTotalMem(&total, 0));
  OK(hipDeviceGetUuid(&uuid, 0));
  EXPECT(major == 11 && minor == 0 && total == p.totalGlobalMem && !std::memcmp(&uuid, &p.uuid, sizeof uuid));

  char name[256];
  std::memset(name, '#', sizeof name);
  OK(hipDeviceGetName(name, 4, 0));
  EXPECT(name == std::string(p.name, 3) && name[4] == '#');
  OK(hipDeviceGetName(name, sizeof name, 0));
  EXPECT(name == std::string(p.name));
  FAILS(hipErrorInvalidValue, hipDeviceGetName(name, 0, 0));
  FAILS(hipErrorInvalidValue, hipDeviceGetName(nullptr, 9, 0));

  for (auto get : {&hipGetDevicePropertiesR0000, &hipGetDeviceProperties}) {
    OldProperties old[2] = {};
    old[1].name[0] = '#';
    OK(get(old, 0));
    EXPECT(old->name == std::string(p.name) && old->totalGlobalMem == total);
    EXPECT(old->sharedMemPerBlock == p.sharedMemPerBlock && old[1].name[0] == '#');
  }
}
