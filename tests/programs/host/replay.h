// What the programs that launch and update executable graphs share.
#pragma once
#include <unistd.h>

#include <atomic>

#include "expect.h"

using Nodes = std::vector<hipGraphNode_t>;

// Steps do not commute, so the result tells their order.
__global__ void step(uint32_t* word, uint32_t add) { *word = *word * 31 + add; }

struct Step : hipKernelNodeParams {
  uint32_t *word, add;
  void* arguments[2] = {&word, &add};
  Step(uint32_t* word, uint32_t add, void (*kernel)(uint32_t*, uint32_t) = step)
      : hipKernelNodeParams{}, word(word), add(add) {
    func = reinterpret_cast<void*>(kernel);
    gridDim = blockDim = dim3(1);
    kernelParams = arguments;
  }
};

inline hipMemsetParams fill_of(void* to, uint32_t value, size_t words = 1) { return {to, 4, 1, 0, value, words}; }

struct Graph {
  hipGraph_t graph;
  Graph() { OK(hipGraphCreate(&graph, 0)); }
  Graph(const Graph&) = delete;
  ~Graph() { OK(hipGraphDestroy(graph)); }
  operator hipGraph_t() const { return graph; }

  template <class Add, class... Rest>
  hipGraphNode_t add(Add call, const Nodes& after, Rest... rest) {
    hipGraphNode_t node;
    OK(call(&node, graph, after.data(), after.size(), rest...));
    return node;
  }
  hipGraphNode_t kernel(const Step& params, const Nodes& after = {}) {
    return add(hipGraphAddKernelNode, after, &params);
  }
  hipGraphNode_t fill(const hipMemsetParams& params, const Nodes& after = {}) {
    return add(hipGraphAddMemsetNode, after, &params);
  }
  hipGraphNode_t copy(void* to, const void* from, size_t size, hipMemcpyKind kind, const Nodes& after = {}) {
    return add(hipGraphAddMemcpyNode1D, after, to, from, size, kind);
  }
  hipGraphNode_t host(const hipHostNodeParams& params, const Nodes& after = {}) {
    return add(hipGraphAddHostNode, after, &params);
  }
  hipGraphExec_t instantiate() {
    hipGraphExec_t exec;
    OK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    return exec;
  }
};

// Holds a stream in a host function until it is opened.
struct Gate {
  std::atomic<bool> is_open{false};
  explicit Gate(hipStream_t stream) {
    auto wait = [](void* gate) {
      while (!static_cast<Gate*>(gate)->is_open) usleep(100);
    };
    OK(hipLaunchHostFunc(stream, wait, this));
  }
};

// One wait for a word to equal a value, or one write of it.
struct WordOp : hipBatchMemOpNodeParams {
  hipStreamBatchMemOpParams operation{};
  WordOp(hipStreamBatchMemOpType type, uint32_t* word, uint32_t value) : hipBatchMemOpNodeParams{} {
    operation.waitValue.operation = type;
    operation.waitValue.address = word;
    operation.waitValue.value = value;
    if (type == hipStreamMemOpWaitValue32) operation.waitValue.flags = hipStreamWaitValueEq;
    OK(hipCtxGetCurrent(&ctx));
    count = 1;
    paramArray = &operation;
  }
};

inline hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  return stream;
}

inline uint32_t read_word(const uint32_t* word) {
  uint32_t value;
  OK(hipMemcpy(&value, word, 4, D2H));
  return value;
}

inline void run(hipGraphExec_t exec) {
  OK(hipGraphLaunch(exec, nullptr));
  OK(hipDeviceSynchronize());
}
