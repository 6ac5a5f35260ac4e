// Which argument a call looks at first, and what it gives back of those that it was given.
#include "graph_shapes.h"
#include "sections.h"

void semaphore_calls_check_their_lists() {
  hipExternalSemaphore_t semaphore = nullptr;
  hipExternalSemaphoreSignalParams signal = {};
  hipExternalSemaphoreWaitParams wait = {};
  INVALID(hipSignalExternalSemaphoresAsync(nullptr, &signal, 1, nullptr));
  INVALID(hipSignalExternalSemaphoresAsync(&semaphore, nullptr, 1, nullptr));
  INVALID(hipWaitExternalSemaphoresAsync(nullptr, &wait, 1, nullptr));
  INVALID(hipWaitExternalSemaphoresAsync(&semaphore, nullptr, 1, nullptr));
}

void the_value_for_a_counter_that_cannot_be_set_is_not_read() {
  void* unreadable = reinterpret_cast<void*>(16);
  INVALID(hipDeviceSetGraphMemAttribute(0, hipGraphMemAttrUsedMemCurrent, unreadable));
  INVALID(hipDeviceSetGraphMemAttribute(0, hipGraphMemAttrReservedMemCurrent, unreadable));
}

void an_allocating_node_gives_back_the_very_parameters_that_it_got() {
  hipMemAccessDesc access = {{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
  hipMemAllocNodeParams given = {}, got;
  given.poolProps.allocType = hipMemAllocationTypePinned;
  given.poolProps.location = access.location;
  given.accessDescs = &access, given.accessDescCount = 1, given.bytesize = 100;
  hipGraph_t graph = new_graph();
  Node node;
  OK(hipGraphAddMemAllocNode(&node, graph, nullptr, 0, &given));
  OK(hipGraphMemAllocNodeGetParams(node, &got));
  EXPECT(std::memcmp(&given, &got, sizeof got) == 0);
  OK(hipGraphDestroy(graph));
}

void a_drawing_says_host_only_of_host_nodes() {
  int value = 0;
  Buffer<int> memory(1);
  hipGraph_t graph = new_graph();
  Node node;
  OK(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, memory.p, &value, 4, H2D));
  char path[] = "/tmp/hip-graph-XXXXXX";
  close(mkstemp(path));
  OK(hipGraphDebugDotPrint(graph, path, hipGraphDebugDotFlagsVerbose));
  std::string text = read_file(path);
  unlink(path);
  EXPECT(text.find("HtoD") != text.npos && text.find("HOST") == text.npos);
  OK(hipGraphDestroy(graph));
}

int main() {
  semaphore_calls_check_their_lists();
  the_value_for_a_counter_that_cannot_be_set_is_not_read();
  an_allocating_node_gives_back_the_very_parameters_that_it_got();
  a_drawing_says_host_only_of_host_nodes();
}
