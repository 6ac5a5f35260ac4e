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

// Each argument of a call is a copy of the library's code, which NVIDIA's driver is slow to compile.
// So most conversions share one call, and get their value as the 64 bits that a kernel would send.
struct Conversion {
  char format[16];
  uint64_t bits;
};

#define MIXED "%hd %g [%*.*s]%%\n", (short)-3, 0.1f, -6, 3, "eight..."

__global__ void conversions(const Conversion* list, int length, int* counts) {
  counts[length] = printf(MIXED);
#pragma nounroll
  for (int i = 0; i < length; i++) counts[i] = printf(list[i].format, list[i].bits);
}

void every_conversion_matches_the_hosts() {
  std::vector<Conversion> list;
  std::vector<int> want_counts;
  std::string want = formatted(MIXED);
  auto add = [&](auto value, std::vector<const char*> formats) {
    for (const char* format : formats) {
      list.push_back({});
      std::strcpy(list.back().format, format);
      std::memcpy(&list.back().bits, &value, sizeof value);
      want += formatted(format, value);
      want_counts.push_back(COUNTS * formatted(format, value).size());
    }
  };
  for (int n : {0, 'c' + 256, -3, INT32_MIN})
    add(n, {"%d\n", "%i\n", "%u\n", "%#o\n", "%#x\n", "%X\n", "%hhd\n", "%hu\n", "%+5d\n", "%-5d|", "%05d\n", "% .4d\n"});
  add(int('c'), {"%c\n", "%-3c|"});
  for (int64_t n : {INT64_MIN, INT64_MAX}) add(n, {"%ld\n", "%llu\n", "%zx\n", "%td\n", "%jd\n"});
  for (void* pointer : {(void*)0x123456789a, (void*)nullptr}) add(pointer, {"%p\n", "%20p\n"});
  for (double x : {0.3, -0.0, 2.675, 1e-310, -1e300, double(INFINITY), double(NAN)})
    add(x, {"%f\n", "%F\n", "%.17e\n", "%E\n", "%g\n", "%#G\n", "%a\n", "%A\n", "%+010.2lf\n"});
  want_counts.push_back(COUNTS * formatted(MIXED).size());

  Buffer<Conversion> device_list(list);
  Buffer<int> counts(want_counts.size());
  std::string got = printed(STDOUT_FILENO, [&] {
    // It stays in C's buffer, and must come out first.
    std::printf("host ");
    conversions<<<1, 1>>>(device_list.p, list.size(), counts.p);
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
  constexpr unsigned STREAMS = 3, BLOCKS = 96, THREADS = 256;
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
    crowd<<<1, 32>>>(1);
    OK(hipLaunchHostFunc(nullptr, [](void*) { usleep(100000), std::printf("between\n"); }, nullptr));
    crowd<<<1, 32>>>(33);
    OK(hipDeviceSynchronize());
  });
  EXPECT(same_text(got, formatted("16 %x\n32 %x\nbetween\n48 %x\n64 %x\n", mix(16), mix(32), mix(48), mix(64))));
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
  if (COUNTS || !amd_differs("buffered-formats")) {
    every_conversion_matches_the_hosts();
    long_strings_and_formats_made_at_run_time_work_in_divergent_lanes();
  }
  thousands_of_waves_on_several_streams_lose_no_line();
  launches_keep_their_order_with_a_host_function_between();
  the_listener_sleeps_while_no_kernel_runs();
}
