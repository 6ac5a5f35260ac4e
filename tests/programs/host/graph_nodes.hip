// Each type of node: what it does, its parameters, and how it is drawn.
#include "graph_shapes.h"
#include "sections.h"

using Ints = std::vector<int>;

__device__ int table[4];
int on_host;

__global__ void scale(char factor, int* data) { data[threadIdx.x] *= factor; }
__global__ void shift(int* data, long by) { data[threadIdx.x] += by; }

hipKernelNodeParams kernel(void* function, unsigned threads, void** arguments) {
  return {dim3(threads), nullptr, function, dim3(1), arguments, 0};
}

struct Scratch {
  hipGraph_t graph = new_graph();
  // Of the wrong type for every other node's calls.
  Node empty = add_empty(graph), node = nullptr, unmade = nullptr;
  Buffer<int> data{Ints{1, 2, 3, 4}};

  Ints run() {
    run_once(graph);
    return data.read();
  }
  void add_scale(char factor) {
    void* arguments[] = {&factor, &data.p};
    hipKernelNodeParams params = kernel((void*)scale, 4, arguments);
    OK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &params));
  }
  ~Scratch() { OK(hipGraphDestroy(graph)); }
};

void a_kernel_node_owns_its_arguments() {
  Scratch s;
  s.add_scale(3);
  EXPECT(type_of(s.node) == hipGraphNodeTypeKernel && s.run() == Ints{3, 6, 9, 12});

  hipKernelNodeParams got;
  OK(hipGraphKernelNodeGetParams(s.node, &got));
  EXPECT(got.func == (void*)scale && got.blockDim.x == 4 && got.gridDim.x == 1 && !got.extra);
  EXPECT(*(char*)got.kernelParams[0] == 3 && *(int**)got.kernelParams[1] == s.data.p);
  got.blockDim.x = 2;
  for (char factor : {-1, 2}) {
    *(char*)got.kernelParams[0] = factor;
    OK(hipGraphKernelNodeSetParams(s.node, &got));
  }
  EXPECT(s.run() == Ints{6, 12, 9, 12});

  struct { int* data; long by; } packed = {s.data.p, 100};
  size_t size = sizeof packed;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, (void*)shift));
  hipKernelNodeParams params = kernel(function, 3, nullptr);
  params.extra = extra;
  OK(hipGraphKernelNodeSetParams(s.node, &params));
  packed.by = 0;
  OK(hipGraphKernelNodeGetParams(s.node, &got));
  EXPECT(got.func == function && !got.kernelParams && *(size_t*)got.extra[3] == 16 && ((long*)got.extra[1])[1] == 100);

  void* arguments[] = {&packed.data, &packed.by};
  std::pair<hipError_t, hipKernelNodeParams> refused[] = {
      {hipErrorInvalidValue, kernel(nullptr, 4, arguments)},
      {hipErrorInvalidValue, kernel(function, 4, nullptr)},
      {hipErrorInvalidDeviceFunction, kernel(&on_host, 4, arguments)},
      {hipErrorInvalidConfiguration, kernel(function, 5000, arguments)}};
  for (auto [code, bad] : refused) {
    if (bad.func == &on_host && amd_differs("stale-handles")) continue;
    FAILS(code, hipGraphAddKernelNode(&s.unmade, s.graph, nullptr, 0, &bad));
    FAILS(code, hipGraphKernelNodeSetParams(s.node, &bad));
  }
  INVALID(hipGraphAddKernelNode(&s.unmade, s.graph, nullptr, 0, nullptr));
  INVALID(hipGraphKernelNodeSetParams(s.empty, &params));
  INVALID(hipGraphKernelNodeGetParams(s.empty, &got));
  INVALID(hipGraphKernelNodeGetParams(s.node, nullptr));
  EXPECT(s.run() == Ints{106, 112, 109, 12});
}

void kernel_attributes_are_kept_and_copied() {
  Scratch s;
  s.add_scale(2);
  Node first = s.node;
  s.add_scale(1);
  OK(hipGraphAddDependencies(s.graph, &first, &s.node, 1));
  hipKernelNodeAttrValue value = {};
  auto get = [&](hipKernelNodeAttrID id) {
    hipKernelNodeAttrValue got;
    OK(hipGraphKernelNodeGetAttribute(s.node, id, &got));
    return got;
  };
  value.cooperative = 2;
  OK(hipGraphKernelNodeSetAttribute(first, hipKernelNodeAttributeCooperative, &value));
  value.priority = -1;
  if (!amd_differs("node-attributes")) OK(hipGraphKernelNodeSetAttribute(first, hipKernelNodeAttributePriority, &value));
  value.accessPolicyWindow = {s.data.p, hipAccessPropertyPersisting, 0.5f, hipAccessPropertyStreaming, 0};
  OK(hipGraphKernelNodeSetAttribute(first, hipKernelNodeAttributeAccessPolicyWindow, &value));
  EXPECT(get(hipKernelNodeAttributeCooperative).cooperative == 0);
  OK(hipGraphKernelNodeCopyAttributes(first, s.node));
  hipKernelNodeParams params;
  OK(hipGraphKernelNodeGetParams(s.node, &params));
  OK(hipGraphKernelNodeSetParams(s.node, &params));

  value.accessPolicyWindow.hitRatio = 1.5f;
  INVALID(hipGraphKernelNodeSetAttribute(s.node, hipKernelNodeAttributeAccessPolicyWindow, &value));
  value.priority = 7;
  INVALID(hipGraphKernelNodeSetAttribute(s.node, hipKernelNodeAttributePriority, &value));
  INVALID(hipGraphKernelNodeSetAttribute(s.node, hipLaunchAttributeMemSyncDomain, &value));
  INVALID(hipGraphKernelNodeSetAttribute(s.empty, hipKernelNodeAttributeCooperative, &value));
  INVALID(hipGraphKernelNodeGetAttribute(s.node, hipKernelNodeAttributeCooperative, nullptr));
  if (!amd_differs("node-types")) {
    INVALID(hipGraphKernelNodeCopyAttributes(s.empty, s.node));
    INVALID(hipGraphKernelNodeCopyAttributes(s.node, s.empty));
  }
  if (!amd_differs("node-attributes")) {
    EXPECT(get(hipKernelNodeAttributeCooperative).cooperative == 2 && get(hipKernelNodeAttributePriority).priority == -1);
    EXPECT(get(hipKernelNodeAttributeAccessPolicyWindow).accessPolicyWindow.hitRatio == 0.5f);
  }
  EXPECT(s.run() == Ints{2, 4, 6, 8});
}

void linear_copies_use_pageable_memory_in_their_turn() {
  Scratch s;
  Ints in(4), middle(4), out(4);
  Node up, down, store, load;
  OK(hipGraphAddMemcpyNode1D(&up, s.graph, nullptr, 0, s.data.p, in.data(), 16, H2D));
  OK(hipGraphAddMemcpyNode1D(&down, s.graph, &up, 1, middle.data(), s.data.p, 16, D2H));
  OK(hipGraphAddMemcpyNodeToSymbol(&store, s.graph, &down, 1, (void*)table, middle.data(), 12, 4, H2D));
  OK(hipGraphAddMemcpyNodeFromSymbol(&load, s.graph, &store, 1, out.data(), (void*)table, 16, 0, D2H));
  std::copy_n(Ints{5, 6, 7, 8}.begin(), 4, in.begin());
  EXPECT(s.run() == in && out == Ints{0, 5, 6, 7} && type_of(load) == hipGraphNodeTypeMemcpy);

  OK(hipGraphMemcpyNodeSetParams1D(down, middle.data(), s.data.p + 3, 4, hipMemcpyDefault));
  OK(hipGraphMemcpyNodeSetParamsToSymbol(store, (void*)table, middle.data(), 4, 0, H2D));
  OK(hipGraphMemcpyNodeSetParamsFromSymbol(load, &out[2], (void*)table, 8, 0, D2H));
  hipMemcpy3DParms got;
  OK(hipGraphMemcpyNodeGetParams(up, &got));
  EXPECT(got.dstPtr.ptr == s.data.p && got.srcPtr.ptr == in.data() && got.extent.width == 16 && got.kind == H2D);
  OK(hipGraphMemcpyNodeSetParams(up, &got));

  INVALID(hipGraphAddMemcpyNode1D(&s.unmade, s.graph, nullptr, 0, s.data.p, in.data(), 0, H2D));
  INVALID(hipGraphMemcpyNodeSetParams1D(up, s.data.p, in.data(), 20, H2D));
  INVALID(hipGraphMemcpyNodeSetParams1D(up, s.data.p, in.data(), 16, D2H));
  INVALID(hipGraphMemcpyNodeSetParams1D(up, nullptr, in.data(), 16, H2D));
  if (!amd_differs("node-types")) INVALID(hipGraphMemcpyNodeSetParams1D(s.empty, s.data.p, in.data(), 16, H2D));
  FAILS(hipErrorInvalidMemcpyDirection, hipGraphMemcpyNodeSetParams1D(up, s.data.p, in.data(), 16, hipMemcpyKind(9)));
  INVALID(hipGraphAddMemcpyNodeToSymbol(&s.unmade, s.graph, nullptr, 0, (void*)table, in.data(), 16, 4, H2D));
  FAILS(hipErrorInvalidSymbol, hipGraphAddMemcpyNodeFromSymbol(&s.unmade, s.graph, nullptr, 0, in.data(), (void*)&on_host, 4, 0, D2H));
  FAILS(hipErrorInvalidSymbol, hipGraphMemcpyNodeSetParamsToSymbol(store, (const void*)nullptr, in.data(), 4, 0, H2D));
  FAILS(hipErrorInvalidMemcpyDirection, hipGraphMemcpyNodeSetParamsFromSymbol(load, in.data(), (void*)table, 4, 0, H2D));
  EXPECT(s.run() == in && out == Ints{0, 5, 8, 5});
}

void boxes_are_copied_in_either_style(hipCtx_t context) {
  Scratch s;
  hipArray_t array;
  hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  OK(hipMallocArray(&array, &format, 4, 4));
  Ints in = {10, 20, 30, 40, 50, 60};
  hipMemcpy3DParms up = {}, got;
  up.srcPtr = make_hipPitchedPtr(in.data(), 12, 12, 2);
  up.dstArray = array, up.dstPos = {1, 2, 0}, up.extent = {2, 2, 1}, up.kind = H2D;
  HIP_MEMCPY3D down = {}, got_driver;
  down.srcMemoryType = hipMemoryTypeArray, down.srcArray = array, down.srcXInBytes = 4, down.srcY = 2;
  down.dstMemoryType = hipMemoryTypeDevice, down.dstDevice = s.data.p, down.dstPitch = 8;
  down.WidthInBytes = 8, down.Height = 2, down.Depth = 1;
  Node first, second;
  OK(hipGraphAddMemcpyNode(&first, s.graph, nullptr, 0, &up));
  OK(hipDrvGraphAddMemcpyNode(&second, s.graph, &first, 1, &down, context));
  EXPECT(s.run() == Ints{10, 20, 40, 50});

  OK(hipGraphMemcpyNodeGetParams(first, &got));
  EXPECT(got.dstArray == array && got.srcPtr.xsize == 12 && got.dstPos.x == 1);
  OK(hipDrvGraphMemcpyNodeGetParams(second, &got_driver));
  EXPECT(got_driver.srcArray == array && got_driver.dstHeight == 0 && got_driver.dstPitch == 8);

  // Each is read and changed in the other's style.
  if (!amd_differs("copy-node-styles")) {
    OK(hipDrvGraphMemcpyNodeGetParams(first, &got_driver));
    EXPECT(got_driver.dstXInBytes == 4 && got_driver.WidthInBytes == 8 && got_driver.srcMemoryType == hipMemoryTypeHost);
    got_driver.srcXInBytes = 4;
    OK(hipDrvGraphMemcpyNodeSetParams(first, &got_driver));
    OK(hipGraphMemcpyNodeGetParams(second, &got));
    EXPECT(got.srcArray == array && got.srcPos.x == 1 && got.extent.width == 2);
    got.extent.width = 1;
    OK(hipGraphMemcpyNodeSetParams(second, &got));
  }

  INVALID(hipDrvGraphAddMemcpyNode(&s.unmade, s.graph, nullptr, 0, &down, nullptr));
  got_driver.Depth = 0;
  INVALID(hipDrvGraphMemcpyNodeSetParams(first, &got_driver));
  down.srcY = 3, up.dstPos.x = 3;
  INVALID(hipDrvGraphMemcpyNodeSetParams(second, &down));
  if (!amd_differs("overruns")) INVALID(hipGraphAddMemcpyNode(&s.unmade, s.graph, nullptr, 0, &up));
  up.srcPtr.pitch = 4;
  FAILS(hipErrorInvalidPitchValue, hipGraphMemcpyNodeSetParams(first, &up));
  if (!amd_differs("node-types")) INVALID(hipGraphMemcpyNodeGetParams(s.empty, &got));
  INVALID(hipDrvGraphMemcpyNodeGetParams(first, nullptr));
  EXPECT(amd_differs("copy-node-styles") || s.run() == Ints{20, 20, 50, 50});
  OK(hipFreeArray(array));
}

void fills_take_rows_of_elements(hipCtx_t context) {
  Scratch s;
  hipMemsetParams rows = {s.data.p, 2, 2, 8, 0x77abcd, 1}, row = {s.data.p + 3, 1, 1, 0, 5, 2}, got;
  OK(hipGraphAddMemsetNode(&s.node, s.graph, nullptr, 0, &rows));
  Node second;
  OK(hipDrvGraphAddMemsetNode(&second, s.graph, &s.node, 1, &row, context));
  if (!amd_differs("wide-fills")) EXPECT(type_of(second) == hipGraphNodeTypeMemset && s.run() == Ints{0xabcd, 2, 0xabcd, 0x505});
  OK(hipGraphMemsetNodeGetParams(s.node, &got));
  EXPECT(got.dst == s.data.p && got.value == 0x77abcd && got.pitch == 8 && got.height == 2);
  got.elementSize = 4;
  if (!amd_differs("fill-nodes")) OK(hipGraphMemsetNodeSetParams(s.node, &got));

  hipMemsetParams refused[] = {{nullptr, 4, 1, 0, 0, 1},  {&on_host, 4, 1, 0, 0, 1}, {s.data.p, 3, 1, 0, 0, 1},
                               {s.data.p, 4, 0, 4, 0, 1}, {s.data.p, 4, 1, 4, 0, 0}, {s.data.p, 4, 1, 0, 0, 5},
                               {s.data.p, 4, 2, 4, 0, 2}};
  for (hipMemsetParams& bad : refused) {
    INVALID(hipGraphAddMemsetNode(&s.unmade, s.graph, nullptr, 0, &bad));
    INVALID(hipDrvGraphAddMemsetNode(&s.unmade, s.graph, nullptr, 0, &bad, context));
    INVALID(hipGraphMemsetNodeSetParams(s.node, &bad));
  }
  if (!amd_differs("node-types")) INVALID(hipGraphMemsetNodeGetParams(s.empty, &got));
  if (!amd_differs("fill-nodes")) EXPECT(s.run() == Ints{0x77abcd, 2, 0x77abcd, 0x505});
}

void increment(void* value) { ++*static_cast<int*>(value); }

void host_nodes_call_their_function() {
  Scratch s;
  int calls[2] = {};
  hipHostNodeParams params = {increment, &calls[0]}, none = {nullptr, calls};
  OK(hipGraphAddHostNode(&s.node, s.graph, nullptr, 0, &params));
  s.run();
  params = {};
  OK(hipGraphHostNodeGetParams(s.node, &params));
  EXPECT(params.fn == increment && params.userData == calls && type_of(s.node) == hipGraphNodeTypeHost);
  params.userData = &calls[1];
  OK(hipGraphHostNodeSetParams(s.node, &params));
  INVALID(hipGraphHostNodeSetParams(s.node, &none));
  INVALID(hipGraphAddHostNode(&s.unmade, s.graph, nullptr, 0, &none));
  if (!amd_differs("node-types")) INVALID(hipGraphHostNodeGetParams(s.empty, &params));
  s.run(), s.run();
  EXPECT(calls[0] == 1 && calls[1] == 2);
}

void event_nodes_record_and_wait() {
  Scratch s;
  hipEvent_t unused, recorded, awaited, got;
  for (hipEvent_t* event : {&unused, &recorded, &awaited}) OK(hipEventCreate(event));
  Node wait, record;
  OK(hipGraphAddEventWaitNode(&wait, s.graph, nullptr, 0, unused));
  OK(hipGraphAddEventRecordNode(&record, s.graph, &wait, 1, unused));
  OK(hipGraphEventWaitNodeSetEvent(wait, awaited));
  OK(hipGraphEventRecordNodeSetEvent(record, recorded));
  OK(hipGraphEventWaitNodeGetEvent(wait, &got));
  EXPECT(got == awaited && type_of(wait) == hipGraphNodeTypeWaitEvent);
  OK(hipGraphEventRecordNodeGetEvent(record, &got));
  EXPECT(got == recorded && type_of(record) == hipGraphNodeTypeEventRecord);

  hipStream_t other;
  OK(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  int late = 0;
  OK(hipLaunchHostFunc(other, [](void* late) { usleep(20000), increment(late); }, &late));
  OK(hipEventRecord(awaited, other));
  run_once(s.graph);
  EXPECT(late == 1);
  float ms;
  OK(hipEventElapsedTime(&ms, awaited, recorded));
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&ms, awaited, unused));

  INVALID(hipGraphEventRecordNodeSetEvent(wait, recorded));
  INVALID(hipGraphEventWaitNodeSetEvent(wait, nullptr));
  INVALID(hipGraphEventRecordNodeGetEvent(wait, &got));
  INVALID(hipGraphEventWaitNodeGetEvent(record, &got));
  for (hipEvent_t event : {unused, recorded, awaited}) OK(hipEventDestroy(event));
  if (!amd_differs("stale-handles")) {
    INVALID(hipGraphAddEventRecordNode(&s.unmade, s.graph, nullptr, 0, unused));
    INVALID(hipGraphAddEventWaitNode(&s.unmade, s.graph, nullptr, 0, unused));
  }
  OK(hipStreamDestroy(other));
}

void a_batch_node_owns_its_list(hipCtx_t context) {
  Scratch s;
  hipStreamBatchMemOpParams list[2] = {};
  list[0].waitValue = {hipStreamMemOpWaitValue32, s.data.p, {1}, hipStreamWaitValueEq};
  list[1].writeValue = {hipStreamMemOpWriteValue32, s.data.p + 1, {20}};
  hipBatchMemOpNodeParams params = {context, 2, list, 0}, got;
  OK(hipGraphAddBatchMemOpNode(&s.node, s.graph, nullptr, 0, &params));
  list[1].writeValue.value = 0;
  EXPECT(type_of(s.node) == hipGraphNodeTypeBatchMemOp && s.run() == Ints{1, 20, 3, 4});
  OK(hipGraphBatchMemOpNodeGetParams(s.node, &got));
  EXPECT(got.ctx == context && got.count == 2 && got.paramArray[1].writeValue.value == 20);
  got.paramArray[1].writeValue.address = s.data.p + 3;
  OK(hipGraphBatchMemOpNodeSetParams(s.node, &got));

  hipBatchMemOpNodeParams refused[] = {{nullptr, 2, list, 0}, {context, 0, list, 0}, {context, 2, nullptr, 0}, {context, 2, list, 1}};
  for (hipBatchMemOpNodeParams& bad : refused) {
    INVALID(hipGraphAddBatchMemOpNode(&s.unmade, s.graph, nullptr, 0, &bad));
    INVALID(hipGraphBatchMemOpNodeSetParams(s.node, &bad));
  }
  if (!amd_differs("node-types")) INVALID(hipGraphBatchMemOpNodeGetParams(s.empty, &got));
  EXPECT(s.run() == Ints{1, 20, 3, 20});
}

void the_generic_calls_take_each_type() {
  Scratch s, child;
  int calls = 0, out[4] = {};
  long by = 10;
  void* arguments[] = {&s.data.p, &by};
  hipEvent_t event;
  OK(hipEventCreate(&event));
  child.add_scale(2);
  hipGraphNodeParams all[] = {{hipGraphNodeTypeMemset}, {hipGraphNodeTypeKernel},      {hipGraphNodeTypeMemcpy},   {hipGraphNodeTypeHost},
                              {hipGraphNodeTypeGraph},  {hipGraphNodeTypeEventRecord}, {hipGraphNodeTypeWaitEvent}};
  all[0].memset = {s.data.p, 4, 1, 0, 7, 2};
  all[1].kernel = kernel((void*)shift, 4, arguments);
  hipMemcpy3DParms& copy = all[2].memcpy.copyParams = {};
  copy.srcPtr = {s.data.p, 16, 16, 1}, copy.dstPtr = {out, 16, 16, 1}, copy.extent = {16, 1, 1}, copy.kind = D2H;
  all[3].host = {increment, &calls};
  all[4].graph.graph = child.graph;
  all[5].eventRecord.event = all[6].eventWait.event = event;
  Nodes chain = {s.empty};
  for (hipGraphNodeParams& params : all) {
    OK(hipGraphAddNode(&s.node, s.graph, &chain.back(), 1, &params));
    EXPECT(type_of(s.node) == params.type);
    if (!amd_differs("node-types")) INVALID(hipGraphNodeSetParams(chain.back(), &params));
    chain.push_back(s.node);
  }
  EXPECT(s.run() == Ints{17, 17, 13, 14} && out[3] == 14 && calls == 1 && child.data.read() == Ints{2, 4, 6, 8});

  all[0].memset.value = 0, by = 1;
  OK(hipGraphDestroyNode(child.node));
  child.add_scale(-1);
  for (size_t i = 0; i < std::size(all); i++) OK(hipGraphNodeSetParams(chain[i + 1], &all[i]));
  EXPECT(s.run() == Ints{1, 1, 14, 15} && child.data.read() == Ints{-2, -4, -6, -8});

  hipGraphNodeParams semaphore = {hipGraphNodeTypeExtSemaphoreWait}, unknown = {hipGraphNodeTypeCount};
  FAILS(hipErrorNotSupported, hipGraphAddNode(&s.unmade, s.graph, nullptr, 0, &semaphore));
  INVALID(hipGraphAddNode(&s.unmade, s.graph, nullptr, 0, &unknown));
  INVALID(hipGraphNodeSetParams(s.node, nullptr));

  char path[] = "/tmp/hip-graph-XXXXXX";
  close(mkstemp(path));
  auto drawn = [&](unsigned flags, const std::string& word) {
    OK(hipGraphDebugDotPrint(s.graph, path, flags));
    std::string text = read_file(path);
    int found = 0;
    for (size_t at = 0; (at = text.find(word, at)) != text.npos; at++) found++;
    return found;
  };
  if (!amd_differs("graph-drawings")) {
    EXPECT(drawn(0, "->") == 7 && drawn(0, "subgraph") == 2 && drawn(0, "KERNEL") == 2);
    for (auto word : {"MEMSET", "DtoH", "HOST", "EVENT_RECORD", "EVENT_WAIT", "shift(int*, long)"}) EXPECT(drawn(0, word) == 1);
    std::pair<unsigned, const char*> details[] = {
        {hipGraphDebugDotFlagsKernelNodeParams, "<<<(1,1,1),(4,1,1),0>>>"}, {hipGraphDebugDotFlagsMemcpyNodeParams, "extent [16, 1, 1]"},
        {hipGraphDebugDotFlagsMemsetNodeParams, "2 x 1 of 0x0"},            {hipGraphDebugDotFlagsHostNodeParams, " with 0x"},
        {hipGraphDebugDotFlagsEventNodeParams, "event 0x"},                 {hipGraphDebugDotFlagsKernelNodeAttributes, "cooperative 0"},
        {hipGraphDebugDotFlagsHandles, "node handle"}};
    for (auto [flag, word] : details)
      EXPECT(drawn(flag, word) && drawn(hipGraphDebugDotFlagsVerbose, word) && !drawn(0x7fe & ~flag, word));
  }
  FAILS(hipErrorOperatingSystem, hipGraphDebugDotPrint(s.graph, (std::string(path) + "/below").c_str(), 0));
  INVALID(hipGraphDebugDotPrint(s.graph, nullptr, 0));
  INVALID(hipGraphDebugDotPrint(nullptr, path, 0));
  unlink(path);
  OK(hipEventDestroy(event));
}

int main() {
  hipCtx_t context;
  OK(hipDevicePrimaryCtxRetain(&context, 0));
  a_kernel_node_owns_its_arguments();
  kernel_attributes_are_kept_and_copied();
  linear_copies_use_pageable_memory_in_their_turn();
  boxes_are_copied_in_either_style(context);
  fills_take_rows_of_elements(context);
  host_nodes_call_their_function();
  event_nodes_record_and_wait();
  if (!amd_differs("batch-operations")) a_batch_node_owns_its_list(context);
  the_generic_calls_take_each_type();
}
