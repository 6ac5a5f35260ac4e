//! Copies and fills, against a model on the host.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr;

use hip_core::sys::{HostMallocFlags, MemcpyKind};
use hip_core::*;
use proptest::prelude::*;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Home {
    Pageable,
    Pinned,
    Device(usize),
}

/// Where a box lies in a buffer, and how much room is left around its rows and slices.
#[derive(Clone, Copy, Debug)]
struct Layout {
    home: Home,
    offset: usize,
    gap: usize,
    spare_rows: usize,
}

/// A buffer, and what it should hold.
struct Buffer {
    memory: Option<Memory>,
    pageable: Vec<u8>,
    model: Vec<u8>,
    offset: usize,
    pitch: usize,
    rows: usize,
}

impl Buffer {
    fn new(stream: &Stream, layout: Layout, [width, height, depth]: [usize; 3], seed: u64) -> Self {
        let (offset, pitch, rows) = (layout.offset, width + layout.gap, height + layout.spare_rows);
        let size = offset + pitch * rows * depth + 16;
        // A prime period, so that no misplaced piece lands on equal bytes.
        let period: Vec<u8> = (0..8191).map(|i: u64| ((i * i + seed * i) >> 3) as u8).collect();
        let mut model = period.repeat(size / period.len() + 1);
        model.truncate(size);
        let memory = match layout.home {
            Home::Pageable => None,
            Home::Pinned => Some(Memory::pinned(device(), size, HostMallocFlags::empty()).unwrap()),
            Home::Device(n) => Some(Memory::device(Device::get(n).unwrap(), size).unwrap()),
        };
        memory.iter().for_each(|memory| write(stream, memory.as_ptr(), &model));
        Self { memory, pageable: model.clone(), model, offset, pitch, rows }
    }

    fn pitched(&mut self) -> Pitched {
        let start = self.memory.as_ref().map_or(self.pageable.as_mut_ptr().cast(), Memory::as_ptr);
        Pitched::new(start.wrapping_byte_add(self.offset), self.pitch).rows_per_slice(self.rows)
    }

    fn row(&mut self, width: usize, y: usize, z: usize) -> &mut [u8] {
        &mut self.model[self.offset + (y + z * self.rows) * self.pitch..][..width]
    }

    fn matches_model(&self, stream: &Stream) -> bool {
        match &self.memory {
            Some(memory) => read::<u8>(stream, memory.as_ptr(), memory.size()) == self.model,
            None => self.pageable == self.model,
        }
    }
}

fn rows_of([_, height, depth]: [usize; 3]) -> impl Iterator<Item = (usize, usize)> {
    (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)))
}

fn copy_matches_model(
    to: Layout,
    from: Layout,
    extent: [usize; 3],
    completion: Completion,
) -> bool {
    let stream = stream();
    let (mut to, mut from) =
        (Buffer::new(&stream, to, extent, 3), Buffer::new(&stream, from, extent, 77));
    // SAFETY: both buffers hold the box, and are read only through the stream.
    unsafe { stream.copy(&Copy3d::new(to.pitched(), from.pitched(), extent), completion) }.unwrap();
    // A copy has finished with pageable memory when it returns.
    from.pageable.fill(0);
    for (y, z) in rows_of(extent) {
        to.row(extent[0], y, z).copy_from_slice(from.row(extent[0], y, z));
    }
    to.matches_model(&stream)
}

fn layout(homes: &'static [Home]) -> impl Strategy<Value = Layout> {
    let spacing = || prop_oneof![Just(0), Just(4), Just(16), 0..40_usize];
    (prop::sample::select(homes), spacing(), spacing(), 0..3_usize)
        .prop_map(|(home, offset, gap, spare_rows)| Layout { home, offset, gap, spare_rows })
}

fn extent() -> impl Strategy<Value = [usize; 3]> {
    let width = prop_oneof![1..70_usize, (1..100_usize).prop_map(|n| n * 16), 1000..5000_usize];
    prop_oneof![
        (width, prop_oneof![Just(1), 1..20_usize], 1..4_usize).prop_map(Into::into),
        (1..200_000_usize).prop_map(|size| [size, 1, 1]),
    ]
}

fn completion() -> impl Strategy<Value = Completion> {
    prop_oneof![Just(Completion::Blocking), Just(Completion::Async)]
}

const ANYWHERE: &[Home] = &[Home::Pageable, Home::Pinned, Home::Device(0), Home::Device(0)];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_copy_changes_exactly_its_box(
        to in layout(ANYWHERE), from in layout(ANYWHERE), extent in extent(), how in completion(),
    ) {
        prop_assert!(copy_matches_model(to, from, extent, how));
    }

    #[test]
    fn a_fill_changes_exactly_its_box(
        mut to in layout(&ANYWHERE[1..]), extent in extent(), how in completion(),
        value: u32, size in prop::sample::select(&[1, 2, 4][..]),
    ) {
        let pattern = [Pattern::U8(value as u8), Pattern::U16(value as u16), Pattern::U32(value)];
        (to.offset, to.gap) = (to.offset / size * size, to.gap / size * size);
        let (stream, count) = (stream(), extent[0].div_ceil(size));
        let mut to = Buffer::new(&stream, to, [count * size, extent[1], extent[2]], 5);
        let fill = Fill3d::new(to.pitched(), pattern[size / 2], [count, extent[1], extent[2]]);
        // SAFETY: the buffer is read only through the stream.
        unsafe { stream.fill(&fill, how) }.unwrap();
        let row = value.to_le_bytes()[..size].repeat(count);
        rows_of(extent).for_each(|(y, z)| to.row(row.len(), y, z).copy_from_slice(&row));
        prop_assert!(to.matches_model(&stream));
    }
}

#[test]
fn a_pageable_copy_larger_than_the_staging_buffers_arrives_whole() {
    let side = |home, gap| Layout { home, offset: 16, gap, spare_rows: gap / 16 };
    let boxes = [
        ([13 << 20 | 5, 1, 1], 0),
        ([(2 << 20) + 16, 2, 1], 16),
        ([4096, 700, 2], 16),
        ([1024, 64, 70], 32),
    ];
    for (extent, gap) in boxes {
        let (host, gpu) = (side(Home::Pageable, gap), side(Home::Device(0), 2 * gap));
        assert!(copy_matches_model(gpu, host, extent, Completion::Async), "{extent:?} up");
        assert!(copy_matches_model(host, gpu, extent, Completion::Async), "{extent:?} down");
    }
}

#[test]
fn memory_of_another_device_can_be_copied() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")], || {
        let homes =
            &[Home::Pageable, Home::Pinned, Home::Device(0), Home::Device(1), Home::Device(1)];
        proptest!(seeded(60), |(to in layout(homes), from in layout(homes), extent in extent())| {
            prop_assert!(copy_matches_model(to, from, extent, Completion::Async));
        });
    });
}

#[test]
fn a_bad_copy_or_fill_names_its_cause_and_changes_nothing() {
    let stream = stream();
    let memory = upload(&stream, &[7_u8; 1000]);
    let (gpu, mut host) = (memory.as_ptr(), [0_u8; 2000]);
    let host: *mut c_void = host.as_mut_ptr().cast();
    let at = |offset| gpu.wrapping_byte_add(offset);
    // SAFETY: the host buffer is larger than any box that passes validation.
    let copy = |copy: Copy3d| unsafe { stream.copy(&copy, Completion::Blocking) };
    // SAFETY: no memory is pinned.
    let fill = |fill: Fill3d| unsafe { stream.fill(&fill, Completion::Blocking) };
    let rows = |to, from, height| {
        Copy3d::rows(Pitched::new(gpu, to), Pitched::new(host, from), 64, height)
    };
    let invalid = Code::InvalidValue;

    assert_fails(copy(Copy3d::linear(gpu, ptr::null(), 4)), invalid, "source is a null pointer");
    assert_fails(copy(Copy3d::linear(at(1), host, 1000)), invalid, "1000 bytes from offset 1");
    assert_fails(copy(Copy3d::linear(gpu, host, usize::MAX)), invalid, "overflows");
    assert_fails(copy(rows(32, 64, 4)), Code::InvalidPitchValue, "destination pitch (32 bytes)");
    assert_fails(copy(rows(1 << 40, 64, 2)), invalid, "allocation of 1000");
    assert_fails(copy(rows(1 << 63, 64, 3)), invalid, "overflows");
    let host_to_host = Copy3d::linear(host, host.wrapping_byte_add(8), 4);
    assert_fails(copy(host_to_host.direction(MemcpyKind::HostToDevice)), invalid, "not in any");
    let unmapped = Copy3d::linear(gpu, ptr::without_provenance(4096), 4);
    assert_fails(copy(unmapped.direction(MemcpyKind::DeviceToDevice)), invalid, "0x1000");

    assert_fails(fill(Fill3d::linear(gpu, Pattern::U32(1), 251)), invalid, "1004 bytes");
    assert_fails(fill(Fill3d::linear(gpu, Pattern::U32(1), 1 << 62)), invalid, "overflows");
    assert_fails(fill(Fill3d::linear(at(2), Pattern::U32(1), 1)), invalid, "multiples of 4");
    assert_fails(fill(Fill3d::linear(host, Pattern::U8(1), 4)), invalid, "not in any allocation");

    copy(rows(32, 64, 0)).expect("an empty copy is not checked");
    assert_eq!(read::<u8>(&stream, gpu, 1000), [7; 1000]);
}

#[test]
fn the_pointers_decide_a_copy_with_the_wrong_direction() {
    let (stream, value) = (stream(), 9_u32);
    let memory = upload(&stream, &[0_u32]);
    let copy = Copy3d::linear(memory.as_ptr(), arg(&value), 4).direction(MemcpyKind::DeviceToHost);
    // SAFETY: both sides hold four bytes.
    unsafe { stream.copy(&copy, Completion::Blocking) }.unwrap();
    assert_eq!(read::<u32>(&stream, memory.as_ptr(), 1), [9]);
}

#[test]
fn a_held_stream_does_not_starve_another_of_staging_buffers() {
    alone(&[], || {
        let (held, free, bytes) = (stream(), stream(), vec![3_u8; 1 << 20]);
        let memory = upload(&free, &bytes);
        let gate = Gate::close(&held);
        for _ in 0..4 {
            let copy = Copy3d::linear(memory.as_ptr(), bytes.as_ptr().cast(), 1 << 15);
            // SAFETY: both sides are larger than the copy.
            unsafe { held.copy(&copy, Completion::Async) }.unwrap();
        }
        assert_eq!(read::<u8>(&free, memory.as_ptr(), bytes.len()), bytes);
        drop(gate);
    });
}

/// The lines of `HIP_DB`'s copy topics, from pageable copies each way under `switches`.
fn copy_log(switches: &[(&str, &str)]) -> Option<String> {
    alone(&[switches, &[("HIP_DB", "40")]].concat(), || {
        let side = |home, gap| Layout { home, offset: 3, gap, spare_rows: 1 };
        for extent in [[40_000, 1, 1], [2500, 3, 2], [100, 25, 3]] {
            let (host, gpu) = (side(Home::Pageable, 7), side(Home::Device(0), 12));
            assert!(copy_matches_model(gpu, host, extent, Completion::Async), "{extent:?} up");
            assert!(copy_matches_model(host, gpu, extent, Completion::Async), "{extent:?} down");
        }
    })
}

/// The size and the address of each staging buffer in a log.
fn staging_buffers(log: &str) -> HashSet<&str> {
    log.lines().filter_map(|line| Some(line.split_once("is staged in ")?.1)).collect()
}

#[test]
fn one_small_staging_buffer_carries_rows_wider_than_itself() {
    let Some(log) = copy_log(&[("HIP_STAGING_SIZE", "1"), ("HIP_STAGING_BUFFERS", "1")]) else {
        return;
    };
    let buffers = Vec::from_iter(staging_buffers(&log));
    assert!(matches!(buffers[..], [only] if only.starts_with("1024 bytes")), "{buffers:?}");
    assert!(log.lines().any(|line| line.starts_with("hip: copy: [40000, 1, 1] from pageable")));
}

#[test]
fn a_copy_takes_as_many_staging_buffers_as_it_is_allowed() {
    let switches = [("HIP_STAGING_SIZE", "3"), ("HIP_STAGING_BUFFERS", "7"), ("HIP_DB", "32")];
    let Some(log) = alone(&switches, || {
        let (stream, memory) = (stream(), Memory::device(device(), 100_000).unwrap());
        write(&stream, memory.as_ptr(), &read::<u8>(&stream, memory.as_ptr(), memory.size()));
    }) else {
        return;
    };
    let buffers = staging_buffers(&log);
    assert!(buffers.len() == 7 && buffers.iter().all(|it| it.starts_with("3072")), "{buffers:?}");
}

#[test]
fn pageable_memory_can_be_pinned_in_place_instead_of_staged() {
    let Some(log) = copy_log(&[("HIP_PININPLACE", "1")]) else { return };
    assert!(log.lines().any(|line| line.contains("pinned in place")), "{log:?}");
    assert_eq!(staging_buffers(&log).len(), 0, "{log:?}");
}

#[test]
fn a_copy_that_must_spare_the_compute_units_runs_no_kernel() {
    let log = alone(&[("HIP_BACKEND", "soft"), ("HIP_DB", "32")], || {
        let stream = stream();
        let (to, from) = (upload(&stream, &[0_u8; 8]), upload(&stream, &[1_u8, 2, 3, 4, 5, 6]));
        let rows = Copy3d::rows(Pitched::new(to.as_ptr(), 4), Pitched::new(from.as_ptr(), 3), 3, 2);
        let copy = rows.direction(MemcpyKind::DeviceToDeviceNoCU);
        eprintln!("<<<");
        // SAFETY: both sides are device memory.
        unsafe { stream.copy(&copy, Completion::Async) }.unwrap();
        eprintln!(">>>");
        assert_eq!(read::<u8>(&stream, to.as_ptr(), 8), [1, 2, 3, 0, 4, 5, 6, 0]);
    });
    let engine = "hip: copy detail: 3 bytes go to a copy engine\n";
    assert!(log.is_none_or(|log| log.contains(&format!("<<<\n{engine}{engine}>>>"))));
}

#[test]
fn a_copy_between_devices_passes_through_the_host_only_without_peer_access() {
    let switches = [("HIP_SOFT_DEVICES", "2"), ("HIP_STAGING_SIZE", "1"), ("HIP_DB", "32")];
    let log = alone(&[&switches[..], &[("HIP_BACKEND", "soft")]].concat(), || {
        let [near, far] =
            [0, 1].map(|n| Layout { home: Home::Device(n), offset: 1, gap: 5, spare_rows: 1 });
        let copy_both_ways = || {
            for extent in [[70_000, 1, 1], [900, 7, 2]] {
                assert!(copy_matches_model(near, far, extent, Completion::Async));
                assert!(copy_matches_model(far, near, extent, Completion::Blocking));
            }
        };
        copy_both_ways();
        Device::get(1).unwrap().enable_peer_access(device()).unwrap();
        eprintln!("enabled");
        copy_both_ways();
    });
    let Some(log) = log else { return };
    let (before, after) = log.split_once("enabled\n").unwrap();
    assert_eq!([before, after].map(|log| log.contains("passes through")), [true, false]);
}
