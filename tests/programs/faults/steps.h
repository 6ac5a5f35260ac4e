// How the sweep's workload meets a failure: it tries the call again, or leaves off if the device has stopped.
#pragma once
#include <functional>

#include "../host/expect.h"
#include "injector.h"

// What a run tells the sweep.
struct Report {
  injector::Calls calls;
  // The first failure, and the source of its call, which has one address in all the sweep's processes.
  hipError_t error;
  const char* call;
  std::array<int, injector::KINDS> held;
  int files;
  bool is_unsupported;
};
inline Report* report;

struct Stopped {};

using Step = std::function<hipError_t()>;

// Makes a call that may meet the fault. One that a lack of memory fails must have had no effect, and work next time.
inline void step(const Step& call, const char* text) {
  hipError_t status = call();
  injector::relent();
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s: %s\n", text, last_message().c_str());
  EXPECT(report->calls.victim[0] && report->error == hipSuccess);
  EXPECT(hipGetLastError() == status);
  report->error = status, report->call = text;
  if (injector::state.fault >= injector::QUEUE_ERROR) throw Stopped();
  OK(call());
}

#define STEP(...) step([&] { return (__VA_ARGS__); }, #__VA_ARGS__)
#define LAUNCH(...) STEP((__VA_ARGS__), hipPeekAtLastError())

// Makes calls whose work may be parked, and so may fail later. They start again from the first.
inline void sequence(const Step& calls) {
  step(
      [&] {
        hipError_t first = calls();
        for (int stream = 0; stream < 8; stream++)
          if (hipError_t status = hipDeviceSynchronize(); status != hipSuccess) first = status;
        return first;
      },
      "a sequence");
}

#define TRY(...) \
  if (hipError_t status = (__VA_ARGS__); status != hipSuccess) return status

// What ends each object that the workload has made, oldest first.
inline std::vector<Step> releases;

#define LATER(...) releases.push_back([=] { return (__VA_ARGS__); })
