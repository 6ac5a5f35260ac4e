// Programs, headers, names, options and logs.
#pragma once
#include "program.h"

inline void compiles_and_runs() {
  Program program(R"(
    #include <hip/hip_runtime.h>
    #include "maths/scale.h"
    #include <../offset.h>
    namespace ns { template <class T, int N> __global__ void affine(T* x) { x[threadIdx.x] = scale(x[threadIdx.x]) + N; } }
    static __global__ void pick(int* x) { *x = OFFSET; }
    namespace ns { __device__ int table[2] = {5, 7}; }
    // No line break ends this comment.)",
                  {"#include \"factor.h\"\n__device__ int scale(int x) { return x * FACTOR * MORE; }", "#define FACTOR 2", "#define OFFSET 9"},
                  {"maths/scale.h", "maths/factor.h", "../offset.h"});
  const char *affine = "ns::affine<int, 3>", *pick = "(&pick)", *name;
  for (const char* expression : {affine, affine, pick, "&ns::table"}) RTC(hiprtcAddNameExpression(program.handle, expression));
  GIVES(NAME_EXPRESSION_NOT_VALID, hiprtcGetLoweredName(program.handle, affine, &name));

  program.compile({"-DMORE=5"});
  EXPECT(program.log().empty());
  EXPECT(program.lowered(affine) == "_ZN2ns6affineIiLi3EEEvPT_" && program.lowered(pick) == "_ZL4pickPi");
  EXPECT(program.lowered("ns::table") == "_ZN2ns5tableE");
  GIVES(NAME_EXPRESSION_NOT_VALID, hiprtcGetLoweredName(program.handle, "ns::affine<int, 4>", &name));
  size_t size;
  GIVES(INVALID_PROGRAM, hiprtcGetBitcodeSize(program.handle, &size));

  Loaded loaded(program);
  EXPECT(loaded.run(program.lowered(affine), Ints{1, 2}, 2) == Ints{13, 23});
  EXPECT(loaded.run(program.lowered(pick), Ints{0}, 1) == Ints{9});
  OK(hipModuleGetGlobal(nullptr, &size, loaded.module, program.lowered("&ns::table").c_str()));
  EXPECT(size == 8);
}

inline void logs_say_what_is_wrong() {
  Program program("#warning careful\n__global__ void f(int* x) { *x = VALUE; }");
  GIVES(COMPILATION, program.try_compile());
  EXPECT(program.log_has("dir/my \"kernel\".cu:2:") && program.log_has("VALUE") && program.log().back() == 0);
  EXPECT(program.code().empty());
  program.compile({"-DVALUE=1"});
  EXPECT(program.log_has("careful") && program.log().find("VALUE") == std::string::npos);
}

inline void options_count() {
  Program program("__global__ void f() {}");
  EXPECT(program.compile({"--gpu-architecture=gfx90a:xnack-", "-O1"}).code().find("gfx90a:xnack-") != std::string::npos);
  GIVES(COMPILATION, program.try_compile({"--no-such-option"}));
  EXPECT(program.log_has("--no-such-option"));
  GIVES(COMPILATION, program.try_compile({"--offload-arch=sm_90"}));
  EXPECT(program.log_has("sm_90"));
}

inline void bad_arguments_are_refused() {
  int major, minor;
  RTC(hiprtcVersion(&major, &minor));
  EXPECT(major == 9 && minor == 0);
  GIVES(INVALID_INPUT, hiprtcVersion(&major, nullptr));
  EXPECT(!std::strcmp(hiprtcGetErrorString(HIPRTC_ERROR_LINKING), "HIPRTC_ERROR_LINKING"));
  EXPECT(hiprtcGetErrorString(hiprtcResult(55)) != nullptr);

  hiprtcProgram handle;
  const char *text = "int x;", *none = nullptr, *absolute = "/a.h";
  char byte;
  size_t size;
  GIVES(INVALID_PROGRAM, hiprtcCreateProgram(nullptr, text, nullptr, 0, nullptr, nullptr));
  for (const char* source : {none, ""}) GIVES(INVALID_INPUT, hiprtcCreateProgram(&handle, source, nullptr, 0, nullptr, nullptr));
  for (int count : {-1, 1}) GIVES(INVALID_INPUT, hiprtcCreateProgram(&handle, text, nullptr, count, nullptr, nullptr));
  for (auto name : {&none, &absolute}) GIVES(INVALID_INPUT, hiprtcCreateProgram(&handle, text, nullptr, 1, &text, name));

  RTC(hiprtcCreateProgram(&handle, text, nullptr, 0, nullptr, nullptr));
  for (int count : {-1, 1}) GIVES(INVALID_INPUT, hiprtcCompileProgram(handle, count, &none));
  for (const char* expression : {none, ""}) GIVES(INVALID_INPUT, hiprtcAddNameExpression(handle, expression));
  GIVES(INVALID_INPUT, hiprtcGetLoweredName(handle, "x", nullptr));
  GIVES(INVALID_INPUT, hiprtcDestroyProgram(nullptr));
  RTC(hiprtcDestroyProgram(&handle));

  GIVES(INVALID_PROGRAM, hiprtcDestroyProgram(&handle));
  GIVES(INVALID_PROGRAM, hiprtcCompileProgram(handle, 0, nullptr));
  for (auto measure : {hiprtcGetCodeSize, hiprtcGetBitcodeSize, hiprtcGetProgramLogSize}) {
    GIVES(INVALID_INPUT, measure(handle, nullptr));
    GIVES(INVALID_PROGRAM, measure(handle, &size));
  }
  for (auto copy : {hiprtcGetCode, hiprtcGetBitcode, hiprtcGetProgramLog}) {
    GIVES(INVALID_INPUT, copy(handle, nullptr));
    GIVES(INVALID_PROGRAM, copy(nullptr, &byte));
  }
}

inline void the_log_says_what_to_install() {
  Program program("__global__ void f() {}");
  GIVES(COMPILATION, program.try_compile());
  EXPECT(program.log_has("Install clang and lld") && program.log_has("comgr"));
}
