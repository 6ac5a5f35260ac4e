// Sixteen threads make random calls, and destroy what the others are using. docs/load.md says what it checks.
// Usage: stress [calls] [seed]
//
// slow variant: -DCALLS=10000000
// unchecked: threads write the same memory at once
#include "../host/sections.h"
#include "footprint.h"
#include "graphs.h"
#include "memory.h"

#ifndef CALLS
#define CALLS 100000
#endif

// The threads end and every object is destroyed after this many calls.
constexpr uint64_t ROUND = 50000;

using Action = void (*)(Own&);

// Each as often as its weight says. The dear ones are rare, and those that a device cannot do are left out.
std::vector<Action> actions(bool with_textures, bool with_virtual_memory) {
  std::vector<Action> all;
  auto add = [&](size_t weight, Action action) { all.insert(all.end(), weight, action); };
  add(600, add_to_tally);
  add(60, add_from_module);
  add(10, call_host);
  add(400, use_event);
  add(200, ask_about_stream);
  add(3, [](Own&) { TRY(CAPTURING, hipDeviceSynchronize()); });
  add(40, [](Own&) { streams.replace(new_stream()); });
  add(60, [](Own&) { events.replace(new_event()); });
  add(1, [](Own&) { modules.replace(new_module()); });

  add(200, [](Own& own) { own.step_here(own.value); });
  add(60, [](Own& own) { own.step_elsewhere(); });
  add(15, [](Own& own) { own.step_around_null(); });
  add(5, [](Own& own) { own.step_on_host(); });
  add(1, [](Own& own) { own.step_behind_a_value(); });
  add(10, [](Own& own) { own.check(); });

  add(300, use_block);
  add(300, ask_about_pointer);
  add(15, [](Own& own) { blocks.replace(Block::make(own)); });
  add(40, step_through_pool);
  add(10, tune_pool);
  add(2, [](Own&) { pools.replace(new_pool()); });

  add(100, replay);
  add(4, update_executable);
  add(8, capture_steps);
  add(30, race_in_capture);
  add(60, edit_graph);
  add(5, [](Own&) { executables.replace(new_executable()); });
  add(10, [](Own&) { graphs.replace(new_graph()); });
  add(20, [](Own&) { capturable.replace(new_capturable()); });
  add(10, [](Own&) { forks.replace(new_event()); });

  if (with_virtual_memory) {
    add(3, map_and_inspect);
    add(1, [](Own& own) { physicals.replace(new_physical(own)); });
  }
  if (with_textures) {
    add(10, read_array);
    add(60, sample_texture);
    add(4, [](Own& own) { arrays.replace(new_array(own)); });
    add(10, [](Own&) { textures.replace(Texture::make()); });
  }
  return all;
}

// Valgrind lacks the form of mremap by which the software GPU maps physical memory.
bool under_valgrind() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded && std::strstr(preloaded, "vgpreload");
}

struct Stress {
  bool with_textures = has_textures(), with_virtual_memory = has_virtual_memory() && !under_valgrind();
  std::vector<Action> choices = actions(with_textures, with_virtual_memory);
  uint32_t seed;

  void make_objects() {
    Own own;
    streams.fill([] { return new_stream(); });
    capturable.fill(new_capturable);
    events.fill(new_event);
    forks.fill(new_event);
    modules.fill(new_module);
    pools.fill(new_pool);
    graphs.fill(new_graph);
    executables.fill(new_executable);
    // So the first round leaves a slab of each size.
    for (size_t size : Block::SIZES)
      for (int kind = 0; kind < Block::KINDS; kind++) blocks.replace(Block::make(own, Block::Kind(kind), size));
    if (with_virtual_memory) physicals.fill([&] { return new_physical(own); });
    if (with_textures) arrays.fill([&] { return new_array(own); });
  }

  void destroy_objects() {
    [](auto&... tables) { (tables.clear(), ...); }(streams, capturable, events, forks, modules, pools, graphs, executables, blocks,
                                                  physicals, arrays, textures);
    // No capture is left open, or this would fail.
    DO(hipDeviceSynchronize());
    DO(hipDeviceGraphMemTrim(0));
  }

  void serve(int index, uint64_t calls) {
    pulse = &pulses[index];
    random_state = uint64_t(mix(seed + index)) << 32 | seed;
    auto mode = hipStreamCaptureModeRelaxed;
    DO(hipThreadExchangeStreamCaptureMode(&mode));
    Own own;
    for (uint64_t end = pulse->calls + calls; pulse->calls < end;) choices[below(choices.size())](own);
  }

  void round(uint64_t calls) {
    random_state = seed = mix(seed + 1);
    make_objects();
    std::vector<std::thread> threads;
    for (int index = 0; index < THREADS; index++) threads.emplace_back(&Stress::serve, this, index, calls / THREADS + 1);
    for (std::thread& thread : threads) thread.join();
    destroy_objects();
    Counters seen;
    DO(hipMemcpy(&seen, counters, sizeof seen, D2H));
    HOLDS(seen.wrong == 0);
    HOLDS(seen.tally == tally_due);
    HOLDS(host_calls == host_calls_due);
  }
};

int main(int argc, char** argv) {
  uint64_t calls = argc > 1 ? std::atoll(argv[1]) : CALLS;
  // Streams that nothing orders use the same memory, which the strict software GPU takes for a missing fence.
  setenv("HIP_SOFT_STRICT", "0", true);
  // The C library would otherwise map an arena whenever more threads than ever before allocate at once.
  mallopt(M_ARENA_MAX, 2);
  own_bundle = section(read_file(argv[0]), ".hip_fatbin");
  Stress stress{.seed = uint32_t(argc > 2 ? std::atoi(argv[2]) : 1)};
  Buffer<Counters> memory(1);
  counters = memory.p;
  std::atomic<bool> over = false;
  std::thread watchdog(watch, std::cref(over), 120);

  // The first round makes what the runtime keeps for good: queues, slabs, signals, and the code of each kernel.
  stress.round(std::min(calls, ROUND));
  // A shorter run has not filled those, and only its results are checked.
  bool measures = calls > ROUND;
  Footprint start = measures ? Footprint::once_idle() : Footprint();
  while (calls_made() < calls) stress.round(std::min(calls - calls_made(), ROUND));
  std::printf("%lu calls, of which %lu lost a race\n", calls_made(), refusals.load());

  // Tables and spare lists grow to the most that they have had to hold, however many calls there are.
  Footprint slack{.heap = 1 << 20, .mappings = 32};
  // NVIDIA's driver has caches of its own, and reports the memory of every process.
  if (on_nvidia()) slack = {.device = 64 << 20, .heap = 32 << 20, .mappings = 128, .descriptors = 8};
  bool is_whole = !measures || Footprint::once_idle().is_within(slack, start);
  over = true;
  watchdog.join();
  return !is_whole;
}
