/* What this implementation of HIP adds to AMD's API. */
#ifndef HIP_EXT_RUST_H
#define HIP_EXT_RUST_H

#ifdef __cplusplus
extern "C" {
#endif

/* Explains the calling thread's most recent error: the call, the code's name, and a sentence with
 * the values at fault. Empty if no call has failed. hipGetLastError does not clear it. The text is
 * valid until this thread calls this function again. */
const char* hipExtGetLastErrorMessage(void);

#ifdef __cplusplus
}
#endif

#endif
