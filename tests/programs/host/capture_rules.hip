// What a capture forbids, of which threads, and that its streams outlive any ending.
#include <functional>

#include "capture.h"

constexpr auto UNSUPPORTED = hipErrorStreamCaptureUnsupported, IMPLICIT = hipErrorStreamCaptureImplicit;

__device__ int symbol;
hipStream_t stream, forked, idle;
hipEvent_t earlier;
uint64_t* word;

void begin(hipStreamCaptureMode mode = GLOBAL) {
  OK(hipStreamBeginCapture(stream, mode));
  if (forked != stream) follow(forked, stream);
}

void ends_with(hipError_t code) {
  hipGraph_t graph = hipGraph_t(1);
  if (code == hipSuccess) OK(hipGraphDestroy(end(stream)));
  else FAILS(code, hipStreamEndCapture(stream, &graph));
  if (code != hipSuccess && amd_differs("capture-endings")) forked = stream = new_stream();
  EXPECT((code == hipSuccess || graph == nullptr) && status_of(stream) == NONE && status_of(forked) == NONE);
}

struct Call {
  const char* text;
  std::function<hipError_t()> run;
};
#define CALL(...) Call{#__VA_ARGS__, [&] { return __VA_ARGS__; }}

void refused(hipStreamCaptureMode mode, hipError_t code, bool invalidates, std::vector<Call> calls) {
  for (auto& call : calls) {
    begin(mode);
    hipError_t got = call.run();
    auto status = invalidates ? BROKEN : ACTIVE;
    static CheckSite site{__FILE__, __LINE__};
    if (site.begins()) compare_errors(site, call.text, got, code);
    if (status_of(stream) != status || status_of(forked) != status) site.fails("%s left status %d", call.text, status_of(stream));
    ends_with(invalidates ? hipErrorStreamCaptureInvalidated : hipSuccess);
  }
}

void calls_that_leave_the_capture_whole() {
  void* p;
  int host;
  hipMemLocation here{hipMemLocationTypeDevice, 0};
  hipSurfaceObject_t surface;
  hipResourceDesc resource{hipResourceTypeArray, {{hipArray_t(&host)}}};
  hipStreamCaptureStatus status;
  refused(RELAXED, IMPLICIT, false, {
      CALL(hipStreamIsCapturing(nullptr, &status)), CALL(hipStreamGetCaptureInfo(hipStreamLegacy, &status, nullptr)),
      CALL(hipStreamGetCaptureInfo_v2(nullptr, &status))});
  hipMemPool_t pool;
  hipMemPoolProps properties{hipMemAllocationTypePinned, hipMemHandleTypeNone, here};
  OK(hipMemPoolCreate(&pool, &properties));
  refused(GLOBAL, UNSUPPORTED, false, {
      CALL(hipMemPoolCreate(&pool, &properties)), CALL(hipMemPoolDestroy(pool)), CALL(hipDeviceSetMemPool(0, pool)),
      CALL(hipMallocAsync(&p, 4, idle)), CALL(hipFreeAsync(word, idle)),
      CALL(hipDeviceSetCacheConfig(hipFuncCachePreferL1)), CALL(hipDeviceSetSharedMemConfig(hipSharedMemBankSizeDefault)),
      CALL(hipCreateSurfaceObject(&surface, &resource)), CALL(hipDestroySurfaceObject(hipSurfaceObject_t(&host))),
      CALL(hipStreamBeginCapture(nullptr, GLOBAL))});
  refused(GLOBAL, hipSuccess, false, {
      CALL(hipStreamSynchronize(nullptr)), CALL(hipStreamDestroy(new_stream())),
      CALL(hipMemsetAsync(word, 0, 8, idle)), CALL(hipStreamWaitEvent(stream, earlier, 0))});
  if (!amd_differs("capture-rules")) refused(GLOBAL, hipSuccess, false, {CALL(hipEventQuery(new_event()))});

  hipEvent_t event = new_event();
  OK(hipEventRecord(event, stream));
  refused(GLOBAL, hipErrorStreamCaptureIsolation, false, {CALL(hipStreamWaitEvent(forked, event, 0))});
  refused(GLOBAL, hipErrorIllegalState, false, {CALL(hipStreamBeginCapture(forked, GLOBAL))});
  refused(GLOBAL, hipErrorStreamCaptureUnmatched, false, {CALL(hipStreamEndCapture(forked, (hipGraph_t*)&p))});
}

// Most arguments are null, because the capture is looked at first.
void forbidden_calls() {
  void* p;
  size_t n;
  int host;
  hipMemLocation here{hipMemLocationTypeDevice, 0};
  hipStreamAttrValue policy{};
  hipArray_t array;
  hipMipmappedArray_t levels;
  auto texel = hipCreateChannelDesc<float>();
  HIP_ARRAY_DESCRIPTOR shape{4, 4, HIP_AD_FORMAT_FLOAT, 1};
  refused(LOCAL, UNSUPPORTED, true, {
      CALL(hipMalloc(&p, 4)), CALL(hipFree(nullptr)), CALL(hipMallocPitch(&p, &n, 4, 4)),
      CALL(hipMemAllocPitch(&p, &n, 4, 4, 4)), CALL(hipMalloc3D(nullptr, {})), CALL(hipMallocManaged(&p, 4)),
      CALL(hipHostMalloc(&p, 4)), CALL(hipHostAlloc(&p, 4, 0)), CALL(hipMallocHost(&p, 4)),
      CALL(hipMemAllocHost(&p, 4)), CALL(hipHostFree(nullptr)), CALL(hipFreeHost(nullptr)),
      CALL(hipHostRegister(&host, 4, 0)), CALL(hipHostUnregister(&host)),
      CALL(hipMallocArray(&array, &texel, 1)), CALL(hipMalloc3DArray(&array, &texel, {}, 0)),
      CALL(hipArrayCreate(&array, &shape)), CALL(hipArray3DCreate(nullptr, nullptr)),
      CALL(hipFreeArray(nullptr)), CALL(hipArrayDestroy(nullptr)),
      CALL(hipArrayGetInfo(nullptr, nullptr, nullptr, nullptr)), CALL(hipArrayGetDescriptor(nullptr, nullptr)),
      CALL(hipArray3DGetDescriptor(nullptr, nullptr)), CALL(hipMallocMipmappedArray(&levels, &texel, {}, 1, 0)),
      CALL(hipMipmappedArrayCreate(nullptr, nullptr, 1)), CALL(hipGetMipmappedArrayLevel(nullptr, nullptr, 0)),
      CALL(hipFreeMipmappedArray(nullptr)), CALL(hipMipmappedArrayDestroy(nullptr)),
      CALL(hipModuleUnload(hipModule_t(&host))), CALL(hipMemPrefetchAsync(word, 8, 0, idle)),
      CALL(hipMemPrefetchAsync_v2(word, 8, here, 0, idle)), CALL(hipMemAdvise(word, 8, hipMemAdviseSetReadMostly, 0)),
      CALL(hipMemAdvise_v2(word, 8, hipMemAdviseSetReadMostly, here)), CALL(hipStreamSynchronize(idle)),
      CALL(hipStreamQuery(idle)), CALL(hipEventQuery(earlier)), CALL(hipEventSynchronize(earlier)),
      CALL(hipMemcpyWithStream(&host, word, 4, D2H, idle))});

  auto callback = [](hipStream_t, hipError_t, void*) { std::exit(2); };
  void* params[] = {&word, &host};
  hipLaunchParams part{(void*)digit, 1, 1, params, 0, stream};
  refused(RELAXED, UNSUPPORTED, true, {
      CALL(hipStreamSynchronize(stream)), CALL(hipStreamQuery(forked)), CALL(hipDeviceSynchronize()),
      CALL(hipMemcpyWithStream(&host, word, 4, D2H, stream)), CALL(hipStreamAddCallback(stream, callback, nullptr, 0)),
      CALL(hipStreamSetAttribute(stream, hipStreamAttributeSynchronizationPolicy, &policy)),
      CALL(hipExtLaunchMultiKernelMultiDevice(&(part.stream = stream, part), 1, 0))});

  hipMemcpy3DParms box{};
  box.srcPtr = {word, 8, 8, 1}, box.dstPtr = {&n, 8, 8, 1}, box.extent = {8, 1, 1}, box.kind = D2H;
  auto join_null = [] {
    hipEvent_t event = new_event();
    OK(hipEventRecord(event, stream));
    return hipStreamWaitEvent(nullptr, event, 0);
  };
  refused(RELAXED, IMPLICIT, true, {
      CALL(hipMemcpy(&host, word, 4, D2H)), CALL(hipMemcpy_spt(&host, word, 4, D2H)), CALL(hipMemcpyDtoH(&host, word, 4)),
      CALL(hipMemcpy2D(&host, 4, word, 4, 4, 1, D2H)), CALL(hipMemcpy3D(&box)), CALL(hipMemcpyParam2D(nullptr)),
      CALL(hipDrvMemcpy3D(nullptr)), CALL(hipMemcpyPeer(word, 0, word + 1, 0, 4)),
      CALL(hipMemcpyToSymbol(HIP_SYMBOL(symbol), &host, 4)), CALL(hipMemcpyFromSymbol(&host, HIP_SYMBOL(symbol), 4)),
      CALL(hipMemcpyHtoA(nullptr, 0, &host, 4)), CALL(hipMemset(word, 0, 4)), CALL(hipMemsetD16(word, 0, 1)),
      CALL(hipMemset2D(word, 4, 0, 4, 1)), CALL(hipMemset3D(box.srcPtr, 0, box.extent)),
      CALL(hipStreamAddCallback(nullptr, callback, nullptr, 0))});
  if (!amd_differs("capture-rules")) {
    refused(RELAXED, IMPLICIT, true, {CALL(join_null())});
    refused(RELAXED, UNSUPPORTED, true, {CALL(hipMemPrefetchAsync(word, 8, 0, stream))});
  }

  hipEvent_t event = new_event();
  auto captured = [&] { return hipEventRecord(event, forked) == hipSuccess ? event : nullptr; };
  refused(RELAXED, hipErrorCapturedEvent, true, {CALL(hipEventQuery(captured())), CALL(hipEventSynchronize(captured()))});
  if (!amd_differs("capture-endings")) OK(hipEventQuery(event));
}

// Every mode of the capture, against every mode of the thread that began it and of another.
void modes() {
  hipEvent_t before = new_event();
  for (auto capture : {GLOBAL, LOCAL, RELAXED})
    for (auto thread : {GLOBAL, LOCAL, RELAXED})
      for (bool own : {true, false}) {
        bool forbidden = thread != RELAXED && (own ? capture != RELAXED : capture == GLOBAL && thread == GLOBAL);
        auto calls = [&] {
          void* p = nullptr;
          hipError_t code = forbidden ? UNSUPPORTED : hipSuccess;
          FAILS(code, hipEventQuery(earlier));
          FAILS(code, hipStreamSynchronize(idle));
          FAILS(code, hipMalloc(&p, 4));
          FAILS(code, hipFree(p));
          // As a watchdog thread does, which polls what a stream ran before it began to capture.
          code = forbidden ? hipErrorCapturedEvent : hipSuccess;
          FAILS(code, hipEventQuery(before));
        };
        OK(hipEventRecord(before, stream));
        OK(hipEventSynchronize(before));
        on_thread(own ? thread : GLOBAL, [&] {
          begin(capture);
          own ? calls() : on_thread(thread, calls);
          ends_with(forbidden ? hipErrorStreamCaptureInvalidated : hipSuccess);
        });
      }
  auto mode = hipStreamCaptureMode(3);
  FAILS(hipErrorInvalidValue, hipThreadExchangeStreamCaptureMode(&mode));
  FAILS(hipErrorInvalidValue, hipThreadExchangeStreamCaptureMode(nullptr));
}

void endings() {
  hipGraph_t graph;
  auto both_work = [] { return is_usable(stream) && is_usable(forked); };
  FAILS(hipErrorIllegalState, hipStreamEndCapture(stream, &graph));
  FAILS(hipErrorIllegalState, hipStreamEndCapture(nullptr, &graph));

  begin();
  FAILS(UNSUPPORTED, hipStreamQuery(forked));
  FAILS(hipErrorStreamCaptureInvalidated, hipMemsetAsync(word, 0, 8, stream));
  EXPECT(message_has("queries"));
  FAILS(hipErrorStreamCaptureInvalidated, hipEventRecord(earlier, forked));
  ends_with(hipErrorStreamCaptureInvalidated);
  EXPECT(both_work());

  begin();
  digit<<<1, 1, 0, forked>>>(word, 1);
  follow(stream, forked);
  digit<<<1, 1, 0, forked>>>(word, 2);
  ends_with(hipErrorStreamCaptureUnjoined);
  EXPECT(both_work());

  hipEvent_t event = new_event();
  begin();
  OK(hipStreamBeginCapture(idle, GLOBAL));
  OK(hipEventRecord(event, idle));
  FAILS(hipErrorStreamCaptureMerge, hipStreamWaitEvent(forked, event, 0));
  FAILS(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(idle, &graph));
  ends_with(hipErrorStreamCaptureInvalidated);
  EXPECT(both_work() && is_usable(idle));

  begin(LOCAL);
  on_thread(RELAXED, [&] { FAILS(hipErrorStreamCaptureWrongThread, hipStreamEndCapture(stream, &graph)); });
  ends_with(hipSuccess);
  begin(RELAXED);
  on_thread(GLOBAL, [] { ends_with(hipSuccess); });

  begin();
  OK(hipStreamDestroy(stream));
  stream = new_stream();
  EXPECT(both_work());

  for (bool joins : {true, false}) {
    begin();
    digit<<<1, 1, 0, forked>>>(word, 1);
    if (joins) follow(stream, forked);
    OK(hipStreamDestroy(forked));
    forked = new_stream();
    ends_with(joins ? hipSuccess : hipErrorStreamCaptureUnjoined);
  }

  on_thread(GLOBAL, [] {
    OK(hipStreamBeginCapture(hipStreamPerThread, GLOBAL));
    follow(forked, hipStreamPerThread);
  });
  EXPECT(both_work());

  begin();
  OK(hipDeviceReset());
  EXPECT(is_usable(new_stream()));
}

// Captures in several threads at once stay apart.
void threads() {
  std::vector<std::thread> workers;
  for (int value = 1; value <= 4; value++)
    workers.emplace_back(on_thread<std::function<void()>>, LOCAL, [=] {
      hipStream_t own = new_stream(hipStreamNonBlocking), side = new_stream(hipStreamNonBlocking);
      uint64_t* result;
      OK(hipHostMalloc(&result, 8));
      *result = 0;
      for (int round = 0; round < 4; round++) {
        OK(hipStreamBeginCapture(own, GLOBAL));
        EXPECT(status_of(nullptr) == NONE);
        follow(side, own);
        digit<<<1, 1, 0, side>>>(result, value);
        follow(own, side);
        replay(end(own), own);
      }
      EXPECT(*result == 1111 * value);
    });
  for (auto& worker : workers) worker.join();
}

int main() {
  stream = new_stream(), forked = new_stream(), idle = new_stream(), earlier = new_event();
  OK(hipMalloc(&word, 16));
  OK(hipEventRecord(earlier, idle));
  OK(hipEventSynchronize(earlier));
  threads();
  calls_that_leave_the_capture_whole();
  if (amd_differs("capture-endings")) forked = stream;
  forbidden_calls();
  if (!amd_differs("capture-rules")) modes();
  if (!amd_differs("capture-endings")) endings();
}
