//! What bad accesses and traps report, and what they leave alone.

use rdna::ir::{Atomic, Trap};

use super::*;
use crate::exec::FaultKind;

/// The address of each work-item's word, in each form that has steps of its own.
fn addresses(builder: &mut Builder, first: u32) -> [Value; 3] {
    let id = builder.input(Input::LocalId(0));
    let affine = builder.by(Binary::Add, id, first.into());
    let varying = builder.by(Binary::MaxU, affine, 0);
    let narrow = builder.element(varying);
    [builder.element(affine), narrow, builder.by(Binary::Xor, narrow, 0)]
}

fn fault(kind: FaultKind, at: Value, thread: u32) -> Result<(), Fault> {
    Err(Fault { kind, origin: at.0, group: [0; 3], thread: [thread, 0, 0] })
}

#[test]
fn the_first_lane_past_a_buffers_end_faults_and_nothing_beyond_is_written() {
    for (host, form, write) in
        hosts().into_iter().flat_map(|host| (0..6).map(move |n| (host, n / 2, n % 2 == 1)))
    {
        let mut builder = Builder::new();
        let (address, one) = (addresses(&mut builder, 0)[form], builder.word(1));
        let at = match write {
            true => builder.store_word(Space::Global, address, one),
            false => Value(builder.load_word(Space::Global, address).0 - 1),
        };
        let device = Device::in_spans(vec![0; 64], &[(0, 4 * 63, true)]);
        let kind = FaultKind::Unmapped { address: BASE + 4 * 63, write };
        assert_eq!(device.run(&builder, host, &one_group(64)), fault(kind, at, 63));
        assert_eq!(device.words[63], 0);
    }
}

#[test]
fn lanes_outside_the_mask_may_hold_any_address() {
    for (host, form) in hosts().into_iter().flat_map(|host| [0, 1, 2].map(|form| (host, form))) {
        let mut builder = Builder::new();
        let (id, address) = (builder.input(Input::LocalId(0)), addresses(&mut builder, 0)[form]);
        let (mask, word) =
            (builder.compare(Relation::Less, id, 3), access(Space::Global, Width::Words(1), 0));
        let old = builder.load(word, mask, address)[0];
        let new = builder.by(Binary::Add, old, 1);
        builder.store(word, mask, address, &[new]);
        let device = Device::in_spans(vec![5; 4], &[(0, 12, true)]);
        assert_eq!(device.run(&builder, host, &one_group(64)), Ok(()));
        assert_eq!(device.words, [6, 6, 6, 5]);
    }
}

#[test]
fn an_index_that_wraps_within_a_wave_is_not_taken_for_a_row() {
    for (host, form) in hosts().into_iter().flat_map(|host| [0, 1, 2].map(|form| (host, form))) {
        // Lanes 0 to 3 end an array of 2^32 words, and lane 4 starts it.
        let mut builder = Builder::new();
        let (all, address) = (builder.all(), addresses(&mut builder, 4u32.wrapping_neg())[form]);
        let address = builder.by(Binary::Add, address, (4 * ((1u64 << 32) - 4)).wrapping_neg());
        let at =
            builder.store(access(Space::Global, Width::Words(1), 0), all, address, &[Value(1)]);
        let kind = FaultKind::Unmapped { address: BASE + 16 - (4 << 32), write: true };
        assert_eq!(
            Device::new(vec![0; 64]).run(&builder, host, &one_group(32)),
            fault(kind, at, 4)
        );
    }
}

#[test]
fn read_only_memory_can_be_read_but_not_written() {
    let mut builder = Builder::new();
    let address = addresses(&mut builder, 0)[0];
    let old = builder.load_word(Space::Global, address);
    let new = builder.by(Binary::Add, old, 1);
    let at = builder.store_word(Space::Global, address, new);
    let device = Device::in_spans(vec![0; 32], &[(0, 128, false)]);
    let kind = FaultKind::ReadOnly { address: BASE };
    assert_eq!(device.run(&builder, Host::best(), &one_group(32)), fault(kind, at, 0));
    assert_eq!(device.words, [0; 32]);
}

#[test]
fn a_span_is_forgotten_once_it_is_unmapped() {
    let mut builder = Builder::new();
    let (address, one) = (addresses(&mut builder, 0)[0], builder.word(1));
    let at = builder.store_word(Space::Global, address, one);
    let (device, mut workgroup) =
        (Device::new(vec![0; 32]), builder.bind(Host::best(), &one_group(32)));
    assert_eq!(device.finish(&mut workgroup), Ok(()));
    let span = device.table.view().span(BASE).unwrap();
    device.table.unmap(span);
    workgroup.start([0; 3]);
    let kind = FaultKind::Unmapped { address: BASE, write: true };
    assert_eq!(device.finish(&mut workgroup), fault(kind, at, 0));
}

#[test]
fn a_misaligned_atomic_faults() {
    let mut builder = Builder::new();
    let args = [builder.all(), builder.constant(Type::B64, BASE), builder.word(1)];
    let at = builder.op(
        Op::Atomic(Atomic::Add, access(Space::Global, Width::Words(1), 2)),
        Type::B32,
        &args,
    );
    let result = Device::new(vec![0; 2]).run(&builder, Host::best(), &one_group(32));
    assert_eq!(result, fault(FaultKind::Misaligned { address: BASE + 2 }, at, 0));
}

#[test]
fn a_lane_that_overruns_its_scratch_memory_faults() {
    let mut builder = Builder::new();
    let id = builder.input(Input::LocalId(0));
    let at = builder.store_word(Space::Scratch, id, id);
    let result = Device::new(vec![0]).run(&builder, Host::best(), &one_group(64));
    assert_eq!(result, fault(FaultKind::Scratch { offset: 61 }, at, 61));
}

#[test]
fn unmapped_kernel_arguments_fault() {
    let mut builder = Builder::new();
    let argument = builder.input(Input::Kernarg(8));
    builder.output(0, argument);
    let result = Device::new(vec![0; 64]).run(
        &builder,
        Host::best(),
        &Dispatch { kernarg: 0, ..one_group(32) },
    );
    assert_eq!(result, fault(FaultKind::Unmapped { address: 8, write: false }, argument, 0));
}

#[test]
fn a_trap_names_its_cause_and_place() {
    let mut builder = Builder::new();
    builder.end(BlockId::ENTRY, Terminator::Trap { cause: Trap::Abort, origin: 0x40 });
    let fault = Device::new(vec![0]).run(&builder, Host::best(), &one_group(32)).unwrap_err();
    let text = "thread [0, 0, 0] of block [0, 0, 0] trapped, in the instruction at offset 0x40";
    assert_eq!((fault.kind, &*fault.to_string()), (FaultKind::Trap(Trap::Abort), text));
}
