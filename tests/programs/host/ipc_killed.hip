// What is left when a process that shares memory and events is killed.
#include "processes.h"

constexpr size_t SIZE = 5000;

// Opens the parent's memory, exports its own, and never reaches the recordings that it makes.
void victim(Link parent) {
  OK(hipMemset(opened(parent.receive<hipIpcMemHandle_t>()), 9, SIZE));
  OK(hipDeviceSynchronize());
  hipEvent_t parents = opened(parent.receive<hipIpcEventHandle_t>()), own = shared_event();
  Held held;
  OK(hipEventRecord(parents, held.stream));
  OK(hipEventRecord(own, held.stream));
  parent.send(handle_of(upload(pattern(SIZE, 2))));
  parent.send(handle_of(own));
  parent.receive<char>();
}

// Its events are in files that end with their last user.
void shares_no_named_file(pid_t process) {
  std::string folder = "/proc/" + std::to_string(process);
  char line[4096];
  FILE* maps = std::fopen((folder + "/maps").c_str(), "r");
  int events = 0;
  while (std::fgets(line, sizeof line, maps)) {
    events += std::strstr(line, "memfd:hip-event") != nullptr;
    EXPECT(!std::strstr(line, " /dev/shm/hip"));
  }
  EXPECT(events == 2);
  std::fclose(maps);
}

int main(int count, char**) {
  if (count > 1) return victim({0}), 1;
  Child child("victim");
  uint8_t* own = upload(pattern(SIZE, 1));
  hipEvent_t event = shared_event();
  child.send(handle_of(own));
  child.send(handle_of(event));
  auto memory_handle = child.receive<hipIpcMemHandle_t>();
  auto event_handle = child.receive<hipIpcEventHandle_t>();
  uint8_t* memory = opened(memory_handle);
  hipEvent_t childs = opened(event_handle);
  EXPECT(download(memory, SIZE) == pattern(SIZE, 2));
  if (!amd_differs("ipc-events")) shares_no_named_file(child.process);

  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipStreamWaitEvent(stream, childs, 0));
  EXPECT(hipEventQuery(event) == hipErrorNotReady && hipStreamQuery(stream) == hipErrorNotReady);
  child.kill();

  if (amd_differs("ipc-events")) std::_Exit(0);
  // Waits end, in the importer of an event and in its exporter.
  FAILS(hipErrorContextIsDestroyed, hipStreamSynchronize(stream));
  OK(hipStreamSynchronize(stream));
  for (hipEvent_t orphan : {childs, event}) {
    FAILS(hipErrorContextIsDestroyed, hipEventSynchronize(orphan));
    FAILS(hipErrorContextIsDestroyed, hipEventQuery(orphan));
    FAILS(hipErrorContextIsDestroyed, hipStreamWaitEvent(stream, orphan, 0));
    OK(hipEventRecord(orphan, stream));
    OK(hipEventSynchronize(orphan));
  }

  void* none;
  OK(hipIpcCloseMemHandle(memory));
  for (int round = 0; round < 2; round++) {
    FAILS(hipErrorInvalidDevicePointer, hipIpcOpenMemHandle(&none, memory_handle, LAZY));
    FAILS(hipErrorInvalidValue, hipIpcOpenEventHandle(&childs, event_handle));
    waitpid(child.process, nullptr, 0);
  }
  EXPECT(download(own, SIZE) == Bytes(SIZE, 9));
  OK(hipFree(own));
}
