// Assertions for the programs that check the host API.
#pragma once
#include <dlfcn.h>

#include <string>

#include "../check.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

#define EXPECT(...)                                                \
  do {                                                             \
    if (!(__VA_ARGS__)) {                                          \
      std::printf("line %d: not so: %s\n", __LINE__, #__VA_ARGS__); \
      std::exit(1);                                                \
    }                                                              \
  } while (0)

// The call returns `code` and leaves it as the last error, which this clears.
#define FAILS(code, call)                                                                         \
  do {                                                                                            \
    hipError_t status_ = (call);                                                                  \
    if (status_ != code) {                                                                        \
      std::printf("line %d: %s gave %s, not " #code "\n", __LINE__, #call, hipGetErrorName(status_)); \
      std::exit(1);                                                                               \
    }                                                                                             \
    EXPECT(hipGetLastError() == code);                                                            \
  } while (0)

constexpr auto H2D = hipMemcpyHostToDevice, D2H = hipMemcpyDeviceToHost, D2D = hipMemcpyDeviceToDevice;

inline bool on_nvidia() {
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  return std::string(device.name).find("NVIDIA") != std::string::npos;
}

// Found at run time, because these programs are linked against AMD's library, which lacks it.
inline std::string last_message() {
  auto get = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "hipExtGetLastErrorMessage"));
  EXPECT(get != nullptr);
  return get();
}

inline bool message_has(const char* text) {
  std::string message = last_message();
  bool found = message.find(text) != std::string::npos;
  if (!found) std::printf("the message is: %s\n", message.c_str());
  return found;
}

inline bool is_software(const hipDeviceProp_t& device) { return strcasestr(device.name, "software"); }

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
