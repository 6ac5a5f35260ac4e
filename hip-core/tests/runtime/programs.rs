//! Random programs of streams, events, host functions, values and threads, against a model of the
//! order that HIP promises.
//!
//! Each piece of work notes which flags are set, dawdles, and then sets its own. It must have seen
//! the flag of everything that the model puts before it.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use hip_core::sys::{EventFlags, HostMallocFlags, StreamFlags};
use hip_core::*;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::parking::apply;
use crate::support::*;

/// The null stream, then blocking ones, of which the first is the thread's own, then the others.
const STREAMS: usize = 8;
const BLOCKING: std::ops::Range<usize> = 1..4;
const EVENTS: usize = 3;
const LENGTH: usize = 60;

/// A set of a program's operations, by index.
type Set = u64;

#[derive(Clone, Copy, Debug)]
enum Op {
    Kernel {
        delay: u32,
    },
    Host {
        delay: u64,
    },
    Record(usize),
    Await(usize),
    /// Waits for a value that a later operation writes.
    Close {
        pinned: bool,
    },
    /// Writes the value of the oldest such wait.
    Open,
    /// Waits for the stream or an event, or checks that it is held.
    Check(Option<usize>),
}

fn program() -> impl Strategy<Value = Vec<(usize, Op)>> {
    let op = prop_oneof![
        4 => (0..500_u32).prop_map(|delay| Op::Kernel { delay }),
        3 => (0..300_u64).prop_map(|delay| Op::Host { delay }),
        3 => (0..EVENTS).prop_map(Op::Record),
        3 => (0..EVENTS).prop_map(Op::Await),
        1 => any::<bool>().prop_map(|pinned| Op::Close { pinned }),
        2 => Just(Op::Open),
        1 => prop::option::of(0..EVENTS).prop_map(Op::Check),
    ];
    prop::collection::vec((0..STREAMS, op), 1..LENGTH)
}

/// A word of pinned memory for each operation.
struct Flags(Memory);

impl Flags {
    fn new() -> Self {
        let flags = Self(Memory::pinned(device(), 4 * LENGTH, HostMallocFlags::empty()).unwrap());
        flags.words().iter().for_each(|word| word.store(0, SeqCst));
        flags
    }

    fn words(&self) -> &[AtomicU32] {
        // SAFETY: the memory is pinned, aligned and of that size.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), LENGTH) }
    }

    fn set(&self) -> Set {
        nonzero(self.words().iter().map(|word| word.load(SeqCst)))
    }
}

fn nonzero(words: impl Iterator<Item = u32>) -> Set {
    words.enumerate().map(|(index, word)| Set::from(word != 0) << index).sum()
}

fn word(memory: &Memory, index: usize) -> *mut c_void {
    memory.as_ptr().wrapping_byte_add(4 * index)
}

/// What HIP promises.
struct Model {
    streams: [Set; STREAMS],
    events: [Option<Set>; EVENTS],
    /// What each operation follows.
    before: [Set; LENGTH],
    /// The operations that have a flag.
    work: Set,
    /// The waits whose value nothing writes yet.
    closed: Set,
}

impl Model {
    /// What the stream's next operation follows.
    fn next(&self, stream: usize) -> Set {
        let others = match stream {
            0 => BLOCKING,
            _ if BLOCKING.contains(&stream) => 0..1,
            _ => 0..0,
        };
        others.fold(self.streams[stream], |set, other| set | self.streams[other])
    }

    fn add(&mut self, stream: usize, index: usize, also_after: Set) {
        self.before[index] = self.next(stream) | also_after;
        self.streams[stream] = self.before[index] | 1 << index;
    }

    /// `set`, and all that it follows.
    fn closure(&self, set: Set) -> Set {
        let members = (0..LENGTH).filter(|index| set >> index & 1 == 1);
        let wider = members.fold(set, |set, index| set | self.before[index]);
        if wider == set { set } else { self.closure(wider) }
    }
}

/// Runs a program. Unless it is `alone`, other programs hold up its streams through the null stream,
/// so it waits for nothing, and none of its streams ends a wait.
fn check(program: &[(usize, Op)], alone: bool) {
    let (side, own) = (stream(), device().per_thread_stream().unwrap());
    let mut streams = vec![device().null_stream().unwrap().clone(), own];
    streams.resize_with(BLOCKING.end, || Stream::new(device(), StreamFlags::empty(), 0).unwrap());
    streams.resize_with(STREAMS, stream);
    let events = [EventFlags::empty(), EventFlags::DISABLE_TIMING, EventFlags::BLOCKING_SYNC]
        .map(|flags| Event::new(device(), flags).unwrap());
    let (flags, pinned_gates) = (Arc::new(Flags::new()), Flags::new());
    let device_gates = upload(&side, &[0_u32; LENGTH]);
    let gate = |index: usize| match program[index].1 {
        Op::Close { pinned: true } => word(&pinned_gates.0, index),
        _ => word(&device_gates, index),
    };
    let open = |stream, index| apply(stream, ValueOp::write(gate(index), Word::U32(1)));
    let seen_on_device = upload(&side, &[0_u32; LENGTH * LENGTH]);
    let seen_on_host = Arc::new([(); LENGTH].map(|()| AtomicU64::new(0)));
    let (streams_at_first, before) = ([0; STREAMS], [0; LENGTH]);
    let mut model =
        Model { streams: streams_at_first, events: [None; EVENTS], before, work: 0, closed: 0 };

    for (index, &(on, op)) in program.iter().enumerate() {
        let stream = &streams[on];
        match op {
            Op::Kernel { delay } => {
                let row = word(&seen_on_device, index * LENGTH);
                let look = Copy3d::linear(row, flags.0.as_ptr(), 4 * LENGTH);
                // SAFETY: the host uses the flags only atomically.
                unsafe { stream.copy(&look, Completion::Async) }.unwrap();
                let flag = word(&flags.0, index);
                run(stream, &kernel("step"), &[arg(&flag), arg(&1_u32), arg(&delay)]);
                model.work |= 1 << index;
                model.add(on, index, 0);
            }
            Op::Host { delay } => {
                let (flags, seen) = (flags.clone(), seen_on_host.clone());
                let work = move |_| {
                    seen[index].store(flags.set(), SeqCst);
                    std::thread::sleep(Duration::from_micros(delay));
                    flags.words()[index].store(1, SeqCst);
                };
                stream.on_host(work).unwrap();
                model.work |= 1 << index;
                model.add(on, index, 0);
            }
            Op::Record(event) => {
                events[event].record(stream).unwrap();
                model.add(on, index, 0);
                model.events[event] = Some(model.streams[on]);
            }
            Op::Await(event) => {
                stream.wait_event(&events[event]).unwrap();
                model.events[event].into_iter().for_each(|set| model.add(on, index, set));
            }
            Op::Close { .. } => {
                apply(stream, ValueOp::wait(gate(index), Comparison::AtLeast, Word::U32(1), !0));
                model.closed |= 1 << index;
                model.add(on, index, 0);
            }
            Op::Open if model.closed != 0 => {
                let oldest = model.closed.trailing_zeros() as usize;
                if alone && model.closure(model.next(on)) & model.closed == 0 {
                    open(stream, oldest);
                    model.add(on, index, 0);
                    model.before[oldest] |= model.streams[on];
                } else {
                    open(&side, oldest);
                }
                model.closed &= !(1 << oldest);
            }
            Op::Check(event) if alone => {
                let set = model.closure(match event {
                    Some(event) => model.events[event].unwrap_or(0),
                    None if on == 0 => model.next(0),
                    None => model.streams[on],
                });
                let event = event.map(|event| &events[event]);
                let is_free = set & model.closed == 0;
                if is_free {
                    event.map_or_else(|| stream.synchronize(), Event::synchronize).unwrap();
                    assert_eq!(set & model.work & !flags.set(), 0, "at operation {index}");
                }
                assert_eq!(event.map_or_else(|| stream.is_done(), Event::is_done), Ok(is_free));
            }
            Op::Open | Op::Check(_) => {}
        }
    }
    (0..LENGTH).filter(|index| model.closed >> index & 1 == 1).for_each(|index| open(&side, index));
    device().synchronize().unwrap();

    assert_eq!(flags.set(), model.work);
    let rows = read::<u32>(&side, seen_on_device.as_ptr(), LENGTH * LENGTH);
    for index in (0..LENGTH).filter(|index| model.work >> index & 1 == 1) {
        let row = rows[index * LENGTH..][..LENGTH].iter().copied();
        let seen = nonzero(row) | seen_on_host[index].load(SeqCst);
        let missed = model.closure(model.before[index]) & model.work & !seen;
        assert_eq!(missed, 0, "operation {index} overtook others in {program:?}");
    }
}

#[test]
fn a_random_program_keeps_the_promised_order() {
    alone(&[], || {
        let one = |program: Vec<_>| {
            check(&program, true);
            Ok(())
        };
        TestRunner::new(seeded(150)).run(&program(), one).unwrap();
    });
}

#[test]
fn random_programs_on_several_threads_keep_the_promised_order() {
    alone(&[], || {
        let together = |programs: [Vec<_>; 4]| {
            std::thread::scope(|scope| {
                programs.iter().for_each(|program| _ = scope.spawn(|| check(program, false)));
            });
            Ok(())
        };
        TestRunner::new(seeded(30)).run(&[(); 4].map(|()| program()), together).unwrap();
    });
}
