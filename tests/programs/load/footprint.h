// All that a process holds which a runtime could leak.
#pragma once
#include <dirent.h>
#include <malloc.h>

#include <fstream>

#include "calls.h"

inline std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths;
  DIR* listing = opendir(folder.c_str());
  while (dirent* entry = readdir(listing))
    if (entry->d_name[0] != '.') paths.push_back(folder + "/" + entry->d_name);
  closedir(listing);
  return paths;
}

// Whether the runtime has a thread for streams that wait on the host. Those end after some idle seconds.
inline bool has_stream_workers() {
  for (const std::string& task : entries_of("/proc/self/task")) {
    std::string name;
    if (std::getline(std::ifstream(task + "/comm"), name) && name == "hip-stream") return true;
  }
  return false;
}

struct Footprint {
  long device = 0, heap = 0, mappings = 0, descriptors = 0, threads = 0;

  static Footprint once_idle() {
    for (int naps = 0; has_stream_workers(); naps++) {
      HOLDS(naps < 600);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    size_t free, total;
    DO(hipMemGetInfo(&free, &total));
    Footprint now;
    now.device = total - free;
    now.heap = mallinfo2().uordblks + mallinfo2().hblkhd;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) now.mappings++;
    now.descriptors = entries_of("/proc/self/fd").size();
    now.threads = entries_of("/proc/self/task").size();
    return now;
  }

  // Prints both, and says whether nothing has grown by more than `slack`.
  bool is_within(const Footprint& slack, const Footprint& start) const {
    bool within = true;
    auto compare = [&](const char* name, long Footprint::*part) {
      bool grew = this->*part > start.*part + slack.*part;
      std::printf("%-12s %12ld at the start %12ld at the end%s\n", name, start.*part, this->*part, grew ? ": a leak" : "");
      within &= !grew;
    };
    compare("device", &Footprint::device);
    compare("heap", &Footprint::heap);
    compare("mappings", &Footprint::mappings);
    compare("descriptors", &Footprint::descriptors);
    compare("threads", &Footprint::threads);
    return within;
  }
};
