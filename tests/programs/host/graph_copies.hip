// Copy nodes: which directions a symbol's copy may state, what a replacement may be, and when a launch
// has finished with pageable memory.
#include "graph_shapes.h"

__device__ int first, second;

__global__ void triple(int* value) { *value *= 3; }

constexpr auto ANY = hipMemcpyDefault;

// Stores `in` in `first`, and loads that into `out`.
struct RoundTrip {
  int in = 5, out = 0;
  hipGraph_t graph = new_graph();
  Node store, load;

  RoundTrip(hipMemcpyKind up, hipMemcpyKind down) {
    OK(hipGraphAddMemcpyNodeToSymbol(&store, graph, nullptr, 0, (void*)&first, &in, 4, 0, up));
    OK(hipGraphAddMemcpyNodeFromSymbol(&load, graph, &store, 1, &out, (void*)&first, 4, 0, down));
  }
  ~RoundTrip() { OK(hipGraphDestroy(graph)); }
};

void a_symbol_node_may_leave_its_direction_to_the_pointers() {
  RoundTrip trip(ANY, ANY);
  run_once(trip.graph);
  EXPECT(trip.out == 5);

  Buffer<int> from(std::vector{6}), to(1);
  OK(hipGraphMemcpyNodeSetParamsToSymbol(trip.store, (void*)&second, from.p, 4, 0, ANY));
  OK(hipGraphMemcpyNodeSetParamsFromSymbol(trip.load, to.p, (void*)&second, 4, 0, ANY));
  hipGraphExec_t exec;
  OK(hipGraphInstantiate(&exec, trip.graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(exec, nullptr));
  EXPECT(to.read()[0] == 6);

  trip.in = 7;
  OK(hipGraphExecMemcpyNodeSetParamsToSymbol(exec, trip.store, (void*)&first, &trip.in, 4, 0, ANY));
  OK(hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, trip.load, &trip.out, (void*)&first, 4, 0, ANY));
  OK(hipGraphLaunch(exec, nullptr));
  OK(hipStreamSynchronize(nullptr));
  EXPECT(trip.out == 7);
  OK(hipGraphExecDestroy(exec));
}

void only_a_replacement_must_state_the_true_direction() {
  RoundTrip trip(D2D, D2D);
  Buffer<int> memory(1);
  const void* symbol = &first;
  INVALID(hipGraphMemcpyNodeSetParamsToSymbol(trip.store, symbol, &trip.in, 4, 0, D2D));
  INVALID(hipGraphMemcpyNodeSetParamsToSymbol(trip.store, symbol, &trip.in, 4, 0, D2H));
  INVALID(hipGraphMemcpyNodeSetParamsToSymbol(trip.store, symbol, memory.p, 4, 0, H2D));
  FAILS(hipErrorInvalidMemcpyDirection, hipGraphMemcpyNodeSetParamsFromSymbol(trip.load, &trip.out, symbol, 4, 0, D2D));
  FAILS(hipErrorInvalidMemcpyDirection, hipGraphMemcpyNodeSetParamsFromSymbol(trip.load, memory.p, symbol, 4, 0, D2H));

  hipGraphExec_t exec;
  OK(hipGraphInstantiate(&exec, trip.graph, nullptr, nullptr, 0));
  INVALID(hipGraphExecMemcpyNodeSetParamsToSymbol(exec, trip.store, symbol, &trip.in, 4, 0, D2D));
  FAILS(hipErrorInvalidMemcpyDirection, hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, trip.load, &trip.out, symbol, 4, 0, D2D));
  // An executable's node keeps its direction, and that is looked at first.
  INVALID(hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, trip.load, memory.p, symbol, 4, 0, D2H));
  OK(hipGraphLaunch(exec, nullptr));
  OK(hipStreamSynchronize(nullptr));
  EXPECT(trip.out == 5);
  OK(hipGraphExecDestroy(exec));
}

void a_replacement_cannot_copy_between_symbols_or_onto_itself() {
  RoundTrip trip(H2D, D2H);
  const void* symbol = &first;
  INVALID(hipGraphMemcpyNodeSetParamsToSymbol(trip.store, symbol, &second, 4, 0, H2D));
  INVALID(hipGraphMemcpyNodeSetParamsFromSymbol(trip.load, &second, symbol, 4, 0, D2H));

  Buffer<int> memory(2);
  Node plain;
  OK(hipGraphAddMemcpyNode1D(&plain, trip.graph, nullptr, 0, memory.p, memory.p + 1, 4, D2D));
  INVALID(hipGraphMemcpyNodeSetParams1D(plain, memory.p, memory.p, 4, D2D));
  run_once(trip.graph);
  EXPECT(trip.out == 5);
}

void a_launch_has_finished_with_pageable_memory_when_it_returns() {
  int in = 0, out = 0;
  Buffer<int> memory(1);
  hipGraph_t graph = new_graph();
  Node up, kernel, down;
  void* arguments[] = {&memory.p};
  hipKernelNodeParams params = {dim3(1), nullptr, (void*)triple, dim3(1), arguments, 0};
  OK(hipGraphAddMemcpyNode1D(&up, graph, nullptr, 0, memory.p, &in, 4, H2D));
  OK(hipGraphAddKernelNode(&kernel, graph, &up, 1, &params));
  OK(hipGraphAddMemcpyNode1D(&down, graph, &kernel, 1, &out, memory.p, 4, D2H));
  hipGraphExec_t exec;
  OK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  for (in = 1; in <= 20; in++) {
    OK(hipGraphLaunch(exec, nullptr));
    EXPECT(out == 3 * in);
  }
  OK(hipGraphExecDestroy(exec));
  OK(hipGraphDestroy(graph));
}

int main() {
  if (!amd_differs("symbol-directions")) a_symbol_node_may_leave_its_direction_to_the_pointers();
  only_a_replacement_must_state_the_true_direction();
  a_replacement_cannot_copy_between_symbols_or_onto_itself();
  a_launch_has_finished_with_pageable_memory_when_it_returns();
}
