// Changing an executable graph: one node at a time, or from another graph.
#include "replay.h"

__device__ uint32_t variable[2];

__global__ void subtract(uint32_t* word, uint32_t value) { *word -= value; }

void add_one(void* count) { *static_cast<int*>(count) += 1; }
void add_ten(void* count) { *static_cast<int*>(count) += 10; }

// Launches that are queued keep their values, on the device and behind a host function.
void kernels() {
  Buffer<uint32_t> word(1);
  Graph graph, other;
  hipGraphNode_t first = graph.kernel({word.p, 1}), second = graph.kernel({word.p, 2}, {first});
  hipGraphExec_t exec = graph.instantiate();
  hipStream_t stream = new_stream();
  uint32_t expected = 0;
  auto rounds = [&](uint32_t from) {
    for (uint32_t add = from; add < from + 5; add++) {
      Step params(word.p, add);
      OK(hipGraphExecKernelNodeSetParams(exec, second, &params));
      OK(hipGraphLaunch(exec, stream));
      expected = (expected * 31 + 1) * 31 + add;
    }
  };
  slow_step<><<<1, 1, 0, stream>>>(word.p);
  expected = slow_mix(0);
  rounds(10);
  Gate gate(stream);
  rounds(20);
  gate.is_open = true;
  EXPECT(read_word(word.p) == expected);

  Step less(word.p, 5, subtract);
  hipGraphNodeParams any{};
  any.type = hipGraphNodeTypeKernel;
  any.kernel = less;
  OK(hipGraphExecNodeSetParams(exec, first, &any));

  Step nameless(word.p, 0, nullptr), huge(word.p, 0);
  huge.blockDim = dim3(2048);
  hipGraphNode_t foreign = other.kernel({word.p, 0}), late = graph.kernel({word.p, 0});
  for (hipGraphNode_t bad : {foreign, late, hipGraphNode_t{}})
    FAILS(hipErrorInvalidValue, hipGraphExecKernelNodeSetParams(exec, bad, &less));
  FAILS(hipErrorInvalidValue, hipGraphExecKernelNodeSetParams(nullptr, first, &less));
  FAILS(hipErrorInvalidValue, hipGraphExecKernelNodeSetParams(exec, first, nullptr));
  FAILS(hipErrorInvalidValue, hipGraphExecKernelNodeSetParams(exec, first, &nameless));
  FAILS(hipErrorInvalidConfiguration, hipGraphExecKernelNodeSetParams(exec, first, &huge));
  FAILS(hipErrorInvalidValue, hipGraphExecNodeSetParams(exec, first, nullptr));
  any.type = hipGraphNodeTypeMemset;
  any.memset = fill_of(word.p, 0);
  if (!amd_differs("node-types")) FAILS(hipErrorInvalidValue, hipGraphExecNodeSetParams(exec, first, &any));
  run(exec);
  EXPECT(read_word(word.p) == (expected - 5) * 31 + 24);
  OK(hipGraphExecDestroy(exec));
  OK(hipStreamDestroy(stream));
}

void copies() {
  Buffer<uint32_t> from(std::vector<uint32_t>{1, 2, 3, 4}), to(4);
  uint32_t in = 9, out = 0;
  Graph graph;
  hipGraphNode_t within = graph.copy(to.p, from.p, 4, D2D), up = graph.copy(to.p + 3, &in, 4, H2D, {within});
  hipGraphNode_t down = graph.copy(&out, from.p, 4, D2H, {up});
  if (amd_differs("copy-node-styles")) {
    for (hipGraphNode_t node : {up, down}) OK(hipGraphDestroyNode(node));
    const void* symbol = variable;
    OK(hipGraphAddMemcpyNodeToSymbol(&up, graph, &within, 1, symbol, &in, 4, 0, H2D));
    OK(hipGraphAddMemcpyNodeFromSymbol(&down, graph, &up, 1, &out, symbol, 4, 0, D2H));
  }
  hipGraphExec_t exec = graph.instantiate();
  OK(hipGraphExecMemcpyNodeSetParams1D(exec, within, to.p, from.p + 1, 4, D2D));
  OK(hipGraphExecMemcpyNodeSetParamsToSymbol(exec, up, HIP_SYMBOL(variable), &in, 4, 4, H2D));
  OK(hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, down, &out, HIP_SYMBOL(variable), 4, 4, D2H));

  FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams1D(exec, within, to.p, &in, 4, H2D));
  FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams1D(exec, within, to.p, to.p, 4, D2D));
  FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams1D(exec, within, to.p, from.p, 0, D2D));
  FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams1D(exec, within, to.p, from.p, 20, D2D));
  const void* none = nullptr;
  FAILS(hipErrorInvalidSymbol, hipGraphExecMemcpyNodeSetParamsToSymbol(exec, up, none, &in, 4, 0, H2D));
  FAILS(hipErrorInvalidSymbol, hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, down, &out, none, 4, 0, D2H));
  FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParamsToSymbol(exec, up, HIP_SYMBOL(variable), &in, 4, 8, H2D));
  FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParamsToSymbol(exec, up, HIP_SYMBOL(variable), to.p, 4, 0, D2D));
  run(exec);
  EXPECT(to.read() == std::vector<uint32_t>{2, 0, 0, 0} && out == 9);

  if (!amd_differs("copy-node-styles")) {
    hipMemcpy3DParms box{};
    box.srcPtr = make_hipPitchedPtr(from.p, 8, 8, 2);
    box.dstPtr = make_hipPitchedPtr(to.p, 4, 4, 2);
    box.extent = make_hipExtent(4, 2, 1);
    box.kind = D2D;
    OK(hipGraphExecMemcpyNodeSetParams(exec, within, &box));
    FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams(exec, up, &box));
    box.extent.width = 8;
    FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams(exec, within, &box));
    FAILS(hipErrorInvalidValue, hipGraphExecMemcpyNodeSetParams(exec, within, nullptr));
    HIP_MEMCPY3D driver{};
    FAILS(hipErrorInvalidValue, hipDrvGraphExecMemcpyNodeSetParams(exec, up, &driver, nullptr));
    driver.srcMemoryType = driver.dstMemoryType = hipMemoryTypeDevice;
    driver.srcDevice = from.p + 3, driver.dstDevice = to.p + 2;
    driver.WidthInBytes = driver.srcPitch = driver.dstPitch = 4;
    driver.Height = driver.Depth = 1;
    OK(hipDrvGraphExecMemcpyNodeSetParams(exec, up, &driver, nullptr));
    run(exec);
    EXPECT(to.read() == std::vector<uint32_t>{1, 3, 4, 0});
  }
  OK(hipGraphExecDestroy(exec));
}

void fills_and_switches() {
  Buffer<uint32_t> words(4);
  Graph graph;
  hipGraphNode_t fill = graph.fill(fill_of(words.p, 1)), empty = graph.add(hipGraphAddEmptyNode, {fill});
  hipGraphNode_t kernel = graph.kernel({words.p, 2}, {empty});
  hipGraphNode_t copy = graph.copy(words.p + 3, words.p, 4, D2D, {kernel});
  hipGraphExec_t exec = graph.instantiate();
  hipMemsetParams params = fill_of(words.p, 5, 2), rows = {words.p, 4, 2, 8, 7, 1}, wide = fill_of(words.p, 7, 5);
  OK(hipGraphExecMemsetNodeSetParams(exec, fill, &params));
  for (auto bad : {&rows, &wide, static_cast<hipMemsetParams*>(nullptr)}) {
    FAILS(hipErrorInvalidValue, hipGraphExecMemsetNodeSetParams(exec, fill, bad));
    FAILS(hipErrorInvalidValue, hipDrvGraphExecMemsetNodeSetParams(exec, fill, bad, nullptr));
  }
  FAILS(hipErrorInvalidValue, hipGraphExecMemsetNodeSetParams(exec, kernel, &params));
  run(exec);
  EXPECT(words.read() == std::vector<uint32_t>{157, 5, 0, 157});

  params = fill_of(words.p, 6, 3);
  OK(hipDrvGraphExecMemsetNodeSetParams(exec, fill, &params, nullptr));
  unsigned enabled = 0;
  OK(hipGraphNodeGetEnabled(exec, kernel, &enabled));
  EXPECT(enabled == 1);
  OK(hipGraphNodeSetEnabled(exec, kernel, 0));
  Step changed(words.p, 4);
  OK(hipGraphExecKernelNodeSetParams(exec, kernel, &changed));
  OK(hipGraphNodeGetEnabled(exec, kernel, &enabled));
  run(exec);
  EXPECT(enabled == 0 && words.read() == std::vector<uint32_t>{6, 6, 6, 6});
  for (hipGraphNode_t node : {fill, copy}) OK(hipGraphNodeSetEnabled(exec, node, 0));
  OK(hipGraphNodeSetEnabled(exec, kernel, 7));
  run(exec);
  if (!amd_differs("graph-updates")) EXPECT(words.read() == std::vector<uint32_t>{190, 6, 6, 6});
  FAILS(hipErrorInvalidValue, hipGraphNodeSetEnabled(exec, empty, 0));
  FAILS(hipErrorInvalidValue, hipGraphNodeGetEnabled(exec, empty, &enabled));
  FAILS(hipErrorInvalidValue, hipGraphNodeGetEnabled(exec, kernel, nullptr));
  OK(hipGraphExecDestroy(exec));
}

void host_functions_events_and_words() {
  Buffer<uint32_t> word(1);
  int count = 0;
  hipEvent_t unused, recorded, awaited;
  for (hipEvent_t* event : {&unused, &recorded, &awaited}) OK(hipEventCreate(event));
  Graph graph;
  WordOp one(hipStreamMemOpWriteValue32, word.p, 1), two(hipStreamMemOpWriteValue32, word.p, 2);
  hipGraphNode_t wait = graph.add(hipGraphAddEventWaitNode, {}, unused), host = graph.host({add_one, &count}, {wait});
  hipGraphNode_t write = graph.add(hipGraphAddBatchMemOpNode, {host}, &one);
  hipGraphNode_t record = graph.add(hipGraphAddEventRecordNode, {write}, unused);
  hipGraphExec_t exec = graph.instantiate();
  hipHostNodeParams ten{add_ten, &count}, none{nullptr, &count};
  OK(hipGraphExecHostNodeSetParams(exec, host, &ten));
  OK(hipGraphExecBatchMemOpNodeSetParams(exec, write, &two));
  OK(hipGraphExecEventWaitNodeSetEvent(exec, wait, awaited));
  OK(hipGraphExecEventRecordNodeSetEvent(exec, record, recorded));

  FAILS(hipErrorInvalidValue, hipGraphExecHostNodeSetParams(exec, host, &none));
  FAILS(hipErrorInvalidValue, hipGraphExecHostNodeSetParams(exec, wait, &ten));
  if (!amd_differs("node-types")) FAILS(hipErrorInvalidValue, hipGraphExecBatchMemOpNodeSetParams(exec, host, &one));
  one.count = 0;
  FAILS(hipErrorInvalidValue, hipGraphExecBatchMemOpNodeSetParams(exec, write, &one));
  FAILS(hipErrorInvalidValue, hipGraphExecEventWaitNodeSetEvent(exec, record, unused));
  FAILS(hipErrorInvalidValue, hipGraphExecEventWaitNodeSetEvent(exec, wait, nullptr));
  FAILS(hipErrorInvalidValue, hipGraphExecEventRecordNodeSetEvent(exec, wait, unused));
  FAILS(hipErrorInvalidValue, hipGraphExecEventRecordNodeSetEvent(exec, record, nullptr));

  hipStream_t held = new_stream(), stream = new_stream();
  Gate gate(held);
  OK(hipEventRecord(awaited, held));
  OK(hipGraphLaunch(exec, stream));
  usleep(10000);
  EXPECT(hipEventQuery(recorded) == hipErrorNotReady && hipEventQuery(unused) == hipSuccess && count == 0);
  gate.is_open = true;
  OK(hipEventSynchronize(recorded));
  EXPECT(count == 10 && read_word(word.p) == 2);
  OK(hipGraphExecDestroy(exec));
  for (hipStream_t each : {held, stream}) OK(hipStreamDestroy(each));
  for (hipEvent_t event : {unused, recorded, awaited}) OK(hipEventDestroy(event));
}

void children() {
  Buffer<uint32_t> word(1);
  Graph graph, child, same, apart;
  child.kernel({word.p, 2}, {child.kernel({word.p, 1})});
  same.kernel({word.p, 4}, {same.kernel({word.p, 3})});
  apart.kernel({word.p, 5}), apart.kernel({word.p, 6});
  hipGraphNode_t fill = graph.fill(fill_of(word.p, 0)), node = graph.add(hipGraphAddChildGraphNode, {fill}, child.graph);
  graph.kernel({word.p, 7}, {node});
  hipGraphExec_t exec = graph.instantiate();
  OK(hipGraphExecChildGraphNodeSetParams(exec, node, same));
  if (!amd_differs("graph-updates")) FAILS(hipErrorUnknown, hipGraphExecChildGraphNodeSetParams(exec, node, apart));
  FAILS(hipErrorUnknown, hipGraphExecChildGraphNodeSetParams(exec, node, graph));
  FAILS(hipErrorInvalidValue, hipGraphExecChildGraphNodeSetParams(exec, node, nullptr));
  FAILS(hipErrorInvalidValue, hipGraphExecChildGraphNodeSetParams(exec, fill, same));
  run(exec);
  EXPECT(read_word(word.p) == (3 * 31 + 4) * 31 + 7);
  OK(hipGraphExecDestroy(exec));
}

void whole_graphs() {
  Buffer<uint32_t> words(2);
  uint32_t out = 0;
  // Each refused graph starts with other values, which must not be taken.
  auto start = [&](Graph& graph, uint32_t value) {
    return graph.kernel({words.p, value}, {graph.fill(fill_of(words.p, value))});
  };
  Graph graph, same, shorter, retyped, turned, rewired;
  graph.copy(words.p + 1, words.p, 4, D2D, {start(graph, 1)});
  same.copy(words.p + 1, words.p, 4, D2D, {start(same, 2)});
  start(shorter, 3);
  hipGraphExec_t exec = graph.instantiate();
  run(exec);

  hipGraphNode_t culprit = nullptr;
  hipGraphExecUpdateResult result;
  OK(hipGraphExecUpdate(exec, same, &culprit, &result));
  EXPECT(result == hipGraphExecUpdateSuccess && culprit == nullptr);
  auto refused = [&](Graph& other, hipGraphNode_t node, hipGraphExecUpdateResult why) {
    FAILS(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(exec, other, &culprit, &result));
    return result == why && culprit == node;
  };
  EXPECT(refused(shorter, nullptr, hipGraphExecUpdateErrorTopologyChanged));
  EXPECT(refused(retyped, retyped.kernel({words.p, 0}, {start(retyped, 4)}), hipGraphExecUpdateErrorNodeTypeChanged));
  EXPECT(refused(turned, turned.copy(&out, words.p, 4, D2H, {start(turned, 5)}), hipGraphExecUpdateErrorParametersChanged));
  start(rewired, 6);
  if (!amd_differs("graph-updates"))
    EXPECT(refused(rewired, rewired.copy(words.p + 1, words.p, 4, D2D), hipGraphExecUpdateErrorTopologyChanged));
  FAILS(hipErrorInvalidValue, hipGraphExecUpdate(nullptr, graph, &culprit, &result));
  FAILS(hipErrorInvalidValue, hipGraphExecUpdate(exec, nullptr, &culprit, &result));
  FAILS(hipErrorInvalidValue, hipGraphExecUpdate(exec, graph, nullptr, &result));
  FAILS(hipErrorInvalidValue, hipGraphExecUpdate(exec, graph, &culprit, nullptr));
  EXPECT(read_word(words.p + 1) == 32);
  run(exec);
  if (!amd_differs("failed-calls")) EXPECT(read_word(words.p + 1) == 64);
  OK(hipGraphExecDestroy(exec));
}

int main() {
  kernels();
  copies();
  fills_and_switches();
  host_functions_events_and_words();
  children();
  whole_graphs();
}
