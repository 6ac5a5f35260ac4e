//! What a program supplies and the crate must not trust: its types, its sizes and its modules.

use std::cell::Cell;
use std::ops::{Bound, RangeBounds};
use std::process::Command;

use bytemuck::{Pod, Zeroable};
use hip::raw::{Completion, Copy3d, Pitched, Word};
use hip::{ErrorCode, Result, Volume, raw};

use crate::{SAMPLES, stream};

#[test]
fn a_range_that_changes_its_bounds_reaches_nothing_outside() -> Result<()> {
    struct Growing(Cell<bool>);

    impl RangeBounds<usize> for Growing {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }

        fn end_bound(&self) -> Bound<&usize> {
            Bound::Excluded(if self.0.replace(true) { &1000 } else { &1 })
        }
    }

    assert_eq!(stream()?.zeros::<u8>(2)?.slice(Growing(Cell::new(false)))?.len(), 1);
    Ok(())
}

#[test]
fn a_value_that_converts_to_a_wider_word_is_refused() -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Flag(u8);

    impl From<Flag> for Word {
        fn from(_: Flag) -> Self {
            Self::U64(u64::MAX)
        }
    }

    let stream = stream()?;
    let flags = stream.zeros::<Flag>(8)?;
    assert_eq!(stream.write_value(&flags, 0, Flag(1)).unwrap_err().code(), ErrorCode::InvalidValue);
    assert_eq!(stream.download(&flags.cast::<u8>()?)?, [0; 8]);
    Ok(())
}

#[test]
fn host_memory_is_aligned_for_the_most_aligned_element() -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C, align(256))]
    struct Line([u8; 256]);

    let device = stream()?.device();
    let _odd = (device.pinned::<u8>(1)?, device.managed::<u8>(1)?);
    let (pinned, managed) = (device.pinned::<Line>(1)?, device.managed::<Line>(1)?);
    let empty = device.pinned::<Line>(0)?;
    for lines in [pinned.read()?, managed.read()?, empty.read()?] {
        assert_eq!(lines.as_ptr().addr() % 256, 0);
    }
    Ok(())
}

#[test]
fn sizes_that_wrap_around_are_not_taken_for_small_ones() -> Result<()> {
    let stream = stream()?;
    let (device, wraps_to_one) = (stream.device(), (1 << 61) + 1);
    let refusals = [
        stream.zeros::<u64>(wraps_to_one).map(drop),
        device.pinned::<u64>(wraps_to_one).map(drop),
        device.managed::<u64>(wraps_to_one).map(drop),
        device.pool()?.allocate::<u64>(&stream, wraps_to_one).map(drop),
        hip::Growable::<u64>::new(device, wraps_to_one).map(drop),
    ];
    assert_eq!(refusals.map(|it| it.unwrap_err().code()), [ErrorCode::OutOfMemory; 5]);

    let (buffer, mut values) = (stream.zeros::<u8>(4)?, [0; 4]);
    assert!(stream.copy_box(&mut values, [0; 2], &buffer, [0; 2], [2, (1 << 63) + 1]).is_err());
    assert!(stream.copy_box(&mut values, [usize::MAX], &buffer, [0], [2]).is_err());
    let flat = Volume::<u8>::zeros(&stream, [1 << 40, 1 << 40, 0])?;
    assert_eq!(stream.download(&flat)?, []);
    Ok(())
}

#[test]
fn an_empty_variable_does_not_hide_the_memory_at_its_address() -> Result<()> {
    // Each target has two global objects besides its kernels': `table`, and one byte that clang adds.
    let mut image = SAMPLES.to_vec();
    let objects = |size: u64| {
        let symbols = SAMPLES.windows(24).enumerate().step_by(8);
        symbols.filter(move |(_, it)| it[4] == 0x11 && it[16..] == size.to_le_bytes())
    };
    for ((_, table), (at, _)) in objects(16).zip(objects(1)) {
        image[at + 6..at + 16].copy_from_slice(&table[6..16]);
        image[at + 16] = 0;
    }
    let text = String::from_utf8_lossy(SAMPLES);
    let name = text.split('\0').find(|name| name.starts_with("__hip_cuid_")).unwrap();

    let stream = stream()?;
    let module = stream.device().load(&image)?;
    let (table, empty) = (module.global::<i32>("table")?, module.global::<i32>(name)?);
    assert_eq!((empty.len(), empty.slice(..)?.address()), (0, table.slice(..)?.address()));
    assert_eq!(stream.download(&table)?, [2, 3, 5, 7]);
    Ok(())
}

#[test]
fn an_allocation_that_the_runtime_does_not_know_is_not_taken_for_host_memory() -> Result<()> {
    let stream = raw::Device::get(0)?.null_stream()?;
    let (mut to, from) = ([0u8], [1u8]);
    let target = Pitched::allocated(to.as_mut_ptr().cast(), 1);
    let copy = Copy3d::rows(target, Pitched::pageable(from.as_ptr().cast(), 1), 1, 1);
    // SAFETY: each side is one byte that nothing else uses.
    let error = unsafe { stream.copy(&copy, Completion::Blocking) }.unwrap_err();
    assert!(error.message().contains("not in any allocation") && to == [0], "{error}");
    Ok(())
}

/// After a fault, the device could go on reading a slice that had been pinned and is now freed.
#[test]
fn a_slice_is_never_pinned_in_place() {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "trust::a_slice_makes_a_round_trip"])
        .envs([("HIP_PININPLACE", "1"), ("HIP_DB", "32"), ("RUST_TEST_NOCAPTURE", "1")])
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.contains("is staged in"), "{log}");
    assert!(!log.contains("pinned in place"), "{log}");
}

#[test]
fn a_slice_makes_a_round_trip() -> Result<()> {
    let stream = stream()?;
    assert_eq!(stream.download(&stream.upload(&[1, 2, 3])?)?, [1, 2, 3]);
    Ok(())
}
