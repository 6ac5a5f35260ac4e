// Random copies and fills of every form, between every kind of memory, against a model on the host.
// variant: -DHIP_API_PER_THREAD_DEFAULT_STREAM
#include <functional>
#include <random>

#include "expect.h"

__attribute__((constructor(101))) void ask_for_two_devices() { setenv("HIP_SOFT_DEVICES", "2", 0); }

constexpr size_t SIZE = 64 << 10, TEXEL = 4, ROW = 64 * TEXEL, ROWS = 32;
enum Home { Pageable, Pinned, Registered, Managed, Device, Array };

std::mt19937 generator(7);
size_t below(size_t n) { return generator() % n; }

// Some memory, and what it should hold.
struct Space {
  Home home;
  int device;
  uint8_t* p = nullptr;
  hipArray_t array = nullptr;
  Bytes model;

  Space(Home home, int device) : home(home), device(device) {
    model = pattern(home == Array ? ROW * ROWS : SIZE, generator());
    OK(hipSetDevice(device));
    auto format = hipCreateChannelDesc<uint32_t>();
    if (home == Pageable || home == Registered) p = static_cast<uint8_t*>(std::aligned_alloc(4096, SIZE));
    if (home == Registered) OK(hipHostRegister(p, SIZE, 0));
    if (home == Pinned) OK(hipHostMalloc(&p, SIZE));
    if (home == Managed) OK(hipMallocManaged(&p, SIZE));
    if (home == Device) OK(hipMalloc(&p, SIZE));
    if (home == Array) OK(hipMallocArray(&array, &format, ROW / TEXEL, ROWS));
    if (array) OK(hipMemcpy2DToArray(array, 0, 0, model.data(), ROW, ROW, ROWS, H2D));
    else OK(hipMemcpy(p, model.data(), SIZE, hipMemcpyDefault));
    OK(hipDeviceSynchronize());
    OK(hipSetDevice(0));
  }

  bool on_device() const { return home >= Managed; }

  bool matches() const {
    Bytes got(model.size());
    if (array) OK(hipMemcpy2DFromArray(got.data(), ROW, array, 0, 0, ROW, ROWS, D2H));
    else if (home == Device) OK(hipMemcpy(got.data(), p, SIZE, D2H));
    else std::memcpy(got.data(), p, SIZE);
    return got == model;
  }
};

// Where a box lies in a space, in bytes, rows and slices.
struct Place {
  Space& in;
  size_t x, y, z, pitch, rows;

  Place(Space& in, hipExtent box, size_t unit) : in(in) {
    pitch = in.array ? ROW : box.width + below(3) * below(20) * unit;
    rows = in.array ? ROWS : box.height + below(3);
    x = below((pitch - box.width) / unit + 1) * unit;
    y = below(rows - box.height + 1);
    z = in.array ? 0 : below(2);
  }

  size_t offset(size_t row = 0, size_t slice = 0) const { return x + (y + row + (z + slice) * rows) * pitch; }
  uint8_t* first() const { return in.p + offset(); }
  hipPos position() const { return make_hipPos(in.array ? x / TEXEL : x, y, z); }
  hipPitchedPtr pitched() const { return in.array ? hipPitchedPtr{} : make_hipPitchedPtr(in.p, pitch, pitch, rows); }

  hipMemoryType type() const {
    if (in.array) return hipMemoryTypeArray;
    return below(3) == 0 ? hipMemoryTypeUnified : in.on_device() ? hipMemoryTypeDevice : hipMemoryTypeHost;
  }

  hipMemcpy3DOperand operand(size_t unit) const {
    hipMemcpy3DOperand side{in.array ? hipMemcpyOperandTypeArray : hipMemcpyOperandTypePointer, {}};
    if (in.array) side.op.array = {in.array, {x / TEXEL, y, z}};
    else side.op.ptr = {first(), pitch / unit, rows, {}};
    return side;
  }
};

struct Form {
  const char* name;
  bool applies;
  std::function<hipError_t()> run;
};
#define FORM(applies, ...) Form{#__VA_ARGS__, bool(applies), [&] { return __VA_ARGS__; }}

// Runs the applicable form that has run least, so that every form gets its turn.
struct Turns {
  std::vector<size_t> counts;

  const char* run(const std::vector<Form>& forms) {
    counts.resize(forms.size());
    size_t best = forms.size();
    for (size_t i = 0; i < forms.size(); i++)
      if (forms[i].applies && (best == forms.size() || counts[i] < counts[best])) best = i;
    counts[best]++;
    hipError_t status = forms[best].run();
    if (status == hipSuccess) status = hipDeviceSynchronize();
    if (static bool is_unordered = amd_differs("peer-copy-order"); is_unordered) {
      for (int device : {1, 0}) {
        OK(hipSetDevice(device));
        OK(hipDeviceSynchronize());
      }
    }
    if (status != hipSuccess) std::printf("%s: %s\n", forms[best].name, last_message().c_str());
    OK(status);
    return forms[best].name;
  }

  bool all_ran() const { return std::count(counts.begin(), counts.end(), 0) == 0; }
} copies, fills;

hipExtent random_box(size_t unit, bool has_array) {
  size_t dimensions = 1 + below(has_array ? 2 : 3);
  size_t width = 1 + below(has_array ? ROW / unit : dimensions == 1 ? 5000 / unit : 300 / unit);
  return make_hipExtent(width * unit, dimensions > 1 ? 1 + below(12) : 1, dimensions > 2 ? 1 + below(4) : 1);
}

template <class Description>
void describe(Description& d, const Place& to, const Place& from, hipExtent box) {
  d.dstMemoryType = to.type(), d.dstArray = to.in.array, d.dstXInBytes = to.x, d.dstY = to.y, d.dstPitch = to.pitch;
  d.srcMemoryType = from.type(), d.srcArray = from.in.array, d.srcXInBytes = from.x, d.srcY = from.y, d.srcPitch = from.pitch;
  (d.dstMemoryType == hipMemoryTypeHost ? d.dstHost : d.dstDevice) = to.in.p;
  if (d.srcMemoryType == hipMemoryTypeHost) d.srcHost = from.in.p;
  else d.srcDevice = from.in.p;
  d.WidthInBytes = box.width, d.Height = box.height;
}

void random_copy(Space& target, Space& source, hipStream_t s) {
  hipArray_t ta = target.array, fa = source.array;
  size_t unit = ta || fa ? TEXEL : 1;
  hipExtent box = random_box(unit, ta || fa);
  Place to(target, box, unit), from(source, box, unit);
  size_t w = box.width, h = box.height, failed = 0, start = 0;
  bool flat = box.depth == 1, line = flat && h == 1, memory = unit == 1;
  if (line && below(2)) to.y = from.y = 0;
  bool top = line && (!ta || to.y == 0) && (!fa || from.y == 0);
  bool td = target.on_device(), fd = source.on_device();
  hipMemcpyKind kind = td && fd ? (below(2) ? D2D : hipMemcpyDeviceToDeviceNoCU) : td ? H2D : fd ? D2H : hipMemcpyHostToHost;
  if (below(4) == 0) kind = hipMemcpyDefault;
  void *t = ta ? nullptr : to.first(), *f = fa ? nullptr : from.first();

  hipExtent extent = make_hipExtent(w / unit, h, box.depth);
  hipMemcpy3DParms parms{fa, from.position(), from.pitched(), ta, to.position(), to.pitched(), extent, kind};
  hipMemcpy3DPeerParms peer{fa, from.position(), from.pitched(), source.device,
                            ta, to.position(),   to.pitched(),   target.device, extent};
  hip_Memcpy2D d2{};
  HIP_MEMCPY3D d3{};
  describe(d2, to, from, box);
  describe(d3, to, from, box);
  d2.dstY += to.z * to.rows, d2.srcY += from.z * from.rows;
  d3.dstZ = to.z, d3.dstHeight = to.rows, d3.srcZ = from.z, d3.srcHeight = from.rows, d3.Depth = box.depth;
  static const bool has_attributes = !amd_differs("batch-attributes");
  static const bool has_runs = !amd_differs("array-runs");
  auto order = hipMemcpySrcAccessOrder(1 + below(3));
  hipMemcpyAttributes attributes{order, {}, {}, unsigned(below(2))};
  hipMemcpy3DBatchOp op{from.operand(unit), to.operand(unit), extent, order, attributes.flags};

  const char* form = copies.run({
      FORM(top && ta && fa, hipMemcpyAtoA(ta, to.x, fa, from.x, w)),
      FORM(top && ta && !fd, hipMemcpyHtoA(ta, to.x, f, w)),
      FORM(top && ta && !fd, hipMemcpyHtoAAsync(ta, to.x, f, w, s)),
      FORM(top && ta && !fa && fd, hipMemcpyDtoA(ta, to.x, f, w)),
      FORM(top && fa && !td, hipMemcpyAtoH(t, fa, from.x, w)),
      FORM(top && fa && !td, hipMemcpyAtoHAsync(t, fa, from.x, w, s)),
      FORM(top && fa && !ta && td, hipMemcpyAtoD(t, fa, from.x, w)),
      FORM(has_runs && line && ta && !fa, hipMemcpyToArray(ta, to.x, to.y, f, w, kind)),
      FORM(has_runs && line && fa && !ta, hipMemcpyFromArray(t, fa, from.x, from.y, w, kind)),
      FORM(flat && ta && fa, hipMemcpy2DArrayToArray(ta, to.x, to.y, fa, from.x, from.y, w, h, kind)),
      FORM(ta && !fa, hipMemcpy2DToArray(ta, to.x, to.y, f, from.pitch, w, h, kind)),
      FORM(ta && !fa, hipMemcpy2DToArrayAsync(ta, to.x, to.y, f, from.pitch, w, h, kind, s)),
      FORM(fa && !ta, hipMemcpy2DFromArray(t, to.pitch, fa, from.x, from.y, w, h, kind)),
      FORM(fa && !ta, hipMemcpy2DFromArrayAsync(t, to.pitch, fa, from.x, from.y, w, h, kind, s)),
      FORM(line && memory, hipMemcpy(t, f, w, kind)),
      FORM(line && memory, hipMemcpyAsync(t, f, w, kind, s)),
      FORM(line && memory && td && fd, hipMemcpyPeer(t, target.device, f, source.device, w)),
      FORM(line && memory && td && fd, hipMemcpyPeerAsync(t, target.device, f, source.device, w, s)),
      FORM(line && memory, hipMemcpyBatchAsync(&t, &f, &w, 1, &attributes, &start, has_attributes, &failed, s)),
      FORM(flat && memory, hipMemcpy2D(t, to.pitch, f, from.pitch, w, h, kind)),
      FORM(flat && memory, hipMemcpy2DAsync(t, to.pitch, f, from.pitch, w, h, kind, s)),
      FORM(flat, hipMemcpyParam2D(&d2)),
      FORM(flat, hipMemcpyParam2DAsync(&d2, s)),
      FORM(flat, hipDrvMemcpy2DUnaligned(&d2)),
      FORM(td && fd, hipMemcpy3DPeer(&peer)),
      FORM(td && fd, hipMemcpy3DPeerAsync(&peer, s)),
      FORM(true, hipMemcpy3D(&parms)),
      FORM(true, hipMemcpy3DAsync(&parms, s)),
      FORM(true, hipDrvMemcpy3D(&d3)),
      FORM(true, hipDrvMemcpy3DAsync(&d3, s)),
      FORM(true, hipMemcpy3DBatchAsync(1, &op, &failed, 0, s)),
  });
  for (size_t z = 0; z < box.depth; z++)
    copy_rows(&target.model[to.offset(0, z)], to.pitch, &source.model[from.offset(0, z)], from.pitch, w, h);
  if (!target.matches()) std::printf("%s from home %d to home %d\n", form, source.home, target.home);
  EXPECT(target.matches());
}

void random_fill(Space& target, hipStream_t s) {
  size_t unit = size_t(1) << below(3);
  hipExtent box = random_box(unit, false);
  if (unit > 1) box.depth = 1;
  if (unit > 1 && amd_differs("wide-fills")) box.height = 1;
  Place to(target, box, unit);
  if (to.rows != box.height && amd_differs("box-fills")) box.depth = 1;
  uint32_t value = generator();
  size_t w = box.width, h = box.height, pitch = to.pitch;
  bool flat = box.depth == 1, line = flat && h == 1;
  void* p = to.first();
  hipPitchedPtr pitched = make_hipPitchedPtr(p, pitch, w, to.rows);
  const char* form = fills.run({
      FORM(line && unit == 1, hipMemset(p, value, w)),
      FORM(line && unit == 2, hipMemsetD16(p, value, w / 2)),
      FORM(line && unit == 4, hipMemsetD32Async(p, value, w / 4, s)),
      FORM(flat && unit == 1, hipMemset2D(p, pitch, value, w, h)),
      FORM(flat && unit == 1, hipMemsetD2D8(p, pitch, value, w, h)),
      FORM(flat && unit == 1, hipMemsetD2D8Async(p, pitch, value, w, h, s)),
      FORM(unit == 2, hipMemsetD2D16(p, pitch, value, w, h)),
      FORM(unit == 2, hipMemsetD2D16Async(p, pitch, value, w, h, s)),
      FORM(unit == 4, hipMemsetD2D32(p, pitch, value, w, h)),
      FORM(unit == 4, hipMemsetD2D32Async(p, pitch, value, w, h, s)),
      FORM(unit == 1, hipMemset3D(pitched, value, box)),
      FORM(unit == 1, hipMemset3DAsync(pitched, value, box, s)),
  });
  for (size_t z = 0; z < box.depth; z++)
    for (size_t y = 0; y < h; y++)
      for (size_t x = 0; x < w; x += unit) std::memcpy(&target.model[to.offset(y, z) + x], &value, unit);
  if (!target.matches()) std::printf("%s of %zu x %zu x %zu in home %d\n", form, w, h, box.depth, target.home);
  EXPECT(target.matches());
}

void a_run_of_an_arrays_bytes_goes_on_in_the_next_row(Space& array) {
  if (amd_differs("array-runs")) return;
  size_t x = below(ROW / TEXEL) * TEXEL, y = below(ROWS), at = y * ROW + x;
  size_t size = (1 + below((ROW * ROWS - at) / TEXEL)) * TEXEL;
  Bytes bytes = pattern(size, generator()), back(size);
  OK(hipMemcpyToArray(array.array, x, y, bytes.data(), size, H2D));
  OK(hipMemcpyFromArray(back.data(), array.array, x, y, size, D2H));
  std::copy(bytes.begin(), bytes.end(), &array.model[at]);
  EXPECT(back == bytes && array.matches());
}

int main() {
  int count, can_share = 0;
  OK(hipGetDeviceCount(&count));
  int other = count > 1;
  std::vector<Space> spaces;
  for (Home home : {Pageable, Pinned, Registered, Managed, Device, Device, Array})
    for (int device : {0, other}) spaces.emplace_back(home, device);
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipDeviceCanAccessPeer(&can_share, 0, other));
  for (int round = 0; round < 4000; round++) {
    if (round == 2000 && can_share) OK(hipDeviceEnablePeerAccess(other, 0));
    Space &to = spaces[below(spaces.size())], &from = spaces[below(spaces.size())];
    if ((to.array || from.array) && (to.device || from.device) && amd_differs("arrays-across-devices")) continue;
    if (&to != &from) random_copy(to, from, stream);
    else if (to.array) a_run_of_an_arrays_bytes_goes_on_in_the_next_row(to);
    else if (to.home != Pageable) random_fill(to, stream);
  }
  EXPECT(copies.all_ran() || amd_differs("array-runs"));
  EXPECT(fills.all_ran());
  for (Space& space : spaces) EXPECT(space.matches());
}
