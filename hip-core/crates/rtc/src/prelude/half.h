// Half precision.

struct __half {
  _Float16 value;
  __half() = default;
  template <class T, class = decltype(_Float16(T()))> constexpr __half(T number) : value(_Float16(number)) {}
  constexpr operator float() const { return value; }
};
struct alignas(4) __half2 {
  __half x, y;
};
typedef __half half;
typedef __half2 half2;

// These are templates so that `h * 2.0f` is float arithmetic, and not ambiguous.
template <class A, class B> struct __rtc_halves {};
template <> struct __rtc_halves<__half, __half> { using type = __half; };
#define __RTC_HALF_OPERATOR(op, name)                                                          \
  __RTC __half name(__half a, __half b) { return _Float16(a.value op b.value); }               \
  __RTC __half2 name##2(__half2 a, __half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }     \
  template <class A, class B> __RTC typename __rtc_halves<A, B>::type operator op(A a, B b) { return name(a, b); } \
  __RTC __half2 operator op(__half2 a, __half2 b) { return name##2(a, b); }                    \
  __RTC __half& operator op##=(__half& a, __half b) { return a = name(a, b); }                 \
  __RTC __half2& operator op##=(__half2& a, __half2 b) { return a = name##2(a, b); }
__RTC_HALF_OPERATOR(+, __hadd)
__RTC_HALF_OPERATOR(-, __hsub)
__RTC_HALF_OPERATOR(*, __hmul)
__RTC_HALF_OPERATOR(/, __hdiv)
__RTC __half2 __h2div(__half2 a, __half2 b) { return a / b; }
__RTC __half __hneg(__half a) { return _Float16(-a.value); }
__RTC __half operator-(__half a) { return __hneg(a); }
__RTC __half __habs(__half a) { return __builtin_fabsf16(a.value); }
__RTC __half __hfma(__half a, __half b, __half c) { return __builtin_fmaf16(a.value, b.value, c.value); }
__RTC __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
__RTC __half __hmin(__half a, __half b) { return fminf(a, b); }
__RTC __half __hmax(__half a, __half b) { return fmaxf(a, b); }
__RTC __half hsqrt(__half a) { return sqrtf(a); }
__RTC __half hexp(__half a) { return expf(a); }
__RTC __half hlog(__half a) { return logf(a); }
__RTC bool __hisnan(__half a) { return a.value != a.value; }
__RTC bool __heq(__half a, __half b) { return a.value == b.value; }
__RTC bool __hlt(__half a, __half b) { return a.value < b.value; }
__RTC bool __hle(__half a, __half b) { return a.value <= b.value; }
__RTC bool __hgt(__half a, __half b) { return a.value > b.value; }
__RTC bool __hge(__half a, __half b) { return a.value >= b.value; }

__RTC __half __float2half(float x) { return x; }
__RTC __half __float2half_rn(float x) { return x; }
__RTC float __half2float(__half x) { return x; }
__RTC unsigned short __half_as_ushort(__half x) { return __builtin_bit_cast(unsigned short, x); }
__RTC __half __ushort_as_half(unsigned short x) { return __builtin_bit_cast(__half, x); }
__RTC __half2 make_half2(__half x, __half y) { return {x, y}; }
__RTC __half2 __halves2half2(__half x, __half y) { return {x, y}; }
__RTC __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
__RTC __half2 __float2half2_rn(float x) { return {x, x}; }
__RTC __half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
__RTC float2 __half22float2(__half2 v) { return {v.x, v.y}; }
__RTC __half __low2half(__half2 v) { return v.x; }
__RTC __half __high2half(__half2 v) { return v.y; }
__RTC float __low2float(__half2 v) { return v.x; }
__RTC float __high2float(__half2 v) { return v.y; }

