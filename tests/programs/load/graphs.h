// Graphs and capture.
#pragma once
#include "work.h"

// All that a call may say when other threads begin, spoil and end the captures of its streams.
constexpr Excuses RACING_CAPTURE = {
    hipErrorContextIsDestroyed,       hipErrorInvalidHandle,            hipErrorInvalidValue,          hipErrorIllegalState,
    hipErrorStreamCaptureUnsupported, hipErrorStreamCaptureInvalidated, hipErrorStreamCaptureMerge,    hipErrorStreamCaptureUnmatched,
    hipErrorStreamCaptureUnjoined,    hipErrorStreamCaptureIsolation,   hipErrorStreamCaptureImplicit, hipErrorCapturedEvent,
};
constexpr Excuses SPOILT = {hipErrorStreamCaptureInvalidated};

inline hipGraph_t new_graph() {
  hipGraph_t graph;
  DO(hipGraphCreate(&graph, 0));
  return graph;
}

inline hipStream_t new_capturable() { return new_stream(hipStreamNonBlocking); }
inline void destroy_graph(hipGraph_t graph) { DO(hipGraphDestroy(graph)); }
inline void destroy_executable(hipGraphExec_t executable) { DO(hipGraphExecDestroy(executable)); }

// Each launch of one of these adds GRAPH_ADDS to the tally.
inline Contested<hipGraphExec_t, 4> executables(destroy_executable);
constexpr uint32_t GRAPH_ADDS = 3;

// Whether work on these runs or is captured is a race, so they stay apart from those whose results are checked.
inline Contested<hipGraph_t, 3> graphs(destroy_graph);
inline Contested<hipStream_t, 3> capturable(destroy_stream);
inline Contested<hipEvent_t, 3> forks(destroy_event);

struct AddNode {
  uint32_t *total, amount = 1;
  void* arguments[2] = {&total, &amount};
  hipKernelNodeParams parameters{};

  explicit AddNode(uint32_t* total) : total(total) {
    parameters.func = reinterpret_cast<void*>(add);
    parameters.gridDim = parameters.blockDim = 1;
    parameters.kernelParams = arguments;
  }
};

// A chain, or branches that run side by side.
inline hipGraph_t tally_graph(bool is_chain) {
  hipGraph_t graph = new_graph();
  hipGraphNode_t nodes[GRAPH_ADDS + 1];
  AddNode node(&counters->tally);
  for (uint32_t i = 0; i < GRAPH_ADDS; i++)
    DO(hipGraphAddKernelNode(&nodes[i + 1], graph, i && is_chain ? &nodes[i] : nullptr, i && is_chain, &node.parameters));
  return graph;
}

inline hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  DO(hipGraphInstantiateWithFlags(&executable, graph, 0));
  destroy_graph(graph);
  return executable;
}

inline hipGraphExec_t new_executable() { return instantiate(tally_graph(below(2))); }

inline void replay(Own&) {
  if (TRY(STALE, hipGraphLaunch(executables.pick(), any_stream()))) tally_due += GRAPH_ADDS;
}

inline void update_executable(Own&) {
  hipGraph_t graph = tally_graph(below(2));
  hipGraphNode_t culprit;
  hipGraphExecUpdateResult result;
  TRY(Excuses({hipErrorInvalidValue, hipErrorGraphExecUpdateFailure}), hipGraphExecUpdate(executables.pick(), graph, &culprit, &result));
  destroy_graph(graph);
}

// Another thread's synchronous call may spoil the capture, and then nothing of it runs.
inline void capture_steps(Own& own) {
  hipGraph_t graph;
  void* memory = nullptr;
  DO(hipStreamBeginCapture(own.stream, hipStreamCaptureModeRelaxed));
  TRY(SPOILT, launch(step, own.stream, 1, own.value, 3));
  if (below(4) == 0 && TRY(SPOILT, hipMallocAsync(&memory, 64, own.stream))) {
    TRY(SPOILT, hipMemsetAsync(memory, 0, 64, own.stream));
    TRY(SPOILT, hipFreeAsync(memory, own.stream));
  }
  TRY(SPOILT, launch(step, own.stream, 1, own.value, 4));
  if (!TRY(SPOILT, hipStreamEndCapture(own.stream, &graph))) return;
  hipGraphExec_t executable = instantiate(graph);
  for (uint32_t left = below(4); left > 0; left--) {
    DO(hipGraphLaunch(executable, own.stream));
    own.model = stepped(stepped(own.model, 3), 4);
  }
  destroy_executable(executable);
}

// It ends what it has begun, as an open capture forbids the synchronous calls.
inline void race_in_capture(Own&) {
  hipStream_t stream = capturable.pick();
  TRY(RACING_CAPTURE, hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  for (uint32_t left = below(8); left > 0; left--) {
    hipStream_t other = below(2) ? stream : capturable.pick();
    uint32_t kind = below(5);
    if (kind == 0) TRY(RACING_CAPTURE, hipEventRecord(forks.pick(), other));
    else if (kind == 1) TRY(RACING_CAPTURE, hipStreamWaitEvent(other, forks.pick(), 0));
    else if (kind == 2) TRY(RACING_CAPTURE, hipMemsetAsync(&counters->ignored, 0, 4, other));
    else TRY(RACING_CAPTURE, launch(add, other, 1, &counters->ignored, 1));
  }
  hipGraph_t graph;
  if (TRY(RACING_CAPTURE, hipStreamEndCapture(stream, &graph))) below(4) ? destroy_graph(graph) : graphs.replace(graph);
}

inline void edit_graph(Own&) {
  hipGraph_t graph = graphs.pick(), copy;
  hipGraphNode_t nodes[8], added;
  hipGraphExec_t executable;
  size_t count = std::size(nodes);
  if (!TRY(STALE, hipGraphGetNodes(graph, nodes, &count))) return;
  hipGraphNode_t* some = count ? &nodes[below(count)] : nullptr;
  uint32_t kind = below(16);
  AddNode node(&counters->ignored);
  if (count == 0 || kind < 6) TRY(STALE, hipGraphAddKernelNode(&added, graph, some, count > 0, &node.parameters));
  else if (kind < 8) TRY(STALE, hipGraphAddDependencies(graph, some, &nodes[below(count)], 1));
  else if (kind < 10) TRY(STALE, hipGraphKernelNodeSetParams(*some, &node.parameters));
  else if (kind < 14) TRY(STALE, hipGraphDestroyNode(*some));
  else if (kind < 15 && TRY(STALE, hipGraphClone(&copy, graph))) destroy_graph(copy);
  else if (TRY(STALE, hipGraphInstantiateWithFlags(&executable, graph, 0))) {
    TRY(STALE, hipGraphLaunch(executable, any_stream()));
    destroy_executable(executable);
  }
}
