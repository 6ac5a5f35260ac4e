//! Random graphs, whose replay must do what the same commands do on a stream.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

use hip_core::sys::{EventFlags, GraphInstantiateFlags, HostMallocFlags, StreamFlags};
use hip_core::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use crate::parking::hold;
use crate::support::*;

/// The cells below this are device memory, then come pinned ones, and then pageable ones.
const ON_DEVICE: usize = 6;
const ALLOCATED: usize = 8;
const CELLS: usize = 10;
/// Enough for a copy to take an engine.
const WORDS: usize = 17_000;

/// What a node does to which cells. Its values come from a salt, which updates change.
#[derive(Clone, Debug)]
enum Op {
    Empty,
    Step { cell: usize, delay: u32 },
    Copy { to: usize, from: usize },
    Fill(usize),
    Host(usize),
    Write(usize),
    Record(usize),
    Wait(usize),
    Child(Shape),
}

/// Nodes, each with an earlier one that it may follow for no reason.
type Shape = Vec<(Op, Option<Index>)>;

impl Op {
    fn cells(&self) -> Vec<usize> {
        match *self {
            Self::Empty | Self::Record(_) | Self::Wait(_) => Vec::new(),
            Self::Step { cell, .. } | Self::Fill(cell) | Self::Host(cell) | Self::Write(cell) => {
                vec![cell]
            }
            Self::Copy { to, from } => vec![to, from],
            Self::Child(ref shape) => shape.iter().flat_map(|(op, _)| op.cells()).collect(),
        }
    }
}

#[derive(Clone, Debug)]
enum Action {
    Launch(usize),
    /// Parks a stream until the end.
    Hold(usize),
    Set(Index, u32),
    Enable(Index, bool),
    Update(u32),
}

/// Without `host_work`, a back end may take the whole graph as one batch.
fn shapes(host_work: bool) -> impl Strategy<Value = Shape> {
    let (allocated, cells) = if host_work { (ALLOCATED, CELLS) } else { (ON_DEVICE, ON_DEVICE) };
    let on_device = prop_oneof![
        1 => Just(Op::Empty),
        6 => (0..allocated, select(&[0, 300][..])).prop_map(|(cell, delay)| Op::Step { cell, delay }),
        3 => (0..cells, 1..cells).prop_map(move |(to, by)| Op::Copy { to, from: (to + by) % cells }),
        1 => (0..allocated).prop_map(Op::Fill),
    ];
    let on_host = prop_oneof![
        (ON_DEVICE..CELLS).prop_map(Op::Host),
        (0..ALLOCATED).prop_map(Op::Write),
        (0..2_usize).prop_map(Op::Record),
        (0..2_usize).prop_map(Op::Wait),
    ];
    let leaf = if host_work {
        prop_oneof![4 => on_device, 1 => on_host].boxed()
    } else {
        on_device.boxed()
    };
    let nodes = |op: BoxedStrategy<Op>, most| {
        vec((op, proptest::option::weighted(0.3, any::<Index>())), 0..most)
    };
    let child = move |op: BoxedStrategy<Op>| {
        prop_oneof![7 => op.clone(), 1 => nodes(op, 5).prop_map(Op::Child)].boxed()
    };
    nodes(child(child(leaf)), 30)
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        8 => (0..3_usize).prop_map(Action::Launch),
        1 => (0..3_usize).prop_map(Action::Hold),
        3 => any::<(Index, u32)>().prop_map(|(node, salt)| Action::Set(node, salt)),
        3 => any::<(Index, bool)>().prop_map(|(node, on)| Action::Enable(node, on)),
        2 => any::<u32>().prop_map(Action::Update),
    ];
    vec(action, 1..12)
}

/// Memory, kernels and events, spread over the devices.
struct World {
    devices: Vec<Device>,
    steps: Vec<Function>,
    events: Vec<Event>,
    cells: Vec<*mut c_void>,
    _memory: (Vec<Memory>, Vec<Vec<u32>>),
}

impl World {
    fn new(steps: &[Function]) -> Self {
        let devices = Vec::from_iter(steps.iter().map(Function::device));
        let owner = |cell: usize| devices[cell % devices.len()];
        let allocate = |cell| match cell {
            ..ON_DEVICE => Memory::device(owner(cell), 4 * WORDS),
            _ => Memory::pinned(owner(cell), 4 * WORDS, HostMallocFlags::empty()),
        };
        let allocated = Vec::from_iter((0..ALLOCATED).map(|cell| allocate(cell).unwrap()));
        let mut pageable = vec![vec![0_u32; WORDS]; CELLS - ALLOCATED];
        let mut cells = Vec::from_iter(allocated.iter().map(Memory::as_ptr));
        cells.extend(pageable.iter_mut().map(|cell| cell.as_mut_ptr().cast()));
        let stream = stream();
        (1..).zip(&cells).for_each(|(value, &cell)| write(&stream, cell, &vec![value; WORDS]));
        let events = [0, 1].map(|at| Event::new(owner(at), EventFlags::empty()).unwrap()).into();
        Self { devices, steps: steps.to_vec(), events, cells, _memory: (allocated, pageable) }
    }

    fn work(&self, op: &Op, salt: u32) -> Result<Work> {
        let words = [1, 65, 700, WORDS][salt as usize % 4];
        Ok(match *op {
            Op::Empty => Work::Empty,
            Op::Step { cell, delay } => {
                let arguments = [arg(&self.cells[cell]), arg(&salt), arg(&delay)];
                let step = &self.steps[cell % self.devices.len()];
                // SAFETY: these are the kernel's arguments.
                unsafe { KernelWork::new(step, &ONE_THREAD, Arguments::Pointers(&arguments)) }?
                    .into()
            }
            Op::Copy { to, from } => {
                CopyWork::new(Copy3d::linear(self.cells[to], self.cells[from], 4 * words))?.into()
            }
            Op::Fill(cell) => {
                FillWork::new(Fill3d::linear(self.cells[cell], Pattern::U32(salt), words))?.into()
            }
            Op::Host(cell) => {
                let address = self.cells[cell].expose_provenance();
                // SAFETY: the cell is host memory, and edges keep other work away from it.
                let step = move || unsafe {
                    let word = with_exposed_provenance_mut::<u32>(address);
                    *word = (*word).wrapping_mul(17) ^ salt;
                };
                HostWork::new(step).into()
            }
            Op::Write(cell) => {
                let (word, value) = (self.cells[cell], Word::U32(salt));
                let wait = ValueOp::wait(word, Comparison::Equal, value, u32::MAX.into());
                MemOpsWork::new(&[ValueOp::write(word, value), wait])?.into()
            }
            Op::Record(event) => Work::Record(self.events[event].clone()),
            Op::Wait(event) => Work::Wait(self.events[event].clone()),
            Op::Child(ref shape) => Work::Child(self.graph(shape, salt)?),
        })
    }

    /// Each node follows the last one that used any of its cells, so every order gives one result.
    fn graph(&self, shape: &Shape, salt: u32) -> Result<Graph> {
        let (graph, mut nodes, mut users) = (Graph::new(), Vec::<Node>::new(), [None; CELLS]);
        for (at, (op, extra)) in shape.iter().enumerate() {
            let earlier = op.cells().into_iter().filter_map(|cell| users[cell].replace(at));
            let extra = extra.filter(|_| at > 0).map(|index| index.index(at));
            let after: std::collections::BTreeSet<_> = earlier.chain(extra).collect();
            let after = Vec::from_iter(after.range(..at).map(|&index| nodes[index].clone()));
            nodes.push(graph.add(self.work(op, salt_of(salt, at))?, &after)?);
        }
        Ok(graph)
    }

    /// Makes the ordinary calls, on a stream that events put in order with those of other devices.
    fn run(&self, op: &Op, salt: u32, streams: &[Stream]) -> Result<()> {
        if let Op::Child(shape) = op {
            let mut ops = shape.iter().enumerate();
            return ops.try_for_each(|(at, (op, _))| self.run(op, salt_of(salt, at), streams));
        }
        let work = self.work(op, salt)?;
        let stream = streams.iter().find(|stream| work.device() == Some(stream.device()));
        let stream = stream.unwrap_or(&streams[0]);
        // SAFETY: the cells outlive the work, which ends here.
        unsafe { work.run(stream) }?;
        stream.synchronize()
    }

    fn contents(&self) -> Vec<Vec<u32>> {
        let stream = stream();
        self.cells.iter().map(|&cell| read(&stream, cell, WORDS)).collect()
    }
}

fn salt_of(salt: u32, node: usize) -> u32 {
    salt.wrapping_mul(5).wrapping_add(node as u32)
}

fn agrees(steps: &[Function], shape: &Shape, actions: &[Action]) -> Result<bool> {
    let (replayed, plain) = (World::new(steps), World::new(steps));
    let on = |at: usize| Stream::new(plain.devices[at % steps.len()], StreamFlags::NON_BLOCKING, 0);
    let (streams, plain_streams) = ([on(0)?, on(1)?, on(2)?], [on(0)?, on(1)?]);
    let graph = replayed.graph(shape, 0)?;
    let (exec, nodes) = (Executable::new(&graph, GraphInstantiateFlags::empty())?, graph.nodes());
    let mut salts = Vec::from_iter((0..shape.len()).map(|at| salt_of(0, at)));
    let (mut enabled, mut holds) = (vec![true; shape.len()], Vec::new());
    for action in actions.iter().chain([&Action::Launch(0)]) {
        match *action {
            Action::Launch(stream) => {
                // SAFETY: the cells outlive the launch.
                unsafe { exec.launch(&streams[stream]) }?;
                let mut active = (0..shape.len()).filter(|&at| enabled[at]);
                active.try_for_each(|at| plain.run(&shape[at].0, salts[at], &plain_streams))?;
            }
            Action::Hold(stream) => holds.push(hold(&streams[stream])),
            Action::Update(salt) => {
                exec.update(&replayed.graph(shape, salt)?)?;
                salts = (0..shape.len()).map(|at| salt_of(salt, at)).collect();
            }
            _ if shape.is_empty() => {}
            Action::Set(index, salt) => {
                let at = index.index(shape.len());
                exec.set_work(&nodes[at], replayed.work(&shape[at].0, salt)?)?;
                salts[at] = salt;
            }
            Action::Enable(index, on) => {
                let at = index.index(shape.len());
                let can = matches!(shape[at].0, Op::Step { .. } | Op::Copy { .. } | Op::Fill(_));
                assert_eq!(exec.set_enabled(&nodes[at], on).is_ok(), can);
                enabled[at] = on || !can;
            }
        }
    }
    drop((exec, holds));
    // The last launch follows all the others.
    streams[0].synchronize()?;
    Ok(replayed.contents() == plain.contents())
}

fn check(devices: i32, host_work: bool, cases: u32) {
    let step = |ordinal| Module::load(Device::get(ordinal)?, SAMPLES)?.function("step");
    let steps = Vec::from_iter((0..devices).map(|ordinal| step(ordinal).unwrap()));
    let test = |(shape, actions): (Shape, Vec<Action>)| {
        prop_assert_eq!(agrees(&steps, &shape, &actions), Ok(true));
        Ok(())
    };
    TestRunner::new(seeded(cases)).run(&(shapes(host_work), actions()), test).unwrap();
}

#[test]
fn random_graphs_of_device_work_replay_as_streams_run_them() {
    check(1, false, 40);
}

#[test]
fn random_graphs_of_every_kind_of_node_replay_as_streams_run_them() {
    check(1, true, 60);
}

#[test]
fn random_graphs_replay_across_two_devices() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")], || check(2, true, 30));
}

#[test]
fn a_kernel_can_wait_for_a_later_one_on_another_branch() {
    alone(&[], || {
        let (stream, graph) = (stream(), Graph::new());
        let words = upload(&stream, &[0_u32; 2]);
        let (flag, other) = (words.as_ptr(), words.as_ptr().wrapping_byte_add(4));
        let add = |name, arguments: &[_], after: &[Node]| {
            // SAFETY: these are the kernels' arguments.
            let work = unsafe {
                KernelWork::new(&kernel(name), &ONE_THREAD, Arguments::Pointers(arguments))
            };
            graph.add(work.unwrap(), after).unwrap()
        };
        let waiter = add("wait_for", &[arg(&flag)], &[]);
        let first = add("step", &[arg(&other), arg(&1_u32), arg(&0_u32)], &[]);
        add("step", &[arg(&flag), arg(&1_u32), arg(&0_u32)], &[first]);
        add("step", &[arg(&other), arg(&2_u32), arg(&0_u32)], &[waiter]);
        let exec = Executable::new(&graph, GraphInstantiateFlags::empty()).unwrap();
        // SAFETY: the words outlive the launch.
        unsafe { exec.launch(&stream) }.unwrap();
        assert_eq!(read::<u32>(&stream, flag, 2), [1, 33]);
    });
}

/// Two steps in turn, which a word of 0 leaves as 33.
pub(crate) fn two_steps(step: &Function, word: &Memory) -> Graph {
    let (graph, mut last) = (Graph::new(), Vec::new());
    for add in [1_u32, 2] {
        let address = word.as_ptr();
        let arguments = [arg(&address), arg(&add), arg(&0_u32)];
        // SAFETY: these are the kernel's arguments.
        let work = unsafe { KernelWork::new(step, &ONE_THREAD, Arguments::Pointers(&arguments)) };
        last = vec![graph.add(work.unwrap(), &last).unwrap()];
    }
    graph
}

#[test]
fn an_update_cannot_move_work_to_another_device() {
    alone(&[("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2")], || {
        let (stream, other) = (stream(), Device::get(1).unwrap());
        let (word, far) = (upload(&stream, &[9_u32]), Memory::device(other, 4).unwrap());
        let fill =
            |to: &Memory| FillWork::new(Fill3d::linear(to.as_ptr(), Pattern::U32(0), 1)).unwrap();
        let build = |step: &Function, memory: &Memory| {
            let graph = Graph::new();
            let first = [graph.add(fill(memory), &[]).unwrap()];
            graph.add(Work::Child(two_steps(step, memory)), &first).unwrap();
            graph
        };
        let graph = build(&kernel("step"), &word);
        let exec = Executable::new(&graph, GraphInstantiateFlags::empty()).unwrap();
        let far_step = Module::load(other, SAMPLES).unwrap().function("step").unwrap();
        let refusal = exec.update(&build(&far_step, &far)).unwrap_err();
        assert_eq!(refusal.result, sys::GraphExecUpdateResult::ErrorUnsupportedFunctionChange);
        assert_fails(exec.set_work(&graph.nodes()[0], fill(&far)), Code::InvalidValue, "device 1");
        // SAFETY: the word outlives the launch.
        unsafe { exec.launch(&stream) }.unwrap();
        assert_eq!(read::<u32>(&stream, word.as_ptr(), 1), [33]);
    });
}
