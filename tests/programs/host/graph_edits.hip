// A graph's nodes and edges, its clones and children, and its user objects.
#include <atomic>
#include <thread>

#include "graph_shapes.h"

using Edges = std::vector<std::pair<Node, Node>>;

Edges edges_of(hipGraph_t graph) {
  size_t count;
  OK(hipGraphGetEdges(graph, nullptr, nullptr, &count));
  Nodes from(count + 1), to(count + 1);
  count++;
  OK(hipGraphGetEdges(graph, from.data(), to.data(), &count));
  EXPECT(count == from.size() - 1);
  Edges edges;
  for (size_t i = 0; i < count; i++) edges.push_back({from[i], to[i]});
  return edges;
}

struct Diamond {
  hipGraph_t graph = new_graph();
  Node top = add_empty(graph), left = add_empty(graph, {top}), right = add_empty(graph, {top});
  Node bottom = add_empty(graph, {right, left});

  void expect_whole() const {
    EXPECT(listed(hipGraphGetNodes, graph) == Nodes{top, left, right, bottom});
    EXPECT(edges_of(graph) == Edges{{top, left}, {top, right}, {left, bottom}, {right, bottom}});
  }
  ~Diamond() { OK(hipGraphDestroy(graph)); }
};

void queries_describe_the_graph() {
  Diamond d;
  d.expect_whole();
  EXPECT(listed(hipGraphGetRootNodes, d.graph) == Nodes{d.top});
  EXPECT(listed(hipGraphNodeGetDependencies, d.bottom) == Nodes{d.right, d.left});
  EXPECT(listed(hipGraphNodeGetDependentNodes, d.top) == Nodes{d.left, d.right});
  EXPECT(type_of(d.top) == hipGraphNodeTypeEmpty);

  Nodes room(3, d.top);
  size_t count = 1;
  OK(hipGraphNodeGetDependencies(d.bottom, room.data(), &count));
  EXPECT(count == 1 && room == Nodes{d.right, d.top, d.top});
  count = 3;
  OK(hipGraphNodeGetDependencies(d.bottom, room.data(), &count));
  EXPECT(count == 2 && room == Nodes{d.right, d.left, nullptr});

  INVALID(hipGraphGetNodes(d.graph, room.data(), nullptr));
  INVALID(hipGraphGetRootNodes(nullptr, nullptr, &count));
  INVALID(hipGraphGetEdges(d.graph, room.data(), nullptr, &count));
  INVALID(hipGraphGetEdges(d.graph, nullptr, nullptr, nullptr));
  INVALID(hipGraphNodeGetDependentNodes(nullptr, nullptr, &count));
  INVALID(hipGraphNodeGetType(d.top, nullptr));
  INVALID(hipGraphCreate(nullptr, 0));
  hipGraph_t unmade;
  INVALID(hipGraphCreate(&unmade, 1));
}

void edges_and_nodes_come_and_go() {
  Diamond d;
  OK(hipGraphAddDependencies(d.graph, &d.right, &d.left, 1));
  EXPECT(listed(hipGraphGetNodes, d.graph) == Nodes{d.top, d.right, d.left, d.bottom});
  OK(hipGraphRemoveDependencies(d.graph, &d.right, &d.left, 1));
  OK(hipGraphAddDependencies(d.graph, nullptr, nullptr, 0));
  d.expect_whole();
  OK(hipGraphDestroyNode(d.top));
  EXPECT(listed(hipGraphGetRootNodes, d.graph) == Nodes{d.left, d.right});
  EXPECT(edges_of(d.graph) == Edges{{d.left, d.bottom}, {d.right, d.bottom}});
  add_empty(d.graph);
  if (!amd_differs("stale-handles")) INVALID(hipGraphDestroyNode(d.top));
}

void a_refused_edit_changes_nothing() {
  Diamond d, other;
  Node made, stale = add_empty(d.graph);
  OK(hipGraphDestroyNode(stale));
  // Each call's first item is good.
  for (Node bad : {other.top, stale, Node{}, reinterpret_cast<Node>(d.graph), d.top}) {
    Node after[] = {d.top, bad}, to[] = {d.bottom, d.top};
    INVALID(hipGraphAddEmptyNode(&made, d.graph, after, 2));
    INVALID(hipGraphAddDependencies(d.graph, after, to, 2));
    to[0] = d.left;
    INVALID(hipGraphRemoveDependencies(d.graph, after, to, 2));
  }
  Node from[] = {d.top, d.top}, existing[] = {d.bottom, d.left}, twice[] = {d.bottom, d.bottom};
  INVALID(hipGraphAddDependencies(d.graph, from, existing, 2));
  EXPECT(message_has("exists already"));
  INVALID(hipGraphAddDependencies(d.graph, from, twice, 2));
  INVALID(hipGraphRemoveDependencies(d.graph, from, twice, 1));
  INVALID(hipGraphAddDependencies(d.graph, from, nullptr, 1));
  INVALID(hipGraphAddEmptyNode(&made, d.graph, nullptr, 1));
  INVALID(hipGraphAddEmptyNode(nullptr, d.graph, nullptr, 0));
  d.expect_whole();
  other.expect_whole();
}

void a_cycle_is_refused_until_it_is_opened() {
  Diamond d;
  OK(hipGraphAddDependencies(d.graph, &d.bottom, &d.top, 1));
  hipGraphExec_t executable;
  INVALID(hipGraphInstantiate(&executable, d.graph, nullptr, nullptr, 0));
  EXPECT(message_has("cycle"));
  size_t count;
  INVALID(hipGraphGetNodes(d.graph, nullptr, &count));
  OK(hipGraphRemoveDependencies(d.graph, &d.bottom, &d.top, 1));
  d.expect_whole();
  run_once(d.graph);
}

void handles_end_with_their_graph() {
  hipGraph_t graph = new_graph(), clone;
  Node node = add_empty(graph);
  OK(hipGraphDestroy(graph));
  FAILS(hipErrorIllegalState, hipGraphDestroy(graph));
  INVALID(hipGraphDestroy(nullptr));
  if (!amd_differs("stale-handles")) {
    INVALID(hipGraphDestroyNode(node));
    INVALID(hipGraphAddEmptyNode(&node, graph, nullptr, 0));
    INVALID(hipGraphClone(&clone, graph));
  }
}

void a_clone_is_independent() {
  Diamond d;
  hipGraph_t clone;
  OK(hipGraphClone(&clone, d.graph));
  Nodes copies;
  for (Node node : {d.top, d.left, d.right, d.bottom}) OK(hipGraphNodeFindInClone(&copies.emplace_back(), node, clone));
  EXPECT(listed(hipGraphGetNodes, clone) == copies);
  EXPECT(listed(hipGraphNodeGetDependencies, copies[3]) == Nodes{copies[2], copies[1]});
  OK(hipGraphDestroyNode(copies[1]));
  add_empty(clone);
  d.expect_whole();

  Node found;
  INVALID(hipGraphNodeFindInClone(&found, d.left, clone));
  INVALID(hipGraphNodeFindInClone(&found, add_empty(d.graph), clone));
  INVALID(hipGraphNodeFindInClone(&found, copies[0], clone));
  INVALID(hipGraphNodeFindInClone(&found, d.top, d.graph));
  INVALID(hipGraphClone(nullptr, d.graph));
  OK(hipGraphDestroy(clone));
}

void count(void* calls) { ++*static_cast<std::atomic<int>*>(calls); }

void add_count(hipGraph_t graph, std::atomic<int>* calls) {
  Node node;
  hipHostNodeParams params = {count, calls};
  OK(hipGraphAddHostNode(&node, graph, nullptr, 0, &params));
}

void a_child_is_a_copy_that_its_node_owns() {
  std::atomic<int> calls{0};
  hipGraph_t graph = new_graph(), child, clone;
  add_count(graph, &calls);
  Node node;
  OK(hipGraphAddChildGraphNode(&node, graph, nullptr, 0, graph));
  EXPECT(type_of(node) == hipGraphNodeTypeGraph);
  OK(hipGraphClone(&clone, graph));
  OK(hipGraphChildGraphNodeGetGraph(node, &child));
  add_count(child, &calls);
  run_once(graph);
  EXPECT(calls.exchange(0) == 3);
  run_once(clone);
  EXPECT(calls == 2);

  if (!amd_differs("stale-handles")) INVALID(hipGraphDestroy(child));
  INVALID(hipGraphChildGraphNodeGetGraph(add_empty(graph), &child));
  INVALID(hipGraphAddChildGraphNode(&node, graph, nullptr, 0, nullptr));
  OK(hipGraphDestroyNode(node));
  if (!amd_differs("stale-handles")) INVALID(hipGraphAddEmptyNode(&node, child, nullptr, 0));
  for (hipGraph_t each : {graph, clone}) OK(hipGraphDestroy(each));
}

hipUserObject_t new_object(void* data, hipHostFn_t destroy, unsigned references) {
  hipUserObject_t object;
  OK(hipUserObjectCreate(&object, data, destroy, references, hipUserObjectNoDestructorSync));
  return object;
}

void an_object_ends_with_its_last_reference() {
  std::atomic<int> ended{0};
  hipUserObject_t object = new_object(&ended, count, 2);
  hipGraph_t graph = new_graph();
  OK(hipUserObjectRetain(object, 3));
  OK(hipUserObjectRelease(object, 6));
  OK(hipGraphRetainUserObject(graph, object, 2, 0));
  OK(hipUserObjectRelease(object, 5));
  if (!amd_differs("user-objects")) OK(hipUserObjectRelease(object, 1));
  OK(hipGraphReleaseUserObject(graph, object, 1));

  INVALID(hipUserObjectRetain(object, 0));
  INVALID(hipUserObjectRelease(nullptr, 1));
  INVALID(hipGraphRetainUserObject(graph, object, 1, 2));
  INVALID(hipGraphRetainUserObject(nullptr, object, 1, 0));
  INVALID(hipGraphReleaseUserObject(graph, object, 1u << 31));
  hipUserObject_t unmade;
  INVALID(hipUserObjectCreate(&unmade, &ended, count, 1, 0));
  INVALID(hipUserObjectCreate(&unmade, &ended, count, 0, hipUserObjectNoDestructorSync));
  INVALID(hipUserObjectCreate(&unmade, &ended, nullptr, 1, hipUserObjectNoDestructorSync));
  INVALID(hipUserObjectCreate(nullptr, &ended, count, 1, hipUserObjectNoDestructorSync));
  EXPECT(ended == 0);

  OK(hipGraphReleaseUserObject(graph, object, 1));
  EXPECT(ended == 1);
  OK(hipUserObjectRelease(object, 1));
  OK(hipGraphDestroy(graph));
  EXPECT(ended == 1);
}

void clones_executables_and_launches_keep_an_object() {
  std::atomic<int> ended{0}, open{0};
  hipGraph_t graph = new_graph(), clone;
  OK(hipGraphRetainUserObject(graph, new_object(&ended, count, 1), 1, hipGraphUserObjectMove));
  Node node;
  hipHostNodeParams gate = {[](void* open) { while (!*static_cast<std::atomic<int>*>(open)) std::this_thread::yield(); }, &open};
  OK(hipGraphAddHostNode(&node, graph, nullptr, 0, &gate));
  OK(hipGraphClone(&clone, graph));
  OK(hipGraphDestroy(graph));
  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, clone, nullptr, nullptr, 0));
  OK(hipGraphDestroy(clone));
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipGraphExecDestroy(executable));
  EXPECT(ended == 0);
  open = 1;
  OK(hipDeviceSynchronize());
  while (ended == 0) std::this_thread::yield();
  EXPECT(ended == 1);
}

void a_destructor_may_use_the_graph_that_released_it() {
  hipGraph_t graph = new_graph();
  hipUserObject_t object = new_object(graph, [](void* graph) { add_empty(static_cast<hipGraph_t>(graph)); }, 1);
  OK(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  OK(hipGraphReleaseUserObject(graph, object, 1));
  EXPECT(listed(hipGraphGetNodes, graph).size() == 1);
  OK(hipGraphDestroy(graph));
}

int main() {
  queries_describe_the_graph();
  edges_and_nodes_come_and_go();
  if (!amd_differs("failed-calls")) a_refused_edit_changes_nothing();
  a_cycle_is_refused_until_it_is_opened();
  handles_end_with_their_graph();
  a_clone_is_independent();
  a_child_is_a_copy_that_its_node_owns();
  an_object_ends_with_its_last_reference();
  clones_executables_and_launches_keep_an_object();
  a_destructor_may_use_the_graph_that_released_it();
}
