// A hiprtc program, and a loaded one.
#pragma once
#include <hip/hiprtc.h>

#include "../programs/host/expect.h"

#define GIVES(code, call) EXPECT((call) == HIPRTC_ERROR_##code)
#define RTC(call) EXPECT((call) == HIPRTC_SUCCESS)

using Texts = std::vector<const char*>;

struct Program {
  hiprtcProgram handle;
  explicit Program(const std::string& source, Texts headers = {}, Texts names = {}) {
    RTC(hiprtcCreateProgram(&handle, source.c_str(), "dir/my \"kernel\".cu", headers.size(), headers.data(), names.data()));
  }
  Program(const Program&) = delete;
  ~Program() { RTC(hiprtcDestroyProgram(&handle)); }

  hiprtcResult try_compile(Texts options = {}) { return hiprtcCompileProgram(handle, options.size(), options.data()); }
  Program& compile(Texts options = {}) {
    hiprtcResult result = try_compile(options);
    if (result != HIPRTC_SUCCESS) std::puts(log().c_str());
    RTC(result);
    return *this;
  }

  std::string read(decltype(hiprtcGetCodeSize) measure, decltype(hiprtcGetCode) copy) {
    size_t size;
    RTC(measure(handle, &size));
    std::string bytes(size + 1, '#');
    RTC(copy(handle, bytes.data()));
    EXPECT(bytes.back() == '#');
    return bytes.substr(0, size);
  }
  std::string log() { return read(hiprtcGetProgramLogSize, hiprtcGetProgramLog); }
  std::string code() { return read(hiprtcGetCodeSize, hiprtcGetCode); }
  std::string bitcode() { return read(hiprtcGetBitcodeSize, hiprtcGetBitcode); }

  bool log_has(const char* text) {
    bool found = log().find(text) != std::string::npos;
    if (!found) std::printf("the log is: %s\n", log().c_str());
    return found;
  }
  std::string lowered(const char* expression) {
    const char* name;
    RTC(hiprtcGetLoweredName(handle, expression, &name));
    return name;
  }
};

struct Loaded {
  hipModule_t module;
  explicit Loaded(const void* image) { OK(hipModuleLoadData(&module, image)); }
  explicit Loaded(Program& program) : Loaded(program.code().data()) {}
  ~Loaded() { OK(hipModuleUnload(module)); }

  // Runs a kernel whose one argument is `values`, and gives what it leaves there.
  template <class T>
  std::vector<T> run(const std::string& name, const std::vector<T>& values, dim3 block, dim3 grid = 1) {
    hipFunction_t kernel;
    Buffer<T> data(values);
    void* arguments[] = {&data.p};
    OK(hipModuleGetFunction(&kernel, module, name.c_str()));
    OK(hipModuleLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, nullptr, arguments, nullptr));
    return data.read();
  }
};

using Ints = std::vector<int>;
