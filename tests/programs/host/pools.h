// What the programs about pools share.
#pragma once
#include <atomic>
#include <memory>
#include <thread>

#include "expect.h"

constexpr size_t MiB = 1 << 20;

inline hipMemPoolProps pool_on(int device) {
  hipMemPoolProps props{};
  props.allocType = hipMemAllocationTypePinned;
  props.location = {hipMemLocationTypeDevice, device};
  return props;
}

inline hipMemPool_t new_pool(size_t limit = 0, int device = 0) {
  hipMemPoolProps props = pool_on(device);
  props.maxSize = limit;
  hipMemPool_t pool;
  OK(hipMemPoolCreate(&pool, &props));
  return pool;
}

inline hipStream_t new_stream(unsigned flags = hipStreamNonBlocking) {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline char* take(hipMemPool_t pool, size_t size, hipStream_t stream) {
  void* pointer;
  OK(hipMallocFromPoolAsync(&pointer, size, pool, stream));
  return static_cast<char*>(pointer);
}

inline uint64_t figure(hipMemPool_t pool, hipMemPoolAttr attribute) {
  uint64_t value = 0;
  OK(hipMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

inline void set(hipMemPool_t pool, hipMemPoolAttr attribute, uint64_t value) {
  OK(hipMemPoolSetAttribute(pool, attribute, &value));
}

inline uint64_t used(hipMemPool_t pool) { return figure(pool, hipMemPoolAttrUsedMemCurrent); }
inline uint64_t reserved(hipMemPool_t pool) { return figure(pool, hipMemPoolAttrReservedMemCurrent); }

inline bool all_are(const void* pointer, size_t size, uint8_t value, hipStream_t stream) {
  Bytes bytes(size);
  OK(hipMemcpyAsync(bytes.data(), pointer, size, D2H, stream));
  OK(hipStreamSynchronize(stream));
  return bytes == Bytes(size, value);
}

// Holds a stream until it is opened, so a call that waits for the stream never returns.
class Gate {
  using Flag = std::shared_ptr<std::atomic<bool>>;
  Flag opened = std::make_shared<std::atomic<bool>>(false);

 public:
  explicit Gate(hipStream_t stream) {
    auto hold = [](void* data) {
      auto opened = static_cast<Flag*>(data);
      while (!**opened) std::this_thread::sleep_for(std::chrono::microseconds(100));
      delete opened;
    };
    OK(hipLaunchHostFunc(stream, hold, new Flag(opened)));
  }
  void open() { *opened = true; }
};
