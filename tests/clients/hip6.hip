// A program built for HIP 6. It must pass on our libamdhip64.so.6, and on AMD's.
#include <hip/hiprtc.h>

#include "../programs/host/expect.h"

static_assert(HIP_VERSION_MAJOR == 6);

extern "C" float __gnu_h2f_ieee(unsigned short);
extern "C" unsigned short __gnu_f2h_ieee(float);

__global__ void increment(int* x) { x[threadIdx.x]++; }

void the_version_is_6() {
  int runtime, driver;
  OK(hipRuntimeGetVersion(&runtime));
  OK(hipDriverGetVersion(&driver));
  EXPECT(runtime / 10000000 == 6 && driver == runtime);
}

void any_later_call_replaces_the_last_error() {
  EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
  EXPECT(hipPeekAtLastError() == hipErrorInvalidDevice);
  EXPECT(hipGetLastError() == hipErrorInvalidDevice);
  EXPECT(hipGetLastError() == hipSuccess);
  EXPECT(hipSetDevice(99) == hipErrorInvalidDevice);
  OK(hipSetDevice(0));
  EXPECT(hipPeekAtLastError() == hipSuccess && hipGetLastError() == hipSuccess);
}

void null_pointers_are_refused() {
  hipPointerAttribute_t attributes;
  FAILS(hipErrorInvalidValue, hipPointerGetAttributes(&attributes, nullptr));
  FAILS(hipErrorInvalidValue, hipFreeAsync(nullptr, nullptr));
}

void run(hipGraphExec_t executable) {
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipDeviceSynchronize());
}

void each_style_of_fill_node_has_its_own_struct() {
  Buffer<int> memory(6);
  hipCtx_t context;
  hipGraph_t graph;
  hipGraphNode_t first, second;
  hipGraphExec_t executable;
  OK(hipDevicePrimaryCtxRetain(&context, 0));
  OK(hipGraphCreate(&graph, 0));
  hipMemsetParams plain{.dst = memory.p, .elementSize = 4, .height = 1, .pitch = 0, .value = 1, .width = 5};
  HIP_MEMSET_NODE_PARAMS driver{.dst = memory.p, .pitch = 0, .value = 7, .elementSize = 4, .width = 3, .height = 1};
  OK(hipGraphAddMemsetNode(&first, graph, nullptr, 0, &plain));
  OK(hipDrvGraphAddMemsetNode(&second, graph, &first, 1, &driver, context));
  OK(hipGraphMemsetNodeGetParams(second, &plain));
  EXPECT(plain.value == 7 && plain.elementSize == 4 && plain.width == 3 && plain.height == 1);
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  run(executable);
  EXPECT(memory.read() == std::vector{7, 7, 7, 1, 1, 0});
  driver.value = 9;
  OK(hipDrvGraphExecMemsetNodeSetParams(executable, second, &driver, context));
  run(executable);
  EXPECT(memory.read() == std::vector{9, 9, 9, 1, 1, 0});
}

void a_kernel_nodes_attribute_has_32_bytes() {
  Buffer<int> memory(1);
  void* arguments[] = {&memory.p};
  hipKernelNodeParams launch{.blockDim = 1, .func = (void*)increment, .gridDim = 1, .kernelParams = arguments};
  hipGraph_t graph;
  hipGraphNode_t node;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  hipKernelNodeAttrValue values[2] = {};
  static_assert(sizeof values == 64);
  values[0].cooperative = 1, values[1].cooperative = 5;
  OK(hipGraphKernelNodeSetAttribute(node, hipKernelNodeAttributeCooperative, values));
  values[0].cooperative = 0;
  OK(hipGraphKernelNodeGetAttribute(node, hipKernelNodeAttributeCooperative, values));
  EXPECT(values[0].cooperative == 1 && values[1].cooperative == 5);
}

void a_capture_forbids_less() {
  Buffer<int> from(std::vector{1, 2}), to(2);
  hipStream_t stream;
  hipEvent_t earlier;
  OK(hipStreamCreate(&stream));
  OK(hipEventCreate(&earlier));
  OK(hipEventRecord(earlier, nullptr));
  OK(hipEventSynchronize(earlier));

  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  increment<<<1, 2, 0, stream>>>(from.p);
  OK(hipEventQuery(earlier));
  OK(hipDeviceSetCacheConfig(hipFuncCachePreferNone));
  int* managed;
  OK(hipMallocManaged(&managed, 4096));
  OK(hipMemAdvise(managed, 4096, hipMemAdviseSetReadMostly, 0));
  hipMemPool_t pool;
  hipMemPoolProps properties{.allocType = hipMemAllocationTypePinned, .location = {hipMemLocationTypeDevice, 0}};
  OK(hipMemPoolCreate(&pool, &properties));
  OK(hipMemPoolDestroy(pool));
  OK(hipMemcpyWithStream(to.p, from.p, 8, D2D, stream));
  hipGraph_t graph;
  hipGraphExec_t executable;
  OK(hipStreamEndCapture(stream, &graph));

  EXPECT(to.read() == std::vector{0, 0});
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  run(executable);
  EXPECT(to.read() == std::vector{2, 3});
}

void the_runtime_holds_the_compiler() {
  hiprtcProgram program;
  const char* source = "extern \"C\" __global__ void answer(int* x) { *x = 42; }";
  EXPECT(hiprtcCreateProgram(&program, source, "answer.hip", 0, nullptr, nullptr) == HIPRTC_SUCCESS);
  EXPECT(hiprtcCompileProgram(program, 0, nullptr) == HIPRTC_SUCCESS);
  size_t size;
  EXPECT(hiprtcGetCodeSize(program, &size) == HIPRTC_SUCCESS);
  std::vector<char> code(size);
  EXPECT(hiprtcGetCode(program, code.data()) == HIPRTC_SUCCESS);

  hipModule_t module;
  hipFunction_t answer;
  Buffer<int> out(1);
  void* arguments[] = {&out.p};
  OK(hipModuleLoadData(&module, code.data()));
  OK(hipModuleGetFunction(&answer, module, "answer"));
  OK(hipModuleLaunchKernel(answer, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(out.read()[0] == 42);
}

int main() {
  the_version_is_6();
  any_later_call_replaces_the_last_error();
  null_pointers_are_refused();
  each_style_of_fill_node_has_its_own_struct();
  a_kernel_nodes_attribute_has_32_bytes();
  a_capture_forbids_less();
  the_runtime_holds_the_compiler();
  EXPECT(__gnu_h2f_ieee(0xc100) == -2.5f && __gnu_f2h_ieee(-2.5f) == 0xc100);
}
