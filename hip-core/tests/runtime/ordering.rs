//! The order that streams and events promise.

use hip_core::sys::{EventFlags, StreamFlags};
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

/// A value on the device, and what it is if every step has run in order.
struct Chain {
    memory: Memory,
    expected: u32,
}

impl Chain {
    fn new() -> Self {
        Self { memory: upload(&stream(), &[1_u32]), expected: 1 }
    }

    fn step(&mut self, stream: &Stream, add: u32, delay: u32) {
        run(stream, &kernel("step"), &[arg(&self.memory.as_ptr()), arg(&add), arg(&delay)]);
        self.expected = self.expected.wrapping_mul(31).wrapping_add(add);
    }

    fn holds(&self, stream: &Stream) -> bool {
        read::<u32>(stream, self.memory.as_ptr(), 1) == [self.expected]
    }
}

fn blocking() -> Stream {
    Stream::new(device(), StreamFlags::empty(), 0).unwrap()
}

fn event(flags: EventFlags) -> Event {
    Event::new(device(), flags).unwrap()
}

proptest! {
    #![proptest_config(seeded(30))]

    /// Stream 0 is the null stream, 1 to 3 block, and the rest do not. An event links two steps
    /// only where HIP promises no order without one.
    #[test]
    fn steps_keep_their_order_from_stream_to_stream(
        steps in prop::collection::vec((prop_oneof![0..4_usize, 0..9_usize], 0..2000_u32), 1..40),
    ) {
        let mut streams = vec![device().null_stream().unwrap().clone(), blocking(), blocking()];
        streams.push(device().per_thread_stream().unwrap());
        streams.extend((0..5).map(|_| stream()));
        let (mut chain, link, mut last) = (Chain::new(), event(EventFlags::DISABLE_TIMING), 0);
        for (next, delay) in steps {
            if !(last == next || last.min(next) == 0 && last.max(next) <= 3) {
                link.record(&streams[last]).unwrap();
                streams[next].wait_event(&link).unwrap();
            }
            chain.step(&streams[next], next as u32, delay);
            last = next;
        }
        prop_assert!(chain.holds(&streams[last]));
    }
}

#[test]
fn large_copies_keep_their_place_between_kernels() {
    let (stream, size) = (stream(), 1 << 20);
    let mut chain = Chain { memory: upload(&stream, &vec![1_u32; size / 4]), expected: 1 };
    for round in 0..20 {
        chain.step(&stream, round, 2000);
        let next = Memory::device(device(), size).unwrap();
        let copy = Copy3d::linear(next.as_ptr(), chain.memory.as_ptr(), size);
        // SAFETY: both sides are device memory.
        unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
        chain.memory = next;
    }
    assert!(chain.holds(&stream));
}

#[test]
fn threads_that_share_queues_lose_no_launch() {
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let (stream, mut chain) = (stream(), Chain::new());
                // More than a hardware queue holds.
                (0..5000).for_each(|add| chain.step(&stream, add, 0));
                assert!(chain.holds(&stream));
            });
        }
    });
}

#[test]
fn the_null_stream_waits_for_blocking_streams_and_no_others() {
    alone(&[], || {
        let (null, blocking, free) = (device().null_stream().unwrap(), blocking(), stream());
        let mut chain = Chain::new();
        chain.step(null, 1, 0);
        null.synchronize().unwrap();

        let gate = Gate::close(&free);
        chain.step(null, 2, 0);
        null.synchronize().unwrap();
        assert!(!free.is_done().unwrap());
        drop(gate);

        let gate = Gate::close(&blocking);
        assert!(!null.is_done().unwrap());
        drop(gate);
        null.synchronize().unwrap();
        assert!(blocking.is_done().unwrap() && chain.holds(null));
    });
}

#[test]
fn an_event_is_reached_with_its_work_and_not_the_work_after_it() {
    alone(&[], || {
        let stream = stream();
        let [start, middle, end] = [(); 3].map(|()| event(EventFlags::empty()));
        assert!(start.is_done().unwrap());
        assert_fails(end.elapsed_since(&start), Code::InvalidHandle, "never recorded");

        drop(Gate::close(&stream));
        start.record(&stream).unwrap();
        middle.record(&stream).unwrap();
        let gate = Gate::close(&stream);
        end.record(&stream).unwrap();
        middle.synchronize().unwrap();
        assert!(!end.is_done().unwrap());
        assert_fails(end.elapsed_since(&start), Code::NotReady, "not finished");

        std::thread::sleep(std::time::Duration::from_millis(20));
        drop(gate);
        end.synchronize().unwrap();
        assert!(stream.is_done().unwrap());
        // The gate held for 20 ms of real time, whatever the machine's load.
        assert!(end.elapsed_since(&middle).unwrap() > 15.0);
        assert!(start.elapsed_since(&end).unwrap() < -15.0);
        assert_eq!(end.elapsed_since(&end), Ok(0.0));
    });
}

#[test]
fn the_device_waits_for_the_work_of_a_dropped_stream() {
    let mut chain = Chain::new();
    chain.step(&stream(), 5, 100_000);
    device().synchronize().unwrap();
    assert!(chain.holds(&stream()));
}

#[test]
fn stale_and_foreign_handles_are_refused() {
    let (stream, event) = (stream().into_handle(), event(EventFlags::empty()).into_handle());
    assert_fails(Event::from_handle(stream.cast()), Code::InvalidHandle, "not a live event");
    assert_eq!(Stream::from_handle(stream).unwrap().flags(), StreamFlags::NON_BLOCKING);
    Stream::destroy(stream).unwrap();
    Event::destroy(event).unwrap();
    assert_fails(Stream::from_handle(stream), Code::ContextIsDestroyed, "not a live stream");
    assert_fails(Stream::destroy(std::ptr::null_mut()), Code::InvalidHandle, "null");
    assert_fails(Event::destroy(event), Code::ContextIsDestroyed, "not a live event");
}

#[test]
fn unknown_flags_are_refused_and_priorities_clamped() {
    let flags = StreamFlags::from_bits_retain(2);
    assert_fails(Stream::new(device(), flags, 0), Code::InvalidValue, "0x2");
    assert_fails(Event::new(device(), EventFlags::INTERPROCESS), Code::InvalidValue, "timing");
    let priority = |asked| Stream::new(device(), StreamFlags::empty(), asked).unwrap().priority();
    assert_eq!((priority(99), priority(-99)), Stream::PRIORITY_RANGE);
}
