// What graphs cost. Prints a line each: name, value, unit.
// Usage: graphs [nodes in the largest graph, default 100000]
#include <ctime>

#include "check.h"

constexpr int KERNELS = 1000, ROUNDS = 21;

__global__ void count(uint32_t* total) { atomicAdd(total, 1u); }

double thread_cpu_us() {
  timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

void report(const char* name, std::vector<double> values, const char* unit) {
  std::sort(values.begin(), values.end());
  std::printf("%-22s %12.3f %s\n", name, values[values.size() / 2], unit);
}

int main(int argc, char** argv) {
  int most = argc > 1 ? std::atoi(argv[1]) : 100000;
  Buffer<uint32_t> total(1);
  OK(hipDeviceSynchronize());
  uint32_t expected = 0;
  hipStream_t stream;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));

  void* arguments[] = {&total.p};
  hipKernelNodeParams params{};
  params.func = reinterpret_cast<void*>(count);
  params.gridDim = params.blockDim = dim3(1);
  params.kernelParams = arguments;
  hipGraph_t graph;
  hipGraphExec_t exec;
  hipGraphNode_t last;
  auto chain = [&](int nodes) {
    OK(hipGraphCreate(&graph, 0));
    for (int i = 0; i < nodes; i++) {
      hipGraphNode_t before = last;
      OK(hipGraphAddKernelNode(&last, graph, i ? &before : nullptr, i ? 1 : 0, &params));
    }
    OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
  };
  auto destroy = [&] {
    OK(hipGraphExecDestroy(exec));
    OK(hipGraphDestroy(graph));
  };

  // The caller's CPU time to submit the kernels, and the time until they have all run.
  auto measure = [&](const char* host_name, const char* total_name, auto submit) {
    std::vector<double> host, whole;
    for (int round = 0; round < ROUNDS; round++, expected += KERNELS) {
      double start = now_ms(), cpu = thread_cpu_us();
      submit();
      host.push_back(thread_cpu_us() - cpu);
      OK(hipStreamSynchronize(stream));
      whole.push_back((now_ms() - start) * 1000);
    }
    report(host_name, host, "us");
    report(total_name, whole, "us");
  };
  measure("launches_host", "launches_total", [&] {
    for (int i = 0; i < KERNELS; i++) count<<<1, 1, 0, stream>>>(total.p);
  });
  chain(KERNELS);
  measure("replay_host", "replay_total", [&] { OK(hipGraphLaunch(exec, stream)); });
  measure("set_and_replay_host", "set_and_replay_total", [&] {
    OK(hipGraphExecKernelNodeSetParams(exec, last, &params));
    OK(hipGraphLaunch(exec, stream));
  });
  destroy();

  for (int nodes : {most / 10, most}) {
    double start = now_ms();
    chain(nodes);
    std::printf("build_%-16d %12.3f ms\n", nodes, now_ms() - start);
    OK(hipGraphLaunch(exec, stream));
    OK(hipStreamSynchronize(stream));
    expected += nodes;
    destroy();
  }
  OK(hipStreamDestroy(stream));
  uint32_t ran = total.read()[0];
  if (ran != expected) return std::printf("%u of %u kernels ran\n", ran, expected), 1;
}
