// Catches what a program and its kernels print.
#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include <sstream>

#include "../host/expect.h"

// What reaches the descriptor while `run` runs. Nothing is flushed afterwards, so text that is late
// or still in a buffer is missing.
template <class Run>
std::string printed(int descriptor, Run run) {
  std::fflush(nullptr);
  int file = memfd_create("printed", 0), saved = dup(descriptor);
  dup2(file, descriptor);
  run();
  if (amd_differs("printf-flushes")) std::fflush(nullptr);
  std::string text(lseek(file, 0, SEEK_END), 0);
  dup2(saved, descriptor);
  EXPECT(pread(file, text.data(), text.size(), 0) == ssize_t(text.size()));
  close(file), close(saved);
  return text;
}

template <class... Arguments>
std::string formatted(const char* format, Arguments... arguments) {
  std::string text(std::snprintf(nullptr, 0, format, arguments...), 0);
  std::snprintf(text.data(), text.size() + 1, format, arguments...);
  return text;
}

inline std::vector<std::string> sorted_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  return lines;
}

inline bool same_text(const std::string& got, const std::string& want) {
  if (got != want) std::printf("got:\n%.3000s\nwant:\n%.3000s\n", got.c_str(), want.c_str());
  return got == want;
}
