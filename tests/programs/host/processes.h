// Programs that run themselves again, and talk to that process.
#pragma once
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "virtual_memory.h"

constexpr unsigned LAZY = hipIpcMemLazyEnablePeerAccess;

// One end of a socket.
struct Link {
  int end;

  template <class T>
  void send(const T& value) { EXPECT(write(end, &value, sizeof value) == sizeof value); }

  template <class T>
  T receive() {
    T value;
    EXPECT(recv(end, &value, sizeof value, MSG_WAITALL) == sizeof value);
    return value;
  }

  // Waits until the other side has come to its own call.
  void meet() {
    send('m');
    EXPECT(receive<char>() == 'm');
  }

  // Sends `file`, or receives one if that is negative.
  int pass(int file = -1) {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof file)] = {};
    msghdr message{nullptr, 0, &data, 1, control, sizeof control, 0};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &file, sizeof file);
    EXPECT((file < 0 ? recvmsg(end, &message, 0) : sendmsg(end, &message, 0)) == 1);
    std::memcpy(&file, CMSG_DATA(header), sizeof file);
    return file;
  }
};

// This program again, with `role` as its argument and its link as standard input.
struct Child : Link {
  pid_t process;

  explicit Child(const char* role) {
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    EXPECT((process = fork()) >= 0);
    if (process == 0) {
      dup2(ends[1], 0);
      execl("/proc/self/exe", "child", role, nullptr);
      _exit(127);
    }
    close(ends[1]);
    end = ends[0];
  }

  void join() {
    int status;
    EXPECT(waitpid(process, &status, 0) == process && status == 0);
  }

  // It stays a zombie, as it would under a parent that is busy.
  void kill() {
    siginfo_t info;
    EXPECT(::kill(process, SIGKILL) == 0 && waitid(P_PID, process, &info, WEXITED | WNOWAIT) == 0);
  }
};

inline uint8_t* upload(const Bytes& bytes) {
  uint8_t* memory;
  OK(hipMalloc(&memory, bytes.size()));
  OK(hipMemcpy(memory, bytes.data(), bytes.size(), H2D));
  return memory;
}

inline hipIpcMemHandle_t handle_of(void* memory) {
  hipIpcMemHandle_t handle;
  OK(hipIpcGetMemHandle(&handle, memory));
  return handle;
}

inline hipIpcEventHandle_t handle_of(hipEvent_t event) {
  hipIpcEventHandle_t handle;
  OK(hipIpcGetEventHandle(&handle, event));
  return handle;
}

inline uint8_t* opened(hipIpcMemHandle_t handle) {
  void* memory;
  OK(hipIpcOpenMemHandle(&memory, handle, LAZY));
  return static_cast<uint8_t*>(memory);
}

inline hipEvent_t opened(hipIpcEventHandle_t handle) {
  hipEvent_t event;
  OK(hipIpcOpenEventHandle(&event, handle));
  return event;
}

inline hipEvent_t shared_event() {
  hipEvent_t event;
  OK(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
  return event;
}

// A stream that does nothing until it is released.
struct Held {
  hipStream_t stream;
  int ends[2];

  Held() {
    EXPECT(pipe(ends) == 0);
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    auto block = [](void* end) {
      char byte;
      EXPECT(read(*static_cast<int*>(end), &byte, 1) == 1);
    };
    OK(hipLaunchHostFunc(stream, block, ends));
  }

  void release() {
    EXPECT(write(ends[1], "", 1) == 1);
    OK(hipStreamSynchronize(stream));
  }
};
