//! How streams share hardware queues, and the switches that change how they wait.

use std::collections::HashSet;
use std::time::Duration;

use hip_core::sys::{EventFlags, HostMallocFlags};
use hip_core::*;

use crate::parking::{apply, hold, step};
use crate::support::*;

const SOFT: (&str, &str) = ("HIP_BACKEND", "soft");

#[test]
fn thousands_of_streams_share_four_queues() {
    alone(&[SOFT], || {
        let streams: Vec<_> = (0..3000).map(|_| stream()).collect();
        let queues: HashSet<_> = streams.iter().map(|stream| stream.native().as_ptr()).collect();
        assert_eq!(queues.len(), 4);
        assert_eq!(streams.iter().map(Stream::id).collect::<HashSet<_>>().len(), 3000);
    });
}

#[test]
fn three_busy_streams_leave_a_queue_for_all_the_others() {
    alone(&[SOFT], || {
        let streams: Vec<_> = (0..200).map(|_| stream()).collect();
        let word = upload(&streams[0], &[0_u32]);
        // These start out in the same queue.
        let busy = [0, 4, 8].map(|index| &streams[index]);
        let _gates = busy.map(Gate::close);
        for stream in &streams[9..] {
            step(stream, &word, 1);
            stream.synchronize().unwrap();
        }
        assert_eq!(HashSet::from(busy.map(|stream| stream.native().as_ptr())).len(), 3);
    });
}

#[test]
fn the_first_query_can_see_that_work_has_ended() {
    alone(&[], || {
        let (stream, word) = (stream(), upload(&stream(), &[0_u32]));
        // A loaded machine may keep the device from answering in time, but not every time.
        assert!((0..100).any(|_| {
            stream.synchronize().unwrap();
            step(&stream, &word, 1);
            std::thread::sleep(Duration::from_millis(10));
            stream.is_done().unwrap()
        }));
    });
}

#[test]
fn launch_blocking_finishes_every_command_but_those_behind_a_wait_for_a_value() {
    alone(&[("HIP_LAUNCH_BLOCKING", "1")], || {
        let (first, second) = (stream(), stream());
        let word = Memory::pinned(device(), 4, HostMallocFlags::empty()).unwrap();
        // SAFETY: the memory is pinned, and each command has finished when it is read.
        let value = || unsafe { word.as_ptr().cast::<u32>().read_volatile() };
        apply(&first, ValueOp::write(word.as_ptr(), Word::U32(1)));
        assert_eq!(value(), 1);
        run(&first, &kernel("step"), &[arg(&word.as_ptr()), arg(&2_u32), arg(&20_000_u32)]);
        assert_eq!(value(), 33);

        apply(&first, ValueOp::wait(word.as_ptr(), Comparison::Equal, Word::U32(0), !0));
        step(&first, &word, 4);
        apply(&second, ValueOp::write(word.as_ptr(), Word::U32(0)));
        first.synchronize().unwrap();
        assert_eq!(value(), 4);
    });
}

/// Queues a copy and a kernel behind a busy kernel, and says on standard error when a call returns.
fn copy_and_launch_while_busy() {
    let (stream, [to, from]) = (stream(), [1_u32, 2].map(|value| upload(&stream(), &[value])));
    let copy = Copy3d::linear(to.as_ptr(), from.as_ptr(), 4);
    // SAFETY: both sides are device memory.
    let copy = || unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
    copy();
    step(&stream, &to, 0);
    stream.synchronize().unwrap();

    let gate = Gate::close(&stream);
    eprintln!("busy");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(500));
            eprintln!("opening");
            drop(gate);
        });
        copy();
        eprintln!("copied");
        step(&stream, &to, 3);
        eprintln!("launched");
    });
    assert_eq!(read::<u32>(&stream, to.as_ptr(), 1), [65]);
}

fn assert_lines(variables: &[(&str, &str)], expected: [&str; 3]) {
    if let Some(printed) = alone(variables, copy_and_launch_while_busy) {
        let after = printed.lines().skip_while(|&line| line != "busy");
        assert_eq!(after.filter(|line| expected.contains(line)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn dependencies_are_the_devices_to_keep() {
    assert_lines(&[], ["copied", "launched", "opening"]);
}

#[test]
fn a_switch_makes_a_kernel_wait_on_the_host_for_a_copy() {
    assert_lines(&[("HIP_DISABLE_HW_KERNEL_DEP", "1")], ["copied", "opening", "launched"]);
}

#[test]
fn a_switch_makes_a_copy_wait_on_the_host_for_earlier_work() {
    assert_lines(&[("HIP_DISABLE_HW_COPY_DEP", "1")], ["opening", "copied", "launched"]);
}

#[test]
fn the_pool_of_signals_grows_only_past_what_a_stream_starts_with() {
    let growth = |signals| {
        let printed = alone(&[SOFT, ("HIP_DB", "16"), ("HIP_STREAM_SIGNALS", signals)], || {
            let stream = stream();
            let events = [(); 60].map(|()| Event::new(device(), EventFlags::empty()).unwrap());
            events.iter().for_each(|event| event.record(&stream).unwrap());
        })?;
        Some(printed.matches("hip: signal: none is spare").count())
    };
    if let Some(from_none) = growth("0") {
        assert!(from_none > 40);
        assert_eq!([growth("30"), growth("60")], [Some(from_none - 30), Some(0)]);
    }
}

#[test]
fn the_sync_topic_tells_of_parking_order_and_waits() {
    let printed = alone(&[("HIP_DB", "2")], || {
        let (null, own) = (device().null_stream().unwrap(), device().per_thread_stream().unwrap());
        let held = hold(null);
        own.on_host(|_| std::thread::sleep(Duration::from_millis(200))).unwrap();
        drop(held);
        own.synchronize().unwrap();
    });
    for words in ["is parked", "follows null stream 1", "the host waits for command 1 of blocking"]
    {
        let has = |line: &str| line.starts_with("hip: sync: ") && line.contains(words);
        assert!(printed.as_ref().is_none_or(|printed| printed.lines().any(has)), "{printed:?}");
    }
}
