// The injector as a library for LD_PRELOAD. INJECT holds a fault's number, a call's, and a file for its `Calls`.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "injector.h"

[[gnu::constructor]] static void start() {
  // A program may replace itself, but its children are left alone.
  std::string own = std::to_string(getpid());
  setenv("INJECT_PROCESS", own.c_str(), false);
  if (own != std::getenv("INJECT_PROCESS")) return;
  unsigned fault, target;
  int path;
  const char* order = std::getenv("INJECT");
  if (!order || std::sscanf(order, "%u %u %n", &fault, &target, &path) != 2) std::abort();
  int file = open(order + path, O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, sizeof(injector::Calls))) std::abort();
  void* calls = mmap(nullptr, sizeof(injector::Calls), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  injector::arm(static_cast<injector::Calls*>(calls), injector::Fault(fault), target);
}
