// What becomes of a check, and which checks AMD's runtime is spared. docs/development.md lists the variables.
#pragma once
#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// Whether `word` is among the words of a variable, which commas divide.
inline bool variable_lists(const char* variable, const char* word) {
  const char* list = std::getenv(variable);
  for (const char* at = list; at && (at = std::strstr(at, word)); at++)
    if ((at == list || at[-1] == ',') && std::strchr(",", at[std::strlen(word)])) return true;
  return false;
}

// A line of source, as NAME:LINE.
struct SourceLine {
  char text[96];

  SourceLine(const char* file, int line) {
    const char* slash = std::strrchr(file, '/');
    std::snprintf(text, sizeof text, "%s:%d", slash ? slash + 1 : file, line);
  }

  // Each entry is one write to a file that is not kept open, so crashes, children and counts of descriptors are safe.
  void log(const char* event) const {
    const char* path = std::getenv("TEST_LOG");
    if (FILE* file = path ? std::fopen(path, "ae") : nullptr) {
      std::fprintf(file, "%s %s\n", text, event);
      std::fclose(file);
    }
  }
};

// One check in a source, however often it runs.
struct CheckSite {
  const char* file;
  int line;
  bool has_begun = false;

  // Whether to make the check.
  bool begins() { return __atomic_load_n(&has_begun, __ATOMIC_RELAXED) || first_begins(); }

  [[gnu::noinline]] bool first_begins() {
    SourceLine place(file, line);
    if (variable_lists("TEST_SKIP", place.text)) return false;
    place.log("ran");
    __atomic_store_n(&has_begun, true, __ATOMIC_RELAXED);
    return true;
  }

  [[gnu::noinline, gnu::format(printf, 2, 3)]] void fails(const char* format, ...) {
    va_list values;
    va_start(values, format);
    std::printf("%s: ", SourceLine(file, line).text);
    std::vprintf(format, values);
    std::printf("\n");
    std::fflush(stdout);
    va_end(values);
    if (!std::getenv("TEST_KEEP_GOING")) std::exit(1);
    std::atexit([] { std::fflush(nullptr), std::_Exit(1); });
  }
};

// True on AMD's runtime alone. `name` is a row of docs/differences.md, which says what that runtime does here.
//
//   if (!amd_differs("NAME")) FAILS(...);                  AMD's must not run this check or block
//   EXPECT(a == b || amd_differs("NAME"));                 it may give another answer
//   FAILS(amd_differs("NAME") ? theirs : ours, call);      it gives this answer
[[gnu::noinline]] inline bool amd_differs(const char* name, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
#ifdef __HIP__
  if (dlsym(RTLD_DEFAULT, "hipExtGetLastErrorMessage") || variable_lists("TEST_INSIST", name)) return false;
  SourceLine(file, line).log(name);
  return true;
#else
  return false;
#endif
}
