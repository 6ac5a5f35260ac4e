// Memory that processes share by file descriptors.
#include <fcntl.h>

#include "processes.h"

constexpr auto BY_FILE = hipMemHandleTypePosixFileDescriptor;
constexpr auto DMA_BUF = hipMemRangeHandleTypeDmaBufFd;

hipError_t import_file(Handle* handle, intptr_t file, hipMemAllocationHandleType type = BY_FILE) {
  return hipMemImportFromShareableHandle(handle, reinterpret_cast<void*>(file), type);
}

char* mapped(Handle handle, size_t size) {
  char* start = reserve(size);
  OK(hipMemMap(start, size, 0, handle, 0));
  OK(allow(start, size, RW));
  OK(hipMemRelease(handle));
  return start;
}

char* mapped(int file, size_t size) {
  Handle handle;
  OK(import_file(&handle, file));
  EXPECT(close(file) == 0);
  return mapped(handle, size);
}

void importer(Link parent) {
  size_t size = 2 * granule();
  char* memory = mapped(parent.pass(), size);
  EXPECT(download(memory, size) == pattern(size, 1));
  OK(hipMemcpy(memory, pattern(size, 2).data(), size, H2D));
  OK(hipDeviceSynchronize());
  parent.meet();
  // The exporter lets go of it meanwhile.
  parent.meet();
  EXPECT(download(memory, size) == pattern(size, 2));
}

void refuses_bad_input(Handle shareable, size_t size) {
  int file = -1;
  Handle plain = create(size), none = nullptr;
  FAILS(hipErrorInvalidValue, hipMemExportToShareableHandle(&file, plain, BY_FILE, 0));
  FAILS(hipErrorInvalidValue, hipMemExportToShareableHandle(&file, nullptr, BY_FILE, 0));
  FAILS(hipErrorInvalidValue, hipMemExportToShareableHandle(nullptr, shareable, BY_FILE, 0));
  FAILS(hipErrorInvalidValue, hipMemExportToShareableHandle(&file, shareable, hipMemHandleTypeWin32, 0));
  FAILS(hipErrorInvalidValue, hipMemExportToShareableHandle(&file, shareable, BY_FILE, 1));
  EXPECT(file == -1);
  OK(hipMemExportToShareableHandle(&file, shareable, BY_FILE, 0));
  FAILS(hipErrorInvalidValue, import_file(nullptr, file));
  if (!amd_differs("ipc-handles")) FAILS(hipErrorInvalidValue, import_file(&none, file, hipMemHandleTypeWin32));
  close(file);
  int stranger = open("/dev/null", O_RDWR);
  for (intptr_t bad : {0, -1, stranger, 1 << 20}) FAILS(hipErrorInvalidValue, import_file(&none, bad));
  EXPECT(none == nullptr && close(stranger) == 0);
  OK(hipMemRelease(plain));
}

void a_range_gives_a_descriptor(char* virtual_memory, size_t size) {
  constexpr size_t WHOLE = 2 << 20;
  uint8_t* memory = upload(pattern(WHOLE, 3));
  int file = -1;
  if (!amd_differs("bad-arguments"))
    FAILS(hipErrorInvalidValue, hipMemGetHandleForAddressRange(nullptr, memory, WHOLE, DMA_BUF, 0));
  FAILS(hipErrorInvalidValue, hipMemGetHandleForAddressRange(&file, &file, 4, DMA_BUF, 0));
  FAILS(hipErrorInvalidValue, hipMemGetHandleForAddressRange(&file, memory, 0, DMA_BUF, 0));
  FAILS(hipErrorInvalidValue, hipMemGetHandleForAddressRange(&file, memory + 1, WHOLE, DMA_BUF, 0));
  FAILS(hipErrorInvalidValue, hipMemGetHandleForAddressRange(&file, memory, WHOLE, hipMemRangeHandleTypeMax, 0));
  FAILS(hipErrorInvalidValue, hipMemGetHandleForAddressRange(&file, memory, WHOLE, DMA_BUF, 0xff));

  hipError_t status = hipMemGetHandleForAddressRange(&file, memory, WHOLE, DMA_BUF, 0);
  if (on_nvidia()) {
    // Only some of its kernel drivers make dma-bufs, and none imports one.
    std::printf("a dma-buf: %s\n", hipGetErrorName(status));
    EXPECT(status == hipErrorNotSupported || (status == hipSuccess && lseek(file, 0, SEEK_END) == WHOLE));
  } else {
    OK(status);
    char* again = mapped(file, WHOLE);
    EXPECT(download(again, WHOLE) == pattern(WHOLE, 3));
    OK(hipMemset(again, 4, WHOLE));
    EXPECT(download(memory, WHOLE) == Bytes(WHOLE, 4));
    OK(hipMemGetHandleForAddressRange(&file, virtual_memory, size, DMA_BUF, 0));
    EXPECT(download(mapped(file, size), size) == download(virtual_memory, size));
  }
  OK(hipFree(memory));
}

int main(int count, char**) {
  if (count > 1) return importer({0}), 0;
  Child child("importer");
  size_t size = 2 * granule();
  auto properties = on_device();
  properties.requestedHandleType = BY_FILE;
  Handle handle = create(size, properties);

  // It is mapped and written before its first export.
  char* memory = mapped(handle, size);
  OK(hipMemcpy(memory, pattern(size, 1).data(), size, H2D));
  OK(hipDeviceSynchronize());
  int file;
  OK(hipMemExportToShareableHandle(&file, handle, BY_FILE, 0));
  close(child.pass(file));
  child.meet();
  EXPECT(download(memory, size) == pattern(size, 2));

  refuses_bad_input(handle, size);
  hipIpcMemHandle_t none;
  FAILS(hipErrorInvalidValue, hipIpcGetMemHandle(&none, memory));
  a_range_gives_a_descriptor(memory, size);

  OK(hipMemUnmap(memory, size));
  back(memory, size);
  OK(hipMemset(memory, 0, size));
  OK(hipDeviceSynchronize());
  child.meet();
  child.join();
}
