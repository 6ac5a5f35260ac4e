// Bad descriptions of copies and fills get AMD's codes, and change no byte.
#include "expect.h"

constexpr size_t PITCH = 64, ROWS = 8, SLICES = 4, N = PITCH * ROWS * SLICES;
constexpr auto INVALID = hipErrorInvalidValue;
uint8_t *device, *host;
hipArray_t array;

// Makes `call` with `c`, a valid description after `change`.
#define REFUSES(code, call, valid, ...) \
  do {                                  \
    auto c = valid;                     \
    __VA_ARGS__;                        \
    FAILS(code, call(&c));              \
  } while (0)

void runtime_descriptions() {
  hipMemcpy3DParms valid{};
  valid.srcPtr = make_hipPitchedPtr(host, PITCH, PITCH, ROWS);
  valid.dstPtr = make_hipPitchedPtr(device, PITCH, PITCH, ROWS);
  valid.extent = make_hipExtent(PITCH, ROWS, SLICES);
  valid.kind = H2D;
  FAILS(INVALID, hipMemcpy3D(nullptr));
  REFUSES(INVALID, hipMemcpy3D, valid, c.srcPtr.ptr = nullptr);
  REFUSES(INVALID, hipMemcpy3D, valid, c.dstArray = array);
  REFUSES(hipErrorInvalidPitchValue, hipMemcpy3D, valid, c.srcPtr.pitch--);
  REFUSES(INVALID, hipMemcpy3D, valid, c.srcPtr.pitch = INT32_MAX);
  REFUSES(INVALID, hipMemcpy3D, valid, c.srcPos.x = 1);
  EXPECT(message_has("64 bytes at 1"));
  REFUSES(INVALID, hipMemcpy3D, valid, c.dstPos.y = 1);
  REFUSES(INVALID, hipMemcpy3D, valid, c.dstPos.z = 1);
  if (!amd_differs("overruns")) REFUSES(INVALID, hipMemcpy3D, valid, c.dstPos.z = size_t(1) << 55);
  REFUSES(INVALID, hipMemcpy3D, valid, c.srcPtr.ysize--);
  REFUSES(INVALID, hipMemcpy3D, valid, c.kind = D2D);
  REFUSES(hipErrorInvalidMemcpyDirection, hipMemcpy3D, valid, c.kind = hipMemcpyKind(9));
  valid.extent.depth = 0;
  OK(hipMemcpy3D(&valid));

  hipMemcpy3DPeerParms peer{};
  FAILS(INVALID, hipMemcpy3DPeer(nullptr));
  REFUSES(hipErrorInvalidDevice, hipMemcpy3DPeer, peer, c.srcDevice = -1);
  REFUSES(hipErrorInvalidDevice, hipMemcpy3DPeer, peer, c.dstDevice = 99);
  FAILS(hipErrorInvalidDevice, hipMemcpyPeer(device, 99, device, 0, 0));
  FAILS(INVALID, hipMemcpyPeer(device, 0, nullptr, 0, 4));
}

void driver_descriptions() {
  HIP_MEMCPY3D valid{};
  valid.srcMemoryType = hipMemoryTypeHost, valid.srcHost = host;
  valid.dstMemoryType = hipMemoryTypeDevice, valid.dstDevice = device;
  valid.WidthInBytes = PITCH, valid.Height = ROWS, valid.Depth = SLICES;
  FAILS(INVALID, hipDrvMemcpy3D(nullptr));
  if (!amd_differs("bad-arguments")) {
    FAILS(INVALID, hipMemcpyParam2D(nullptr));
    FAILS(INVALID, hipDrvMemcpy2DUnaligned(nullptr));
  }
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.srcHost = nullptr);
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.dstPitch = PITCH - 1);
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.dstPitch = INT32_MAX);
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.dstXInBytes = SIZE_MAX);
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.dstZ = 1);
  if (!amd_differs("bad-arguments")) REFUSES(INVALID, hipDrvMemcpy3D, valid, c.srcMemoryType = hipMemoryType(7));
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.srcMemoryType = hipMemoryTypeArray);
  REFUSES(INVALID, hipDrvMemcpy3D, valid, c.srcMemoryType = hipMemoryTypeDevice, c.srcDevice = host);
}

void arrays_and_fills() {
  FAILS(hipErrorInvalidHandle, hipMemcpy2DToArray(nullptr, 0, 0, host, PITCH, PITCH, 1, H2D));
  FAILS(INVALID, hipMemcpy2DToArray(nullptr, 0, 0, nullptr, PITCH, PITCH, 1, H2D));
  FAILS(hipErrorInvalidPitchValue, hipMemcpy2DFromArray(device, 0, array, 0, 0, 0, 0, D2D));
  FAILS(INVALID, hipMemcpyHtoA(nullptr, 0, host, 4));
  FAILS(INVALID, hipMemcpyAtoD(device, array, 4, PITCH));
  FAILS(INVALID, hipMemcpyFromArray(device, array, 4, 0, PITCH * ROWS, D2D));
  if (!amd_differs("overruns")) FAILS(INVALID, hipMemcpyFromArray(device + N - 100, array, 4, 0, 200, D2D));
  FAILS(INVALID, hipMemcpyToArray(nullptr, 0, 0, host, 4, H2D));

  hipPitchedPtr box = make_hipPitchedPtr(device, PITCH, PITCH, ROWS);
  if (!amd_differs("overruns")) {
    FAILS(INVALID, hipMemset3D(box, 1, make_hipExtent(PITCH + 1, 1, 1)));
    FAILS(INVALID, hipMemset3D(box, 1, make_hipExtent(1, ROWS + 1, 1)));
    FAILS(INVALID, hipMemset3D(box, 1, make_hipExtent(1, 1, SLICES + 1)));
    FAILS(INVALID, hipMemset3D(box, 1, make_hipExtent(8, 8, size_t(1) << 58)));
  }
  FAILS(INVALID, hipMemsetD2D16(device, 1, 1, 8, 2));
  if (!amd_differs("overruns")) FAILS(INVALID, hipMemsetD2D32(device, PITCH, 1, 6, 2));
  FAILS(INVALID, hipMemsetD2D8(host, PITCH, 1, 8, 2));
  OK(hipMemset3D(hipPitchedPtr{}, 1, hipExtent{}));
}

void a_batch_names_its_bad_copy_and_makes_none() {
  void *to[] = {device, device + 8, device + N - 4}, *from[] = {host, host, host};
  size_t sizes[] = {8, 8, 8}, starts[] = {0, 1}, failed = 0;
  hipMemcpyAttributes attributes[2]{{hipMemcpySrcAccessOrderAny}, {hipMemcpySrcAccessOrderStream}};
  auto batch = [&](size_t count = 3) {
    return hipMemcpyBatchAsync(to, from, sizes, count, attributes, starts, 2, &failed, nullptr);
  };
  auto fails_at = [&](size_t index, hipError_t status) { return status == INVALID && failed == index; };
  if (!amd_differs("batch-attributes")) {
    EXPECT(fails_at(2, batch()) && message_has("copy 2"));
    EXPECT(fails_at(SIZE_MAX, batch(0)));
    EXPECT(fails_at(SIZE_MAX, batch(1)));
    sizes[2] = 0;
    EXPECT(fails_at(2, batch()));
    sizes[2] = 4, attributes[1].flags = 2;
    EXPECT(fails_at(1, batch()));
    attributes[1] = {};
    EXPECT(fails_at(1, batch()));
    starts[1] = 0;
    EXPECT(fails_at(SIZE_MAX, batch()));
  }
  FAILS(INVALID, hipMemcpyBatchAsync(to, from, sizes, 1, nullptr, nullptr, 0, nullptr, nullptr));
  FAILS(INVALID, hipMemcpyBatchAsync(to, nullptr, sizes, 1, nullptr, nullptr, 0, &failed, nullptr));

  hipMemcpy3DBatchOp ops[2]{};
  ops[0].src.type = ops[0].dst.type = hipMemcpyOperandTypePointer;
  ops[0].src.op.ptr.ptr = host, ops[0].dst.op.ptr.ptr = device;
  ops[0].extent = make_hipExtent(8, 2, 2);
  if (!amd_differs("failed-calls")) EXPECT(fails_at(1, hipMemcpy3DBatchAsync(2, ops, &failed, 0, nullptr)));
  if (!amd_differs("failed-calls")) EXPECT(fails_at(SIZE_MAX, hipMemcpy3DBatchAsync(1, ops, &failed, 1, nullptr)));
  hipStream_t gone;
  OK(hipStreamCreate(&gone));
  OK(hipStreamDestroy(gone));
  FAILS(hipErrorInvalidHandle, hipMemcpy3DBatchAsync(1, ops, &failed, 0, gone));
}

int main() {
  Bytes before = pattern(N, 1), source = pattern(N, 2);
  Buffer<uint8_t> memory(before);
  device = memory.p, host = source.data();
  auto format = hipCreateChannelDesc<uint32_t>();
  OK(hipMallocArray(&array, &format, PITCH / 4, ROWS));
  runtime_descriptions();
  driver_descriptions();
  arrays_and_fills();
  a_batch_names_its_bad_copy_and_makes_none();
  OK(hipDeviceSynchronize());
  EXPECT(memory.read() == before);
}
