// What a source can use with no #include. Every prelude must give the same answers.
#pragma once
#include "program.h"

inline void the_language_works() {
  Program program(R"(
    __constant__ int weights[2] = {3, 4};
    __device__ __forceinline__ int place() { return (blockIdx.y * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
    extern "C" __global__ void __launch_bounds__(64) language(int* out) {
      __shared__ int tile[64];
      int t = place() % 64;
      tile[t] = t * t;
      __syncthreads();
      atomicAdd(out, tile[63 - t]);
      atomicMax(out + 1, place());
      int shuffled[] = {__shfl(t, 3, 8), __shfl_up(t, 2, 8), __shfl_down(t, 3, 8), int(__shfl_xor(double(t), 1))};
      int votes = __popcll(__ballot(t < 7)) + 100 * __any(t == 2) + 1000 * __all(t == 2);
      if (place() != 13) return;
      dim3 grid = gridDim;
      float4 v = make_float4(1, 2, 3, 4) * 2.0f + make_float4(1, 1, 1, 1);
      half h = __float2half(2048.0f) + __float2half(1.0f);
      half2 pair = __hmul2(__floats2half2_rn(2, 3), __floats2half2_rn(4, 5));
      int values[] = {int(grid.y), shuffled[0], shuffled[1], shuffled[2], shuffled[3], votes, int(v.w), int(alignof(float4)),
                      int(__half2float(h)), int(__high2float(pair)), min(weights[t & 1], 9), __clz(t), int(pow(2, t)),
                      __float_as_int(1.0f), atomicCAS(out + 16, 0, 5)};
      for (size_t i = 0; i < 14; i++) out[2 + i] = values[i];
    })");
  Ints got = Loaded(program.compile({"-Wall", "-Werror"})).run("language", Ints(17), {16, 4}, {1, 2});
  Ints want{2 * 85344, 127, 2, 11, 11, 13, 12, 107, 9, 16, 2048, 15, 4, 28, 8192, 0x3f800000, 5};
  for (size_t i = 0; i < want.size(); i++)
    if (got[i] != want[i]) std::printf("value %zu is %d, not %d\n", i, got[i], want[i]);
  EXPECT(got == want);
}

#define FORMULAS(X)                                                                                           \
  X(sqrt(x)) X(cbrt(x)) X(exp(x)) X(exp2(x)) X(expm1(x)) X(log(x)) X(log2(x)) X(log10(x)) X(log1p(x)) X(sin(x)) \
  X(cos(x)) X(tan(x)) X(asin(x)) X(acos(x)) X(atan(x)) X(sinh(x)) X(cosh(x)) X(tanh(x)) X(erf(x)) X(erfc(x))  \
  X(round(x)) X(pow(x, y)) X(atan2(x, y)) X(hypot(x, y)) X(fmod(x, y))

template <class T>
void agrees(Loaded& loaded, const char* kernel, double tolerance) {
  using namespace std;
#define TEXT(formula) #formula,
#define VALUE(formula) T(formula),
  Texts formulas{FORMULAS(TEXT)};
  vector<T> xs{0, 1, -1, 2, T(1e-20), T(1e9), -3, INFINITY, -INFINITY, NAN};
  for (float random : noise(54, 1)) xs.push_back((random - 0.5f) * (xs.size() % 2 ? 2 : 16));
  size_t row = formulas.size();
  vector<T> table(xs.size() * row);
  for (size_t i = 0; i < xs.size(); i++) table[i * row] = xs[i], table[i * row + 1] = xs[(i * 7 + 3) % xs.size()];
  vector<T> got = loaded.run(kernel, table, xs.size());
  int wrong = 0;
  for (size_t i = 0; i < xs.size(); i++) {
    double x = table[i * row], y = table[i * row + 1];
    T want[] = {FORMULAS(VALUE)};
    for (size_t j = 0; j < row; j++) {
      T g = got[i * row + j], w = want[j];
      if (g == w || (isnan(g) && isnan(w)) || (isfinite(w) && fabs(g - w) <= tolerance * fabs(w))) continue;
      std::printf("%s of %.17g and %.17g is %.17g, not %.17g\n", formulas[j], x, y, double(g), double(w));
      wrong++;
    }
  }
  EXPECT(wrong == 0);
}

inline void mathematics_agrees_with_the_host() {
#define LISTED(formula) #formula ","
  Program program("template <class T> __device__ void fill(T* table) {"
                  "  constexpr int row = 25; table += threadIdx.x * row; T x = table[0], y = table[1];"
                  "  T values[row] = {" FORMULAS(LISTED) "};"
                  "  for (int j = 0; j < row; j++) table[j] = values[j];"
                  "}"
                  "extern \"C\" __global__ void floats(float* table) { fill(table); }"
                  "extern \"C\" __global__ void doubles(double* table) { fill(table); }");
  Loaded loaded(program.compile());
  agrees<float>(loaded, "floats", 1e-6);
  agrees<double>(loaded, "doubles", 1e-12);
}

inline void prints() {
  Program program(R"(extern "C" __global__ void say(int* x) {
    if (threadIdx.x > 0) printf("%s 100%% %*d %.2f %llx %c\n", "12345678", 4, x[threadIdx.x], 1.5f, 1ull << 40, 'z');
  })");
  Loaded(program.compile()).run("say", Ints{0, -7, -7}, 3);
}

// Our own prelude has none of these, so this shows that AMD's is in use.
inline void amds_extras_work() {
  Program program(R"(extern "C" __global__ void extras(int* x) {
    hip_bfloat16 rounded(257.0f);
    x[cooperative_groups::this_thread_block().thread_rank()] = float(rounded) + hipCabsf(make_hipFloatComplex(3, 4));
  })");
  EXPECT(Loaded(program.compile()).run("extras", Ints{0, 0}, 2) == Ints{261, 261});
}

inline void the_source_can_include_hip_itself() {
  Program program("#include <hip/hip_runtime.h>\n"
                  "extern \"C\" __global__ void own(int* x) { x[threadIdx.x] = threadIdx.x; }");
  EXPECT(Loaded(program.compile({"--hiprtc-no-builtin-header"})).run("own", Ints{7, 7}, 2) == Ints{0, 1});
  GIVES(COMPILATION, Program("float4 needs_the_prelude;").try_compile({"--hiprtc-no-builtin-header"}));
}
