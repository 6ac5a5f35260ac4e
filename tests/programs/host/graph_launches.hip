// Instantiating, uploading, launching and destroying executable graphs.
#include "replay.h"

extern "C" hipError_t hipGraphLaunch_spt(hipGraphExec_t, hipStream_t);

__global__ void slow(uint32_t* word, uint32_t add) { *word = slow_mix(*word) + add; }

__global__ void through_heap(uint32_t* word, uint32_t add) {
  auto block = static_cast<volatile uint32_t*>(malloc(8192));
  block[2000] = *word * 31 + add;
  *word = block[2000];
  free(const_cast<uint32_t*>(block));
}

void instantiation() {
  Buffer<uint32_t> word(1);
  Graph graph;
  hipGraphNode_t first = graph.kernel({word.p, 1}), second = graph.kernel({word.p, 2}, {first});
  hipGraphExec_t exec = graph.instantiate();
  unsigned long long flags = 9;
  OK(hipGraphExecGetFlags(exec, &flags));
  EXPECT(flags == 0);

  // Later edits of the graph, a cycle even, do not reach the executable.
  OK(hipGraphAddDependencies(graph, &second, &first, 1));
  run(exec);
  EXPECT(read_word(word.p) == 33);
  hipGraphExec_t other = nullptr;
  char log[80];
  FAILS(hipErrorInvalidValue, hipGraphInstantiate(&other, graph, nullptr, log, sizeof log));
  EXPECT(other == nullptr && (amd_differs("error-messages") || std::strstr(log, "cycle")));
  OK(hipGraphRemoveDependencies(graph, &second, &first, 1));

  OK(hipGraphInstantiateWithFlags(&other, graph, hipGraphInstantiateFlagUseNodePriority));
  OK(hipGraphExecGetFlags(other, &flags));
  EXPECT(flags == hipGraphInstantiateFlagUseNodePriority);
  OK(hipGraphExecDestroy(other));
  hipGraphInstantiateParams params{first, hipGraphInstantiateFlagUpload, hipGraphInstantiateError, nullptr};
  OK(hipGraphInstantiateWithParams(&other, graph, &params));
  EXPECT(params.result_out == hipGraphInstantiateSuccess && params.errNode_out == nullptr);
  OK(hipGraphUpload(exec, hipStreamPerThread));
  EXPECT(read_word(word.p) == 33);
  OK(hipGraphLaunch_spt(other, nullptr));
  OK(hipStreamSynchronize(hipStreamPerThread));
  EXPECT(read_word(word.p) == 33 * 31 * 31 + 33);
  OK(hipGraphExecDestroy(other));

  FAILS(hipErrorInvalidValue, hipGraphInstantiate(nullptr, graph, nullptr, nullptr, 0));
  FAILS(hipErrorInvalidValue, hipGraphInstantiate(&other, nullptr, nullptr, nullptr, 0));
  for (unsigned long long bad : {2ull, 9ull, 16ull, 1ull << 32})
    FAILS(hipErrorInvalidValue, hipGraphInstantiateWithFlags(&other, graph, bad));
  FAILS(hipErrorInvalidValue, hipGraphInstantiateWithParams(&other, graph, nullptr));
  params.flags = 10;
  FAILS(hipErrorInvalidValue, hipGraphInstantiateWithParams(&other, graph, &params));
  EXPECT(params.result_out == hipGraphInstantiateError);
  FAILS(hipErrorInvalidValue, hipGraphExecGetFlags(exec, nullptr));
  hipStream_t gone = new_stream();
  OK(hipStreamDestroy(gone));
  FAILS(hipErrorContextIsDestroyed, hipGraphLaunch(exec, gone));
  OK(hipGraphExecDestroy(exec));
  for (hipGraphExec_t bad : {exec, hipGraphExec_t{}, reinterpret_cast<hipGraphExec_t>(graph.graph)}) {
    if (bad && amd_differs("stale-handles")) continue;
    FAILS(hipErrorInvalidValue, hipGraphLaunch(bad, nullptr));
    FAILS(hipErrorInvalidValue, hipGraphUpload(bad, nullptr));
    FAILS(hipErrorInvalidValue, hipGraphExecGetFlags(bad, &flags));
    FAILS(hipErrorInvalidValue, hipGraphExecDestroy(bad));
  }
  exec = Graph().instantiate();
  run(exec);
  OK(hipGraphExecDestroy(exec));
}

// More kernels than a queue has room for.
void long_chain() {
  Buffer<uint32_t> word(1);
  Graph graph;
  Nodes last;
  for (uint32_t i = 0; i < 5000; i++) last = {graph.kernel({word.p, i}, last)};
  hipGraphExec_t exec = graph.instantiate();
  uint32_t expected = 0;
  for (int round = 0; round < 3; round++) {
    OK(hipGraphLaunch(exec, nullptr));
    for (uint32_t i = 0; i < 5000; i++) expected = expected * 31 + i;
  }
  OK(hipGraphExecDestroy(exec));
  EXPECT(read_word(word.p) == expected);
}

// Forks and joins of device work alone, through empty nodes too.
void branches() {
  Buffer<uint32_t> words(8), copies(8);
  Graph graph;
  Nodes roots = {graph.fill(fill_of(words.p, 5, 4)), graph.fill(fill_of(words.p + 4, 5, 4))}, ends;
  hipGraphNode_t fork = graph.add(hipGraphAddEmptyNode, roots);
  for (uint32_t i = 0; i < 8; i++)
    ends.push_back(graph.kernel({words.p + i, 1}, {graph.kernel({words.p + i, i, slow}, {fork})}));
  graph.copy(copies.p, words.p, 32, D2D, ends);
  graph.add(hipGraphAddEmptyNode, ends);
  hipGraphExec_t exec = graph.instantiate();
  run(exec);
  for (uint32_t i = 0; i < 8; i++) EXPECT(read_word(copies.p + i) == (slow_mix(5) + i) * 31 + 1);
  OK(hipGraphExecDestroy(exec));
}

void launches_on_several_streams_follow_each_other() {
  Buffer<uint32_t> word(1);
  Graph graph;
  hipGraphNode_t last = graph.kernel({word.p, 2}, {graph.kernel({word.p, 1, slow})});
  hipGraphExec_t exec = graph.instantiate();
  hipStream_t streams[] = {new_stream(), new_stream(), new_stream()};
  uint32_t expected = 0;
  for (int round = 0; round < 9; round++) {
    bool enabled = round != 4;
    OK(hipGraphNodeSetEnabled(exec, last, enabled));
    OK(hipGraphLaunch(exec, streams[round % 3]));
    expected = slow_mix(expected) + 1;
    if (enabled) expected = expected * 31 + 2;
  }
  EXPECT(read_word(word.p) == expected);
  OK(hipGraphExecDestroy(exec));
  for (hipStream_t stream : streams) OK(hipStreamDestroy(stream));
}

// A held launch keeps its work and its user objects, and uses pageable memory only in its turn.
void destruction_in_flight() {
  Buffer<uint32_t> word(1);
  uint32_t in = 0, out = 0;
  static std::atomic<bool> released;
  hipGraphExec_t exec;
  {
    Graph graph;
    hipGraphNode_t upload = graph.copy(word.p, &in, 4, H2D);
    graph.copy(&out, word.p, 4, D2H, {graph.kernel({word.p, 2}, {graph.kernel({word.p, 1}, {upload})})});
    hipUserObject_t object;
    OK(hipUserObjectCreate(&object, &in, [](void*) { released = true; }, 1, hipUserObjectNoDestructorSync));
    OK(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
    exec = graph.instantiate();
  }
  hipStream_t stream = new_stream();
  Gate gate(stream);
  OK(hipGraphLaunch(exec, stream));
  OK(hipGraphExecDestroy(exec));
  EXPECT(!released && out == 0);
  in = 7;
  gate.is_open = true;
  OK(hipStreamSynchronize(stream));
  EXPECT(released && out == (7 * 31 + 1) * 31 + 2);
  OK(hipStreamDestroy(stream));
}

// Each branch waits for a word that a later one writes.
void branches_that_wait_for_each_other() {
  constexpr uint32_t BRANCHES = 7;
  Buffer<uint32_t> words(BRANCHES);
  Graph graph;
  for (uint32_t i = 0; i + 1 < BRANCHES; i++) {
    WordOp wait(hipStreamMemOpWaitValue32, words.p + i + 1, i + 2);
    graph.kernel({words.p + i, i + 1}, {graph.add(hipGraphAddBatchMemOpNode, {}, &wait)});
  }
  graph.kernel({words.p + BRANCHES - 1, BRANCHES});
  hipGraphExec_t exec = graph.instantiate();
  run(exec);
  EXPECT(read_word(words.p) == 1);
  OK(hipGraphExecDestroy(exec));
}

void services_and_cooperative_kernels() {
  Buffer<uint32_t> word(1);
  Graph graph;
  hipGraphNode_t last = graph.kernel({word.p, 2, through_heap}, {graph.kernel({word.p, 1})});
  last = graph.kernel({word.p, 3}, {last});
  hipKernelNodeAttrValue value{};
  value.cooperative = 1;
  OK(hipGraphKernelNodeSetAttribute(last, hipKernelNodeAttributeCooperative, &value));
  graph.kernel({word.p, 4}, {last});
  hipGraphExec_t exec = graph.instantiate();
  for (int round = 0; round < 2; round++) {
    OK(hipMemset(word.p, 0, 4));
    run(exec);
    EXPECT(read_word(word.p) == (33 * 31 + 3) * 31 + 4);
  }
  OK(hipGraphExecDestroy(exec));
}

void a_capture_takes_a_launch_as_a_child() {
  Buffer<uint32_t> word(1);
  Graph graph;
  hipGraphNode_t first = graph.kernel({word.p, 1});
  graph.kernel({word.p, 2}, {first});
  hipGraphExec_t inner = graph.instantiate(), outer;
  OK(hipGraphNodeSetEnabled(inner, first, 0));
  hipStream_t stream = new_stream();
  hipGraph_t captured;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipGraphLaunch(inner, stream));
  step<<<1, 1, 0, stream>>>(word.p, 3);
  OK(hipStreamEndCapture(stream, &captured));
  OK(hipGraphExecDestroy(inner));
  OK(hipGraphInstantiateWithFlags(&outer, captured, 0));
  run(outer);
  EXPECT(read_word(word.p) == 2 * 31 + 3);
  OK(hipGraphExecDestroy(outer));
  OK(hipGraphDestroy(captured));
  OK(hipStreamDestroy(stream));
}

int main() {
  instantiation();
  long_chain();
  branches();
  if (!amd_differs("graph-launch-order")) launches_on_several_streams_follow_each_other();
  if (!amd_differs("waiting-calls")) destruction_in_flight();
  if (!amd_differs("batch-operations")) branches_that_wait_for_each_other();
  if (!amd_differs("captured-calls")) a_capture_takes_a_launch_as_a_child();
  services_and_cooperative_kernels();
}
