// Every kind of call becomes a node, runs only when replayed, and keeps its order across streams.
#include <hip/hip_ext.h>

#include "capture.h"
#include "sections.h"

__device__ uint32_t symbol;

__global__ void sum(uint64_t* words) { words[0] += words[1] + words[2]; }

// The first launch of the process is captured, so the module loads during a global capture.
void launches(hipStream_t stream) {
  Buffer<uint64_t> word(1);
  hipModule_t module;
  hipFunction_t function;
  std::string bundle = section(read_file("/proc/self/exe"), ".hip_fatbin");
  OK(hipModuleLoadData(&module, bundle.data()));
  OK(hipModuleGetFunction(&function, module, "digit"));
  hipEvent_t start = new_event(), stop = new_event();
  int value;
  void *params[] = {&word.p, &value}, *stub = (void*)digit;
  auto next = [&] { return value++, params; };

  OK(hipStreamBeginCapture(stream, GLOBAL));
  digit<<<1, 1, 0, stream>>>(word.p, value = 1);
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, next(), nullptr));
  OK(hipLaunchCooperativeKernel(stub, 1, 1, next(), 0, stream));
  OK(hipModuleLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, next()));
  OK(hipExtLaunchKernel(stub, 1, 1, next(), 0, stream, start, stop, 0));
  OK(hipExtModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, next(), nullptr));
  OK(hipConfigureCall(1, 1, 0, stream));
  OK(hipSetupArgument(&word.p, 8, 0));
  OK(hipSetupArgument(next()[1], 4, 8));
  OK(hipLaunchByPtr(stub));
  FAILS(hipErrorInvalidConfiguration, hipLaunchKernel(stub, 1, 4096, params, 0, stream));
  hipGraph_t graph = end(stream);

  EXPECT(amd_differs("captured-calls") || has_shape(graph, 9, 8));
  EXPECT(word.read()[0] == 0);
  hipGraphNode_t root;
  hipKernelNodeParams given;
  size_t roots = 1;
  OK(hipGraphGetRootNodes(graph, &root, &roots));
  OK(hipGraphKernelNodeGetParams(root, &given));
  EXPECT(given.func == stub && *(int*)given.kernelParams[1] == 1);
  replay(graph, stream, 2);
  EXPECT(word.read()[0] == 12345671234567);
  float ms;
  if (!amd_differs("captured-calls")) OK(hipEventElapsedTime(&ms, start, stop));
  OK(hipModuleUnload(module));
}

// Pageable memory is read and written at each replay, in order with the host function.
void copies_and_host_functions(hipStream_t stream) {
  Buffer<uint32_t> a(8), b(8);
  static uint32_t in, out[8], through;
  OK(hipStreamBeginCapture(stream, GLOBAL));
  OK(hipLaunchHostFunc(stream, [](void* word) { ++*(uint32_t*)word; }, &in));
  OK(hipMemsetD32Async(a.p, 7, 8, stream));
  OK(hipMemset2DAsync(a.p + 1, 16, 1, 4, 2, stream));
  OK(hipMemcpyAsync(a.p, &in, 4, H2D, stream));
  OK(hipMemcpy2DAsync(b.p, 16, a.p, 16, 16, 2, D2D, stream));
  OK(hipMemcpy2DAsync(b.p, 16, a.p, 16, 0, 0, D2D, stream));
  bool takes_all = !amd_differs("captured-calls");
  OK(takes_all ? hipStreamWriteValue32(stream, b.p + 2, 9, 0) : hipMemsetD32Async(b.p + 2, 9, 1, stream));
  if (takes_all) OK(hipStreamWaitValue32(stream, b.p + 2, 9, hipStreamWaitValueEq));
  OK(hipMemcpyToSymbolAsync(HIP_SYMBOL(symbol), b.p, 4, 0, D2D, stream));
  OK(hipMemcpyFromSymbolAsync(&through, HIP_SYMBOL(symbol), 4, 0, D2H, stream));
  void *to = out, *from = b.p;
  size_t size = sizeof out, failed;
  if (takes_all) OK(hipMemcpyBatchAsync(&to, &from, &size, 1, nullptr, nullptr, 0, &failed, stream));
  else OK(hipMemcpyAsync(to, from, size, D2H, stream));
  FAILS(hipErrorInvalidValue, hipMemsetAsync(a.p, 0, 1 << 30, stream));
  hipGraph_t graph = end(stream);
  EXPECT(has_shape(graph, 9 + takes_all, 8 + takes_all) && in == 0 && out[3] == 0 && a.read()[3] == 0);
  in = 40;
  replay(graph, stream, 2);
  uint32_t expected[] = {through, 0x01010101, 9, 7, 7, 0x01010101, 7, 7};
  EXPECT(through == 42 || amd_differs("pageable-nodes"));
  EXPECT(std::equal(out, out + 8, expected));
}

void fork_and_join(hipStream_t stream, hipStream_t other) {
  uint64_t* words;
  OK(hipHostMalloc(&words, 24));
  std::fill_n(words, 3, 0);
  unsigned long long ids[2];
  hipStreamCaptureStatus status;
  OK(hipStreamBeginCapture(stream, GLOBAL));
  digit<<<1, 1, 0, stream>>>(words + 1, 1);
  follow(other, stream);
  OK(hipStreamGetCaptureInfo(stream, &status, &ids[0]));
  OK(hipStreamGetCaptureInfo(other, &status, &ids[1]));
  EXPECT(status == ACTIVE && ids[0] == ids[1]);
  digit<<<1, 1, 0, other>>>(words + 1, 2);
  digit<<<1, 1, 0, stream>>>(words + 2, 3);
  follow(stream, other);
  sum<<<1, 1, 0, stream>>>(words);
  OK(hipGetLastError());
  hipGraph_t graph = end(stream);
  EXPECT(has_shape(graph, 4, 4) && status_of(other) == NONE && words[1] == 0);
  replay(graph, stream, 2);
  EXPECT(words[0] == 12 + 3 + 1212 + 33);
  OK(hipHostFree(words));
}

void external_events(hipStream_t stream, hipStream_t other) {
  Buffer<uint32_t> slow(1), seen(1);
  hipEvent_t event = new_event();
  OK(hipStreamBeginCapture(stream, GLOBAL));
  slow_step<<<1, 1, 0, stream>>>(slow.p);
  OK(hipEventRecordWithFlags(event, stream, hipEventRecordExternal));
  hipGraph_t producer = end(stream);
  OK(hipStreamBeginCapture(other, GLOBAL));
  OK(hipStreamWaitEvent(other, event, hipEventWaitExternal));
  OK(hipMemcpyAsync(seen.p, slow.p, 4, D2D, other));
  hipGraph_t consumer = end(other);
  EXPECT(has_shape(producer, 2, 1) && has_shape(consumer, 2, 1));
  hipGraphExec_t exec;
  OK(hipGraphInstantiate(&exec, producer, nullptr, nullptr, 0));
  OK(hipGraphLaunch(exec, stream));
  replay(consumer, other);
  EXPECT(seen.read()[0] == slow_mix(0));
}

void a_graph_launch_is_a_child(hipStream_t stream) {
  Buffer<uint64_t> word(1);
  hipGraphExec_t inner;
  OK(hipStreamBeginCapture(stream, GLOBAL));
  digit<<<1, 1, 0, stream>>>(word.p, 2);
  OK(hipGraphInstantiate(&inner, end(stream), nullptr, nullptr, 0));
  OK(hipStreamBeginCapture(stream, GLOBAL));
  digit<<<1, 1, 0, stream>>>(word.p, 1);
  OK(hipGraphLaunch(inner, stream));
  digit<<<1, 1, 0, stream>>>(word.p, 3);
  hipGraph_t outer = end(stream);
  OK(hipGraphExecDestroy(inner));
  EXPECT(has_shape(outer, 3, 2) && word.read()[0] == 0);
  replay(outer, stream);
  EXPECT(word.read()[0] == 123);
}

void dependencies(hipStream_t stream) {
  Buffer<uint64_t> words(2);
  hipGraph_t graph, shown;
  hipGraphNode_t first, manual, foreign;
  const hipGraphNode_t* list;
  size_t count;
  hipStreamCaptureStatus status;
  auto look = [&] { OK(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &shown, &list, &count)); };
  auto update = [&](hipGraphNode_t node, unsigned flags) {
    return hipStreamUpdateCaptureDependencies(stream, &node, 1, flags);
  };
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddEmptyNode(&foreign, graph, nullptr, 0));
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddEmptyNode(&first, graph, nullptr, 0));
  hipGraphEdgeData data{};
  FAILS(hipErrorIllegalState, update(first, hipStreamAddCaptureDependencies));
  FAILS(hipErrorNotSupported, hipStreamBeginCaptureToGraph(stream, graph, &first, &data, 1, GLOBAL));
  FAILS(hipErrorInvalidValue, hipStreamBeginCaptureToGraph(stream, nullptr, nullptr, nullptr, 0, GLOBAL));
  FAILS(hipErrorInvalidValue, hipStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 1, GLOBAL));
  FAILS(hipErrorInvalidValue, hipStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 0, GLOBAL));
  if (!amd_differs("failed-calls"))
    FAILS(hipErrorInvalidValue, hipStreamBeginCaptureToGraph(stream, graph, &foreign, nullptr, 1, GLOBAL));
  OK(hipStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, GLOBAL));
  look();
  EXPECT(status == ACTIVE && shown == graph && count == 1 && list[0] == first);
  digit<<<1, 1, 0, stream>>>(words.p, 1);
  look();
  hipGraphNode_t kernel = list[0];
  OK(hipGraphAddEmptyNode(&manual, shown, list, count));
  FAILS(hipErrorInvalidValue, update(foreign, hipStreamSetCaptureDependencies));
  FAILS(hipErrorInvalidValue, update(manual, 20));
  OK(update(manual, hipStreamAddCaptureDependencies));
  OK(update(manual, hipStreamAddCaptureDependencies));
  look();
  EXPECT(count == 2 && list[0] == kernel && list[1] == manual);
  digit<<<1, 1, 0, stream>>>(words.p, 2);
  // What is replaced is left hanging on purpose.
  OK(update(first, hipStreamSetCaptureDependencies));
  digit<<<1, 1, 0, stream>>>(words.p + 1, 3);
  EXPECT(end(stream) == graph && has_shape(graph, 5, 5));
  replay(graph, stream);
  EXPECT(words.read() == std::vector<uint64_t>{12, 3});
}

void the_twins_capture_the_threads_own_stream() {
  Buffer<uint64_t> word(1);
  hipStreamCaptureStatus status[3];
  unsigned long long ids[3];
  hipGraph_t graph, shown;
  OK(hipStreamBeginCapture(hipStreamPerThread, RELAXED));
  OK(hipStreamGetCaptureInfo(hipStreamPerThread, status, &ids[2]));
  OK(hipGraphDestroy(end(hipStreamPerThread)));
  OK(hipStreamBeginCapture_spt(nullptr, GLOBAL));
  digit<<<1, 1, 0, hipStreamPerThread>>>(word.p, 5);
  OK(hipStreamIsCapturing_spt(nullptr, &status[0]));
  OK(hipStreamGetCaptureInfo_spt(nullptr, &status[1], &ids[0]));
  OK(hipStreamGetCaptureInfo_v2_spt(nullptr, &status[2], &ids[1], &shown, nullptr, nullptr));
  OK(hipStreamEndCapture_spt(nullptr, &graph));
  EXPECT(std::count(status, status + 3, ACTIVE) == 3 && ids[0] == ids[1] && ids[0] != ids[2]);
  EXPECT(graph == shown);
  replay(graph, nullptr);
  EXPECT(word.read()[0] == 5);
}

int main() {
  setenv("HIP_SOFT_DEVICES", "2", 0);
  hipStream_t stream = new_stream(), other = new_stream();
  launches(stream);
  copies_and_host_functions(stream);
  fork_and_join(stream, other);
  external_events(stream, other);
  if (!amd_differs("captured-calls")) a_graph_launch_is_a_child(stream);
  dependencies(stream);
  the_twins_capture_the_threads_own_stream();

  int devices;
  OK(hipGetDeviceCount(&devices));
  OK(hipSetDevice(devices - 1));
  hipStream_t far = new_stream();
  OK(hipSetDevice(0));
  if (!amd_differs("graphs-across-devices")) fork_and_join(stream, far);
}
