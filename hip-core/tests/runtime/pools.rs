//! Pools against a model of stream order.

use std::ops::Range;
use std::os::fd::AsFd;

use hip_core::sys::{
    EventFlags, MemAccessFlags, MemAllocationHandleType, MemAllocationType, MemLocationType,
    MemPoolAttr, hipMemLocation, hipMemPoolProps,
};
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

const STREAMS: usize = 3;
const MIB: usize = 1 << 20;

#[derive(Clone, Debug)]
enum Step {
    Allocate {
        stream: usize,
        size: usize,
    },
    Free {
        which: usize,
    },
    Follow {
        stream: usize,
        other: usize,
    },
    /// Holds the stream until the case ends, so that no later free of its can be reached.
    Block {
        stream: usize,
    },
    Trim,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let size = prop_oneof![1..2000_usize, 1..MIB, MIB..3 * MIB];
    let step = prop_oneof![
        8 => (0..STREAMS, size).prop_map(|(stream, size)| Step::Allocate { stream, size }),
        8 => any::<usize>().prop_map(|which| Step::Free { which }),
        2 => (0..STREAMS, 0..STREAMS).prop_map(|(stream, other)| Step::Follow { stream, other }),
        1 => (0..STREAMS).prop_map(|stream| Step::Block { stream }),
        1 => Just(Step::Trim),
    ];
    prop::collection::vec(step, 1..120)
}

fn range(memory: &Memory) -> Range<usize> {
    memory.as_ptr().addr()..memory.as_ptr().addr() + memory.size()
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn allocate(pool: &Pool, stream: &Stream, size: usize) -> Result<Memory> {
    // SAFETY: the tests use memory only on the stream that allocated it.
    unsafe { pool.allocate(stream, size) }
}

fn free(memory: Memory, stream: &Stream) {
    // SAFETY: as above.
    unsafe { memory.free_after(stream) }.unwrap();
}

fn follow(stream: &Stream, other: &Stream) {
    let event = Event::new(device(), EventFlags::DISABLE_TIMING).unwrap();
    event.record(other).unwrap();
    stream.wait_event(&event).unwrap();
}

/// Holds `stream` on the host until the result is dropped.
fn block(stream: &Stream) -> std::sync::mpsc::Sender<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    stream.on_host(move |_| _ = receiver.recv()).unwrap();
    sender
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_block_overlaps_a_live_one_or_is_reused_before_its_stream_order_allows(steps in steps()) {
        let (pool, streams) = (Pool::new(device(), None).unwrap(), [(); STREAMS].map(|()| stream()));
        // For each stream, the latest step of every stream that it is ordered after.
        let mut clocks = [[0; STREAMS]; STREAMS];
        let mut blocked = [false; STREAMS];
        let (mut live, mut pending, mut gates) = (Vec::<(Memory, usize)>::new(), Vec::new(), Vec::new());
        for (now, step) in (1..).zip(steps) {
            match step {
                Step::Allocate { stream, size } => {
                    let memory = allocate(&pool, &streams[stream], size).unwrap();
                    let new = range(&memory);
                    prop_assert!(new.start.is_multiple_of(512) && new.len() == size);
                    prop_assert!(live.iter().all(|(other, _)| !overlap(&new, &range(other))));
                    for &(ref old, by, when) in &pending {
                        let ordered: &[usize; STREAMS] = &clocks[stream];
                        prop_assert!(!overlap(&new, old) || ordered[by] >= when, "at step {}", now);
                    }
                    live.push((memory, stream));
                }
                Step::Free { which } if !live.is_empty() => {
                    let (memory, stream) = live.swap_remove(which % live.len());
                    clocks[stream][stream] = now;
                    if blocked[stream] {
                        pending.push((range(&memory), stream, now));
                    }
                    free(memory, &streams[stream]);
                }
                Step::Free { .. } => {}
                Step::Follow { stream, other } => {
                    follow(&streams[stream], &streams[other]);
                    clocks[stream] = std::array::from_fn(|i| clocks[stream][i].max(clocks[other][i]));
                    blocked[stream] |= blocked[other];
                }
                Step::Block { stream } => {
                    gates.push(block(&streams[stream]));
                    blocked[stream] = true;
                }
                Step::Trim => pool.trim(0),
            }
            let used = live.iter().map(|(memory, _)| memory.size() as u64).sum::<u64>();
            prop_assert_eq!(pool.attribute(MemPoolAttr::UsedMemCurrent), Ok(used));
        }
        drop(gates);
        live.into_iter().for_each(|(memory, stream)| free(memory, &streams[stream]));
        streams.iter().for_each(|stream| stream.synchronize().unwrap());
        pool.trim(0);
        prop_assert_eq!(pool.attribute(MemPoolAttr::ReservedMemCurrent), Ok(0));
    }
}

#[test]
fn a_block_can_span_memory_that_is_ready_and_memory_that_its_stream_has_freed() {
    let (pool, stream) = (Pool::new(device(), None).unwrap(), stream());
    let _gate = block(&stream);
    let first = allocate(&pool, &stream, MIB).unwrap();
    let start = first.as_ptr();
    free(first, &stream);
    assert_eq!(allocate(&pool, &stream, 2 * MIB).unwrap().as_ptr(), start);
}

#[test]
fn idle_pool_memory_is_given_back_before_any_allocation_fails() {
    alone(&[("HIP_BACKEND", "soft")], || {
        let (stream, most) = (stream(), device().memory_info().unwrap().total / 4 * 3);
        let pools = [(); 2].map(|()| Pool::new(device(), None).unwrap());
        let reserved = |pool: &Pool| pool.attribute(MemPoolAttr::ReservedMemCurrent).unwrap();
        for pool in &pools {
            pool.set_attribute(MemPoolAttr::ReleaseThreshold, u64::MAX).unwrap();
            free(allocate(pool, &stream, most).unwrap(), &stream);
        }
        assert!(reserved(&pools[0]) == 0 && reserved(&pools[1]) >= most as u64);
        let _plain = Memory::device(device(), most).unwrap();
        assert_eq!(reserved(&pools[1]), 0);

        let before = device().memory_info().unwrap();
        assert_fails(allocate(&pools[0], &stream, most), Code::OutOfMemory, "no room");
        assert_eq!(pools[0].attribute(MemPoolAttr::UsedMemCurrent), Ok(0));
        assert!(reserved(&pools[0]) == 0 && device().memory_info().unwrap() == before);
    });
}

#[test]
fn an_imported_pool_has_the_access_that_peers_had_at_its_export() {
    use MemAccessFlags::{None, Read, ReadWrite};
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "4")], || {
        let devices = [0, 1, 2, 3].map(|ordinal| Device::get(ordinal).unwrap());
        let properties = hipMemPoolProps {
            allocType: MemAllocationType::Pinned.into(),
            handleTypes: MemAllocationHandleType::PosixFileDescriptor.into(),
            location: hipMemLocation { type_: MemLocationType::Device.into(), id: 1 },
            ..Default::default()
        };
        let pool = Pool::with_properties(&properties).unwrap();
        pool.set_access(&[(devices[0], Read), (devices[3], ReadWrite)]).unwrap();
        let descriptor = pool.export().unwrap();
        pool.set_access(&[(devices[2], ReadWrite)]).unwrap();

        let imported = Pool::import(descriptor.as_fd()).unwrap();
        assert_eq!(imported.device(), devices[1]);
        assert_eq!(devices.map(|user| imported.access(user)), [Read, ReadWrite, None, ReadWrite]);
    });
}
