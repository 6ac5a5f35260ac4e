// The least that a program can do with a GPU. Prints the most memory that the process has held.
#include <fstream>
#include <string>

#include "../check.h"

__global__ void answer(int* out) { *out = 42; }

int main() {
  Buffer<int> out(1);
  answer<<<1, 1>>>(out.p);
  if (out.read()[0] != 42) return 1;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {}
  double kib = 0;
  status >> kib;
  std::printf("peak_memory %.1f MB\n", kib * 1024e-6);
}
