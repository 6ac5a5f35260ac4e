//! Calls that overlap another thread's, each in the order that would do harm.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hip_core::sys::{StreamCaptureMode, StreamFlags};
use hip_core::*;

use crate::support::*;

#[test]
fn a_function_that_is_found_as_its_module_is_unloaded_gets_no_live_handle() {
    let handle = Module::load(device(), SAMPLES).unwrap().into_handle();
    let function = Module::from_handle(handle).unwrap().function("step").unwrap();
    Module::destroy(handle).unwrap();
    assert_fails(Function::from_handle(function.handle()), Code::InvalidHandle, "not a function");
}

#[test]
fn a_capture_that_begins_as_its_stream_is_destroyed_does_not_stay_open() {
    let handle = stream().into_handle();
    let stream = Stream::from_handle(handle).unwrap();
    Stream::destroy(handle).unwrap();
    stream.begin_capture(StreamCaptureMode::Relaxed).unwrap();
    assert_fails(stream.confirm_capture(handle), Code::ContextIsDestroyed, "not a live stream");
    assert!(!stream.is_capturing());
}

#[test]
fn the_null_stream_follows_each_of_many_blocking_streams_each_time() {
    let (null, word) = (device().null_stream().unwrap(), upload(&stream(), &[0_u32]));
    let streams = [(); 40].map(|()| Stream::new(device(), StreamFlags::empty(), 0).unwrap());
    let mut due = 0_u32;
    for turn in 0..200_u32 {
        // Waiting for some takes them off the list of busy streams, which moves the others.
        let [first, second] = [7, 11].map(|stride| &streams[(turn * stride) as usize % 40]);
        for (stream, delay) in [(first, 200_u32), (null, 0)] {
            run(stream, &kernel("step"), &[arg(&word.as_ptr()), arg(&turn), arg(&delay)]);
            due = due.wrapping_mul(31).wrapping_add(turn);
        }
        second.synchronize().unwrap();
    }
    assert_eq!(read::<u32>(null, word.as_ptr(), 1), [due]);
}

/// NVIDIA's driver waits for every kernel before it loads or frees, and holds up launches meanwhile.
#[test]
fn loading_and_freeing_do_not_hold_up_the_launch_that_a_running_kernel_needs() {
    alone(&[], || {
        let (own, other, over) = (stream(), stream(), AtomicBool::new(false));
        let (word, scratch) = (upload(&own, &[0_u32]), upload(&other, &[0_u32]));
        let step = |stream: &Stream, function: &Function, word: &Memory| {
            run(stream, function, &[arg(&word.as_ptr()), arg(&1_u32), arg(&0_u32)]);
        };
        step(&own, &kernel("step"), &word);
        let steps = std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in 0..10 {
                    let module = Module::load(device(), SAMPLES).unwrap();
                    step(&other, &module.function("step").unwrap(), &scratch);
                    // Too large for the cache, so it goes back to the driver.
                    drop(Memory::device(device(), 64 << 20).unwrap());
                    other.synchronize().unwrap();
                }
                over.store(true, Relaxed);
            });
            let mut steps = 1;
            while !over.load(Relaxed) {
                let gate = Gate::close(&own);
                std::thread::sleep(std::time::Duration::from_millis(1));
                step(&own, &kernel("step"), &word);
                drop(gate);
                own.synchronize().unwrap();
                steps += 1;
            }
            steps
        });
        let due = (0..steps).fold(0_u32, |value, _| value.wrapping_mul(31).wrapping_add(1));
        assert_eq!(read::<u32>(&own, word.as_ptr(), 1), [due]);
    });
}
