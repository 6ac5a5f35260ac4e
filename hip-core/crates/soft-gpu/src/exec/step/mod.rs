//! The instructions that waves run.
//!
//! Code is a list of words. An instruction is the address of its [`Handler`], and then its
//! operands, as its [`Step`] lists them. A handler ends by calling the next one, which optimised
//! builds turn into a jump. Nothing depends on that: every jump in the code returns to the caller
//! of [`execute`], and the compiler keeps the runs between jumps short.

pub(super) mod access;
pub(super) mod atomic;
pub(super) mod check;
pub(super) mod control;
pub(super) mod cross_lane;
pub(super) mod function;
pub(super) mod half;
pub(super) mod image;
mod isa;
pub(super) mod lanewise;
pub(super) mod load;
pub(super) mod mask;
mod math;
pub(super) mod matrix;
mod operand;
pub(crate) mod racy;
pub(super) mod scratch;
pub(super) mod store;

use std::ptr;

use isa::{Avx2, Isa, Portable};
pub(super) use operand::Element;
use operand::{Cursor, Operand, Target};

use super::FaultKind;
use super::context::{Context, Stop};

/// Has the contract and the result of [`execute`].
pub(super) type Handler = unsafe fn(*const u32, *mut u8, &mut Context) -> *const u32;

/// The words that a [`Handler`] takes up in the code.
const HANDLER_WORDS: usize = 2;

/// One kind of instruction.
pub(super) trait Step {
    /// What follows the handler in the code. A result may share its slot with an argument of the
    /// same size, so a step reads a lane of every argument before it writes that lane.
    type Operands: Operand;

    fn run(isa: impl Isa, operands: Self::Operands, context: &mut Context) -> Flow;
}

/// What a wave does after a step.
pub(super) enum Flow {
    Next,
    Jump(Target),
    /// Runs the same instruction again.
    Retry,
    /// Hands the instruction, of which nothing is done yet, to a step with the same operands.
    Defer(Handler),
    Stop(Stop),
}

impl Flow {
    fn fault(kind: FaultKind, origin: u32, lane: usize) -> Self {
        Self::Stop(Stop::Fault { kind, origin, lane: lane as u32 })
    }

    /// Runs `access` for each lane in `mask`, up to the first that faults.
    #[inline(always)]
    fn each_lane(
        mask: u32,
        origin: u32,
        mut access: impl FnMut(usize) -> Result<(), FaultKind>,
    ) -> Self {
        for lane in lanes_in(mask) {
            if let Err(kind) = access(lane) {
                return Self::fault(kind, origin, lane);
            }
        }
        Self::Next
    }
}

/// The lanes in `mask`, lowest first.
#[inline(always)]
pub(crate) fn lanes_in(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Calls `visit` for each lane in `mask`, lowest first. A full mask takes a tighter loop.
#[inline(always)]
fn for_lanes(mask: u32, mut visit: impl FnMut(usize)) {
    if mask != u32::MAX {
        return lanes_in(mask).for_each(visit);
    }
    // Unrolling more than one chunk costs build time and gains nothing.
    for chunk in 0..std::hint::black_box(isa::CHUNKS).min(isa::CHUNKS) {
        for i in 0..isa::WIDTH {
            visit(chunk * isa::WIDTH + i);
        }
    }
}

/// The lowest lane in `mask`, or lane 0 if it is empty.
#[inline(always)]
fn first_lane(mask: u32) -> usize {
    (mask.trailing_zeros() % u32::BITS) as usize
}

/// An instruction set that this host has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Host(Option<Avx2>);

impl Host {
    pub(super) const PORTABLE: Self = Self(None);

    pub(super) fn best() -> Self {
        Self(Avx2::detect())
    }

    #[inline(always)]
    pub(super) fn handler<S: Step>(self) -> Handler {
        if self.0.is_some() { avx2::<S> } else { portable::<S> }
    }
}

/// The handler of a step that runs on any host.
///
/// # Safety
/// As for [`execute`].
pub(super) unsafe fn portable<S: Step>(
    code: *const u32,
    frame: *mut u8,
    context: &mut Context,
) -> *const u32 {
    // SAFETY: the contracts are the same.
    unsafe { handle::<S>(Portable, code, frame, context) }
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,f16c")]
unsafe fn avx2<S: Step>(code: *const u32, frame: *mut u8, context: &mut Context) -> *const u32 {
    // SAFETY: the contracts are the same, and a `Host` gives out this handler only after detection.
    unsafe { handle::<S>(Avx2::assume(), code, frame, context) }
}

#[inline(always)]
unsafe fn handle<S: Step>(
    isa: impl Isa,
    code: *const u32,
    frame: *mut u8,
    context: &mut Context,
) -> *const u32 {
    // SAFETY: the operands of `S` follow its handler, and an instruction follows those unless the
    // step never goes on.
    unsafe {
        let mut cursor = Cursor::new(code.add(HANDLER_WORDS), frame);
        match S::run(isa, S::Operands::decode(&mut cursor), context) {
            Flow::Next => execute(cursor.code(), frame, context),
            Flow::Jump(target) => target.code(),
            Flow::Retry => code,
            Flow::Defer(handler) => handler(code, frame, context),
            Flow::Stop(stop) => {
                (context.stop, context.resume) = (stop, cursor.code());
                ptr::null()
            }
        }
    }
}

/// Runs a wave up to its next jump, and returns where that leads. Null means that the wave has
/// stopped, and the context says why.
///
/// # Safety
/// `code` is an instruction of a program, `frame` is aligned to 64 bytes and as large as that
/// program asks, and `context` has been entered.
#[inline(always)]
pub(super) unsafe fn execute(
    code: *const u32,
    frame: *mut u8,
    context: &mut Context,
) -> *const u32 {
    // SAFETY: an instruction starts with the words of `encode`.
    unsafe {
        let address = ptr::with_exposed_provenance(code.cast::<usize>().read_unaligned());
        std::mem::transmute::<*const (), Handler>(address)(code, frame, context)
    }
}

/// The words that start an instruction.
pub(super) fn encode(handler: Handler) -> [u32; HANDLER_WORDS] {
    let address = (handler as *const ()).expose_provenance();
    [address as u32, (address >> 32) as u32]
}
