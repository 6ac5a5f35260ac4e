//! Streams that wait for the host or for a value, and what they hold up.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hip_core::sys::{EventFlags, HostMallocFlags, StreamFlags};
use hip_core::*;

use crate::support::*;

/// Blocks a stream in a host function until the result is dropped.
pub(crate) fn hold(stream: &Stream) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    stream.on_host(move |_| _ = receiver.recv()).unwrap();
    sender
}

pub(crate) fn apply(stream: &Stream, operation: ValueOp) {
    // SAFETY: the tests use pinned words atomically.
    unsafe { stream.apply(&[operation]) }.unwrap();
}

/// Multiplies a word by 31 and adds to it.
pub(crate) fn step(stream: &Stream, word: &Memory, add: u32) {
    run(stream, &kernel("step"), &[arg(&word.as_ptr()), arg(&add), arg(&0_u32)]);
}

fn pinned_word() -> Memory {
    let memory = Memory::pinned(device(), 4, HostMallocFlags::empty()).unwrap();
    atomic(&memory).store(0, Ordering::Release);
    memory
}

fn atomic(pinned: &Memory) -> &AtomicU32 {
    // SAFETY: the memory is pinned and aligned.
    unsafe { AtomicU32::from_ptr(pinned.as_ptr().cast()) }
}

#[test]
fn a_blocked_host_function_holds_up_no_other_stream() {
    let streams: Vec<_> = (0..20).map(|_| stream()).collect();
    let words: Vec<_> = streams.iter().map(|stream| upload(stream, &[1_u32])).collect();
    let mut holds: Vec<_> = streams.iter().map(hold).collect();
    streams.iter().zip(&words).for_each(|(stream, word)| step(stream, word, 2));
    for (stream, word) in streams.iter().zip(&words).rev() {
        assert!(!stream.is_done().unwrap());
        assert_eq!(read::<u32>(&crate::support::stream(), word.as_ptr(), 1), [1]);
        holds.pop();
        assert_eq!(read::<u32>(stream, word.as_ptr(), 1), [33]);
    }
}

#[test]
fn a_parked_launch_keeps_its_module_its_arguments_and_its_memory() {
    let (stream, total) = (stream(), upload(&stream(), &[0_u32]));
    let held = hold(&stream);
    let add_ends = Module::load(device(), SAMPLES).unwrap().function("add_ends").unwrap();
    let mut large = [0_u32; 900];
    for round in 1..=100 {
        (large[0], large[899]) = (round, 1000);
        run(&stream, &add_ends, &[arg(&total.as_ptr()), arg(&large)]);
    }
    let source = upload(&crate::support::stream(), &[7_u32]);
    let copied = Memory::device(device(), 4).unwrap();
    let copy = Copy3d::linear(copied.as_ptr(), source.as_ptr(), 4);
    // SAFETY: both sides are device memory.
    unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
    drop((add_ends, source));
    let _reuse = upload(&crate::support::stream(), &[8_u32]);
    drop(held);
    assert_eq!(read::<u32>(&stream, total.as_ptr(), 1), [105_050]);
    assert_eq!(read::<u32>(&stream, copied.as_ptr(), 1), [7]);
}

#[test]
fn pageable_uploads_behind_a_parked_stream_return_with_their_source_read() {
    let (stream, size) = (stream(), 24 << 20);
    let (memory, held) = (Memory::device(device(), size).unwrap(), hold(&stream));
    let mut source = vec![5_u8; size];
    for (bytes, times) in [(size, 1), (100, 200)] {
        let copy = Copy3d::linear(memory.as_ptr(), source.as_ptr().cast(), bytes);
        // SAFETY: the source is a vector of at least that size.
        (0..times).for_each(|_| unsafe { stream.copy(&copy, Completion::Async) }.unwrap());
    }
    source.fill(6);
    drop(held);
    assert!(read::<u8>(&stream, memory.as_ptr(), size) == vec![5; size]);
}

#[test]
fn sixty_four_waiting_streams_are_released_by_a_sixty_fifth() {
    let releaser = stream();
    let streams: Vec<_> = (0..64).map(|_| stream()).collect();
    let results: Vec<_> = streams.iter().map(|_| upload(&releaser, &[0_u32])).collect();
    for (round, is_pinned) in [true, false, true, false, true].into_iter().enumerate() {
        let flag = if is_pinned { pinned_word() } else { upload(&releaser, &[0_u32]) };
        for (stream, result) in streams.iter().zip(&results) {
            apply(stream, ValueOp::wait(flag.as_ptr(), Comparison::Equal, Word::U32(9), !0));
            apply(stream, ValueOp::write(result.as_ptr(), Word::U32(round as u32 + 1)));
        }
        std::thread::sleep(Duration::from_millis(5));
        assert!(streams.iter().all(|stream| !stream.is_done().unwrap()));
        assert_eq!(read::<u32>(&releaser, results[0].as_ptr(), 1), [round as u32]);
        match round {
            0 | 1 => apply(&releaser, ValueOp::write(flag.as_ptr(), Word::U32(9))),
            2 | 3 => step(&releaser, &flag, 9),
            _ => atomic(&flag).store(9, Ordering::Release),
        }
        for (stream, result) in streams.iter().zip(&results) {
            assert_eq!(read::<u32>(stream, result.as_ptr(), 1), [round as u32 + 1]);
        }
    }
}

#[test]
fn values_and_events_order_the_streams_of_two_devices() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")], || {
        let other = || Stream::new(Device::get(1).unwrap(), StreamFlags::NON_BLOCKING, 0).unwrap();
        let (waiter, writer, near) = (other(), other(), stream());
        let (flag, result) = (upload(&near, &[0_u64]), upload(&near, &[1_u32]));
        let held = hold(&writer);
        apply(&waiter, ValueOp::wait(flag.as_ptr(), Comparison::Equal, Word::U64(5 << 32), !0));
        apply(&writer, ValueOp::write(flag.as_ptr(), Word::U64(5 << 32)));
        let event = Event::new(waiter.device(), EventFlags::empty()).unwrap();
        event.record(&waiter).unwrap();
        near.wait_event(&event).unwrap();
        step(&near, &result, 2);
        assert!(!near.is_done().unwrap());
        drop(held);
        assert_eq!(read::<u32>(&near, result.as_ptr(), 1), [33]);
    });
}

#[test]
fn running_out_of_memory_does_not_wait_for_a_value() {
    alone(&[("HIP_BACKEND", "soft")], || {
        let (stream, flag) = (stream(), pinned_word());
        let most = device().memory_info().unwrap().total / 3 * 2;
        apply(&stream, ValueOp::wait(flag.as_ptr(), Comparison::Equal, Word::U32(1), !0));
        drop(Memory::device(device(), most).unwrap());
        assert_fails(Memory::device(device(), most), Code::OutOfMemory, "");
        atomic(&flag).store(1, Ordering::Release);
        stream.synchronize().unwrap();
        Memory::device(device(), most).unwrap();
    });
}

#[test]
fn a_batch_with_one_bad_operation_does_nothing() {
    let (stream, memory) = (stream(), upload(&stream(), &[0_u32; 3]));
    let at = |offset| memory.as_ptr().wrapping_byte_add(offset);
    for (bad, words) in [(at(8), "8 bytes from offset 8"), (at(4), "multiple"), (at(12), "any")] {
        let batch = [ValueOp::write(at(0), Word::U32(1)), ValueOp::write(bad, Word::U64(1))];
        // SAFETY: the words are in device memory.
        assert_fails(unsafe { stream.apply(&batch) }, Code::InvalidValue, words);
    }
    assert_eq!(read::<u32>(&stream, memory.as_ptr(), 3), [0; 3]);
}

#[test]
fn a_wait_keeps_the_place_that_its_event_had() {
    let (first, second, waiter) = (stream(), stream(), stream());
    let [start, event] = [(); 2].map(|()| Event::new(device(), EventFlags::empty()).unwrap());
    start.record(&first).unwrap();
    let (holding_first, holding_second) = (hold(&first), hold(&second));
    event.record(&first).unwrap();
    assert_fails(event.elapsed_since(&start), Code::NotReady, "not finished");
    waiter.wait_event(&event).unwrap();
    event.record(&second).unwrap();
    assert!(!waiter.is_done().unwrap());
    drop(holding_first);
    waiter.synchronize().unwrap();
    assert!(!event.is_done().unwrap());
    drop(holding_second);
    event.synchronize().unwrap();
    assert!(event.elapsed_since(&start).is_ok());
}

#[test]
fn a_host_function_that_waits_for_its_own_stream_gets_an_error() {
    let (stream, (sender, receiver)) = (stream(), mpsc::channel());
    let own = stream.clone();
    stream.on_host(move |_| sender.send(own.synchronize()).unwrap()).unwrap();
    assert_fails(receiver.recv().unwrap(), Code::IllegalState, "its own");
}

#[test]
fn a_fault_ends_waits_for_values_and_reaches_host_functions() {
    alone(&[], || {
        let (waiter, faulty, flag) = (stream(), stream(), pinned_word());
        apply(&waiter, ValueOp::wait(flag.as_ptr(), Comparison::Equal, Word::U32(1), !0));
        let (sender, receiver) = mpsc::channel();
        waiter.on_host(move |earlier| sender.send(earlier).unwrap()).unwrap();
        run(&faulty, &kernel("step"), &[arg(&0x1000_usize), arg(&0_u32), arg(&0_u32)]);
        assert_fails(faulty.synchronize(), Code::IllegalAddress, "");
        assert_fails(receiver.recv().unwrap(), Code::IllegalAddress, "");
        assert_fails(waiter.synchronize(), Code::IllegalAddress, "");
    });
}

#[test]
fn the_device_waits_for_the_host_functions_of_a_dropped_stream() {
    alone(&[], || {
        let count = Arc::new(AtomicU32::new(0));
        for _ in 0..300 {
            let (count, stream) = (count.clone(), Stream::new(device(), StreamFlags::empty(), 0));
            let slowly = move |_| {
                std::thread::sleep(Duration::from_millis(5));
                count.fetch_add(1, Ordering::Relaxed);
            };
            stream.unwrap().on_host(slowly).unwrap();
        }
        device().synchronize().unwrap();
        assert_eq!(count.load(Ordering::Relaxed), 300);
    });
}

#[test]
fn a_process_sleeps_once_its_work_has_ended() {
    fn processor_time() -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it writes one `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
    alone(&[], || {
        let (waiter, writer, flag) = (stream(), stream(), upload(&stream(), &[0_u32]));
        apply(&waiter, ValueOp::wait(flag.as_ptr(), Comparison::And, Word::U32(2), !0));
        waiter.on_host(drop).unwrap();
        step(&writer, &flag, 2);
        device().synchronize().unwrap();
        std::thread::sleep(Duration::from_millis(100));
        let before = processor_time();
        std::thread::sleep(Duration::from_secs(1));
        let used = processor_time() - before;
        assert!(used < Duration::from_millis(10), "{used:?}");
    });
}
