// The prebuilt rocRAND against its own host generators. As CUDA, it is cuRAND with the same algorithms.
// slow
#ifdef __NVCC__
#include <curand.h>
using Generator = curandGenerator_t;
#define KIND(name) CURAND_RNG_PSEUDO_##name
#define RANDOM(rocrand, curand, ...) require(curand(__VA_ARGS__) == CURAND_STATUS_SUCCESS, #curand)
#else
#include <rocrand/rocrand.h>
using Generator = rocrand_generator;
#define KIND(name) ROCRAND_RNG_PSEUDO_##name
#define RANDOM(rocrand, curand, ...) require(rocrand(__VA_ARGS__) == ROCRAND_STATUS_SUCCESS, #rocrand)
#endif

#include "timing.h"

void require(bool succeeded, const char* call) {
  if (!succeeded) std::printf("%s failed\n", call), std::exit(1);
}

void uniform_floats(const char* name, decltype(KIND(XORWOW)) kind, size_t n) {
  Generator device, host;
  RANDOM(rocrand_create_generator, curandCreateGenerator, &device, kind);
  RANDOM(rocrand_create_generator_host_blocking, curandCreateGeneratorHost, &host, kind);
  Buffer<float> out(n);
  std::vector<float> want(n), got;
  // Each side's first numbers are compared, and seed it for those that are timed.
  auto on_device = [&] { RANDOM(rocrand_generate_uniform, curandGenerateUniform, device, out.p, n); };
  auto on_host = [&] { RANDOM(rocrand_generate_uniform, curandGenerateUniform, host, want.data(), n); };
  on_device(), on_host();
  const bool agree = near(out.read(), want, 1e-6);
  report(name, on_device, on_host, [&] { return agree; });
  for (Generator generator : {device, host}) RANDOM(rocrand_destroy_generator, curandDestroyGenerator, generator);
}

int main(int argc, char** argv) {
  const size_t n = choose_size(argc, argv, {1 << 16, 1 << 22, 1 << 26});
  uniform_floats("philox", KIND(PHILOX4_32_10), n);
  uniform_floats("xorwow", KIND(XORWOW), n);
  uniform_floats("mrg32k3a", KIND(MRG32K3A), n);
  return wrong_results != 0;
}
