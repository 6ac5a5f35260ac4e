// Copies and fills, each compared with the same operation on host memory.
// variant: -DHIP_API_PER_THREAD_DEFAULT_STREAM
// A per-thread stream is not ordered against other streams, hence the device-wide waits.
#include "expect.h"

constexpr size_t N = 5000;

void linear_copies(hipStream_t stream) {
  Bytes source = pattern(N, 1);
  Buffer<uint8_t> from(source);
  // Odd offsets and sizes, with bytes on both sides that must not change.
  Bytes want(N);
  std::copy_n(&source[3], 4001, &want[5]);
  auto to_device = [&](auto copy) {
    Buffer<uint8_t> to(N);
    OK(hipDeviceSynchronize());
    OK(copy(to.p + 5));
    OK(hipDeviceSynchronize());
    return to.read() == want;
  };
  auto to_host = [&](auto copy) {
    Bytes to(N);
    OK(copy(&to[5]));
    OK(hipStreamSynchronize(stream));
    return to == want;
  };
  uint8_t *host = &source[3], *device = from.p + 3;
  EXPECT(to_device([&](void* to) { return hipMemcpy(to, host, 4001, H2D); }));
  EXPECT(to_device([&](void* to) { return hipMemcpy(to, device, 4001, D2D); }));
  EXPECT(to_device([&](void* to) { return hipMemcpyAsync(to, host, 4001, hipMemcpyDefault, stream); }));
  EXPECT(to_device([&](void* to) { return hipMemcpyHtoD(to, host, 4001); }));
  EXPECT(to_device([&](void* to) { return hipMemcpyHtoDAsync(to, host, 4001, stream); }));
  EXPECT(to_device([&](void* to) { return hipMemcpyDtoD(to, device, 4001); }));
  EXPECT(to_device([&](void* to) { return hipMemcpyDtoDAsync(to, device, 4001, stream); }));
  EXPECT(to_host([&](void* to) { return hipMemcpy(to, device, 4001, D2H); }));
  EXPECT(to_host([&](void* to) { return hipMemcpy(to, host, 4001, hipMemcpyHostToHost); }));
  EXPECT(to_host([&](void* to) { return hipMemcpyWithStream(to, device, 4001, D2H, stream); }));
  EXPECT(to_host([&](void* to) { return hipMemcpyDtoH(to, device, 4001); }));
  EXPECT(to_host([&](void* to) { return hipMemcpyDtoHAsync(to, device, 4001, stream); }));

  FAILS(hipErrorInvalidValue, hipMemcpy(from.p, nullptr, 4, H2D));
  FAILS(hipErrorInvalidValue, hipMemcpy(from.p + 1, want.data(), N, H2D));
  FAILS(hipErrorInvalidMemcpyDirection, hipMemcpy(from.p, want.data(), 4, hipMemcpyKind(9)));
  OK(hipMemcpy(nullptr, nullptr, 0, H2D));
  EXPECT(from.read() == source);
}

void an_asynchronous_copy_has_read_pageable_memory_when_it_returns(hipStream_t stream) {
  Buffer<uint32_t> state(1);
  Buffer<uint8_t> to(N);
  Bytes source = pattern(N, 2);
  OK(hipDeviceSynchronize());
  slow_step<<<1, 1, 0, stream>>>(state.p);
  OK(hipMemcpyAsync(to.p, source.data(), N, H2D, stream));
  source.assign(N, 0);
  OK(hipDeviceSynchronize());
  EXPECT(to.read() == pattern(N, 2));
}

void pitched_copies_use_each_sides_own_pitch(hipStream_t stream) {
  Bytes source = pattern(N, 3), want(N), got(N);
  Buffer<uint8_t> first(N), second(N);
  OK(hipMemcpy2D(first.p + 3, 77, &source[1], 65, 61, 9, H2D));
  OK(hipDeviceSynchronize());
  OK(hipMemcpy2DAsync(second.p, 128, first.p + 3, 77, 61, 9, D2D, stream));
  OK(hipDeviceSynchronize());
  OK(hipMemcpy2D(&got[2], 99, second.p, 128, 61, 9, D2H));
  copy_rows(&want[2], 99, &source[1], 65, 61, 9);
  EXPECT(got == want);
  FAILS(hipErrorInvalidPitchValue, hipMemcpy2D(first.p, 32, source.data(), 64, 64, 4, H2D));
  EXPECT(message_has("32") && message_has("64"));
}

void fills(hipStream_t stream) {
  // `fill` must write `value` to `height` rows of `width` elements, 256 bytes apart.
  auto writes = [&](auto value, size_t width, size_t height, auto fill) {
    Bytes want = pattern(N, 4);
    Buffer<uint8_t> to(want);
    OK(hipDeviceSynchronize());
    OK(fill(to.p + 4));
    OK(hipDeviceSynchronize());
    std::vector<decltype(value)> row(width, value);
    copy_rows(&want[4], 256, row.data(), 0, width * sizeof value, height);
    return to.read() == want;
  };
  uint8_t b = 0x34;
  uint16_t h = 0x1234;
  uint32_t w = 0x89abcdef;
  EXPECT(writes(b, 999, 1, [&](void* to) { return hipMemset(to, 0x1234, 999); }));
  EXPECT(writes(b, 999, 1, [&](void* to) { return hipMemsetAsync(to, 0x1234, 999, stream); }));
  EXPECT(writes(b, 999, 1, [&](void* to) { return hipMemsetD8(to, b, 999); }));
  EXPECT(writes(b, 999, 1, [&](void* to) { return hipMemsetD8Async(to, b, 999, stream); }));
  EXPECT(writes(h, 999, 1, [&](void* to) { return hipMemsetD16(to, h, 999); }));
  EXPECT(writes(h, 999, 1, [&](void* to) { return hipMemsetD16Async(to, h, 999, stream); }));
  EXPECT(writes(w, 999, 1, [&](void* to) { return hipMemsetD32(to, w, 999); }));
  EXPECT(writes(w, 999, 1, [&](void* to) { return hipMemsetD32Async(to, w, 999, stream); }));
  EXPECT(writes(b, 61, 7, [&](void* to) { return hipMemset2D(to, 256, b, 61, 7); }));
  EXPECT(writes(b, 61, 7, [&](void* to) { return hipMemset2DAsync(to, 256, b, 61, 7, stream); }));

  Buffer<uint8_t> to(N);
  FAILS(hipErrorInvalidValue, hipMemset(nullptr, 1, 4));
  FAILS(hipErrorInvalidValue, hipMemset(to.p + 1, 1, N));
  FAILS(hipErrorInvalidValue, hipMemsetD32(to.p, 1, N / 4 + 1));
  if (!amd_differs("overruns")) FAILS(hipErrorInvalidValue, hipMemsetD32(to.p, 1, (size_t(1) << 62) + 1));
  FAILS(hipErrorInvalidValue, hipMemset2D(to.p, 256, 1, 64, 300));
  EXPECT(to.read() == Bytes(N));
}

int main() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  linear_copies(stream);
  an_asynchronous_copy_has_read_pageable_memory_when_it_returns(stream);
  pitched_copies_use_each_sides_own_pitch(stream);
  fills(stream);
  OK(hipStreamDestroy(stream));
}
