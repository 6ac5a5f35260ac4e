//! The IR's meaning for one whole wave, lane by lane and byte by byte.

use std::array::from_fn;

use rdna::ir::{
    Access, BlockId, Function, Input, LANES, Node, Op, Space, Terminator, Value, Width, eval,
};

use super::BASE;
use crate::exec::Dispatch;

type Lanes = [u64; LANES];

struct Model<'a> {
    function: &'a Function,
    values: Vec<Lanes>,
    global: Vec<u8>,
    lds: Vec<u8>,
    scratch: [Vec<u8>; LANES],
}

/// What the device's memory holds after `function` has run on `words`.
pub(super) fn run(function: &Function, dispatch: &Dispatch, words: &[u32]) -> Vec<u32> {
    let mut model = Model {
        function,
        values: vec![[0; LANES]; function.nodes.len()],
        global: words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        lds: vec![0; dispatch.lds_bytes as usize],
        scratch: from_fn(|_| vec![0; dispatch.scratch_bytes as usize]),
    };
    let mut block = Some(BlockId::ENTRY);
    while let Some(id) = block {
        block = model.block(id);
    }
    model.global.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

impl Model<'_> {
    fn block(&mut self, id: BlockId) -> Option<BlockId> {
        let function = self.function;
        for &value in &function[id].body {
            if !matches!(function[value].op, Op::Part(_)) {
                self.values[value.index()] = self.node(value, &function[value]);
            }
        }
        let next = match &function[id].terminator {
            Terminator::Jump(target) => *target,
            Terminator::Branch { condition, any, none } => {
                *if self.values[condition.index()].contains(&1) { any } else { none }
            }
            Terminator::Switch { key, cases, default } => {
                let key = self.values[key.index()][0] as u32;
                cases.iter().find(|case| case.0 == key).map_or(*default, |case| case.1)
            }
            Terminator::Return | Terminator::Trap { .. } => return None,
        };
        let edge = function[next].predecessors.iter().position(|&from| from == id)?;
        let incoming = |&phi: &Value| (phi, self.values[function[phi].args[edge].index()]);
        for (phi, lanes) in function[next].phis.iter().map(incoming).collect::<Vec<_>>() {
            self.values[phi.index()] = lanes;
        }
        Some(next)
    }

    fn node(&mut self, value: Value, node: &Node) -> Lanes {
        let args: Vec<Lanes> = node.args.iter().map(|arg| self.values[arg.index()]).collect();
        let active = || (0..LANES).filter(|&lane| args[0][lane] != 0);
        let mut result = [0; LANES];
        match node.op {
            Op::Input(Input::LaneId | Input::LocalId(0)) => result = from_fn(|lane| lane as u64),
            Op::Input(Input::Live) => result.fill(1),
            Op::Input(Input::Kernarg(at)) => {
                result.fill(self.read(Space::Global, 0, BASE + u64::from(at), 4))
            }
            Op::Input(Input::GroupId(_)) | Op::Barrier | Op::Sleep | Op::Fence(_) => {}
            Op::Ballot => result.fill(active().map(|lane| 1 << lane).sum()),
            Op::Any => result.fill(active().next().is_some().into()),
            Op::LaneBit => result = from_fn(|lane| args[0][0] >> lane & 1),
            Op::Shuffle => result = args[1].map(|lane| args[0][lane as usize % LANES]),
            Op::ReadFirst => result.fill(active().next().map_or(0, |lane| args[1][lane])),
            // The builder numbers a load's parts right after it.
            Op::Load(access) => {
                for lane in active() {
                    for part in 0..usize::from(access.width.words()) {
                        let (address, bytes) = unit(access, args[1][lane], part);
                        let bits = self.read(access.space, lane, address, bytes);
                        self.values[value.index() + 1 + part][lane] = match access.width {
                            Width::I8 => (bits as i8 as u32).into(),
                            Width::I16 => (bits as i16 as u32).into(),
                            _ => bits,
                        };
                    }
                }
            }
            Op::Store(access) => {
                for lane in active() {
                    for (part, data) in args[2..].iter().enumerate() {
                        let (address, bytes) = unit(access, args[1][lane], part);
                        self.write(access.space, lane, address, bytes, data[lane]);
                    }
                }
            }
            Op::Atomic(op, access) => {
                for lane in active() {
                    let (address, bytes) =
                        (unit(access, args[1][lane], 0).0, access.width.bytes().into());
                    result[lane] = self.read(access.space, lane, address, bytes);
                    let new = eval::atomic(
                        op,
                        node.ty,
                        result[lane],
                        args[2][lane],
                        args[args.len() - 1][lane],
                    );
                    self.write(access.space, lane, address, bytes, new);
                }
            }
            op => {
                let lane = |lane| from_fn(|arg| args.get(arg).map_or(0, |arg: &Lanes| arg[lane]));
                result =
                    from_fn(|at| eval::lane(op, node.ty, lane(at)).expect("a lanewise operation"));
            }
        }
        result
    }

    fn byte(&mut self, space: Space, lane: usize, address: u64) -> Option<&mut u8> {
        match space {
            Space::Global => Some(&mut self.global[(address - BASE) as usize]),
            Space::Lds => self.lds.get_mut(address as u32 as usize),
            Space::Scratch => Some(&mut self.scratch[lane][address as usize]),
        }
    }

    fn read(&mut self, space: Space, lane: usize, address: u64, bytes: u64) -> u64 {
        let byte = |at| {
            self.byte(space, lane, address + at).map_or(0, |byte| u64::from(*byte) << (8 * at))
        };
        (0..bytes).map(byte).sum()
    }

    fn write(&mut self, space: Space, lane: usize, address: u64, bytes: u64, bits: u64) {
        for at in 0..bytes {
            if let Some(byte) = self.byte(space, lane, address + at) {
                *byte = (bits >> (8 * at)) as u8;
            }
        }
    }
}

/// The address and size of one register's share of an access.
fn unit(access: Access, address: u64, part: usize) -> (u64, u64) {
    let sum = address.wrapping_add_signed(access.offset.into()).wrapping_add(4 * part as u64);
    let wrapped = if access.space == Space::Global { sum } else { (sum as u32).into() };
    (wrapped, access.width.bytes().min(4).into())
}
