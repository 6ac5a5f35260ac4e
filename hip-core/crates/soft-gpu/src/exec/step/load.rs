//! Loads from global memory and LDS.
//!
//! A load lists its results, each with its offset in the bytes that the access reaches.

use std::marker::PhantomData;

use super::access::{Access, Index, Linear, Scattered, Unit, Windows};
use super::isa::{CHUNKS, Isa, WIDTH};
use super::operand::{List, Only, Operand, ScalarOut, Vector};
use super::{Context, FaultKind, Flow, Step, first_lane, for_lanes, portable, racy};
use crate::exec::context::Port;

/// A slot that a load fills.
pub(in crate::exec) trait Destination: Operand {
    /// The lanes in `mask` that need a value of their own.
    fn lanes(mask: u32) -> u32;

    fn put(self, lane: usize, word: u32);
}

impl Destination for Vector<u32> {
    fn lanes(mask: u32) -> u32 {
        mask
    }

    fn put(self, lane: usize, word: u32) {
        self.set_lane(lane, word);
    }
}

impl Destination for ScalarOut {
    fn lanes(mask: u32) -> u32 {
        mask & 1 << first_lane(mask)
    }

    fn put(self, _: usize, word: u32) {
        self.set(word);
    }
}

/// Checks each lane by itself. It reads two or four aligned words of global memory in one piece.
pub(in crate::exec) struct Checked<U, X, D = Vector<u32>>(PhantomData<(U, X, D)>);

impl<U: Unit, X: Index, D: Destination> Step for Checked<U, X, D> {
    type Operands = (Access<X>, List<(u32, D)>);

    #[inline(always)]
    fn run(_: impl Isa, (access, results): Self::Operands, context: &mut Context) -> Flow {
        access.retry_or(context, |context| {
            Flow::each_lane(D::lanes(access.mask), access.origin, |lane| {
                Self::load_lane(&access, lane, results, context)
            })
        })
    }
}

impl<U: Unit, X: Index, D: Destination> Checked<U, X, D> {
    fn load_lane(
        access: &Access<X>,
        lane: usize,
        results: List<(u32, D)>,
        context: &mut Context,
    ) -> Result<(), FaultKind> {
        let (address, port) = (access.address(lane), access.port);
        if port == Port::LDS {
            for (offset, out) in results {
                let bits = context.read(port, port.after(address, offset), U::BYTES)?;
                out.put(lane, U::extend(bits));
            }
            return Ok(());
        }
        let mut pairs = [0; 2];
        if access.bytes == 16
            && let Some(pointer) = context.locate(port, address, 16)?
        {
            // SAFETY: the bytes lie in a span.
            pairs = unsafe { racy::read_quad(pointer) };
        } else {
            for (pair, offset) in pairs.iter_mut().zip((0..access.bytes).step_by(8)) {
                let bytes = (access.bytes - offset).min(8);
                *pair = context.read(port, port.after(address, offset), bytes)?;
            }
        }
        for (offset, out) in results {
            out.put(lane, U::extend(pairs[offset as usize / 8] >> (offset % 8 * 8)));
        }
        Ok(())
    }
}

/// [`Checked`], for one address.
pub(in crate::exec) type CheckedUniform<U> = Checked<U, Linear, ScalarOut>;

/// Every lane has the same address, so the results are scalars.
pub(in crate::exec) struct Uniform<U>(PhantomData<U>);

impl<U: Unit> Step for Uniform<U> {
    type Operands = (Access<Linear>, List<(u32, ScalarOut)>);

    #[inline(always)]
    fn run(_: impl Isa, (access, results): Self::Operands, context: &mut Context) -> Flow {
        let Some(pointer) = access.row(context, 0, access.bytes) else {
            return Flow::Defer(portable::<CheckedUniform<U>>);
        };
        for (offset, out) in results {
            // SAFETY: each result lies within the access's bytes, which are in a span.
            out.set(U::extend(unsafe { racy::read(pointer, offset as usize, U::BYTES) }));
        }
        Flow::Next
    }
}

/// The lanes read one unit each, side by side.
pub(in crate::exec) struct Row<U>(PhantomData<U>);

impl<U: Unit> Step for Row<U> {
    type Operands = (Access<Linear>, Only<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, Only((_, out))): Self::Operands, context: &mut Context) -> Flow {
        let Some(pointer) = access.dense_row(context, U::BYTES) else {
            return Flow::Defer(portable::<Checked<U, Linear>>);
        };
        let per_word = CHUNKS / U::BYTES as usize;
        for block in 0..U::BYTES as usize {
            // SAFETY: the row is in a span, and has one such block for each byte of a unit.
            let words = unsafe { isa.read(pointer.add(block * 4 * WIDTH)) };
            if U::BYTES == 4 {
                out.set_chunk(block, words);
                continue;
            }
            for part in 0..per_word {
                let lanes = std::array::from_fn(|i| ((part * WIDTH + i) / per_word) as u32);
                let shifts = std::array::from_fn(|i| (i % per_word) as u32 * 8 * U::BYTES);
                let units = isa.shr(isa.permute(words, lanes), shifts);
                out.set_chunk(block * per_word + part, units.map(|unit| U::extend(unit.into())));
            }
        }
        Flow::Next
    }
}

/// The lanes read two or four words each, side by side.
pub(in crate::exec) struct Interleaved<const N: usize>;

impl<const N: usize> Step for Interleaved<N> {
    type Operands = (Access<Linear>, Only<[(u32, Vector<u32>); N]>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, Only(out)): Self::Operands, context: &mut Context) -> Flow {
        let Some(pointer) = access.dense_row(context, 4 * N as u32) else {
            return Flow::Defer(portable::<Checked<u32, Linear>>);
        };
        for chunk in 0..CHUNKS {
            let mut words = [[0; WIDTH]; 4];
            for (block, words) in words[..N].iter_mut().enumerate() {
                // SAFETY: the row is in a span, and has `N` such blocks for each chunk.
                *words = unsafe { isa.read(pointer.add((chunk * N + block) * 4 * WIDTH)) };
            }
            let [a, b] = isa.unzip([words[0], words[1]]);
            words = if N == 2 {
                [a, b, a, b]
            } else {
                let [c, d] = isa.unzip([words[2], words[3]]);
                let ([x, z], [y, w]) = (isa.unzip([a, c]), isa.unzip([b, d]));
                [x, y, z, w]
            };
            for part in 0..N {
                out[part].1.set_chunk(chunk, words[part]);
            }
        }
        Flow::Next
    }
}

/// The lanes are evenly spaced.
pub(in crate::exec) struct Strided<U>(PhantomData<U>);

impl<U: Unit> Step for Strided<U> {
    type Operands = (Access<Linear>, List<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(_: impl Isa, (access, results): Self::Operands, context: &mut Context) -> Flow {
        let Some(pointer) = access.sparse_row(context) else {
            return Flow::Defer(portable::<Checked<U, Linear>>);
        };
        let step = access.step() as usize;
        // SAFETY: the access's bytes in each lane of its mask are in a span.
        unsafe { one_by_one::<U>(pointer, access.mask, results, |lane| lane.wrapping_mul(step)) };
        Flow::Next
    }
}

/// The lanes have addresses of their own.
pub(in crate::exec) struct Gather<U, X>(PhantomData<(U, X)>);

impl<U: Unit, X: Scattered> Step for Gather<U, X> {
    type Operands = (Access<X>, List<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, results): Self::Operands, context: &mut Context) -> Flow {
        let Some((pointer, offsets)) = access.range(isa, context) else {
            return Flow::Defer(portable::<Checked<U, X>>);
        };
        let offsets = offsets.as_flattened();
        // SAFETY: the access's bytes in each lane are in a span.
        unsafe { one_by_one::<U>(pointer, access.mask, results, |lane| offsets[lane] as usize) };
        Flow::Next
    }
}

/// Plain loads beat the host's gather instructions on most processors.
///
/// # Safety
/// Each result can be read at `pointer` plus the `place` of each lane in `mask`.
#[inline(always)]
unsafe fn one_by_one<U: Unit>(
    pointer: *const u8,
    mask: u32,
    results: List<(u32, Vector<u32>)>,
    place: impl Fn(usize) -> usize,
) {
    for (offset, out) in results {
        let pointer = pointer.wrapping_add(offset as usize);
        for_lanes(mask, |lane| {
            // SAFETY: the caller's promise.
            let bits = unsafe { racy::read(pointer, place(lane), U::BYTES) };
            out.set_lane(lane, U::extend(bits));
        });
    }
}

/// A [`Gather`] of words that first looks for [`Windows`].
pub(in crate::exec) struct Windowed<X>(PhantomData<X>);

impl<X: Scattered> Step for Windowed<X> {
    type Operands = (Access<X>, List<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, results): Self::Operands, context: &mut Context) -> Flow {
        let Some(windows) = access.windows(isa, context) else {
            return Flow::Defer(isa.host().handler::<Gather<u32, X>>());
        };
        macro_rules! each_chunk {
            (|$window:ident, $chunk:pat_param| $words:expr) => {
                for (offset, out) in results {
                    for chunk in 0..CHUNKS {
                        let $window = windows.starts[chunk].wrapping_add(offset as usize);
                        let $chunk = chunk;
                        // SAFETY: each result is within the access's bytes, from any word of a
                        // window.
                        out.set_chunk(chunk, unsafe { $words });
                    }
                }
            };
        }
        if windows.are(isa, isa.splat(0)) {
            each_chunk!(|window, _| isa.broadcast(window));
        } else if windows.are(isa, Windows::ROW) {
            each_chunk!(|window, _| isa.read(window));
        } else {
            each_chunk!(|window, chunk| {
                isa.permute(isa.read(window), isa.shr(windows.offsets[chunk], isa.splat(2)))
            });
        }
        Flow::Next
    }
}
