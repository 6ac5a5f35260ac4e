//! Reservations, mappings and access.

use std::ffi::c_void;
use std::ptr::null_mut;

use hip_core::sys::MemAccessFlags;
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

/// Granules in the reservation under test.
const SLOTS: usize = 6;
/// Granules in each piece of physical memory.
const SIZES: [usize; 4] = [1, 1, 2, 3];
const RIGHTS: [MemAccessFlags; 3] =
    [MemAccessFlags::None, MemAccessFlags::Read, MemAccessFlags::ReadWrite];

fn reserve(granules: usize) -> Reservation {
    Reservation::new(device(), granules * device().granularity().unwrap(), 0, null_mut()).unwrap()
}

fn allow(start: *mut c_void, size: usize, access: MemAccessFlags) -> Result<()> {
    // SAFETY: each test owns its mappings, and only copies, which are checked, may lack a right.
    unsafe { set_access(start, size, &[(Location::Device(device()), access)]) }
}

/// Maps new memory that the device may use.
fn back(start: *mut c_void, size: usize) {
    // SAFETY: each test owns its reservation, and the memory is mapped once.
    unsafe { PhysicalMemory::new(device(), size).unwrap().map(start, size) }.unwrap();
    allow(start, size, MemAccessFlags::ReadWrite).unwrap();
}

/// What the model holds at one granule: a granule of some memory, and an index into [`RIGHTS`].
#[derive(Clone, Copy, Debug)]
struct Slot {
    memory: usize,
    granule: usize,
    right: usize,
}

/// Each step is an action, a first granule, a number of granules, and a choice for the action.
fn follow(steps: Vec<(u8, usize, usize, usize)>) -> Result<(), TestCaseError> {
    let (stream, unit, reservation) = (stream(), device().granularity().unwrap(), reserve(SLOTS));
    let memories = SIZES.map(|size| PhysicalMemory::new(device(), size * unit).unwrap());
    let mut slots = [None::<Slot>; SLOTS];
    // The last value that each granule was filled with.
    let mut contents = SIZES.map(|size| vec![None::<u32>; size]);
    for (value, (action, first, count, choice)) in (1_u32..).zip(steps) {
        let start = reservation.as_ptr().wrapping_byte_add(first * unit);
        let count = if action < 3 { SIZES[choice] } else { count.min(SLOTS - first) };
        let (range, size) = (first..first + count, count * unit);
        let held: Option<Vec<Slot>> =
            slots.get(range.clone()).and_then(|slots| slots.iter().copied().collect());
        let may = |right| held.as_ref().is_some_and(|all| all.iter().all(|s| s.right >= right));
        let whole = held.as_ref().is_some_and(|all| {
            all[0].granule == 0 && all[count - 1].granule + 1 == SIZES[all[count - 1].memory]
        });
        let mut words = vec![0_u32; size / 4];
        // SAFETY: the test owns the reservation, the copies block, and `words` has `size` bytes.
        let (result, expected) = unsafe {
            match action {
                0..3 => {
                    let free = |slots: &[Option<Slot>]| slots.iter().all(Option::is_none);
                    (memories[choice].map(start, size), slots.get(range.clone()).is_some_and(free))
                }
                3 => (unmap(start, size), whole),
                4..8 => (allow(start, size, RIGHTS[choice.min(2)]), whole),
                8..11 => {
                    let fill = Fill3d::linear(start, Pattern::U32(value), words.len());
                    (stream.fill(&fill, Completion::Async), may(2))
                }
                _ => {
                    let copy = Copy3d::linear(words.as_mut_ptr().cast(), start, size);
                    (stream.copy(&copy, Completion::Blocking), may(1))
                }
            }
        };
        let code = result.map_err(|error| error.code());
        prop_assert_eq!(code, if expected { Ok(()) } else { Err(Code::InvalidValue) });
        for (granule, index) in range.enumerate().filter(|_| expected) {
            match (action, &mut slots[index]) {
                (0..3, slot) => *slot = Some(Slot { memory: choice, granule, right: 0 }),
                (3, slot) => *slot = None,
                (4..8, Some(slot)) => slot.right = choice.min(2),
                (8..11, Some(slot)) => contents[slot.memory][slot.granule] = Some(value),
                (_, slot) => {
                    let want = slot.and_then(|slot| contents[slot.memory][slot.granule]);
                    let got = &words[granule * unit / 4..][..unit / 4];
                    prop_assert!(want.is_none_or(|want| got == vec![want; unit / 4]));
                }
            }
        }
        for (index, slot) in slots.iter().enumerate() {
            let inside = reservation.as_ptr().wrapping_byte_add((index + 1) * unit - 1);
            prop_assert_eq!(access(inside, device()).ok(), slot.map(|slot| RIGHTS[slot.right]));
            let mapping = slot.map(|slot| {
                let start = reservation.as_ptr().wrapping_byte_add((index - slot.granule) * unit);
                (start, SIZES[slot.memory] * unit)
            });
            prop_assert_eq!(address_range(inside).ok(), mapping);
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn mappings_rights_and_contents_follow_a_model(
        steps in prop::collection::vec((0..14_u8, 0..SLOTS, 1..5_usize, 0..SIZES.len()), 100..300),
    ) {
        follow(steps)?;
    }
}

#[test]
fn a_dropped_reservation_outlives_the_work_that_uses_it() {
    let (stream, reservation) = (stream(), reserve(1));
    let (word, result) = (reservation.as_ptr(), upload(&stream, &[0_u32]));
    back(word, reservation.size());
    write(&stream, word, &[0_u32]);
    let step = |add: u32| run(&stream, &kernel("step"), &[arg(&word), arg(&add), arg(&0_u32)]);
    // NVIDIA's driver cannot load the kernel while the gate is closed.
    step(2);
    let gate = Gate::close(&stream);
    step(1);
    // SAFETY: both sides are a word of device memory.
    unsafe { stream.copy(&Copy3d::linear(result.as_ptr(), word, 4), Completion::Async) }.unwrap();
    drop(reservation);
    assert_fails(access(word, device()), Code::InvalidValue, "not in any reservation");
    drop(gate);
    assert_eq!(read::<u32>(&stream, result.as_ptr(), 1), [63]);
}

#[test]
fn mapping_and_a_deferred_release_do_not_wait_for_a_running_kernel() {
    alone(&[], || {
        let (early, late, old) = (stream(), stream(), reserve(1));
        back(old.as_ptr(), old.size());
        let first = Gate::close(&early);
        drop(old);
        let _second = Gate::close(&late);
        drop(first);
        early.synchronize().unwrap();
        // Reserving releases what has retired.
        let new = reserve(1);
        back(new.as_ptr(), new.size());
        assert_eq!(late.progress().is_done(), Ok(false));
    });
}

#[test]
fn thousands_of_handles_take_no_file_descriptors_and_give_all_memory_back() {
    alone(&[("HIP_BACKEND", "soft")], || {
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let free = || device().memory_info().unwrap().free;
        let (stream, unit, count) = (stream(), device().granularity().unwrap(), 5000);
        let (reservation, before) = (reserve(count), (descriptors(), free()));
        for index in 0..count {
            back(reservation.as_ptr().wrapping_byte_add(index * unit), unit);
        }
        assert_eq!((descriptors(), free() + count * unit), before);
        let words = Vec::from_iter(0..(count * unit / 4) as u32);
        write(&stream, reservation.as_ptr(), &words);
        assert!(read::<u32>(&stream, reservation.as_ptr(), words.len()) == words);
        let in_use = free();
        drop(reservation);
        assert_eq!(free(), in_use + count * unit);
    });
}

/// Checks that a kernel's store faults after `spoil` has changed the mapping.
fn faults_after(spoil: impl FnOnce(*mut c_void, usize) -> Result<()>) {
    alone(&[], || {
        let (stream, reservation) = (stream(), reserve(2));
        let (first, unit) = (reservation.as_ptr(), reservation.size() / 2);
        let second = first.wrapping_byte_add(unit);
        let step = |word: *mut c_void| {
            run(&stream, &kernel("step"), &[arg(&word), arg(&1_u32), arg(&0_u32)]);
            stream.synchronize()
        };
        [first, second].into_iter().for_each(|start| back(start, unit));
        step(second).unwrap();
        spoil(second, unit).unwrap();
        step(second.wrapping_byte_sub(4)).unwrap();
        assert_fails(step(second), Code::IllegalAddress, "");
    });
}

#[test]
fn a_kernel_faults_on_what_has_been_unmapped() {
    // SAFETY: the mapping is the test's, and the fault that follows ends only its own process.
    faults_after(|start, size| unsafe { unmap(start, size) });
}

#[test]
fn a_kernel_faults_when_it_writes_what_it_may_only_read() {
    faults_after(|start, size| allow(start, size, MemAccessFlags::Read));
}

#[test]
fn a_kernel_faults_on_what_it_has_lost_access_to() {
    faults_after(|start, size| allow(start, size, MemAccessFlags::None));
}
