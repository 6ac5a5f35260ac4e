// What a call costs among few objects and among ten times as many. Prints a line each: the name, then both costs in
// microseconds of the caller's CPU time.
// Usage: scaling [the few streams, default 20; there are ten times as many allocations]
#include <ctime>
#include <functional>

#include "../check.h"

__global__ void count(uint32_t* total) { atomicAdd(total, 1u); }

// The best of many batches, each too short to fill a queue. `rest` runs between them.
double cost_us(const std::function<void()>& call, const std::function<void()>& rest, int batches) {
  constexpr int CALLS = 100;
  auto now_us = [] {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
  };
  double best = INFINITY;
  for (int batch = 0; batch < batches; batch++) {
    double start = now_us();
    for (int i = 0; i < CALLS; i++) call();
    best = std::min(best, (now_us() - start) / CALLS);
    rest();
  }
  return best;
}

int main(int argc, char** argv) {
  // Its copies read what kernels of other streams are writing, which the strict software GPU would refuse.
  setenv("HIP_SOFT_STRICT", "0", true);
  size_t few = argc > 1 ? std::atoi(argv[1]) : 20;
  int batches = argc > 1 ? 30 : 1;
  Buffer<uint32_t> total(1), word(1);
  uint32_t launched = 0, turn = 0;
  std::vector<void*> allocations{word.p};
  std::vector<hipStream_t> streams;
  hipStream_t own;
  hipEvent_t event;
  OK(hipStreamCreate(&own));
  OK(hipEventCreate(&event));

  auto launch = [&](hipStream_t stream) { count<<<1, 1, 0, stream>>>(total.p), launched++; };
  // At random, so that no cache of recent answers helps.
  auto any_allocation = [&] { return allocations[mix(++turn) % allocations.size()]; };
  hipPointerAttribute_t attributes;
  void* memory;
  hipStream_t stream;
  std::pair<const char*, std::function<void()>> calls[] = {
      {"malloc_free", [&] { OK(hipMalloc(&memory, 256)); OK(hipFree(memory)); }},
      {"malloc_free_async", [&] { OK(hipMallocAsync(&memory, 256, own)); OK(hipFreeAsync(memory, own)); }},
      {"pointer_attributes", [&] { OK(hipPointerGetAttributes(&attributes, any_allocation())); }},
      {"copy", [&] { OK(hipMemcpyAsync(any_allocation(), total.p, 4, hipMemcpyDeviceToDevice, own)); }},
      {"upload_on_null", [&] { OK(hipMemcpyAsync(any_allocation(), &turn, 4, hipMemcpyHostToDevice, nullptr)); }},
      {"launch", [&] { launch(own); }},
      {"launch_then_on_null", [&] { launch(own), launch(nullptr); }},
      {"stream_create_destroy", [&] { OK(hipStreamCreate(&stream)); OK(hipStreamDestroy(stream)); }},
      {"event_record", [&] { OK(hipEventRecord(event, own)); }},
      {"null_synchronize", [&] { OK(hipStreamSynchronize(nullptr)); }},
      {"device_synchronize", [&] { OK(hipDeviceSynchronize()); }},
  };

  auto compare = [&](const char* among, size_t few, auto grow_to) {
    double costs[std::size(calls)][2];
    for (int large = 0; large < 2; large++) {
      grow_to(large ? 10 * few : few);
      for (size_t i = 0; i < std::size(calls); i++) {
        // The worst case: each stream has work that nobody has waited for.
        for (hipStream_t stream : streams) launch(stream);
        auto rest = [&] { launch(own); OK(hipStreamSynchronize(own)); };
        costs[i][large] = cost_us(calls[i].second, rest, batches);
      }
    }
    for (size_t i = 0; i < std::size(calls); i++)
      std::printf("%-36s %10.3f %10.3f\n", (among + std::string(calls[i].first)).c_str(), costs[i][0], costs[i][1]);
  };

  compare("allocations/", 10 * few, [&](size_t live) {
    while (allocations.size() < live) {
      OK(allocations.size() % 4 ? hipMalloc(&memory, 256) : hipMallocAsync(&memory, 256, own));
      allocations.push_back(memory);
    }
  });
  for (; allocations.size() > 1; allocations.pop_back()) OK(hipFree(allocations.back()));

  compare("streams/", few, [&](size_t live) {
    while (streams.size() < live) {
      OK(hipStreamCreateWithFlags(&stream, streams.size() % 2 ? hipStreamNonBlocking : hipStreamDefault));
      streams.push_back(stream);
    }
  });
  streams.push_back(own);
  for (hipStream_t stream : streams) OK(hipStreamDestroy(stream));
  OK(hipEventDestroy(event));
  OK(hipDeviceSynchronize());
  if (total.read()[0] != launched) return std::printf("%u of %u launches ran\n", total.read()[0], launched), 1;
}
