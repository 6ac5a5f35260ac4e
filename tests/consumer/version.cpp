// The C headers serve C++ too, and name the version that the runtime reports.
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <cstdio>

int main() {
  int version = 0;
  if (hipRuntimeGetVersion(&version) != hipSuccess) return 1;
  std::printf("%d %s\n", version / 100000 == HIP_VERSION / 100000, hiprtcGetErrorString(HIPRTC_SUCCESS));
}
