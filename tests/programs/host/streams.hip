// Streams and events: what they report, and the order that they impose.
#include <thread>

#include "expect.h"

void streams_remember_how_they_were_made() {
  int least, greatest, priority, device = -1;
  unsigned flags;
  OK(hipDeviceGetStreamPriorityRange(&least, &greatest));
  EXPECT(greatest < least);
  hipStream_t plain, urgent;
  OK(hipStreamCreate(&plain));
  OK(hipStreamCreateWithPriority(&urgent, hipStreamNonBlocking, greatest - 100));
  OK(hipStreamGetFlags(plain, &flags));
  OK(hipStreamGetPriority(plain, &priority));
  EXPECT(flags == hipStreamDefault && priority == 0);
  OK(hipStreamGetFlags(urgent, &flags));
  OK(hipStreamGetPriority(urgent, &priority));
  OK(hipStreamGetDevice(urgent, &device));
  EXPECT(flags == hipStreamNonBlocking && priority == greatest && device == 0);
  OK(hipStreamDestroy(plain));
  OK(hipStreamDestroy(urgent));

  if (!amd_differs("stale-handles")) EXPECT(hipStreamSynchronize(plain) != hipSuccess);
  FAILS(hipErrorInvalidValue, hipStreamCreate(nullptr));
  FAILS(hipErrorInvalidValue, hipStreamCreateWithFlags(&plain, 0x80));
  FAILS(hipErrorInvalidHandle, hipStreamDestroy(nullptr));
}

void the_null_stream_and_blocking_streams_wait_for_each_other() {
  Buffer<uint32_t> state(1);
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  slow_step<<<1, 1, 0, stream>>>(state.p);
  slow_step<<<1, 1>>>(state.p);
  slow_step<<<1, 1, 0, stream>>>(state.p);
  EXPECT(state.read()[0] == slow_mix(slow_mix(slow_mix(0))));
  OK(hipStreamQuery(stream));
  OK(hipStreamDestroy(stream));
}

void an_event_orders_two_streams() {
  Buffer<uint32_t> state(1);
  hipStream_t first, second;
  hipEvent_t done;
  OK(hipDeviceSynchronize());
  OK(hipStreamCreateWithFlags(&first, hipStreamNonBlocking));
  OK(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
  OK(hipEventCreateWithFlags(&done, hipEventDisableTiming));
  slow_step<<<1, 1, 0, first>>>(state.p);
  OK(hipEventRecord(done, first));
  OK(hipStreamWaitEvent(second, done, 0));
  // Work that is already queued needs neither handle.
  OK(hipEventDestroy(done));
  OK(hipStreamDestroy(first));
  slow_step<<<1, 1, 0, second>>>(state.p);
  OK(hipStreamSynchronize(second));
  EXPECT(state.read()[0] == slow_mix(slow_mix(0)));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidHandle, hipStreamWaitEvent(second, done, 0));
  OK(hipStreamDestroy(second));
}

void events_measure_the_work_between_them() {
  Buffer<uint32_t> state(1);
  hipEvent_t start, stop, untimed;
  float ms = -1;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  OK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
  OK(hipEventQuery(start));
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&ms, start, stop));

  OK(hipEventRecord(start));
  slow_step<<<1, 1>>>(state.p);
  OK(hipEventRecord(untimed));
  OK(hipEventRecordWithFlags(stop, nullptr, hipEventRecordDefault));
  OK(hipEventSynchronize(stop));
  OK(hipEventQuery(stop));
  OK(hipEventElapsedTime(&ms, start, stop));
  EXPECT(ms > 0);
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&ms, start, untimed));
  for (hipEvent_t event : {start, stop, untimed}) OK(hipEventDestroy(event));
  if (!amd_differs("stale-handles")) FAILS(hipErrorInvalidHandle, hipEventQuery(start));
}

void each_thread_has_a_stream() {
  std::vector<std::thread> threads;
  for (uint32_t seed = 0; seed < 3; seed++)
    threads.emplace_back([seed] {
      Buffer<uint32_t> state(std::vector<uint32_t>{seed});
      slow_step<<<1, 1, 0, hipStreamPerThread>>>(state.p);
      OK(hipStreamSynchronize(hipStreamPerThread));
      EXPECT(state.read()[0] == slow_mix(seed));
    });
  for (auto& thread : threads) thread.join();
}

int main() {
  streams_remember_how_they_were_made();
  the_null_stream_and_blocking_streams_wait_for_each_other();
  an_event_orders_two_streams();
  events_measure_the_work_between_them();
  each_thread_has_a_stream();
}
