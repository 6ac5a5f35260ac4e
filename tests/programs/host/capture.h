// What the programs about stream capture share.
#pragma once
#include <thread>

#include "expect.h"

constexpr auto GLOBAL = hipStreamCaptureModeGlobal, LOCAL = hipStreamCaptureModeThreadLocal,
               RELAXED = hipStreamCaptureModeRelaxed;
constexpr auto NONE = hipStreamCaptureStatusNone, ACTIVE = hipStreamCaptureStatusActive,
               BROKEN = hipStreamCaptureStatusInvalidated;

// Appends a decimal digit, so that a word shows which launches ran and in what order.
extern "C" __global__ void digit(uint64_t* word, int value) { *word = *word * 10 + value; }

inline hipStream_t new_stream(unsigned flags = hipStreamDefault) {
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline hipEvent_t new_event() {
  hipEvent_t event;
  OK(hipEventCreate(&event));
  return event;
}

inline hipStreamCaptureStatus status_of(hipStream_t stream) {
  hipStreamCaptureStatus status;
  OK(hipStreamIsCapturing(stream, &status));
  return status;
}

inline void follow(hipStream_t later, hipStream_t earlier) {
  hipEvent_t event = new_event();
  OK(hipEventRecord(event, earlier));
  OK(hipStreamWaitEvent(later, event, 0));
  OK(hipEventDestroy(event));
}

inline hipGraph_t end(hipStream_t stream) {
  hipGraph_t graph;
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

inline void replay(hipGraph_t graph, hipStream_t stream, int times = 1) {
  hipGraphExec_t exec;
  OK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  while (times--) OK(hipGraphLaunch(exec, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipGraphExecDestroy(exec));
  OK(hipGraphDestroy(graph));
}

inline bool has_shape(hipGraph_t graph, size_t nodes, size_t edges) {
  size_t found[2];
  OK(hipGraphGetNodes(graph, nullptr, &found[0]));
  OK(hipGraphGetEdges(graph, nullptr, nullptr, &found[1]));
  if (found[0] != nodes || found[1] != edges) std::printf("%zu nodes, %zu edges\n", found[0], found[1]);
  return found[0] == nodes && found[1] == edges;
}

// Whether work given to a stream runs, and the stream can capture afterwards.
inline bool is_usable(hipStream_t stream) {
  Buffer<uint64_t> word(1);
  OK(hipDeviceSynchronize());
  digit<<<1, 1, 0, stream>>>(word.p, 1);
  OK(hipStreamBeginCapture(stream, GLOBAL));
  digit<<<1, 1, 0, stream>>>(word.p, 2);
  replay(end(stream), stream);
  return word.read()[0] == 12;
}

template <class F>
void on_thread(hipStreamCaptureMode mode, F body) {
  std::thread([&] {
    OK(hipThreadExchangeStreamCaptureMode(&mode));
    EXPECT(mode == GLOBAL);
    body();
  }).join();
}
