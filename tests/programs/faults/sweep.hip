// Fails each call to the driver in turn, each time in a new process. docs/faults.md says what must then hold.
//
//   sweep [sample|sites|all] [AREA]     a seeded sample, the first call from each stack, or every call
//   sweep AREA FAULT CALL               one run
//
// flags: -O1 -rdynamic
// slow variant: -DEXTENT=ALL
// unchecked: it loads the software GPU as ROCr, which is not checked
#include <dirent.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <set>

#include "workload.h"

using namespace injector;

enum Extent { SAMPLE, SITES, ALL };
#ifndef EXTENT
#define EXTENT SAMPLE
#endif

// How many runs of each area and fault a sample has.
constexpr size_t SAMPLED = 3;

void start_up() { kernels_can_use(device_bytes(SMALL)); }

struct Area {
  const char* name;
  void (*run)();
};
#define AREA(name) Area{#name, name}
const Area AREAS[] = {AREA(start_up), AREA(memory),  AREA(copies),         AREA(textures), AREA(sparse_arrays), AREA(modules),        AREA(launches), AREA(services),
                      AREA(streams),  AREA(graphs),  AREA(parked_streams), AREA(pools),    AREA(sharing),       AREA(virtual_memory), AREA(peers)};

template <class T>
T* shared() { return static_cast<T*>(mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)); }

// The embedded software GPU is called directly, so its twin beside the runtime takes its place.
void choose_driver() {
  const char* backend = std::getenv("HIP_BACKEND");
  if (backend && (!std::strcmp(backend, "cuda") || !std::strcmp(backend, "rocr"))) return;
  Dl_info runtime;
  EXPECT(dladdr(dlsym(RTLD_DEFAULT, "hipExtGetLastErrorMessage"), &runtime));
  std::string path = runtime.dli_fname;
  EXPECT(dlopen((path.substr(0, path.rfind('/')) + "/soft/libhsa-runtime64.so.1").c_str(), RTLD_NOW));
  setenv("HIP_BACKEND", "rocr", true);
  setenv("HIP_SOFT_DEVICES", "2", true);
  // A fault drops the fences of the work that it ends.
  unsetenv("HIP_SOFT_STRICT");
}

// Starts the process whose memory `sharing` opens. It ends with this one.
void start_exporter() {
  foreign = shared<hipIpcMemHandle_t>();
  int ends[2];
  char byte = 0;
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  if (fork() == 0) {
    close(ends[0]);
    Buffer<uint8_t> memory(pattern(SMALL, 1));
    OK(hipIpcGetMemHandle(foreign, memory.p));
    _exit(write(ends[1], &byte, 1) + read(ends[1], &byte, 1));
  }
  close(ends[1]);
  EXPECT(read(ends[0], &byte, 1) == 1);
}

int open_files() {
  int count = 0;
  DIR* folder = opendir("/proc/self/fd");
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

void run_and_release(const Area& area) {
  area.run();
  for (; !releases.empty(); releases.pop_back()) step(releases.back(), "a release");
}

hipError_t reset_all(int devices) {
  while (--devices) {
    OK(hipSetDevice(devices));
    OK(hipDeviceReset());
  }
  OK(hipSetDevice(0));
  return hipDeviceReset();
}

// The runtime starts once, so a failure to start lasts. Otherwise it has done without what it was refused.
void run_start_up(const Area& area) {
  int devices;
  report->error = hipGetDeviceCount(&devices);
  relent();
  if (report->error == hipSuccess) return run_and_release(area);
  // ROCr's own start fails in the same way without its kernel driver, which is then named instead.
  EXPECT(report->error == hipErrorNoDevice && (starts_with(report->calls.victim, "hsa_init") || message_has(report->calls.victim)));
  void* memory;
  FAILS(hipErrorNoDevice, hipMalloc(&memory, 1));
}

// One run, in a process of its own.
void run(const Area& area, Fault fault, uint32_t target) {
  if (area.run == start_up) return arm(&report->calls, fault, target), run_start_up(area);
  int devices;
  OK(hipGetDeviceCount(&devices));
  const Bytes earlier = pattern(1000, 9);
  uint8_t* kept[2] = {};
  for (int device = 0; device < std::min(devices, 2); device++) {
    OK(hipSetDevice(device));
    kept[device] = holding(earlier);
  }
  releases.clear();
  OK(hipSetDevice(0));

  arm(&report->calls, fault, target);
  try {
    run_and_release(area);
  } catch (Stopped) {
  }
  disarm();

  if (fault >= QUEUE_ERROR && report->calls.victim[0]) {
    OK(hipSetDevice(0));
    void* memory;
    hipStream_t stream;
    size_t free, total;
    FAILS(hipErrorLaunchFailure, hipMemGetInfo(&free, &total));
    FAILS(hipErrorLaunchFailure, hipMalloc(&memory, 1));
    FAILS(hipErrorLaunchFailure, hipStreamCreate(&stream));
    report->error = report->error ? report->error : hipErrorLaunchFailure;
    // The other device goes on, unless it was waiting for this one.
    if (kept[1] && area.run != peers && !on_nvidia()) {
      OK(hipSetDevice(1));
      // A capture may have been left open, which forbids a synchronous copy.
      Bytes now(earlier.size());
      OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
      OK(hipMemcpyAsync(now.data(), kept[1], now.size(), D2H, stream));
      OK(hipStreamSynchronize(stream));
      EXPECT(now == earlier);
      OK(hipSetDevice(0));
    }
    if (fault == LOST_DEVICE) {
      FAILS(hipErrorLaunchFailure, hipDeviceReset());
      EXPECT(message_has("the process must be restarted"));
      FAILS(hipErrorLaunchFailure, hipDeviceSynchronize());
      return;
    }
    OK(reset_all(devices));
    // The reset has ended most of these objects.
    for (; !releases.empty(); releases.pop_back()) void(releases.back()());
    (void)hipGetLastError();
    run_and_release(area);
  } else {
    for (uint8_t* memory : kept) EXPECT(!memory || download(memory, earlier.size()) == earlier);
  }
  OK(reset_all(devices));
  report->held = state.held;
  report->files = open_files();
}

// Says what a run holds beyond what one without a fault did.
std::string leaks(const Report& clean) {
  enum { ALLOCATIONS, QUEUES, SIGNALS };
  std::string found = report->files > clean.files ? "files " : "";
  for (size_t kind = 0; kind < KINDS; kind++) {
    // The runtime keeps a few queues, each with one allocation, and a pool of signals whose size depends on timing.
    int queues = report->held[QUEUES] - clean.held[QUEUES];
    int slack = kind == ALLOCATIONS ? queues : kind == QUEUES ? 3 : kind == SIGNALS ? 16 * (1 + std::max(queues, 0)) : 0;
    if (int more = report->held[kind] - clean.held[kind]; more > slack) found += std::to_string(more) + " " + RESOURCES[kind].name + " ";
  }
  return found;
}

bool has_right_code(const Area& area, Fault fault) {
  // The call that fails may be the second device's, which has no fault to blame.
  if (fault == LOST_DEVICE && area.run == peers && report->error == hipErrorUnknown) return true;
  if (fault >= QUEUE_ERROR) return report->error == hipErrorLaunchFailure;
  if (report->error == hipErrorOutOfMemory) return true;
  // AMD's runtime has one code for every refusal of these.
  for (const char* call : {"hipHostRegister", "hipIpcGetMemHandle", "hipMemExportTo", "hipMemImportFrom"})
    if (starts_with(report->call, call)) return report->error == hipErrorInvalidValue;
  return starts_with(report->call, "hipIpcOpenMemHandle") && report->error == hipErrorInvalidDevicePointer;
}

// Returns whether the run passed, and otherwise prints why not.
bool passes(const Area& area, Fault fault, uint32_t target, const Report* clean) {
  report->error = hipSuccess, report->call = "", report->held = {}, report->files = 0, report->is_unsupported = false;
  int log = memfd_create("log", 0), status;
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    dup2(log, 1), dup2(log, 2);
    alarm(60);
    run(area, fault, target);
    std::exit(0);
  }
  EXPECT(waitpid(child, &status, 0) == child);
  std::string printed = read_file(("/proc/self/fd/" + std::to_string(log)).c_str()), verdict;
  close(log);
  bool has_run_to_the_end = report->files != 0;
  if (WIFSIGNALED(status)) verdict = WTERMSIG(status) == SIGALRM ? "hangs" : "crashes";
  else if (status != 0) verdict = "fails a check";
  else if (printed.find("panicked") != std::string::npos) verdict = "panics";
  else if (clean && has_run_to_the_end && !leaks(*clean).empty()) verdict = "leaks " + leaks(*clean);
  else if (area.run != start_up && report->error && !has_right_code(area, fault)) verdict = "gives another code";
  if (!verdict.empty()) std::printf("`sweep %s %s %d` (%s) %s\n%s\n", area.name, FAULT_NAMES[fault], target, report->calls.victim, verdict.c_str(), printed.c_str());
  return verdict.empty();
}

std::vector<uint32_t> targets(const Calls& calls, Extent extent, uint32_t seed) {
  std::vector<uint32_t> chosen;
  std::set<uint64_t> seen;
  for (uint32_t call = 0; call < calls.count; call++)
    if (seen.insert(calls.sites[call]).second || extent == ALL) chosen.push_back(call);
  if (extent == SAMPLE) {
    std::sort(chosen.begin(), chosen.end(), [=](uint32_t a, uint32_t b) { return mix(a + seed) < mix(b + seed); });
    chosen.resize(std::min(chosen.size(), SAMPLED));
  }
  return chosen;
}

int main(int count, char** words) {
  auto is_given = [&](const char* word) { return std::any_of(words + 1, words + count, [=](char* it) { return !std::strcmp(it, word); }); };
  const Extent extent = is_given("all") ? ALL : is_given("sites") ? SITES : EXTENT;
  choose_driver();
  report = shared<Report>();
  start_exporter();
  const bool is_cuda = !std::strcmp(std::getenv("HIP_BACKEND"), "cuda");
  int failures = 0, injected = 0, seed = 0;
  for (const Area& area : AREAS) {
    if (count > 2 && !is_given(area.name)) continue;
    EXPECT(passes(area, REFUSAL, NO_CALL, nullptr));
    static Report clean;
    if ((clean = *report).is_unsupported) continue;
    std::printf("%-14s %4u calls", area.name, clean.calls.count);
    for (Fault fault : {REFUSAL, SHORTAGE, QUEUE_ERROR, LOST_DEVICE}) {
      if ((count > 3 && !is_given(FAULT_NAMES[fault])) || (is_cuda && fault == QUEUE_ERROR) || (area.run == start_up && fault != REFUSAL)) continue;
      int runs = 0, errors = 0;
      for (uint32_t target : count > 3 ? std::vector<uint32_t>{uint32_t(std::atoi(words[3]))} : targets(clean.calls, extent, ++seed << 16)) {
        failures += !passes(area, fault, target, &clean);
        runs += report->calls.victim[0] != 0, errors += report->error != hipSuccess;
      }
      std::printf("; %s: %d errors in %d", FAULT_NAMES[fault], errors, runs);
      injected += runs;
    }
    std::printf("\n");
  }
  std::printf("%d faults were injected, and %d runs failed\n", injected, failures);
  return failures != 0 || injected == 0;
}
