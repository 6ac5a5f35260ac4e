//! Allocation, and what is known about a pointer.

use hip_core::sys::{HostMallocFlags, MemoryType};
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn live_allocations_are_aligned_and_apart(
        steps in prop::collection::vec(
            (prop_oneof![1..600_usize, 100_000..300_000_usize, 1..5_000_000_usize], 0..60_usize),
            1..150,
        ),
    ) {
        let mut live: Vec<Memory> = Vec::new();
        for (size, victim) in steps {
            let memory = Memory::device(device(), size).unwrap();
            let start = memory.as_ptr().addr();
            prop_assert_eq!(start % 256, 0);
            for other in &live {
                let other_start = other.as_ptr().addr();
                prop_assert!(start + size <= other_start || other_start + other.size() <= start);
            }
            live.push(memory);
            if victim < live.len() {
                live.swap_remove(victim);
            }
        }
    }
}

#[test]
fn dropped_memory_is_reused_only_after_earlier_work_retires() {
    alone(&[], || {
        let (stream, allocate) = (stream(), || Memory::device(device(), 64).unwrap());
        let first = allocate();
        let address = first.as_ptr();
        let gate = Gate::close(&stream);
        drop(first);
        let second = allocate();
        assert_ne!(second.as_ptr(), address);
        drop(gate);
        stream.synchronize().unwrap();
        assert_eq!(allocate().as_ptr(), address);
    });
}

#[test]
fn a_release_does_not_wait_for_work_that_began_after_the_drop() {
    alone(&[], || {
        let (earlier, later) = (stream(), stream());
        let uncached = Memory::device(device(), 64 << 20).unwrap();
        let gate = Gate::close(&earlier);
        drop(uncached);
        let _still_closed = Gate::close(&later);
        drop(gate);
        earlier.synchronize().unwrap();
        drop(Memory::device(device(), 64).unwrap());
        assert!(!later.is_done().unwrap());
    });
}

#[test]
fn freed_memory_counts_as_free_though_it_is_cached() {
    alone(&[("HIP_BACKEND", "soft")], || {
        let free = || device().memory_info().unwrap().free;
        let (before, memory) = (free(), Memory::device(device(), 16 << 20).unwrap());
        assert_eq!(before - free(), 16 << 20);
        drop(memory);
        assert_eq!(free(), before);
    });
}

#[test]
fn small_allocations_leave_nothing_in_use_once_they_are_freed() {
    alone(&[("HIP_BACKEND", "soft")], || {
        let free = || device().memory_info().unwrap().free;
        let (before, allocate) = (free(), |size| Memory::device(device(), size).unwrap());
        let blocks = [1, 4000, 100_000, 200_000].map(|size| [(); 20].map(|()| allocate(size)));
        assert!(free() < before);
        drop(blocks);
        assert_eq!(free(), before);
        allocate(before - before % (64 << 10));
    });
}

#[test]
fn a_pointer_inside_an_allocation_tells_its_kind_and_range() {
    let flags = HostMallocFlags::MAPPED | HostMallocFlags::PORTABLE;
    let (gpu, pinned) =
        (Memory::device(device(), 100).unwrap(), Memory::pinned(device(), 100, flags).unwrap());
    let inside = |memory: &Memory| memory.as_ptr().wrapping_byte_add(99);
    let describe = |pointer| {
        let found = pointer_attributes(pointer).unwrap();
        (MemoryType::try_from(found.type_).unwrap(), found.hostPointer, found.devicePointer)
    };
    let null = std::ptr::null_mut();
    assert_eq!(describe(inside(&gpu)), (MemoryType::Device, null, inside(&gpu)));
    assert_eq!(describe(inside(&pinned)), (MemoryType::Host, inside(&pinned), inside(&pinned)));
    assert_eq!(describe(inside(&gpu).wrapping_byte_add(1)), (MemoryType::Unregistered, null, null));
    assert_eq!(address_range(inside(&gpu)), Ok((gpu.as_ptr(), 100)));
    assert_eq!(pinned_flags(inside(&pinned)), Ok(flags));
}

#[test]
fn only_a_pointer_that_c_owns_can_be_freed_and_only_once() {
    alone(&[], || {
        let owned = Memory::device(device(), 64).unwrap();
        assert_fails(Memory::free(owned.as_ptr()), Code::InvalidValue, "not a pointer that");
        let raw = owned.into_raw();
        assert_fails(
            Memory::free(raw.wrapping_byte_add(1)),
            Code::InvalidValue,
            "not a pointer that",
        );
        Memory::free(raw).unwrap();
        assert_fails(Memory::free(raw), Code::InvalidValue, "not in any allocation");
        Memory::free(std::ptr::null_mut()).unwrap();
    });
}

#[test]
fn impossible_sizes_are_errors_and_zero_is_null() {
    assert_fails(Memory::device(device(), usize::MAX), Code::OutOfMemory, "bytes");
    assert_fails(Memory::pitched(device(), usize::MAX, 7), Code::InvalidValue, "overflows");
    assert_fails(Memory::pitched(device(), 1 << 40, 1 << 40), Code::OutOfMemory, "overflows");
    assert!(Memory::device(device(), 0).unwrap().as_ptr().is_null());
    assert_eq!(Memory::pitched(device(), 300, 5).unwrap().1, 512);
}
