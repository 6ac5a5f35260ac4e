// Bitcode, through hiprtc's linker and the runtime's.
#pragma once
#include <unistd.h>

#include <fstream>

#include "program.h"

constexpr hipJitInputType BITCODE = hipJitInputLLVMBitcode;

inline std::string word(uint64_t value) { return {reinterpret_cast<char*>(&value), 8}; }

inline std::string bundled(const std::string& id, const std::string& contents) {
  return "__CLANG_OFFLOAD_BUNDLE__" + word(1) + word(56 + id.size()) + word(contents.size()) + word(id.size()) + id + contents;
}

inline std::string archived(const std::string& member) {
  char header[61];
  std::snprintf(header, sizeof header, "%-16s%-12d%-6d%-6d%-8d%-10zu`\n", "member.bc/", 0, 0, 0, 644, member.size());
  return "!<arch>\n" + (header + member) + std::string(member.size() % 2, '\n');
}

// The two families have the same signatures, but for the types of their handles and results.
template <class State, class Result, class AddData, class AddFile>
void links(Result (*create)(unsigned, hipJitOption*, void**, State*), AddData add_data, AddFile add_file,
           Result (*complete)(State, void**, size_t*), Result (*destroy)(State), Result failure,
           const std::string& kernel, std::string caller, hipJitInputType kind, const std::string& callee) {
  const char* flags[] = {"-mllvm", "-inline-threshold=1"};
  hipJitOption options[] = {hipJitOptionIRtoISAOptExt, hipJitOptionIRtoISAOptCountExt};
  void *values[] = {flags, reinterpret_cast<void*>(2)}, *image;
  size_t size;
  State link;
  EXPECT(!create(2, options, values, &link));
  EXPECT(!add_data(link, BITCODE, caller.data(), caller.size(), "caller", 0, nullptr, nullptr));
  std::fill(caller.begin(), caller.end(), 0);
  EXPECT(complete(link, &image, &size) == failure);

  char path[] = "/tmp/hip-bitcode-XXXXXX";
  close(mkstemp(path));
  std::ofstream(path) << callee;
  Result added = add_file(link, kind, path, 0, nullptr, nullptr);
  unlink(path);
  EXPECT(!added && !complete(link, &image, &size));
  EXPECT(Loaded(std::string(static_cast<char*>(image), size).data()).run(kernel, Ints{2, 3}, 2) == Ints{8, 27});
  EXPECT(!destroy(link) && destroy(link));
}

inline void bitcode_links() {
  Program caller("__device__ int cube(int); template <class T> __global__ void apply(T* x) { x[threadIdx.x] = cube(x[threadIdx.x]); }");
  RTC(hiprtcAddNameExpression(caller.handle, "apply<int>"));
  EXPECT(caller.compile({"-fgpu-rdc"}).code().empty());
  std::string kernel = caller.lowered("apply<int>");
  std::string callee = Program("__device__ int cube(int x) { return x * x * x; }").compile({"-fgpu-rdc"}).bitcode();
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  std::string archive = archived(bundled(std::string("hip-amdgcn-amd-amdhsa--") + device.gcnArchName, callee));

  links(hiprtcLinkCreate, hiprtcLinkAddData, hiprtcLinkAddFile, hiprtcLinkComplete, hiprtcLinkDestroy, HIPRTC_ERROR_LINKING,
        kernel, caller.bitcode(), hipJitInputLLVMArchivesOfBundledBitcode, archive);
  links(hipLinkCreate, hipLinkAddData, hipLinkAddFile, hipLinkComplete, hipLinkDestroy, hipErrorInvalidConfiguration,
        kernel, caller.bitcode(), BITCODE, callee);
}

inline void bad_links_are_refused() {
  std::string text = "no bitcode", foreign = bundled("hip-amdgcn-amd-amdhsa--gfx700", "BC\xc0\xde");
  char log[24] = {};
  hipJitOption options[] = {hipJitOptionErrorLogBuffer, hipJitOptionErrorLogBufferSizeBytes}, list = hipJitOptionIRtoISAOptExt;
  void *values[] = {log, reinterpret_cast<void*>(12)}, *null = nullptr, *image;
  size_t size;

  hiprtcLinkState rtc;
  GIVES(INVALID_INPUT, hiprtcLinkCreate(0, nullptr, nullptr, nullptr));
  GIVES(INVALID_INPUT, hiprtcLinkCreate(2, options, nullptr, &rtc));
  GIVES(INVALID_OPTION, hiprtcLinkCreate(1, &list, &null, &rtc));
  RTC(hiprtcLinkCreate(2, options, values, &rtc));
  GIVES(INVALID_INPUT, hiprtcLinkAddData(rtc, BITCODE, nullptr, 4, nullptr, 0, nullptr, nullptr));
  GIVES(INVALID_INPUT, hiprtcLinkAddData(rtc, hipJitInputPtx, text.data(), 4, nullptr, 0, nullptr, nullptr));
  GIVES(INVALID_INPUT, hiprtcLinkAddFile(nullptr, BITCODE, "file", 0, nullptr, nullptr));
  GIVES(PROGRAM_CREATION_FAILURE, hiprtcLinkAddFile(rtc, BITCODE, "/no/such/file", 0, nullptr, nullptr));
  GIVES(INVALID_INPUT, hiprtcLinkComplete(rtc, nullptr, &size));
  RTC(hiprtcLinkAddData(rtc, BITCODE, text.data(), text.size(), "my long input", 0, nullptr, nullptr));
  GIVES(LINKING, hiprtcLinkComplete(rtc, &image, &size));
  EXPECT(!std::strcmp(log, "my long inp"));
  RTC(hiprtcLinkDestroy(rtc));

  hipLinkState_t link;
  FAILS(hipErrorInvalidValue, hipLinkCreate(0, nullptr, nullptr, nullptr));
  FAILS(hipErrorInvalidValue, hipLinkCreate(2, options, values, &link));
  FAILS(hipErrorInvalidConfiguration, hipLinkCreate(1, &list, &null, &link));
  OK(hipLinkCreate(0, nullptr, nullptr, &link));
  FAILS(hipErrorInvalidImage, hipLinkAddData(link, BITCODE, text.data(), 0, nullptr, 0, nullptr, nullptr));
  FAILS(hipErrorInvalidHandle, hipLinkAddData(nullptr, BITCODE, text.data(), 4, nullptr, 0, nullptr, nullptr));
  FAILS(hipErrorInvalidHandle, hipLinkAddFile(nullptr, BITCODE, "file", 0, nullptr, nullptr));
  FAILS(hipErrorInvalidConfiguration, hipLinkAddFile(link, hipJitInputSpirv, "/no/such/file", 0, nullptr, nullptr));
  FAILS(hipErrorInvalidValue, hipLinkComplete(link, &image, nullptr));
  FAILS(hipErrorInvalidConfiguration, hipLinkComplete(link, &image, &size));
  EXPECT(message_has("nothing to link"));
  OK(hipLinkAddData(link, hipJitInputLLVMBundledBitcode, foreign.data(), foreign.size(), nullptr, 0, nullptr, nullptr));
  FAILS(hipErrorInvalidConfiguration, hipLinkComplete(link, &image, &size));
  EXPECT(message_has("gfx700"));
  OK(hipLinkDestroy(link));
  FAILS(hipErrorInvalidValue, hipLinkComplete(link, &image, &size));
}
