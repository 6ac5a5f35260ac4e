//! What only the CUDA back end does. Each test is ignored on any other.

use std::ffi::c_void;
use std::process::Command;
use std::ptr::{from_ref, null_mut};
use std::{env, fs};

use hip_core::sys::{HostMallocFlags, StreamFlags, cuda};
use hip_core::*;
use libtest_mimic::{Failed, Trial};

const PTX: &str = "
.version 7.0
.target sm_70
.address_size 64
.visible .global .u32 bias = 1000;
.visible .entry sum(.param .u64 out, .param .u32 value) {
  .reg .b32 %r<2>;
  .reg .b64 %out;
  ld.param.u64 %out, [out];
  ld.param.u32 %r0, [value];
  ld.global.u32 %r1, [bias];
  add.u32 %r0, %r0, %r1;
  red.add.u32 [%out], %r0;
  ret;
}";

/// Set for a child process that only launches a kernel.
const ONLY_LAUNCH: &str = "HIP_CORE_TEST_ONLY_LAUNCH";

fn main() {
    if env::var_os(ONLY_LAUNCH).is_some() {
        return sum_the_table().unwrap();
    }
    let absent = !Device::get(0).is_ok_and(|device| device.backend() == BackendKind::Cuda);
    macro_rules! trials {
        ($($test:ident),*) => {
            vec![$(Trial::test(stringify!($test), $test).with_ignored_flag(absent)),*]
        };
    }
    let trials = trials![
        ptx_loads_as_it_is,
        bad_ptx_is_refused_with_the_compilers_message,
        a_threads_current_context_is_left_alone,
        a_later_process_translates_only_what_the_cache_lacks
    ];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}

fn ptx_loads_as_it_is() -> Result<(), Failed> {
    let device = Device::get(0)?;
    let stream = Stream::new(device, StreamFlags::NON_BLOCKING, 0)?;
    let module = Module::load(device, PTX.as_bytes())?;
    assert_eq!(module.global("bias")?.size(), 4);
    assert_eq!(module.global("sum").err().map(|error| error.code()), Some(Code::NotFound));
    assert_eq!(module.function("bias").err().map(|error| error.code()), Some(Code::NotFound));

    let kernel = module.function("sum")?;
    let memory = Memory::pinned(device, 4, HostMallocFlags::empty())?;
    let (out, config) = (memory.as_ptr().cast::<u32>(), LaunchConfig::new([1; 3], [1; 3], 0));
    let pointers: [*const c_void; 2] = [from_ref(&out).cast(), from_ref(&20_u32).cast()];
    let packed = [&out.addr().to_le_bytes()[..], &3_u32.to_le_bytes()].concat();
    // SAFETY: both forms hold what the kernel takes, and the word is read once it has finished.
    let sum = unsafe {
        out.write(0);
        stream.launch(&kernel, &config, Arguments::Pointers(&pointers))?;
        stream.launch(&kernel, &config, Arguments::Packed(&packed))?;
        // A parked launch copies arguments whose sizes only the driver knows.
        let (hold, held) = std::sync::mpsc::channel::<()>();
        stream.on_host(move |_| _ = held.recv())?;
        stream.launch(&kernel, &config, Arguments::Raw(pointers.as_ptr()))?;
        drop(hold);
        stream.synchronize()?;
        out.read()
    };
    assert_eq!(sum, 3043);
    Ok(())
}

fn bad_ptx_is_refused_with_the_compilers_message() -> Result<(), Failed> {
    let damaged = PTX.replace("add.u32 %r0", "add.u32 %missing");
    let error = Module::load(Device::get(0)?, damaged.as_bytes()).err().ok_or("it loaded")?;
    assert!(error.code() == Code::InvalidImage && error.message().contains("line 12"), "{error}");
    Ok(())
}

fn a_threads_current_context_is_left_alone() -> Result<(), Failed> {
    // SAFETY: this is the driver that the runtime has loaded, and each call writes one handle.
    unsafe {
        let api = cuda::Api::load(cuda::LIBRARY)?;
        let current_after_a_call = || {
            let mut context = null_mut();
            Device::get(0)?.memory_info()?;
            assert_eq!((api.cuCtxGetCurrent)(&mut context), cuda::CUDA_SUCCESS);
            Ok::<_, Error>(context)
        };
        assert!(current_after_a_call()?.is_null());

        let mut primary = null_mut();
        assert_eq!((api.cuDevicePrimaryCtxRetain)(&mut primary, 0), cuda::CUDA_SUCCESS);
        assert_eq!((api.cuCtxPushCurrent_v2)(primary), cuda::CUDA_SUCCESS);
        assert_eq!(current_after_a_call()?, primary);
        assert_eq!((api.cuCtxPopCurrent_v2)(&mut primary), cuda::CUDA_SUCCESS);
    }
    Ok(())
}

fn sum_the_table() -> Result<()> {
    let device = Device::get(0)?;
    let module = Module::load(device, include_bytes!("kernels/samples.hipfb"))?;
    let memory = Memory::pinned(device, 4, HostMallocFlags::empty())?;
    let (out, config) = (memory.as_ptr().cast::<u32>(), LaunchConfig::new([1; 3], [1; 3], 0));
    let (stream, pointers) = (device.null_stream()?, [from_ref(&out).cast()]);
    // SAFETY: the kernel writes the one word, which is read once it has finished.
    let sum = unsafe {
        stream.launch(&module.function("sum_table")?, &config, Arguments::Pointers(&pointers))?;
        stream.synchronize()?;
        out.read()
    };
    assert_eq!(sum, 100);
    Ok(())
}

fn a_later_process_translates_only_what_the_cache_lacks() -> Result<(), Failed> {
    let top = tempfile::tempdir()?;
    let folder = top.path().join("kernels");
    let translates = |mib: &str| -> Result<bool, Failed> {
        let mut child = Command::new(env::current_exe()?);
        child.envs([(ONLY_LAUNCH, "1"), ("HIP_DB", "1"), ("HIP_KERNEL_CACHE_SIZE", mib)]);
        let output = child.env("HIP_KERNEL_CACHE_DIR", &folder).output()?;
        let log = String::from_utf8(output.stderr)?;
        assert!(output.status.success(), "{log}");
        Ok(log.contains("`sum_table` is translated"))
    };
    assert!(translates("0")? && !folder.exists());
    assert!(translates("1")? && !translates("1")?);
    for entry in Vec::from_iter(fs::read_dir(&folder)?) {
        let path = entry?.path();
        let whole = fs::read(&path)?;
        fs::write(&path, &whole[..whole.len() - 1])?;
        assert!(translates("1")? && !translates("1")?);
    }
    Ok(())
}
