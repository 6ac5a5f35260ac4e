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

#ifdef __cplusplus
}
#endif

#endif
