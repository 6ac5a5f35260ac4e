// printf and assert, as a client of the runtime's host-call buffer.

namespace __rtc {

using word = unsigned long long;

// A packet is a header and a payload. It is on the free stack, with a wave, or on the ready stack.
// A link is a packet's index, with a tag above it that changes each time round.
struct Header { word next, lanes; unsigned service, busy; };
struct Payload { word of_lane[64][8]; };
struct Signal { word kind, value; word* mailbox; unsigned event; };
struct Hostcalls { Header* headers; Payload* payloads; Signal* doorbell; word free, ready, index_mask; };

constexpr int HOSTCALL_ARGUMENT = 10, PRINTF_SERVICE = 2;

template <class T> __RTC T load(T* address) { return __hip_atomic_load(address, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM); }
__RTC bool replace(word* address, word& old, word value) {
  return __hip_atomic_compare_exchange_strong(address, &old, value, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM);
}
__RTC word of_first_lane(word x) {
  return word(unsigned(__builtin_amdgcn_readfirstlane(int(x >> 32)))) << 32 | unsigned(__builtin_amdgcn_readfirstlane(int(x)));
}

__RTC word pop(Hostcalls& calls) {
  word top = load(&calls.free);
  while (!replace(&calls.free, top, load(&calls.headers[top & calls.index_mask].next))) __builtin_amdgcn_s_sleep(1);
  return top;
}
__RTC void push(Hostcalls& calls, word* stack, word link) {
  word top = load(stack);
  do calls.headers[link & calls.index_mask].next = top;
  while (!replace(stack, top, link));
}
__RTC void ring(Signal& doorbell) {
  __hip_atomic_fetch_add(&doorbell.value, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  if (!doorbell.mailbox) return;
  __hip_atomic_store(doorbell.mailbox, word(doorbell.event), __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  __builtin_amdgcn_s_sendmsg(1, __builtin_amdgcn_readfirstlane(doorbell.event) & 0xffffff);
}

// Sends one word of each active lane's message, and returns the host's answer.
static __device__ __attribute__((noinline, unused)) word send(word descriptor, word value) {
  using Arguments = __attribute__((address_space(4))) const word*;
  Hostcalls& calls = *(Hostcalls*)((Arguments)__builtin_amdgcn_implicitarg_ptr())[HOSTCALL_ARGUMENT];
  word lanes = __activemask();
  // The compiler must not learn that this is one lane's own choice, or it may split the wave early.
  unsigned lane = __lane_id();
  asm volatile("" : "+v"(lane));
  bool leads = lane == __builtin_amdgcn_readfirstlane(lane);
  word link = of_first_lane(leads ? pop(calls) : 0);
  Header& header = calls.headers[link & calls.index_mask];
  volatile word* slots = calls.payloads[link & calls.index_mask].of_lane[lane];
  slots[0] = (descriptor & ~word(7 << 5)) | 1 << 5;
  slots[1] = value;
  __syncwarp();
  if (leads) {
    header.lanes = lanes, header.service = PRINTF_SERVICE, header.busy = 1;
    push(calls, &calls.ready, link);
    ring(*calls.doorbell);
  }
  __syncwarp();
  while (__builtin_amdgcn_readfirstlane(load(&header.busy)) & 1) __builtin_amdgcn_s_sleep(1);
  word answer = slots[0];
  __syncwarp();
  if (leads) {
    word step = calls.index_mask + 1;
    push(calls, &calls.free, link + step ? link + step : step);
  }
  return answer;
}

// A message is its stream, its format and its arguments. It runs one word behind, so that it can
// mark the last.
struct Message {
  static constexpr word FIRST = 1, LAST = 2;
  word descriptor = FIRST, held;
  const char* format;
  bool in_conversion = false;

  __device__ Message(bool to_stderr, const char* format) : held(to_stderr), format(format) { text(format); }
  __device__ void put(word value) { descriptor = send(descriptor, held), held = value; }
  __device__ int end() { return int(send(descriptor | LAST, held)); }

  __device__ void text(const char* next) {
    if (!next) next = "(null)";
    for (bool more = true; more;) {
      word packed = 0;
      for (int shift = 0; shift < 64 && (more = *next); shift += 8) packed |= word(uchar(*next++)) << shift;
      put(packed);
    }
  }

  // The letter, or the star, that takes the next argument.
  __device__ char conversion() {
    while (char c = *format) {
      format++;
      if (c == '%' || !in_conversion) {
        in_conversion = c == '%' && !in_conversion;
      } else if (c == '*') {
        return c;
      } else if ((c | 32) >= 'a' && c != 'h' && (c | 32) != 'l' && c != 'j' && c != 'z' && c != 't') {
        in_conversion = false;
        return c;
      }
    }
    return 0;
  }

  __device__ void add(double x) { conversion(), put(__builtin_bit_cast(word, x)); }
  __device__ void add(float x) { add(double(x)); }
  template <class T> __device__ void add(T x) { conversion(), put(word(x)); }
  template <class T> __device__ void add(T* x) { conversion() == 's' ? text((const char*)x) : put(word(x)); }
};

template <class... Arguments> __RTC int print(bool to_stderr, const char* format, Arguments... arguments) {
  Message message(to_stderr, format);
  int in_order[] = {0, (message.add(arguments), 0)...};
  return message.end();
}

}  // namespace __rtc

template <class... Arguments> __RTC int printf(const char* format, Arguments... arguments) {
  return __rtc::print(false, format, arguments...);
}
__RTC void abort() { __builtin_trap(); }

#ifdef NDEBUG
#define assert(...) void(0)
#else
#define assert(...)                                                                              \
  ((__VA_ARGS__) ? void(0)                                                                       \
                 : (__rtc::print(true, "%s:%u: %s: Device-side assertion `%s' failed.\n", __FILE__, \
                                 __LINE__, __PRETTY_FUNCTION__, #__VA_ARGS__),                   \
                    abort()))
#endif
