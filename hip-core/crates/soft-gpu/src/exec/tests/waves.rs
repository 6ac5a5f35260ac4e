//! How the waves of a workgroup start, take turns and wait.

use rdna::ir::{Atomic, Clock};

use super::*;

/// Loops until the word at `address` is not zero.
fn spin(builder: &mut Builder, space: Space, address: Value, sleep: bool) {
    let head = builder.next_block();
    if sleep {
        builder.op(Op::Sleep, Type::Unit, &[]);
    }
    let flag = builder.load_word(space, address);
    let again = builder.compare(Relation::Equal, flag, 0);
    builder.repeat(head, again, &[]);
}

#[test]
fn each_work_item_of_a_ragged_grid_runs_once_with_its_own_ids() {
    for (grid, block) in [
        ([70, 5, 3], [32, 2, 2]),
        ([11, 9, 5], [5, 7, 3]),
        ([192, 3, 1], [128, 2, 1]),
        ([1025, 1, 1], [1024, 1, 1]),
    ] {
        let mut builder = Builder::new();
        let mut index = builder.word(0);
        for axis in (0..3).rev() {
            let (group, local) =
                (builder.input(Input::GroupId(axis)), builder.input(Input::LocalId(axis)));
            let corner = builder.by(Binary::Mul, group, block[usize::from(axis)].into());
            let place = builder.binary(Binary::Add, corner, local);
            let rows = builder.by(Binary::Mul, index, grid[usize::from(axis)].into());
            index = builder.binary(Binary::Add, rows, place);
        }
        let (live, address, one) = (
            builder.op(Op::Input(Input::Live), Type::Bool, &[]),
            builder.element(index),
            builder.word(1),
        );
        let add = Op::Atomic(Atomic::Add, access(Space::Global, Width::Words(1), 0));
        builder.op(add, Type::B32, &[live, address, one]);
        for host in hosts() {
            let device = Device::new(vec![0; grid.iter().product::<u32>() as usize]);
            device.run(&builder, host, &Dispatch { grid, block, ..one_group(1) }).unwrap();
            assert!(device.words.iter().all(|&count| count == 1), "{grid:?} in {block:?}");
        }
    }
}

#[test]
fn a_partial_workgroup_weakens_the_shape() {
    let shape = |grid, block| {
        let shape = Dispatch { grid, block, ..one_group(1) }.shape();
        (shape.whole_waves, shape.rows_are_waves)
    };
    assert_eq!(shape([96, 3, 1], [64, 2, 1]), (true, true));
    assert_eq!(shape([80, 4, 1], [64, 2, 1]), (true, false));
    assert_eq!(shape([80, 3, 1], [64, 2, 1]), (false, false));
}

#[test]
fn a_barrier_waits_for_every_wave_that_has_not_ended() {
    let mut builder = Builder::new();
    let id = builder.input(Input::LocalId(0));
    let stays = builder.compare(Relation::Less, id, 128);
    let (any, none) = (builder.new_block(), builder.new_block());
    builder.end(BlockId::ENTRY, Terminator::Branch { condition: stays, any, none });
    builder.block = any;
    let own = builder.by(Binary::Shl, id, 2);
    builder.store_word(Space::Lds, own, id);
    builder.op(Op::Barrier, Type::Unit, &[]);
    let mirrored = builder.by(Binary::Xor, own, 4 * 127);
    let (word, address) = (builder.load_word(Space::Lds, mirrored), builder.element(id));
    builder.store_word(Space::Global, address, word);
    for host in hosts() {
        let device = Device::new(vec![0; 128]);
        device.run(&builder, host, &one_group(256)).unwrap();
        assert!(device.words.iter().copied().eq((0..128).rev()));
    }
}

#[test]
fn a_wave_that_spins_on_a_later_one_lets_it_run() {
    for sleep in [false, true] {
        let mut builder = Builder::new();
        let (id, one) = (builder.input(Input::LocalId(0)), builder.word(1));
        let (own, address) = (builder.by(Binary::Shl, id, 2), builder.element(id));
        builder.store_word(Space::Lds, own, one);
        let last = builder.word(4 * 255);
        spin(&mut builder, Space::Lds, last, sleep);
        builder.store_word(Space::Global, address, id);
        let device = Device::new(vec![0; 256]);
        device.run(&builder, Host::best(), &one_group(256)).unwrap();
        assert!(device.words.iter().copied().eq(0..256));
    }
}

#[test]
fn a_workgroup_that_spins_on_memory_yields_and_resumes_with_its_state() {
    for (sleep, pause) in [(false, Progress::Yielded), (true, Progress::Sleeping)] {
        let mut builder = Builder::new();
        let (id, flag) =
            (builder.input(Input::LocalId(0)), builder.constant(Type::B64, BASE + 4 * 64));
        let (address, offset) = (builder.element(id), builder.word(8));
        let before = builder.load_word(Space::Global, address);
        builder.store_word(Space::Scratch, offset, id);
        spin(&mut builder, Space::Global, flag, sleep);
        let spilled = builder.load_word(Space::Scratch, offset);
        let sum = builder.binary(Binary::Add, before, spilled);
        builder.store_word(Space::Global, address, sum);

        let mut device = Device::new((0..=64).rev().collect());
        let mut workgroup = builder.bind(Host::best(), &one_group(64));
        for _ in 0..3 {
            assert_eq!(device.slice(&mut workgroup), Ok(pause));
        }
        device.words[64] = 64;
        device.finish(&mut workgroup).unwrap();
        assert_eq!(device.words, [64; 65]);
    }
}

#[test]
fn an_empty_endless_loop_yields() {
    let mut builder = Builder::new();
    let head = builder.next_block();
    let latch = builder.next_block();
    builder.end(latch, Terminator::Jump(head));
    let mut workgroup = builder.bind(Host::best(), &one_group(32));
    assert_eq!(Device::new(vec![0]).slice(&mut workgroup), Ok(Progress::Yielded));
}

#[test]
fn an_interrupt_reaches_the_caller_once_for_each_wave() {
    let mut builder = Builder::new();
    let id = builder.input(Input::LocalId(0));
    let all = builder.all();
    let first = builder.op(Op::ReadFirst, Type::B32, &[all, id]);
    builder.op(Op::Interrupt, Type::Unit, &[first]);
    let (device, mut workgroup) =
        (Device::new(vec![0]), builder.bind(Host::best(), &one_group(64)));
    let progress = [(); 3].map(|()| device.slice(&mut workgroup).unwrap());
    assert_eq!(progress, [Progress::Interrupt(0), Progress::Interrupt(32), Progress::Finished]);
}

#[test]
fn binding_again_brings_the_new_dispatchs_inputs() {
    use Input::{
        DispatchId, ImageBase, Kernarg, KernargAddress, Packet, PacketAddress, QueueAddress,
    };
    let mut builder = Builder::new();
    let mut sum = builder.constant(Type::B64, 0);
    for input in [KernargAddress, PacketAddress, QueueAddress, DispatchId, ImageBase] {
        let term = builder.op(Op::Input(input), Type::B64, &[]);
        let shifted = builder.by(Binary::Shl, sum, 4);
        sum = builder.binary(Binary::Add, shifted, term);
    }
    let words = [Kernarg(4), Packet(12)].map(|input| builder.input(input));
    let product = builder.binary(Binary::Mul, words[0], words[1]);
    builder.output(256, sum);
    builder.output(512, product);
    let facts = Facts::of(&builder.function, rdna::Shape::default());
    let program = Arc::new(Program::for_host(&builder.function, &facts, Host::best(), None));
    let (device, mut workgroup) = (Device::new((0..192).collect()), Workgroup::default());
    for n in [1, 2] {
        let (kernarg, packet_words) = (BASE + 16 * n, [0, 0, 0, 10 * n as u32, 0, 0, 0, 0]);
        let dispatch = Dispatch {
            kernarg,
            packet: n,
            queue: 2 * n,
            id: 3 * n,
            image: 4 * n,
            packet_words,
            ..one_group(32)
        };
        workgroup.bind(&program, &dispatch);
        workgroup.start([0; 3]);
        device.finish(&mut workgroup).unwrap();
        assert_eq!(device.words[64], ((kernarg << 16) + 0x1234 * n) as u32);
        assert_eq!(u64::from(device.words[128]), (4 * n + 1) * 10 * n);
    }
}

#[test]
fn the_realtime_clock_counts_tens_of_nanoseconds() {
    let mut builder = Builder::new();
    let reading = builder.op(Op::Clock(Clock::Realtime), Type::B64, &[]);
    builder.output(0, reading);
    let device = Device::new(vec![0; 64]);
    let before = crate::clock::now() / 10;
    device.run(&builder, Host::best(), &one_group(32)).unwrap();
    let reading = u64::from(device.words[0]) | u64::from(device.words[1]) << 32;
    assert!((before..=crate::clock::now() / 10).contains(&reading));
}

#[test]
fn global_atomics_of_two_threads_lose_no_update() {
    const ROUNDS: u32 = 2000;
    let mut builder = Builder::new();
    let (all, zero, address) = (builder.all(), builder.word(0), builder.constant(Type::B64, BASE));
    let head = builder.next_block();
    let count = builder.op(Op::Phi, Type::B32, &[zero]);
    for (op, offset, data) in [(Atomic::Add, 0, 1), (Atomic::FloatAdd, 4, 1f32.to_bits())] {
        let data = builder.word(data);
        builder.op(
            Op::Atomic(op, access(Space::Global, Width::Words(1), offset)),
            Type::B32,
            &[all, address, data],
        );
    }
    let next = builder.by(Binary::Add, count, 1);
    let again = builder.compare(Relation::Less, next, ROUNDS);
    builder.repeat(head, again, &[next]);
    let device = Device::new(vec![0; 2]);
    std::thread::scope(|scope| {
        for host in hosts() {
            let (device, builder) = (&device, &builder);
            scope.spawn(move || device.run(builder, host, &one_group(32)).unwrap());
        }
    });
    assert_eq!(device.words, [64 * ROUNDS, (64.0 * ROUNDS as f32).to_bits()]);
}
