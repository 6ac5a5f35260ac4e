//! Compiles and runs a kernel through `cubecl-hip-sys`, whose build script asks `hipconfig`.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cubecl_hip_sys::*;

const SOURCE: &CStr = c"
#include <hip/hip_runtime.h>
extern \"C\" __global__ void square(unsigned* x) { x[threadIdx.x] *= x[threadIdx.x]; }";

#[track_caller]
fn ok(status: u32) {
    assert_eq!(status, 0);
}

fn compile() -> Vec<u8> {
    let (mut program, mut size) = (null_mut(), 0);
    // SAFETY: the strings end with NULs, and `code` has the size that hiprtc asks for.
    unsafe {
        ok(hiprtcCreateProgram(&mut program, SOURCE.as_ptr(), null(), 0, null_mut(), null_mut()));
        ok(hiprtcCompileProgram(program, 0, null_mut()));
        ok(hiprtcGetCodeSize(program, &mut size));
        let mut code = vec![0u8; size];
        ok(hiprtcGetCode(program, code.as_mut_ptr().cast()));
        ok(hiprtcDestroyProgram(&mut program));
        code
    }
}

fn main() {
    let mut values = Vec::from_iter(0..100u32);
    let (host, size) = (values.as_mut_ptr().cast(), size_of_val(&*values));
    let [mut module, mut kernel, mut stream, mut memory] = [null_mut::<c_void>(); 4];
    let mut version = 0;
    // SAFETY: each output is a pointer's place, and the kernel has one thread for each value.
    unsafe {
        ok(hipRuntimeGetVersion(&mut version));
        ok(hipModuleLoadData((&raw mut module).cast(), compile().as_ptr().cast()));
        ok(hipModuleGetFunction((&raw mut kernel).cast(), module.cast(), c"square".as_ptr()));
        ok(hipStreamCreate((&raw mut stream).cast()));
        let stream = stream.cast();
        ok(hipMallocAsync(&mut memory, size, stream));
        ok(hipMemcpyHtoDAsync(memory, host, size, stream));
        let mut arguments = [(&raw mut memory).cast()];
        let (kernel, arguments) = (kernel.cast(), arguments.as_mut_ptr());
        ok(hipModuleLaunchKernel(kernel, 1, 1, 1, 100, 1, 1, 0, stream, arguments, null_mut()));
        ok(hipMemcpyDtoHAsync(host, memory, size, stream));
        ok(hipFreeAsync(memory, stream));
        ok(hipStreamSynchronize(stream));
    }
    assert_eq!(version.cast_unsigned(), HIP_VERSION, "the bindings are for another release");
    assert_eq!(values, Vec::from_iter((0..100u32).map(|x| x * x)));
}
