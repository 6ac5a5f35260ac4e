//! What the tests share.

use std::ffi::c_void;
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::Pod;
use hip_core::sys::{HostMallocFlags, StreamFlags};
use hip_core::*;
use proptest::test_runner::{Config, RngSeed};

pub(crate) static SAMPLES: &[u8] = include_bytes!("../kernels/samples.hipfb");
pub(crate) const ONE_THREAD: LaunchConfig = LaunchConfig::new([1; 3], [1; 3], 0);

pub(crate) fn device() -> Device {
    Device::get(0).unwrap()
}

/// A stream that the other tests' work does not hold up.
pub(crate) fn stream() -> Stream {
    Stream::new(device(), StreamFlags::NON_BLOCKING, 0).unwrap()
}

pub(crate) fn kernel(name: &str) -> Function {
    static MODULE: LazyLock<Module> = LazyLock::new(|| Module::load(device(), SAMPLES).unwrap());
    MODULE.function(name).unwrap()
}

pub(crate) fn arg<T>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

/// Launches a sample kernel on one thread.
pub(crate) fn run(stream: &Stream, function: &Function, arguments: &[*const c_void]) {
    // SAFETY: each test passes what its kernel expects.
    unsafe { stream.launch(function, &ONE_THREAD, Arguments::Pointers(arguments)) }.unwrap();
}

pub(crate) fn write<T: Pod>(stream: &Stream, to: *mut c_void, values: &[T]) {
    let copy = Copy3d::linear(to, values.as_ptr().cast(), size_of_val(values));
    // SAFETY: the source is a slice of that size.
    unsafe { stream.copy(&copy, Completion::Blocking) }.unwrap();
}

pub(crate) fn read<T: Pod>(stream: &Stream, from: *const c_void, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    let copy = Copy3d::linear(values.as_mut_ptr().cast(), from, size_of_val(&values[..]));
    // SAFETY: the destination is a vector of that size.
    unsafe { stream.copy(&copy, Completion::Blocking) }.unwrap();
    values
}

pub(crate) fn upload<T: Pod>(stream: &Stream, values: &[T]) -> Memory {
    let memory = Memory::device(stream.device(), size_of_val(values)).unwrap();
    write(stream, memory.as_ptr(), values);
    memory
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T>, code: Code, words: &str) {
    let Err(error) = result else { panic!("expected {code:?}, but the call succeeded") };
    assert!(error.code() == code && error.message().contains(words), "got {error}");
}

/// The same `cases` on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(7);
    Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

/// Holds a stream busy until it is dropped.
pub(crate) struct Gate(Memory);

impl Gate {
    pub(crate) fn close(stream: &Stream) -> Self {
        let gate = Self(Memory::pinned(device(), 4, HostMallocFlags::empty()).unwrap());
        gate.set(0);
        run(stream, &kernel("wait_for"), &[arg(&gate.0.as_ptr())]);
        gate
    }

    fn set(&self, value: u32) {
        // SAFETY: the memory is pinned and aligned, and the kernel reads it atomically.
        unsafe { AtomicU32::from_ptr(self.0.as_ptr().cast()) }.store(value, Ordering::Release);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.set(1);
    }
}

/// Runs the calling test's `body` in a process of its own, with `variables` set, and returns what
/// it printed on standard error. Inside that process, it returns `None`.
pub(crate) fn alone(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const CHILD: &str = "HIP_CORE_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        body();
        return None;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    Some(stderr)
}
