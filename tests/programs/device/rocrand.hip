// The prebuilt rocRAND, unchanged: each generator gives on the device what it gives on the host.
// An argument picks the generators whose name contains it.
//
// Seeding MT19937 takes minutes of CPU time, so it is a program of its own, with one setting.
// slow
// variant: -DMT19937
#include <rocrand/rocrand.h>

#include <fstream>
#include <string>

#include "../check.h"

struct Kind {
  const char* name;
  rocrand_rng_type type;
  // Whether each number depends on its index alone, and so not on the grid that makes it.
  bool is_indexed;
  bool is_quasi() const { return type >= ROCRAND_RNG_QUASI_DEFAULT; }
};

const Kind KINDS[] = {
#ifdef MT19937
    {"mt19937", ROCRAND_RNG_PSEUDO_MT19937, false},
#else
    {"xorwow", ROCRAND_RNG_PSEUDO_XORWOW, false},
    {"mrg31k3p", ROCRAND_RNG_PSEUDO_MRG31K3P, false},
    {"mrg32k3a", ROCRAND_RNG_PSEUDO_MRG32K3A, false},
    {"mtgp32", ROCRAND_RNG_PSEUDO_MTGP32, false},
    {"lfsr113", ROCRAND_RNG_PSEUDO_LFSR113, false},
    {"philox4x32", ROCRAND_RNG_PSEUDO_PHILOX4_32_10, true},
    {"threefry2x32", ROCRAND_RNG_PSEUDO_THREEFRY2_32_20, true},
    {"threefry2x64", ROCRAND_RNG_PSEUDO_THREEFRY2_64_20, true},
    {"threefry4x32", ROCRAND_RNG_PSEUDO_THREEFRY4_32_20, true},
    {"threefry4x64", ROCRAND_RNG_PSEUDO_THREEFRY4_64_20, true},
    {"plain_sobol32", ROCRAND_RNG_QUASI_SOBOL32, true},
    {"scrambled_sobol32", ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32, true},
    {"plain_sobol64", ROCRAND_RNG_QUASI_SOBOL64, true},
    {"scrambled_sobol64", ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64, true},
#endif
};

struct Setting {
  rocrand_ordering ordering;
  unsigned long long seed, offset;
  unsigned dimensions;
};

const std::vector<Setting> PSEUDO = {
    {ROCRAND_ORDERING_PSEUDO_DEFAULT, 0xdeadbeefcafef00d, 11, 1},
#ifndef MT19937
    {ROCRAND_ORDERING_PSEUDO_LEGACY, 0, 0, 1},
    {ROCRAND_ORDERING_PSEUDO_BEST, 42, 0x123456789a, 1},
    {ROCRAND_ORDERING_PSEUDO_SEEDED, 7, 1, 1},
    {ROCRAND_ORDERING_PSEUDO_DYNAMIC, 1234567, 100, 1},
#endif
};
const std::vector<Setting> QUASI = {
    {ROCRAND_ORDERING_QUASI_DEFAULT, 0, 11, 3},
    {ROCRAND_ORDERING_QUASI_DEFAULT, 0, 0, 1},
    {ROCRAND_ORDERING_QUASI_DEFAULT, 0, 0x12345678, 50},
};

// Each call goes on from the last. The largest gives every thread more than one turn.
#ifdef MT19937
// Where the output ends within a word, the host's MT19937 puts numbers that are not that word's.
const std::vector<size_t> SIZES = {8, 1000, 65544, 6000000};
#else
const std::vector<size_t> SIZES = {1, 7, 1000, 65539, 1200001};
#endif

int failures;
size_t compared;

void require(rocrand_status status, const char* what) {
  if (status == ROCRAND_STATUS_SUCCESS) return;
  std::printf("%s gave rocRAND's status %d\n", what, status);
  std::exit(1);
}

// The same generator on the device and on the host.
struct Twins {
  std::string name;
  unsigned dimensions;
  rocrand_generator device, host;
  bool is_usable;
  std::vector<size_t> sizes = SIZES;

  Twins(const Kind& kind, const Setting& setting)
      : name(std::string(kind.name) + ", ordering " + std::to_string(setting.ordering)), dimensions(setting.dimensions) {
    require(rocrand_create_generator(&device, kind.type), "creating a generator");
    require(rocrand_create_generator_host_blocking(&host, kind.type), "creating a host generator");
    // Not every generator has every ordering, a seed or an offset.
    is_usable = rocrand_set_ordering(device, setting.ordering) == ROCRAND_STATUS_SUCCESS;
    // The dynamic ordering sizes its grid for the device, and the host has none. In any grid, the
    // first threads' first numbers are the same.
    const bool is_dynamic = setting.ordering == ROCRAND_ORDERING_PSEUDO_DYNAMIC;
    if (is_usable && !is_dynamic) require(rocrand_set_ordering(host, setting.ordering), "ordering");
    if (is_dynamic && !kind.is_indexed) sizes = {256};
    for (rocrand_generator generator : {device, host}) {
      if (setting.seed) rocrand_set_seed(generator, setting.seed);
      if (setting.offset) rocrand_set_offset(generator, setting.offset);
      if (kind.is_quasi()) require(rocrand_set_quasi_random_generator_dimensions(generator, dimensions), "dimensions");
    }
  }

  ~Twins() {
    for (rocrand_generator generator : {device, host}) require(rocrand_destroy_generator(generator), "destroying");
  }

  // The tolerance is relative above 1 and absolute below; 0 asks for the same bits.
  template <class T, class... Parameters>
  void compare(const char* what, double tolerance, rocrand_status (*generate)(rocrand_generator, T*, size_t, Parameters...),
               Parameters... parameters) {
    for (size_t size : sizes) {
      // Odd sizes start off their alignment too, and the padding around them must stay zero.
      const size_t n = (size + dimensions - 1) / dimensions * dimensions, start = size % 4, padded = n + 32;
      // The order of the numbers depends on the alignment, so the host's must be the device's.
      std::vector<char> room(padded * sizeof(T) + 256);
      T* want = reinterpret_cast<T*>(__builtin_align_up(room.data(), 256));
      Buffer<T> out(padded);
      rocrand_status status = generate(host, want + start, n, parameters...);
      if (generate(device, out.p + start, n, parameters...) != status) return fail(what, n, "the statuses differ");
      // Only some generators make 64-bit integers.
      if (status == ROCRAND_STATUS_TYPE_ERROR && sizeof(T) == 8 && std::is_integral_v<T>) return;
      require(status, what);
      const std::vector<T> got = out.read();
      for (size_t i = 0; i < padded; i++) {
        if (!std::memcmp(&got[i], &want[i], sizeof(T))) continue;
        const double g = double(got[i]), w = double(want[i]);
        if (tolerance > 0 && std::fabs(g - w) <= tolerance * std::max(1.0, std::fabs(w))) continue;
        char text[99];
        std::snprintf(text, sizeof text, "at %zu got %.17g, want %.17g", i - start, g, w);
        fail(what, n, text);
        break;
      }
      compared += n;
    }
  }

  void fail(const char* what, size_t n, const char* how) {
    std::printf("%s, %zu of %s: %s\n", name.c_str(), n, what, how);
    failures++;
  }

  void compare_integers() {
    compare("int", 0, rocrand_generate);
    if (sizes != SIZES) return;
    compare("char", 0, rocrand_generate_char);
    compare("short", 0, rocrand_generate_short);
    compare("long long", 0, rocrand_generate_long_long);
  }

  // The device fuses products, and takes the hardware's sine for floats and halves. A quasirandom
  // normal is the root of a difference that cancels near the mean, where half of its digits go.
  void compare_distributions(bool is_quasi) {
    const double single = is_quasi ? 5e-3 : 1e-4, twice = is_quasi ? 2e-7 : 1e-9;
    compare("uniform half", 1e-3, rocrand_generate_uniform_half);
    compare("uniform float", 2e-7, rocrand_generate_uniform);
    compare("uniform double", 4e-16, rocrand_generate_uniform_double);
    compare("normal half", 3e-2, rocrand_generate_normal_half, half(1.0f), half(0.5f));
    compare("normal float", single, rocrand_generate_normal, 1.0f, 2.0f);
    compare("normal double", twice, rocrand_generate_normal_double, 1.0, 2.0);
    compare("log-normal half", 3e-2, rocrand_generate_log_normal_half, half(0.5f), half(0.25f));
    compare("log-normal float", single, rocrand_generate_log_normal, 0.5f, 0.25f);
    compare("log-normal double", twice, rocrand_generate_log_normal_double, 0.5, 0.25);
    compare("Poisson from a table", 0, rocrand_generate_poisson, 12.5);
    compare("Poisson from a normal", 1.1e-5, rocrand_generate_poisson, 1e5);
  }
};

double resident_mb() {
  size_t total, resident;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * 4096e-6;
}

__global__ void warm_up(unsigned* out) { *out = 1; }

// The fat binary has 457 MB. A Sobol generator also reads a table of rocRAND's, with a square of
// bits for each of 20000 dimensions, and copies it to the device, which may be this memory too.
void every_generator_fits_in_little_memory(const std::vector<Kind>& kinds) {
  Buffer<unsigned> out(1000);
  warm_up<<<1, 1>>>(out.p);
  OK(hipDeviceSynchronize());
  const double before = resident_mb();
  double tables = 0;
  for (const Kind& kind : kinds) {
    if (kind.is_quasi()) tables += 2 * 20000e-6 * (kind.type >= ROCRAND_RNG_QUASI_SOBOL64 ? 64 * 8 : 32 * 4);
    rocrand_generator generator;
    require(rocrand_create_generator(&generator, kind.type), "creating a generator");
    require(rocrand_generate(generator, out.p, out.n), kind.name);
    OK(hipDeviceSynchronize());
    require(rocrand_destroy_generator(generator), "destroying");
  }
  const double growth = resident_mb() - before;
  std::printf("%zu generators add %.0f MB of resident memory, up to %.0f of it for tables\n", kinds.size(), growth, tables);
  failures += growth - tables > 100;
}

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<Kind> kinds;
  for (const Kind& kind : KINDS)
    if (argc < 2 || std::strstr(kind.name, argv[1])) kinds.push_back(kind);
#ifndef MT19937
  // The budget is this runtime's, and the checks take memory of their own.
  if (dlsym(RTLD_DEFAULT, "hipExtGetLastErrorMessage") && !std::getenv("HIP_CHECK")) every_generator_fits_in_little_memory(kinds);
#endif

  for (const Kind& kind : kinds) {
    const double start = now_ms();
    const std::vector<Setting>& settings = kind.is_quasi() ? QUASI : PSEUDO;
    int used = 0;
    compared = 0;
    for (const Setting& setting : settings) {
      Twins twins(kind, setting);
      if (!twins.is_usable) continue;
      twins.compare_integers();
      if (used++ == 0) twins.compare_distributions(kind.is_quasi());
    }
    std::printf("%s: %zu numbers in %d settings (%.1f s)\n", kind.name, compared, used, (now_ms() - start) / 1e3);
    failures += used == 0;
  }
  return failures > 0 || kinds.empty();
}
