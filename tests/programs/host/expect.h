// Assertions for the programs that check the host API.
#pragma once
#include <string>

#include "../check.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

#define EXPECT(...)                                                                \
  do {                                                                             \
    static CheckSite site_{__FILE__, __LINE__};                                    \
    if (site_.begins() && !(__VA_ARGS__)) site_.fails("not so: %s", #__VA_ARGS__); \
  } while (0)

// The call returns `code` and leaves it as the last error, which this clears.
#define FAILS(code, call)                                                     \
  do {                                                                        \
    static CheckSite site_{__FILE__, __LINE__};                               \
    if (site_.begins()) compare_errors(site_, #call, (call), hipError_t(code)); \
  } while (0)

[[gnu::noinline]] inline void compare_errors(CheckSite& site, const char* call, hipError_t status, hipError_t wanted) {
  hipError_t last = hipGetLastError();
  if (status != wanted) site.fails("%s gave %s, not %s", call, hipGetErrorName(status), hipGetErrorName(wanted));
  else if (last != wanted && !amd_differs("last-error")) site.fails("%s left %s as the last error", call, hipGetErrorName(last));
}

constexpr auto H2D = hipMemcpyHostToDevice, D2H = hipMemcpyDeviceToHost, D2D = hipMemcpyDeviceToDevice;

inline bool on_nvidia() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  return std::string(device.name).find("NVIDIA") != std::string::npos;
}

// Found at run time, because these programs are linked against AMD's library, which lacks it.
inline std::string last_message(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (amd_differs("error-messages", file, line)) return "";
  auto get = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "hipExtGetLastErrorMessage"));
  if (!get) std::abort();
  return get();
}

inline bool message_has(const char* text, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (amd_differs("error-messages", file, line)) return true;
  std::string message = last_message();
  bool found = message.find(text) != std::string::npos;
  if (!found) std::printf("the message is: %s\n", message.c_str());
  return found;
}

inline bool is_software(const hipDeviceProp_t& device) { return strcasestr(device.name, "software"); }

// Whether device 0 reports a feature. What needs one that it lacks is left out, with a line that says so.
inline bool device_has(hipDeviceAttribute_t feature, const char* name) {
  int value = 0;
  hipDeviceProp_t device;
  OK(hipDeviceGetAttribute(&value, feature, 0));
  OK(hipGetDeviceProperties(&device, 0));
  // The software GPU has them all, so there a test is never lost in this way.
  EXPECT(value || !is_software(device));
  if (!value) std::printf("skipped: the device has no %s\n", name);
  return value;
}

inline bool has_textures() { return device_has(hipDeviceAttributeImageSupport, "textures"); }
inline bool has_virtual_memory() { return device_has(hipDeviceAttributeVirtualMemoryManagementSupported, "virtual memory"); }

// The exit status of a program that can check nothing on this device.
constexpr int SKIPPED = 77;

using Bytes = std::vector<uint8_t>;

inline Bytes pattern(size_t n, uint32_t seed) {
  Bytes bytes(n);
  for (size_t i = 0; i < n; i++) bytes[i] = uint8_t(mix(uint32_t(i) + seed * 0x9e3779b9u));
  return bytes;
}

// The host's model of a pitched copy.
inline void copy_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height) {
  for (size_t y = 0; y < height; y++)
    std::memcpy(static_cast<char*>(to) + y * to_pitch, static_cast<const char*>(from) + y * from_pitch, width);
}

// Slow enough that work which fails to wait for it sees the old value.
constexpr uint32_t SLOW_STEPS = 100000;

__host__ __device__ inline uint32_t slow_mix(uint32_t x) {
#pragma nounroll
  for (uint32_t i = 0; i < SLOW_STEPS; i++) x = mix(x + i);
  return x;
}

template <int = 0>
__global__ void slow_step(uint32_t* state) { *state = slow_mix(*state); }
