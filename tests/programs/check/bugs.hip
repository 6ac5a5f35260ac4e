// Planted bugs, and correct code that looks like them. Each case runs in a process of its own under
// HIP_CHECK, and its reports must be the ones listed. An argument runs that case alone, as it is.
// unchecked: it sets the variable itself
// variant: -g
// slow variant: -g -O0
// slow variant: clang-22 -g
// slow variant: -g -mwavefrontsize64
#include <unistd.h>

#include <string>

#include "../check.h"
#include "kernels.h"

template <class T>
T* device(size_t count) {
  T* pointer;
  OK(hipMalloc(&pointer, count * sizeof(T)));
  return pointer;
}

// One that is never reported, whatever the level.
int* output() {
  static Buffer<int> buffer(1024);
  return buffer.p;
}

struct Case {
  const char *name, *level;
  void (*run)();
  hipError_t result;
  // The kind of each report.
  std::vector<std::string> kinds;
  // Text that they contain. `@NAME` stands for the source line that has the `MARK` of that name.
  std::vector<std::string> text;
};

constexpr hipError_t ILLEGAL = hipErrorIllegalAddress;

static std::vector<Case> cases() {
  return {
      {"device_overrun", "1",
       [] {
         int *first = device<int>(128), *neighbour = device<int>(128);
         fill<<<3, 64>>>(first + 28, 0);
         (void)neighbour;
       },
       ILLEGAL, {"out-of-bounds"},
       {"write of 4 bytes at 0x", "of fill(int*, int)", "past the end of the 512-byte device allocation", "@fill"}},
      {"one_byte_too_far", "1", [] { poke<char><<<2, dim3(8, 8)>>>(device<char>(13), 13); }, ILLEGAL,
       {"out-of-bounds"},
       {"write of 1 byte at", "by thread [2, 7, 0] of block [1, 0, 0] of void poke<char>(char*, long)",
        "is 0 bytes past the end of the 13-byte device allocation", "@poke"}},
      {"underrun", "1", [] { peek<<<1, 32>>>(device<int>(32) - 2, output()); }, ILLEGAL, {"out-of-bounds"},
       {"read of 4 bytes", "thread [0, 0, 0]", "8 bytes before the start of the 128-byte device"}},
      {"partly_inside", "1", [] { peek<<<1, 32>>>((int*)device<char>(126), output()); }, ILLEGAL, {"out-of-bounds"},
       {"thread [31, 0, 0]", "124 bytes into the 126-byte device allocation", "runs 2 bytes past its end"}},
      {"uniform_read", "1", [] { peek_at<<<1, 32>>>(device<int>(5), 5, output()); }, ILLEGAL, {"out-of-bounds"},
       {"read of 4 bytes", "0 bytes past the end of the 20-byte"}},
      {"atomic", "1", [] { count<<<1, 32>>>(device<int>(31)); }, ILLEGAL, {"out-of-bounds"},
       {"atomic update of 4 bytes", "thread [31, 0, 0]"}},
      {"misaligned_atomic", "1", [] { count<<<1, 1>>>((int*)(device<char>(64) + 2)); }, ILLEGAL,
       {"illegal-access"}, {"it is not aligned", "2 bytes into the 64-byte"}},
      {"null", "1", [] { fill<<<1, 1>>>(nullptr, 0); }, ILLEGAL, {"out-of-bounds"}, {"write of 4 bytes at 0x0\n"}},
      {"pinned", "1",
       [] {
         int* pinned;
         OK(hipHostMalloc(&pinned, 4096));
         poke<int><<<2, dim3(8, 8)>>>(pinned, 1030);
       },
       ILLEGAL, {"out-of-bounds"}, {"24 bytes past the end of the 4096-byte pinned allocation"}},
      {"managed", "1",
       [] {
         int* managed;
         OK(hipMallocManaged(&managed, 40));
         fill<<<1, 11>>>(managed, 0);
       },
       ILLEGAL, {"out-of-bounds"}, {"thread [10, 0, 0]", "0 bytes past the end of the 40-byte managed allocation"}},
      {"registered", "1",
       [] {
         alignas(4096) static int own[64];
         OK(hipHostRegister(own + 8, 40, 0));
         peek<<<1, 4>>>(own + 7, output());
       },
       ILLEGAL, {"out-of-bounds"}, {"4 bytes before the start of the 40-byte registered range"}},
      {"pitched", "1",
       [] {
         char* rows;
         size_t pitch;
         OK(hipMallocPitch((void**)&rows, &pitch, 256, 3));
         poke<char><<<2, dim3(8, 8)>>>(rows, 3 * pitch + 5);
       },
       ILLEGAL, {"out-of-bounds"}, {"5 bytes past the end of the 768-byte device allocation"}},
      {"mapped", "1",
       [] {
         constexpr size_t size = 2 << 20;
         hipMemAllocationProp properties = {};
         properties.type = hipMemAllocationTypePinned;
         properties.location.type = hipMemLocationTypeDevice;
         hipMemAccessDesc access = {properties.location, hipMemAccessFlagsProtReadWrite};
         hipMemGenericAllocationHandle_t memory;
         void* start;
         OK(hipMemAddressReserve(&start, 2 * size, 0, nullptr, 0));
         OK(hipMemCreate(&memory, size, &properties, 0));
         OK(hipMemMap(start, size, 0, memory, 0));
         OK(hipMemSetAccess(start, size, &access, 1));
         poke<char><<<2, dim3(8, 8)>>>((char*)start, size + 1);
       },
       ILLEGAL, {"out-of-bounds"}, {"1 byte past the end of the 2097152-byte mapping"}},
      {"variable", "1", [] { fill_table<<<1, 9>>>(); }, ILLEGAL, {"out-of-bounds"},
       {"thread [8, 0, 0]", "0 bytes past the end of the 32-byte variable tables::first"}},
      {"managed_variable", "1", [] { fill_managed<<<1, 6>>>(); }, ILLEGAL, {"out-of-bounds"},
       {"thread [5, 0, 0]", "0 bytes past the end of the 20-byte managed allocation"}},
      {"shared_overrun", "1", [] { fill_shared<<<1, 64, 252>>>(output()); }, ILLEGAL, {"out-of-bounds"},
       {"write of 4 bytes at offset 252 of shared memory", "thread [63, 0, 0]",
        "0 bytes past the end of the block's 252 bytes of shared memory", "@fill_shared"}},
      {"stack_overrun", "1", [] { use_stack<<<1, 64>>>(100, output()); }, ILLEGAL, {"out-of-bounds"},
       {"read of 4 bytes", "thread [5, 0, 0]", "past the end of the thread's", "bytes of stack", "@use_stack"}},
      {"pool_overrun", "1",
       [] {
         int *first, *neighbour;
         OK(hipMallocAsync(&first, 512, nullptr));
         OK(hipMallocAsync(&neighbour, 512, nullptr));
         fill<<<1, 1>>>(first + 128, 0);
       },
       ILLEGAL, {"out-of-bounds"}, {"0 bytes past the end of the 512-byte device allocation"}},
      {"use_after_async_free", "1",
       [] {
         int *stale, *next;
         OK(hipMallocAsync(&stale, 128, nullptr));
         fill<<<1, 32>>>(stale, 0);
         OK(hipFreeAsync(stale, nullptr));
         OK(hipMallocAsync(&next, 128, nullptr));
         fill<<<1, 1>>>(stale + 3, 0);
       },
       ILLEGAL, {"use-after-free"}, {"12 bytes into the freed 128-byte device allocation"}},
      {"use_after_free_in_graph", "1",
       [] {
         int* stale;
         hipGraph_t graph;
         hipGraphExec_t exec;
         OK(hipStreamBeginCapture(hipStreamPerThread, hipStreamCaptureModeGlobal));
         OK(hipMallocAsync(&stale, 128, hipStreamPerThread));
         fill<<<1, 32, 0, hipStreamPerThread>>>(stale, 0);
         OK(hipFreeAsync(stale, hipStreamPerThread));
         fill<<<1, 1, 0, hipStreamPerThread>>>(stale + 3, 0);
         OK(hipStreamEndCapture(hipStreamPerThread, &graph));
         OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
         OK(hipGraphLaunch(exec, nullptr));
       },
       ILLEGAL, {"use-after-free"}, {"12 bytes into the freed 128-byte device allocation"}},
      {"use_after_free", "1",
       [] {
         int* stale = device<int>(32);
         fill<<<1, 32>>>(stale, 0);
         OK(hipFree(stale));
         device<int>(32);
         fill<<<1, 1>>>(stale + 3, 0);
       },
       ILLEGAL, {"use-after-free"}, {"write of 4 bytes", "12 bytes into the freed 128-byte device allocation"}},
      {"read_after_write", "1",
       [] {
         for (int again = 0; again < 2; again++) reverse<false><<<8, 128>>>(output());
       },
       hipSuccess, {"race", "race"},
       {"of shared memory", "of void reverse<false>(int*)", "no barrier separates it from the", "@reverse_write",
        "@reverse_read"}},
      {"write_after_write", "1", [] { last_wins<<<1, 128>>>(output()); }, hipSuccess, {"race"},
       {"write of 1 byte at offset 0", "thread [64, 0, 0]", "from the write of 1 byte by thread [0, 0, 0]"}},
      {"atomic_after_write", "1", [] { tally<false><<<1, 128>>>(output()); }, hipSuccess, {"race"},
       {"atomic update of 4 bytes", "from the write of 4 bytes by thread [0, 0, 0]"}},
      {"one_barrier_short", "1", [] { rotate<<<1, 128>>>(3, output()); }, hipSuccess, {"race", "race"},
       {"of rotate(int, int*)"}},
      {"leak", "all",
       [] {
         void* pinned;
         device<char>(77);
         OK(hipHostMalloc(&pinned, 5));
         OK(hipFree(device<char>(9)));
       },
       hipSuccess, {"leak", "leak"}, {"the 77-byte device allocation", "the 5-byte pinned allocation", "never freed"}},
      {"never_written", "all",
       [] {
         int* half = device<int>(32);
         OK(hipMemset(half, 0, 70));
         peek<<<1, 32>>>(half, output());
         OK(hipFree(half));
       },
       hipSuccess, {"uninitialized"}, {"thread [17, 0, 0]", "68 bytes into the 128-byte device allocation"}},
      {"copies_carry_what_was_written", "all",
       [] {
         // A large copy takes an engine, and a small one a kernel.
         constexpr int size = 1 << 16;
         int *from = device<int>(size), *between = device<int>(size);
         Buffer<int> to(32);
         fill<<<1, 20>>>(from, 1);
         OK(hipMemcpy(between, from, 4 * size, hipMemcpyDeviceToDevice));
         OK(hipMemcpy(to.p, between + 1, 128, hipMemcpyDeviceToDevice));
         peek<<<1, 32>>>(to.p, output());
         OK(hipFree(from));
         OK(hipFree(between));
       },
       hipSuccess, {"uninitialized"}, {"thread [19, 0, 0]"}},
      {"shared_never_written", "all", [] { read_shared<<<1, 64>>>(40, output()); }, hipSuccess, {"uninitialized"},
       {"thread [40, 0, 0]", "at offset 160 of shared memory"}},
      {"the_first_level_leaves_those_alone", "1", [] { peek<<<1, 32>>>(device<int>(32), output()); }, hipSuccess},
      {"ordered_accesses", "all",
       [] {
         reverse<true><<<8, 128>>>(output());
         tally<true><<<2, 128>>>(output());
         for (int producer : {0, 64}) hand_off<<<2, 128>>>(producer, output());
         take_turns<<<2, 256>>>(output());
         share_words<<<2, 128>>>(7, output());
         sum_doubles<<<2, 128>>>(output());
       },
       hipSuccess},
      {"widened_loads", "all",
       [] {
         Buffer<int> three(3);
         Buffer<char> five(5);
         add_uniform<<<1, 32>>>(three.p, five.p, {1, 2, 3}, output());
         fill_table<<<1, 8>>>();
         use_stack<<<1, 64>>>(3, output());
       },
       hipSuccess},
  };
}

// `FILE:LINE:` of the line that has this `MARK`.
static std::string line_of(const std::string& name) {
  for (auto [known, line] : marked_lines())
    if (name == known) return "kernels.h:" + std::to_string(line) + ":";
  return "no line is marked " + name;
}

// Whether a correct case prints `text` with this value of HIP_BACKEND.
static bool says(const char* program, const char* backend, const char* text) {
  std::string command = std::string("HIP_CHECK=1 HIP_BACKEND=") + backend + " '" + program + "' widened_loads 2>&1";
  return std::system((command + " | grep -q '" + text + "'").c_str()) == 0;
}

static bool passes(const char* program, const Case& test) {
  std::string command = std::string("HIP_BACKEND=soft HIP_CHECK=") + test.level + " '" + program + "' " + test.name;
  FILE* child = popen((command + " 2>&1").c_str(), "r");
  std::string printed;
  std::vector<std::string> kinds, faults;
  for (char line[4096]; std::fgets(line, sizeof line, child); printed += line)
    if (char kind[32]; std::strncmp(line, "HIP_CHECK", 9) == 0 && std::sscanf(line, "HIP_CHECK: %31[^:]", kind) == 1)
      kinds.push_back(kind);
  if (pclose(child) != 0) faults.push_back("another result");
  if (kinds != test.kinds) faults.push_back("other reports");
  bool has_lines = std::strstr(program, ",-g") != nullptr;
  for (std::string text : test.text) {
    if (text[0] == '@') text = has_lines ? line_of(text.substr(1)) : "of the code object";
    if (printed.find(text) == std::string::npos) faults.push_back("no \"" + text + "\"");
  }
  for (auto& fault : faults) std::printf("%s: %s\n", test.name, fault.c_str());
  if (!faults.empty()) std::printf("%s\n", printed.c_str());
  return faults.empty();
}

// It is made before the runtime starts, so it frees after the runtime's exit handlers have run.
static struct FreesLate {
  void* pointer = nullptr;
  ~FreesLate() {
    if (pointer) OK(hipFree(pointer));
  }
} frees_late;

int main(int argc, char** argv) {
  int failures = 0;
  for (const Case& test : cases()) {
    if (argc == 1) {
      failures += !passes(argv[0], test);
    } else if (test.name == std::string(argv[1])) {
      frees_late.pointer = device<char>(1);
      test.run();
      hipError_t result = hipDeviceSynchronize();
      // A device that has faulted frees nothing.
      if (result != hipSuccess) _exit(result != test.result);
      return result != test.result;
    }
  }
  return argc != 1 || failures != 0 || !says(argv[0], "auto", "HIP_CHECK is set, so using the software GPU");
}
