// Error names, and the last error of each thread.
#include <thread>

#include "expect.h"

int main() {
  EXPECT(std::string(hipGetErrorName(hipSuccess)) == "hipSuccess");
  EXPECT(std::string(hipGetErrorName(hipErrorInvalidPitchValue)) == "hipErrorInvalidPitchValue");
  EXPECT(std::string(hipGetErrorName(hipError_t(998))) == "hipErrorUnknown");
  EXPECT(std::string(hipGetErrorString(hipErrorOutOfMemory)) == "out of memory");
  EXPECT(std::string(hipGetErrorString(hipErrorNoDevice)) == "no ROCm-capable device is detected");
  for (int code = 0; code < hipErrorTbd; code++) {
    bool named = std::string(hipGetErrorName(hipError_t(code))) != "hipErrorUnknown";
    EXPECT(named == (std::string(hipGetErrorString(hipError_t(code))) != "unknown error"));
  }
  const char* text = nullptr;
  OK(hipDrvGetErrorName(hipErrorNotReady, &text));
  EXPECT(std::string(text) == "hipErrorNotReady");
  OK(hipDrvGetErrorString(hipErrorOutOfMemory, &text));
  EXPECT(std::string(text) == "out of memory");
  EXPECT(hipDrvGetErrorName(hipError_t(998), &text) == hipErrorInvalidValue);
  EXPECT(hipGetLastError() == hipSuccess);
  EXPECT(last_message().empty());

  // An error outlasts later successes and peeks, until it is read.
  EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
  OK(hipSetDevice(0));
  EXPECT(hipPeekAtLastError() == hipErrorInvalidDevice);
  std::thread([] { EXPECT(hipPeekAtLastError() == hipSuccess && last_message().empty()); }).join();
  EXPECT(hipGetLastError() == hipErrorInvalidDevice);
  EXPECT(hipGetLastError() == hipSuccess);
  EXPECT(message_has("hipSetDevice: hipErrorInvalidDevice: ") && message_has("99"));

  // A later error replaces an earlier one.
  EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
  FAILS(hipErrorInvalidValue, hipMalloc(nullptr, 4));
  EXPECT(message_has("hipMalloc") && message_has("null"));

  // hipExtGetLastError tells of the latest call alone.
  EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
  EXPECT(hipExtGetLastError() == hipErrorInvalidDevice);
  EXPECT(hipExtGetLastError() == hipSuccess);
  EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
  OK(hipSetDevice(0));
  EXPECT(hipExtGetLastError() == hipSuccess);

  // hipErrorNotReady is an answer, so it replaces nothing.
  Buffer<uint32_t> state(1);
  slow_step<<<1, 1>>>(state.p);
  while (hipStreamQuery(nullptr) == hipErrorNotReady) std::this_thread::yield();
  EXPECT(hipGetLastError() == hipErrorInvalidDevice);

  // Thread-local state is gone by the time that exit handlers run.
  std::atexit([] {
    if (hipSetDevice(99) != hipErrorInvalidDevice || hipGetLastError() != hipErrorInvalidDevice) std::_Exit(1);
    Buffer<uint32_t> late(1);
    slow_step<<<1, 1>>>(late.p);
    if (late.read()[0] != slow_mix(0)) std::_Exit(1);
  });
}
