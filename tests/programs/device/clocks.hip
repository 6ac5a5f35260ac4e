// A kernel's clocks run at the rates that the device reports.
// slow variant: clang-22 -O0
#include "../host/expect.h"

// gfx1100's cycle counter has 20 bits.
constexpr long long CYCLE_MASK = (1 << 20) - 1;

struct Reading {
  long long wall, cycles;
};

__global__ void wait_for(long long ticks, Reading* waited) {
  long long start = wall_clock64();
  while (wall_clock64() - start < ticks) __builtin_amdgcn_s_sleep(8);
  waited->wall = wall_clock64() - start;
}

// Counts cycles over a stretch that is too short for them to wrap.
__global__ void sample(long long ticks, Reading* readings, int count) {
  for (int i = 0; i < count; i++) {
    long long start = wall_clock64(), first = clock64();
    while (wall_clock64() - start < ticks) {}
    long long cycles = (clock() - first) & CYCLE_MASK;
    readings[i] = {wall_clock64() - start, cycles};
  }
}

int main() {
  int wall_khz, cycle_khz;
  OK(hipDeviceGetAttribute(&wall_khz, hipDeviceAttributeWallClockRate, 0));
  OK(hipDeviceGetAttribute(&cycle_khz, hipDeviceAttributeClockRate, 0));

  // A loaded machine only makes the host's interval longer, so the best of several is close.
  Buffer<Reading> waited(1);
  double closest = INFINITY;
  for (int i = 0; i < 50 && closest > 1.5; i++) {
    double start = now_ms();
    wait_for<<<1, 1>>>(50LL * wall_khz, waited.p);
    double device_ms = double(waited.read()[0].wall) / wall_khz, host_ms = now_ms() - start;
    EXPECT(device_ms >= 50 && device_ms <= host_ms * 1.01);
    closest = std::min(closest, host_ms / device_ms);
  }
  EXPECT(closest <= 1.5);

  Buffer<Reading> samples(101);
  sample<<<1, 1>>>(wall_khz / 10, samples.p, samples.n);
  std::vector<double> rates;
  for (Reading reading : samples.read()) rates.push_back(double(reading.cycles) / reading.wall * wall_khz);
  std::sort(rates.begin(), rates.end());
  // The reported rate is the highest, and a GPU may run slower.
  EXPECT(rates[50] <= 1.1 * cycle_khz && rates[50] >= 0.15 * cycle_khz);
}
