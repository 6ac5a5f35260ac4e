// The frame of a benchmark. It prints a line for each piece of work: its name, the device's time and one host thread's
// in ms, and a verdict. An argument of small, medium or large picks the size.
#pragma once
#include <string>

#include "../check.h"

inline int wrong_results;

// For small, medium and large.
inline int choose_size(int argc, char** argv, std::vector<int> sizes) {
  const std::string size = argc > 1 ? argv[1] : "small";
  return sizes[size == "large" ? 2 : size == "medium"];
}

// Each time is the best of three. A host loop that takes over half a second runs once.
template <class Device, class Host, class Check>
void report(const char* name, Device device, Host host, Check is_right) {
  hipEvent_t marks[2];
  for (hipEvent_t& mark : marks) OK(hipEventCreate(&mark));
  float best[2] = {INFINITY, INFINITY};
  for (int round = 0; round < 3; round++) {
    OK(hipEventRecord(marks[0]));
    device();
    OK(hipEventRecord(marks[1]));
    OK(hipDeviceSynchronize());
    float ms;
    OK(hipEventElapsedTime(&ms, marks[0], marks[1]));
    best[0] = std::min(best[0], ms);
  }
  for (int round = 0; round < 3 && (round == 0 || best[1] < 500); round++) {
    const double start = now_ms();
    host();
    best[1] = std::min(best[1], float(now_ms() - start));
  }
  const bool ok = hipGetLastError() == hipSuccess && is_right();
  wrong_results += !ok;
  std::printf("%-16s %12.4f %12.4f %s\n", name, best[0], best[1], ok ? "ok" : "WRONG");
  for (hipEvent_t mark : marks) OK(hipEventDestroy(mark));
}
