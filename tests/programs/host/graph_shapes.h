// What the programs that build graphs by hand share.
#pragma once
#include "expect.h"

using Node = hipGraphNode_t;
using Nodes = std::vector<Node>;

#define INVALID(call) FAILS(hipErrorInvalidValue, call)

inline hipGraph_t new_graph() {
  hipGraph_t graph;
  OK(hipGraphCreate(&graph, 0));
  return graph;
}

inline Node add_empty(hipGraph_t graph, Nodes after = {}) {
  Node node;
  OK(hipGraphAddEmptyNode(&node, graph, after.data(), after.size()));
  return node;
}

// The whole answer of a query that takes a list and its length.
template <class Query, class Subject>
Nodes listed(Query query, Subject subject) {
  size_t count = 99;
  OK(query(subject, nullptr, &count));
  Nodes nodes(count);
  OK(query(subject, nodes.data(), &count));
  EXPECT(count == nodes.size());
  return nodes;
}

inline hipGraphNodeType type_of(Node node) {
  hipGraphNodeType type;
  OK(hipGraphNodeGetType(node, &type));
  return type;
}

inline void run_once(hipGraph_t graph) {
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipStreamSynchronize(nullptr));
  OK(hipGraphExecDestroy(executable));
}
