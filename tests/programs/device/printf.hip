// A kernel's printf gives the text and the count of the host's.
// variant: -mprintf-kind=buffered -DBUFFERED
// variant: clang-22 -mcode-object-version=6
// slow variant: -mcode-object-version=4
// slow variant: -O0
// slow variant: -mwavefrontsize64
// slow variant: clang-22 -O0 -mprintf-kind=buffered -DBUFFERED
#include <sys/resource.h>

#include "printed.h"

// The buffered kind returns 0 for success.
#ifdef BUFFERED
constexpr bool COUNTS = false;
#else
constexpr bool COUNTS = true;
#endif

#define CALLS(X)                                                                                        \
  X("%d %i %u %o %#x %#X %c %hhd %hu %+5d|%-5d|%05d|% d|%.4d %%\n", -1, INT32_MIN, ~0u, 8, 255, 255, 'c', \
    (signed char)-3, (unsigned short)65535, 1, 2, 3, 4, 5)                                              \
  X("%ld %llu %zx %td %jd %p %p\n", INT64_MIN, ~0ull, size_t(1) << 40, ptrdiff_t(-2), intmax_t(-3),     \
    (void*)0x123456789a, (void*)nullptr)                                                                \
  X("%f %F %.17e %E %g %#G %a %A %+010.2f %.0f %f\n", 0.1f, double(INFINITY), 1e-310, -1e300, 1e-5, 1.0, \
    0.3, -0.0, 2.675, 1e100, double(NAN))                                                               \
  X("[%*d][%*d][%.*f][%*.*s][%.2s][%12s][%s]%d\n", 4, 1, -4, 2, 3, 0.5, 6, 3, "abcdef", "eight...", "a", "", 9)

__global__ void conversions(int* counts) {
#define X(...) *counts++ = printf(__VA_ARGS__);
  CALLS(X)
#undef X
}

void every_conversion_matches_the_hosts() {
  std::string want;
  std::vector<int> want_counts;
#define X(...) want += formatted(__VA_ARGS__), want_counts.push_back(COUNTS * formatted(__VA_ARGS__).size());
  CALLS(X)
  Buffer<int> counts(want_counts.size());
  std::string got = printed(STDOUT_FILENO, [&] {
    // It stays in C's buffer, and must come out first.
    std::printf("host ");
    conversions<<<1, 1>>>(counts.p);
    OK(hipDeviceSynchronize());
  });
  EXPECT(same_text(got, "host " + want));
  EXPECT(counts.read() == want_counts);
}

// Lanes send strings of different lengths, so they leave the library's loop at different times.
__global__ void suffixes(const char* format, const char* text, int step, int* counts) {
  if (threadIdx.x % 3) counts[threadIdx.x] = printf(format, threadIdx.x);
  else counts[threadIdx.x] = printf("<%s>%u\n", text + threadIdx.x * step, threadIdx.x);
}

void long_strings_and_formats_made_at_run_time_work_in_divergent_lanes() {
  constexpr int THREADS = 70, STEP = 71;
  std::string text, format = std::string(100, '-') + "%u\n", want;
  for (int i = 0; i < 5000; i++) text += char('a' + mix(i) % 26);
  auto upload = [](const std::string& s) { return Buffer<char>(std::vector<char>(s.c_str(), s.c_str() + s.size() + 1)); };
  Buffer<char> device_text = upload(text), device_format = upload(format);
  Buffer<int> counts(THREADS);
  std::string got = printed(STDOUT_FILENO, [&] {
    suffixes<<<1, THREADS>>>(device_format.p, device_text.p, STEP, counts.p);
    OK(hipDeviceSynchronize());
  });
  std::vector<int> got_counts = counts.read();
  for (int i = 0; i < THREADS; i++) {
    std::string line = i % 3 ? formatted(format.c_str(), i) : formatted("<%s>%u\n", &text[i * STEP], i);
    EXPECT(got_counts[i] == int(COUNTS * line.size()));
    want += line;
  }
  EXPECT(sorted_lines(got) == sorted_lines(want));
}

__global__ void crowd(unsigned first) {
  unsigned id = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (id % 16 == 0) printf("%u %x\n", id, mix(id));
}

void thousands_of_waves_on_several_streams_lose_no_line() {
  constexpr unsigned STREAMS = 3, BLOCKS = 128, THREADS = 256;
  hipStream_t streams[STREAMS];
  for (auto& stream : streams) OK(hipStreamCreate(&stream));
  std::string want, got = printed(STDOUT_FILENO, [&] {
    for (unsigned i = 0; i < STREAMS; i++) crowd<<<BLOCKS, THREADS, 0, streams[i]>>>(i * BLOCKS * THREADS);
    for (auto stream : streams) OK(hipStreamSynchronize(stream));
  });
  for (unsigned id = 0; id < STREAMS * BLOCKS * THREADS; id += 16) want += formatted("%u %x\n", id, mix(id));
  EXPECT(sorted_lines(got) == sorted_lines(want));
}

void launches_keep_their_order_with_a_host_function_between() {
  std::string got = printed(STDOUT_FILENO, [&] {
    crowd<<<1, 1>>>(16);
    OK(hipLaunchHostFunc(nullptr, [](void*) { usleep(100000), std::printf("between\n"); }, nullptr));
    crowd<<<1, 1>>>(32);
    OK(hipDeviceSynchronize());
  });
  EXPECT(same_text(got, formatted("16 %x\nbetween\n32 %x\n", mix(16), mix(32))));
}

// The times that any thread of the process has gone to sleep.
long sleeps() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

void the_listener_sleeps_while_no_kernel_runs() {
  usleep(100000);
  long before = sleeps();
  usleep(200000);
  // Polling would wake it 200 times or more.
  EXPECT(sleeps() - before < 50);
}

int main() {
  every_conversion_matches_the_hosts();
  long_strings_and_formats_made_at_run_time_work_in_divergent_lanes();
  thousands_of_waves_on_several_streams_lose_no_line();
  launches_keep_their_order_with_a_host_function_between();
  the_listener_sleeps_while_no_kernel_runs();
}
