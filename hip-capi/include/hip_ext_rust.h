/* What this implementation of HIP adds to AMD's API. */
#ifndef HIP_EXT_RUST_H
#define HIP_EXT_RUST_H

#include <hip/hip_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Explains the calling thread's most recent error: the call, the code's name, and a sentence with
 * the values at fault. Empty if no call has failed. hipGetLastError does not clear it. The text is
 * valid until this thread calls this function again. */
const char* hipExtGetLastErrorMessage(void);

/* What runs the kernels. */
enum { hipExtBackendRocr = 0, hipExtBackendCuda = 1, hipExtBackendSoft = 2 };

/* Gives a device's back end, and the driver's handles for it, which last as long as the process.
 * On CUDA they are the CUdevice and its primary CUcontext. Elsewhere they are the `handle` of an
 * hsa_agent_t and null; the system's ROCr does not know a software GPU's agent. `context` may be
 * null. */
hipError_t hipExtDeviceGetNativeHandle(int device, unsigned int* backend, uint64_t* handle,
                                       void** context);

/* Gives the driver's queue behind a stream, which takes all the stream's later work: a CUstream, or
 * an hsa_queue_t* that other streams may share and that only the runtime may write packets to. */
hipError_t hipExtStreamGetNativeHandle(void** queue, hipStream_t stream);

/* A flag for a 2D, layered 2D or 3D array, mipmapped or not: it has no memory until
 * hipMemMapArrayAsync maps its tiles. A tile has 64 KiB, and lies in a pool that hipMemCreate made
 * with allocFlags.usage set to hipExtMemCreateUsageTilePool. */
#define hipExtArraySparse 0x40
#define hipExtMemCreateUsageTilePool 0x1

/* One mip tail holds every layer. Without this flag, each layer has a tail of miptailSize bytes. */
#define hipExtArraySparsePropertiesSingleMipTail 0x1

typedef struct hipExtArraySparseProperties {
  struct {
    unsigned int width, height, depth;
  } tileExtent;                   /* in texels */
  unsigned int miptailFirstLevel; /* the first level that is smaller than a tile along some axis */
  unsigned long long miptailSize; /* in bytes; 0 if there is no tail */
  unsigned int flags;             /* 0 or hipExtArraySparsePropertiesSingleMipTail */
  unsigned int reserved[4];
} hipExtArraySparseProperties;

/* Says how a sparse array is cut into tiles. An array that is smaller than a tile along some axis is
 * all mip tail. A level of a mipmapped array is refused: ask about the whole. */
hipError_t hipExtArrayGetSparseProperties(hipExtArraySparseProperties* sparseProperties,
                                          hipArray_t array);
hipError_t hipExtMipmappedArrayGetSparseProperties(hipExtArraySparseProperties* sparseProperties,
                                                   hipMipmappedArray_t mipmap);

#ifdef __cplusplus
}
#endif

#endif
