// Heat spreads through a plate that is cut into bands of rows, one for each MPI rank.
//
// Each step needs the neighbouring bands' edge rows. A neighbour on the same host reads them
// straight from device memory, by IPC; any other gets them in MPI messages. At the end rank 0
// computes the whole plate alone, and the two results must agree to the bit.
//
//   mpirun -n 4 halo [--ranks-per-host N]
//
// The option treats each run of N ranks as a host of its own, so one machine can try both routes.
#include <hip/hip_runtime.h>
#include <mpi.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int WIDTH = 256, HEIGHT = 203, STEPS = 40;
constexpr size_t ROW = WIDTH * sizeof(float);

#define CHECK(call)                                                     \
  do {                                                                  \
    if (hipError_t status = (call)) {                                   \
      std::fprintf(stderr, "%s: %s\n", #call, hipGetErrorName(status)); \
      MPI_Abort(MPI_COMM_WORLD, 1);                                     \
    }                                                                   \
  } while (0)

// Both buffers have a halo row above the band and one below it. Outside the plate it is cold.
__global__ void spread(float* next, const float* now) {
  int x = threadIdx.x, at = (blockIdx.x + 1) * WIDTH + x;
  float left = x > 0 ? now[at - 1] : 0, right = x < WIDTH - 1 ? now[at + 1] : 0;
  next[at] = 0.2f * (now[at] + left + right + now[at - WIDTH] + now[at + WIDTH]);
}

// Some rows of the plate. Step n reads buffer n % 2 and writes the other.
struct Band {
  int rows;
  float* buffers[2];
  hipStream_t stream;

  Band(int first, int rows) : rows(rows) {
    std::vector<float> start((rows + 2) * WIDTH);
    for (uint32_t i = 0; i < uint32_t(rows * WIDTH); i++) start[WIDTH + i] = (first * WIDTH + i) * 2654435761u >> 24;
    CHECK(hipStreamCreate(&stream));
    for (float*& buffer : buffers) {
      CHECK(hipMalloc(&buffer, (rows + 2) * ROW));
      CHECK(hipMemcpyAsync(buffer, start.data(), (rows + 2) * ROW, hipMemcpyDefault, stream));
    }
    CHECK(hipStreamSynchronize(stream));
  }

  ~Band() {
    for (float* buffer : buffers) CHECK(hipFree(buffer));
    CHECK(hipStreamDestroy(stream));
  }

  // Row 0 and row `rows + 1` are the halos.
  float* row(int step, int index) const { return buffers[step % 2] + index * WIDTH; }

  void advance(int step) {
    spread<<<rows, WIDTH, 0, stream>>>(row(step + 1, 0), row(step, 0));
    CHECK(hipGetLastError());
  }

  std::vector<float> read(int step, int first, int count) const {
    std::vector<float> values(count * WIDTH);
    CHECK(hipMemcpyAsync(values.data(), row(step, first), count * ROW, hipMemcpyDefault, stream));
    CHECK(hipStreamSynchronize(stream));
    return values;
  }
};

void trade(int rank, const void* out, void* in, size_t size) {
  MPI_Sendrecv(out, size, MPI_BYTE, rank, 0, in, size, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The band above or below. It needs our row `edge`, and its own edge becomes our row `halo`.
struct Neighbour {
  int rank, edge, halo;
  bool is_local = false;
  // Its edge row in each buffer, and the events that say when that buffer has been written.
  void* edges[2] = {};
  hipEvent_t written[2] = {};

  void connect(const Band& band, int host, const hipEvent_t own_written[2]) {
    int its_host;
    trade(rank, &host, &its_host, sizeof host);
    is_local = its_host == host;
    for (int step = 0; is_local && step < 2; step++) {
      struct {
        hipIpcMemHandle_t edge;
        hipIpcEventHandle_t written;
      } ours, its;
      CHECK(hipIpcGetMemHandle(&ours.edge, band.row(step, edge)));
      CHECK(hipIpcGetEventHandle(&ours.written, own_written[step]));
      trade(rank, &ours, &its, sizeof ours);
      CHECK(hipIpcOpenMemHandle(&edges[step], its.edge, hipIpcMemLazyEnablePeerAccess));
      CHECK(hipIpcOpenEventHandle(&written[step], its.written));
    }
  }

  void fill_halo(Band& band, int step) {
    if (is_local) {
      // An empty message says that the event has been recorded; neither host waits for a device.
      // The event also follows the neighbour's reading of the edge that this step overwrites.
      trade(rank, nullptr, nullptr, 0);
      CHECK(hipStreamWaitEvent(band.stream, written[step % 2], 0));
      CHECK(hipMemcpyAsync(band.row(step, halo), edges[step % 2], ROW, hipMemcpyDefault, band.stream));
      return;
    }
    float its[WIDTH];
    trade(rank, band.read(step, edge, 1).data(), its, ROW);
    CHECK(hipMemcpyWithStream(band.row(step, halo), its, ROW, hipMemcpyDefault, band.stream));
  }

  void disconnect() {
    for (int step = 0; is_local && step < 2; step++) {
      CHECK(hipIpcCloseMemHandle(edges[step]));
      CHECK(hipEventDestroy(written[step]));
    }
  }
};

// Takes a device that no other rank on the machine has, if there are enough. Returns a number that
// only the ranks on this host share.
int settle(int rank, int ranks_per_host) {
  MPI_Comm machine;
  int place, devices, first = rank;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &place);
  MPI_Bcast(&first, 1, MPI_INT, 0, machine);
  MPI_Comm_free(&machine);
  CHECK(hipGetDeviceCount(&devices));
  CHECK(hipSetDevice(place % devices));
  return first * HEIGHT + place / ranks_per_host;
}

// Runs this rank's band, and counts its boundaries with the next rank by route.
std::vector<float> run_band(int rank, int ranks, int host, int first, int rows, int boundaries[2]) {
  Band band(first, rows);
  hipEvent_t written[2];
  for (hipEvent_t& event : written) CHECK(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));

  // Even ranks turn downwards first and odd ones upwards, so pairs meet without a chain of waits.
  std::vector<Neighbour> neighbours;
  Neighbour below{rank + 1, rows, rows + 1}, above{rank - 1, 1, 0};
  for (const Neighbour& next : {rank % 2 ? above : below, rank % 2 ? below : above})
    if (next.rank >= 0 && next.rank < ranks) neighbours.push_back(next);
  for (Neighbour& next : neighbours) {
    next.connect(band, host, written);
    boundaries[next.is_local] += next.rank > rank;
  }

  for (int step = 0; step < STEPS; step++) {
    CHECK(hipEventRecord(written[step % 2], band.stream));
    for (Neighbour& next : neighbours) next.fill_halo(band, step);
    band.advance(step);
  }
  std::vector<float> result = band.read(STEPS, 1, rows);

  // Memory is freed only once all have closed it.
  for (Neighbour& next : neighbours) next.disconnect();
  MPI_Barrier(MPI_COMM_WORLD);
  for (hipEvent_t event : written) CHECK(hipEventDestroy(event));
  return result;
}

std::vector<float> run_alone() {
  Band plate(0, HEIGHT);
  for (int step = 0; step < STEPS; step++) plate.advance(step);
  return plate.read(STEPS, 1, HEIGHT);
}

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool has_option = count == 3 && std::strcmp(arguments[1], "--ranks-per-host") == 0;
  int ranks_per_host = has_option ? std::atoi(arguments[2]) : count == 1 ? ranks : 0;
  if (ranks_per_host < 1 || ranks > HEIGHT) {
    if (rank == 0) std::fprintf(stderr, "usage: mpirun -n 1..%d halo [--ranks-per-host N]\n", HEIGHT);
    MPI_Finalize();
    return 2;
  }

  std::vector<int> starts, sizes;
  for (int each = 0; each < ranks; each++) {
    starts.push_back(HEIGHT * each / ranks * WIDTH);
    sizes.push_back(HEIGHT * (each + 1) / ranks * WIDTH - starts.back());
  }
  int host = settle(rank, ranks_per_host), own[2] = {}, boundaries[2];
  std::vector<float> band = run_band(rank, ranks, host, starts[rank] / WIDTH, sizes[rank] / WIDTH, own);
  std::vector<float> plate(rank == 0 ? HEIGHT * WIDTH : 0);
  MPI_Gatherv(band.data(), band.size(), MPI_FLOAT, plate.data(), sizes.data(), starts.data(), MPI_FLOAT, 0, MPI_COMM_WORLD);
  MPI_Reduce(own, boundaries, 2, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);

  bool agrees = rank != 0 || plate == run_alone();
  if (rank == 0)
    std::printf("%d ranks, %d boundaries by IPC and %d by messages: %s the one-rank result\n", ranks, boundaries[1],
                boundaries[0], agrees ? "matches" : "DIFFERS FROM");
  MPI_Finalize();
  return !agrees;
}
