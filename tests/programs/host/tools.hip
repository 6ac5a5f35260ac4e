// What profilers and debuggers ask, and the functions that have nothing to give them.
#include "expect.h"

#include <hip/amd_detail/hip_prof_str.h>

extern "C" const char* hipGetCmdName(uint32_t);
extern "C" void hipRegisterTracerCallback(int (*)(int, uint32_t, void*));
extern "C" void __hipGetPCH(const char**, unsigned*);

__global__ void named(int*) {}

bool is(const char* text, const char* expected) { return text && !strcmp(text, expected); }

void calls_and_commands_have_amds_names() {
  for (uint32_t id = 0; id <= HIP_API_ID_LAST + 1; id++) EXPECT(is(hipApiName(id), hip_api_name(id)));
  EXPECT(is(hipApiName(~0u), "unknown") && hipApiName(7) == hipApiName(7));
  // OpenCL's CL_COMMAND_NDRANGE_KERNEL, FILL_BUFFER and SVM_UNMAP.
  EXPECT(is(hipGetCmdName(0x11f0), "KernelExecution") && is(hipGetCmdName(0x1207), "FillBuffer"));
  EXPECT(is(hipGetCmdName(0x120d), "SvmUnmap") && is(hipGetCmdName(0x120e), "Unknown command kind"));
  EXPECT(is(hipGetCmdName(0), "InternalMarker") && is(hipGetCmdName(0x4502), "StreamWrite"));
}

void a_kernel_has_its_mangled_name_and_anything_else_has_none() {
  auto stub = reinterpret_cast<const void*>(named);
  hipFunction_t function;
  OK(hipGetFuncBySymbol(&function, stub));
  EXPECT(is(hipKernelNameRef(function), "_Z5namedPi") && is(hipKernelNameRefByPtr(stub, nullptr), "_Z5namedPi"));
  EXPECT(!hipKernelNameRef(nullptr));
  if (!amd_differs("stale-handles")) EXPECT(!hipKernelNameRef(reinterpret_cast<hipFunction_t>(&function)));
  EXPECT(!hipKernelNameRefByPtr(nullptr, nullptr) && !hipKernelNameRefByPtr(&function, nullptr));
  OK(hipGetLastError());
}

void the_build_is_not_one_of_amds() {
  EXPECT(strstr(amd_dbgapi_get_build_name(), "hip-rust"));
  EXPECT(is(amd_dbgapi_get_git_hash(), "") && amd_dbgapi_get_build_id() == 0);
}

void what_is_not_supported_is_safe_to_call() {
  if (!amd_differs("tools-and-interop")) {
    const char* header = nullptr;
    unsigned size = 9;
    __hipGetPCH(&header, &size);
    EXPECT(is(header, "") && size == 0);
    __hipGetPCH(nullptr, nullptr);
    hipRegisterTracerCallback([](int, uint32_t, void*) -> int { std::abort(); });
  }
  OK(hipDeviceSynchronize());
  OK(hipGetLastError());
  FAILS(hipErrorNotSupported, hipProfilerStart());
  FAILS(hipErrorNotSupported, hipProfilerStop());
  if (!amd_differs("tools-and-interop")) FAILS(hipErrorNotSupported, hipImportExternalMemory(nullptr, nullptr));
}

int main() {
  calls_and_commands_have_amds_names();
  a_kernel_has_its_mangled_name_and_anything_else_has_none();
  if (!amd_differs("build-name")) the_build_is_not_one_of_amds();
  what_is_not_supported_is_safe_to_call();
}
