// Allocation inside graphs.
#include "pools.h"

constexpr size_t SIZE = 4 * MiB;
hipStream_t stream;

__global__ void add_one(uint8_t* bytes) { bytes[threadIdx.x]++; }

uint64_t graph_memory(hipGraphMemAttributeType attribute) {
  uint64_t value;
  OK(hipDeviceGetGraphMemAttribute(0, attribute, &value));
  return value;
}

bool holds(uint64_t used, uint64_t reserved) {
  return graph_memory(hipGraphMemAttrUsedMemCurrent) == used && graph_memory(hipGraphMemAttrReservedMemCurrent) == reserved;
}

hipGraph_t new_graph() {
  hipGraph_t graph;
  OK(hipGraphCreate(&graph, 0));
  return graph;
}

hipGraphExec_t instantiate(hipGraph_t graph, unsigned long long flags = 0) {
  hipGraphExec_t exec;
  OK(hipGraphInstantiateWithFlags(&exec, graph, flags));
  return exec;
}

// A graph that allocates, and fills the memory with nines.
struct Producer {
  hipGraph_t graph = new_graph();
  hipGraphNode_t alloc, fill;
  hipMemAllocNodeParams params{pool_on(0), nullptr, 0, SIZE, nullptr};

  Producer() {
    OK(hipGraphAddMemAllocNode(&alloc, graph, nullptr, 0, &params));
    hipMemsetParams nines{params.dptr, 1, 1, 0, 9, SIZE};
    OK(hipGraphAddMemsetNode(&fill, graph, &alloc, 1, &nines));
  }
  ~Producer() { OK(hipGraphDestroy(graph)); }
};

void freed_inside() {
  Producer p;
  Buffer<char> saved(SIZE);
  hipGraphNode_t copy, free, again;
  OK(hipGraphAddMemcpyNode1D(&copy, p.graph, &p.fill, 1, saved.p, p.params.dptr, SIZE, D2D));
  OK(hipGraphAddMemFreeNode(&free, p.graph, &copy, 1, p.params.dptr));
  hipMemAllocNodeParams params;
  void* freed;
  OK(hipGraphMemAllocNodeGetParams(p.alloc, &params));
  OK(hipGraphMemFreeNodeGetParams(free, &freed));
  EXPECT(params.dptr == p.params.dptr && params.bytesize == SIZE && freed == params.dptr && holds(0, 0));

  hipGraphExec_t exec = instantiate(p.graph), other;
  for (int round = 0; round < 2; round++) {
    OK(hipMemset(saved.p, 0, SIZE));
    OK(hipDeviceSynchronize());
    Gate gate(stream);
    if (amd_differs("waiting-calls")) gate.open();
    OK(hipGraphLaunch(exec, stream));
    OK(hipGraphLaunch(exec, stream));
    OK(hipDeviceGraphMemTrim(0));
    EXPECT(holds(0, SIZE) || amd_differs("waiting-calls"));
    gate.open();
    EXPECT(all_are(saved.p, SIZE, 9, stream));
    OK(hipDeviceGraphMemTrim(0));
    EXPECT(holds(0, 0));
  }
  for (auto mark : {hipGraphMemAttrUsedMemHigh, hipGraphMemAttrReservedMemHigh}) {
    uint64_t value = graph_memory(mark);
    EXPECT(value == SIZE);
    FAILS(hipErrorInvalidValue, hipDeviceSetGraphMemAttribute(0, mark, &value));
    OK(hipDeviceSetGraphMemAttribute(0, mark, &(value = 0)));
    EXPECT(graph_memory(mark) == 0);
  }

  hipGraph_t clone;
  if (!amd_differs("wrong-frees")) FAILS(hipErrorInvalidValue, hipFree(freed));
  FAILS(hipErrorInvalidValue, hipGraphAddMemFreeNode(&again, p.graph, &free, 1, freed));
  FAILS(hipErrorInvalidValue, hipGraphAddMemFreeNode(&again, p.graph, &free, 1, saved.p));
  FAILS(hipErrorInvalidValue, hipGraphMemAllocNodeGetParams(free, &params));
  FAILS(hipErrorInvalidValue, hipGraphMemFreeNodeGetParams(p.alloc, &freed));
  FAILS(hipErrorNotSupported, hipGraphClone(&clone, p.graph));
  FAILS(hipErrorNotSupported, hipGraphDestroyNode(free));
  FAILS(hipErrorNotSupported, hipGraphInstantiateWithFlags(&other, p.graph, 0));
  FAILS(hipErrorInvalidDevice, hipDeviceGraphMemTrim(99));
  if (!amd_differs("overruns")) {
    for (size_t size : {size_t(0), SIZE_MAX}) {
      params.bytesize = size;
      EXPECT(hipGraphAddMemAllocNode(&again, p.graph, nullptr, 0, &params) == (size ? hipErrorOutOfMemory : hipErrorInvalidValue));
      EXPECT(params.dptr == nullptr && hipGetLastError() != hipSuccess);
    }
  }
  OK(hipGraphExecDestroy(exec));
  if (!amd_differs("graph-memory")) OK(hipGraphExecDestroy(instantiate(p.graph)));
}

void freed_outside() {
  void* pointer;
  {
    Producer p;
    pointer = p.params.dptr;
    hipGraph_t consumer = new_graph();
    hipGraphNode_t node;
    OK(hipDrvGraphAddMemFreeNode(&node, consumer, nullptr, 0, pointer));
    hipGraphExec_t produce = instantiate(p.graph), consume = instantiate(consumer);
    FAILS(hipErrorInvalidValue, hipGraphLaunch(consume, stream));
    for (int way = 0; way < 3; way++) {
      OK(hipGraphLaunch(produce, stream));
      EXPECT(all_are(pointer, SIZE, 9, stream) && holds(SIZE, SIZE));
      FAILS(hipErrorInvalidValue, hipGraphLaunch(produce, stream));
      OK(way == 0 ? hipFree(pointer) : way == 1 ? hipFreeAsync(pointer, stream) : hipGraphLaunch(consume, stream));
      // What has been freed is not reserved any more, though nobody has trimmed it.
      OK(hipStreamSynchronize(stream));
      EXPECT(holds(0, 0));
    }
    OK(hipGraphExecDestroy(produce));
    produce = instantiate(p.graph, hipGraphInstantiateFlagAutoFreeOnLaunch);
    for (int round = 0; round < 3; round++) OK(hipGraphLaunch(produce, stream));
    OK(hipGraphExecDestroy(produce));
    OK(hipGraphExecDestroy(consume));
    OK(hipGraphDestroy(consumer));
  }
  // The allocation outlives its graph.
  OK(hipDeviceGraphMemTrim(0));
  EXPECT(all_are(pointer, SIZE, 9, stream) && holds(SIZE, SIZE));
  OK(hipFree(pointer));
  OK(hipDeviceGraphMemTrim(0));
  EXPECT(holds(0, 0));
}

void generic_node() {
  hipGraph_t graph = new_graph();
  hipGraphNodeParams alloc{hipGraphNodeTypeMemAlloc}, free{hipGraphNodeTypeMemFree};
  alloc.alloc = {pool_on(0), nullptr, 0, 100, nullptr};
  hipGraphNode_t first, second;
  OK(hipGraphAddNode(&first, graph, nullptr, 0, &alloc));
  free.free.dptr = alloc.alloc.dptr;
  OK(hipGraphAddNode(&second, graph, &first, 1, &free));
  OK(hipGraphDestroy(graph));
}

void captured() {
  Buffer<uint8_t> total(32);
  OK(hipDeviceSynchronize());
  uint8_t* scratch[10];
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int step = 0; step < 10; step++) {
    OK(hipMallocAsync(&scratch[step], step < 5 ? 32 : SIZE, stream));
    OK(hipMemcpyAsync(scratch[step], total.p, 32, D2D, stream));
    add_one<<<1, 32, 0, stream>>>(scratch[step]);
    OK(hipMemcpyAsync(total.p, scratch[step], 32, D2D, stream));
    OK(hipFreeAsync(scratch[step], stream));
  }
  hipGraph_t graph;
  OK(hipStreamEndCapture(stream, &graph));
  size_t nodes;
  OK(hipGraphGetNodes(graph, nullptr, &nodes));
  // Each allocation takes the place of the one that was freed before it, unless it is being checked.
  EXPECT(getenv("HIP_CHECK") || (scratch[0] == scratch[4] && scratch[5] == scratch[9]) || amd_differs("graph-memory"));
  EXPECT(nodes == 50);
  hipGraphExec_t exec = instantiate(graph);
  OK(hipGraphDestroy(graph));
  for (int round = 0; round < 3; round++) OK(hipGraphLaunch(exec, stream));
  EXPECT(all_are(total.p, 32, 30, stream));
  OK(hipGraphExecDestroy(exec));
  OK(hipDeviceGraphMemTrim(0));
  EXPECT(holds(0, 0));
}

int main() {
  stream = new_stream();
  freed_inside();
  if (!amd_differs("graph-memory")) freed_outside();
  generic_node();
  captured();
}
