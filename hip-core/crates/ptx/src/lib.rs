//! Prints [`rdna`]'s IR as PTX, in which a wave is a warp and a lane is a thread.
//!
//! Each thread keeps its own copy of the wave's uniform values, and a lane mask is a predicate.
//! [`Program::new`] runs these passes, in this order:
//!
//! | Module | Its job |
//! | --- | --- |
//! | `snap` | Removes the rounding of texture coordinates that only AMD's hardware needs. |
//! | `math` | Expands the functions that NVIDIA's hardware computes less exactly than AMD's. |
//! | `matrix` | Lays out products of matrices for the tensor cores, or expands them. |
//! | `order` | Weakens fences, and finds the accesses that must not be optimised away. |
//! | `divergence` | Decides which branches each thread takes alone, and which the warp votes on. |
//! | `passenger` | Proves for it that a lane loses nothing by skipping code. |
//! | `fold` | Removes the mask algebra that a thread's own path answers. |
//! | `lockstep` | Places the warp syncs that stand in for a wave's lockstep. |
//! | `align` | Finds the arguments on which the alignment of accesses depends. |
//! | `gates` | Gives each loop a single entry, without which the assembler can go wrong. |
//! | `shortcut` | While printing, leads a thread past the joins at which it has nothing to do. |

#![forbid(unsafe_code)]

mod align;
mod build;
mod divergence;
mod fold;
mod gates;
mod graph;
mod interface;
mod lockstep;
mod math;
mod matrix;
mod order;
mod params;
mod passenger;
mod print;
mod shortcut;
mod snap;
pub mod texture;

use std::ffi::CStr;

pub use interface::Interface;
pub use params::Launch;
use rdna::ir::{Function, Op};
use rdna::{Facts, Shape, WaveSize};

/// The name of the kernel in each module that [`Program::print`] makes.
pub const ENTRY: &CStr = c"kernel";

/// A digest of the source code that translates, which tells one build's output from another's.
pub const SOURCES: &str = env!("SOURCES");

/// The first generation of GPUs that has `mma.m16n8k16`.
const TENSOR_CORES: u32 = 8;

/// The fewest bytes of stack that each thread of a kernel with recursion or indirect calls gets.
const LEAST_STACK: u32 = 4096;
/// The most that [`Interface::with_stack`] gives.
pub const MAX_STACK: u32 = LEAST_STACK << (Variant::STACKS - 1);

/// What one printing of a [`Program`] may assume about its launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The arguments that addresses are built from are multiples of 2 to this power.
    alignment: u32,
    /// A block has at most [`Variant::FEWEST_THREADS`] times 2 to this power threads.
    size: u32,
    /// A dynamic stack has [`LEAST_STACK`] times 2 to this power bytes.
    stack: u32,
    /// Samples look out for the textures that the hardware can't serve as they are asked for.
    detours: bool,
    /// The most registers for each thread, if the size of a block is not the only limit.
    registers: Option<u32>,
}

impl Variant {
    /// A block of this size leaves each thread all the registers that it can name.
    const FEWEST_THREADS: u32 = 256;
    const SIZES: u32 = 3;
    const STACKS: u32 = 7;
    /// How many variants there are.
    pub const COUNT: usize = ((align::BITS + 1) * Self::SIZES * Self::STACKS * 2) as usize;

    /// A number under [`Variant::COUNT`] that no other variant has, but for its registers.
    pub fn index(self) -> usize {
        let index = (self.alignment * Self::SIZES + self.size) * Self::STACKS + self.stack;
        2 * index as usize + usize::from(self.detours)
    }

    /// The same variant, with at most this many registers for each thread.
    #[must_use]
    pub fn with_registers(self, registers: u32) -> Self {
        Self { registers: Some(registers), ..self }
    }

    /// The same variant, for arguments of any alignment and any block of up to `threads`.
    #[must_use]
    pub fn for_any_launch(self, threads: u32) -> Self {
        Self { alignment: 0, size: Self::size_for(threads), ..self }
    }

    fn size_for(threads: u32) -> u32 {
        threads.div_ceil(Self::FEWEST_THREADS).next_power_of_two().ilog2()
    }

    fn max_threads(self) -> u32 {
        Self::FEWEST_THREADS << self.size
    }
}

/// A kernel, prepared for launches of one shape.
///
/// Its PTX takes one parameter, which [`Interface::prepare`] completes, and has all of its LDS as
/// dynamic shared memory.
#[derive(Debug)]
pub struct Program {
    function: Function,
    facts: Facts,
    shape: Shape,
    wave: WaveSize,
    scratch_bytes: u32,
    has_dynamic_stack: bool,
    samples: bool,
    plan: divergence::Plan,
    syncs: lockstep::Syncs,
    bases: align::Bases,
    gates: gates::Gates,
    layout: params::Layout,
}

impl Program {
    /// The shape for which to translate a kernel that is launched with blocks of this size.
    pub fn shape(block: [u32; 3]) -> Shape {
        if block[2] > params::MAX_BLOCK_DEPTH { Shape::default() } else { Shape::of_block(block) }
    }

    /// Prepares a kernel that was translated for `shape`, for a GPU whose compute capability starts
    /// with `generation`.
    pub fn new(kernel: rdna::Kernel, shape: Shape, generation: u32) -> Self {
        let rdna::Kernel { descriptor, mut function, mut facts } = kernel;
        snap::remove(&mut function);
        let wave = descriptor.wave_size();
        let shape = wave.shape(shape);
        if math::expand(&mut function)
            | matrix::lower(&mut function, &facts, generation >= TENSOR_CORES)
        {
            facts = Facts::of(&function, shape);
        }
        order::weaken(&mut function);
        let plan = divergence::Plan::new(&function, &facts);
        fold::masks(&mut function, &plan);
        Self {
            syncs: lockstep::Syncs::place(&function, &facts, &plan),
            bases: align::Bases::of(&function),
            gates: gates::Gates::of(&function),
            layout: params::Layout::of(&function, descriptor.kernarg_bytes),
            scratch_bytes: descriptor.scratch_bytes,
            has_dynamic_stack: descriptor.has_dynamic_stack(),
            samples: function.nodes.iter().any(|n| matches!(n.op, Op::Image(i) if i.is_sampled())),
            function,
            facts,
            shape,
            wave,
            plan,
        }
    }

    /// What its launches must know.
    pub fn interface(&self) -> Interface {
        Interface {
            whole_waves: self.shape.whole_waves,
            wave: self.wave,
            has_dynamic_stack: self.has_dynamic_stack,
            samples: self.samples,
            bases: self.bases.clone(),
            layout: self.layout.clone(),
        }
    }

    /// Bytes of private memory for each work-item.
    fn scratch_bytes(&self, variant: Variant) -> u32 {
        let stack = if self.has_dynamic_stack { LEAST_STACK << variant.stack } else { 0 };
        self.scratch_bytes.saturating_add(stack)
    }

    /// A PTX module with one kernel, [`ENTRY`].
    pub fn print(&self, variant: Variant) -> String {
        print::module(self, variant)
    }
}
