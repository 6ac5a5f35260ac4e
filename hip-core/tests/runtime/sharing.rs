//! Memory that the host and the devices share: registered and managed.

use std::ffi::c_void;

use hip_core::sys::{HostRegisterFlags, MemRangeAttribute, MemoryAdvise, PointerAttribute};
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

const PAGE: usize = 4096;
const PAGES: usize = 8;

/// A start and a size within `limit` bytes.
fn range(limit: usize) -> impl Strategy<Value = (usize, usize)> {
    (0..limit).prop_flat_map(move |start| (Just(start), 1..=limit - start))
}

fn step(stream: &Stream, value: *mut c_void, add: u32) {
    run(stream, &kernel("step"), &[arg(&value), arg(&add), arg(&0_u32)]);
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn a_range_attribute_is_what_all_its_pages_agree_on(
        steps in prop::collection::vec((0..9_usize, range(PAGES * PAGE), range(PAGES * PAGE)), 1..25),
    ) {
        use MemRangeAttribute::*;
        use MemoryAdvise::*;
        let (stream, memory) = (stream(), Memory::managed(device(), PAGES * PAGE).unwrap());
        let (gpu, host) = (Location::Device(device()), Location::Host);
        // Each attribute, and its value when the pages disagree or have no advice.
        let attributes =
            [(ReadMostly, 0), (PreferredLocation, -2), (AccessedBy, -2), (LastPrefetchLocation, -2)];
        // The advice or else a prefetch, its location, and the attribute and value that it leaves.
        let actions = [
            (Some(SetReadMostly), host, 0, 1),
            (Some(UnsetReadMostly), host, 0, 0),
            (Some(SetPreferredLocation), gpu, 1, 0),
            (Some(SetPreferredLocation), Location::CurrentNode, 1, -1),
            (Some(UnsetPreferredLocation), gpu, 1, -2),
            (Some(SetAccessedBy), gpu, 2, 0),
            (Some(UnsetAccessedBy), gpu, 2, -2),
            (None, gpu, 3, 0),
            (None, host, 3, -1),
        ];
        let mut model = attributes.map(|(_, none)| [none; PAGES]);
        let pages = |(start, size): (usize, usize)| start / PAGE..(start + size).div_ceil(PAGE);
        let at = |offset| memory.as_ptr().wrapping_byte_add(offset);
        for (action, changed, asked) in steps {
            let (advice, location, attribute, value) = actions[action];
            match advice {
                Some(advice) => advise(at(changed.0), changed.1, advice, location).unwrap(),
                None => stream.prefetch(at(changed.0), changed.1, location).unwrap(),
            }
            model[attribute][pages(changed)].fill(value);
            for ((attribute, none), values) in attributes.into_iter().zip(&model) {
                let values = &values[pages(asked)];
                let common = if values.iter().all(|&v| v == values[0]) { values[0] } else { none };
                let got = range_attribute(at(asked.0), asked.1, attribute, 4).unwrap();
                prop_assert_eq!(Vec::from_iter(got), [common], "{:?}", attribute);
            }
        }
        stream.synchronize().unwrap();
    }
}

/// Unregistering waits for every stream, so it cannot run beside tests that hold one up.
#[test]
fn ranges_register_unless_they_share_a_byte_and_kernels_reach_each() {
    const WORDS: usize = 3000;
    alone(&[], || {
        let ranges = prop::collection::vec((0..WORDS - 600, 1..600_usize, any::<bool>()), 1..20);
        proptest!(seeded(10), |(ranges in ranges)| {
            let (stream, mut words, mut model) = (stream(), vec![0_u32; WORDS], vec![0_u32; WORDS]);
            let first = words.as_mut_ptr();
            let at = |index| first.wrapping_add(index).cast::<c_void>();
            let mut live = Vec::<std::ops::Range<usize>>::new();
            for (start, len, evict) in ranges {
                // SAFETY: every range is unregistered before the vector is dropped.
                let result =
                    unsafe { register_host(device(), at(start), 4 * len, HostRegisterFlags::MAPPED) };
                if live.iter().any(|other| other.start < start + len && start < other.end) {
                    assert_fails(result, Code::HostMemoryAlreadyRegistered, "overlap");
                } else {
                    result.unwrap();
                    live.push(start..start + len);
                }
                if evict {
                    unregister_host(at(live.remove(0).start)).unwrap();
                }
                for index in live.iter().flat_map(|range| [range.start, range.end - 1]) {
                    step(&stream, device_pointer(at(index)).unwrap(), 1);
                    model[index] = model[index].wrapping_mul(31).wrapping_add(1);
                }
            }
            live.iter().for_each(|range| unregister_host(at(range.start)).unwrap());
            prop_assert!(words == model);
        });
    });
}

#[test]
fn a_prefetch_keeps_its_place_in_the_stream_and_does_not_wait() {
    alone(&[], || {
        let (stream, memory) = (stream(), Memory::managed(device(), PAGE).unwrap());
        write(&stream, memory.as_ptr(), &[1_u32]);
        step(&stream, memory.as_ptr(), 0);
        let gate = Gate::close(&stream);
        stream.prefetch(memory.as_ptr(), PAGE, Location::Device(device())).unwrap();
        step(&stream, memory.as_ptr(), 2);
        assert!(!stream.is_done().unwrap());
        drop(gate);
        assert_eq!(read::<u32>(&stream, memory.as_ptr(), 1), [31 * 31 + 2]);
    });
}

#[test]
fn releasing_shared_memory_does_not_wait_for_work_that_began_after_the_drop() {
    alone(&[], || {
        let (earlier, later) = (stream(), stream());
        let adopted = Memory::adopt(device(), &mut vec![0_u8; PAGE]).unwrap();
        let managed = Memory::managed(device(), PAGE).unwrap();
        let gate = Gate::close(&earlier);
        drop((adopted, managed));
        let _still_closed = Gate::close(&later);
        drop(gate);
        earlier.synchronize().unwrap();
        drop(Memory::adopt(device(), &mut vec![0_u8; PAGE]).unwrap());
        drop(Memory::managed(device(), PAGE).unwrap());
        assert!(!later.is_done().unwrap());
    });
}

#[test]
fn a_size_that_32_bits_cannot_hold_is_reported_whole() {
    alone(&[("HIP_BACKEND", "soft")], || {
        let size = |bytes| {
            let memory = Memory::managed(device(), bytes).unwrap();
            pointer_attribute(memory.as_ptr(), PointerAttribute::RangeSize).unwrap()
        };
        assert_eq!([size(5), size(1 << 32)], [PointerValue::Word(5), PointerValue::Wide(1 << 32)]);
    });
}

#[test]
fn the_memory_topic_tells_of_allocating_pinning_and_advice() {
    let log = alone(&[("HIP_DB", "4")], || {
        let memory = Memory::managed(device(), 100).unwrap();
        advise(memory.as_ptr(), 1, MemoryAdvise::SetReadMostly, Location::Host).unwrap();
        Memory::adopt(device(), &mut vec![0_u8; 77]).unwrap();
    });
    let Some(log) = log else { return };
    for line in [
        "allocated 100 bytes of Managed",
        "the driver gave 4096 bytes",
        "advised SetReadMostly",
        "pinned 77 bytes",
        "unpinned",
        "freed 100 bytes",
    ] {
        assert!(log.contains(&format!("mem: {line}")), "no `{line}` in {log}");
    }
}
