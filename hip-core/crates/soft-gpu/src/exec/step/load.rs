//! Loads from global memory and LDS.
//!
//! A load lists its results, each with its offset in the bytes that the access reaches.

use std::marker::PhantomData;

use rdna::ir::LANES;

use super::access::{Access, Index, Linear, Scattered, Unit, Windows};
use super::isa::{CHUNKS, Isa, WIDTH};
use super::operand::{List, Only, Operand, ScalarOut, Vector};
use super::{Context, FaultKind, Flow, Step, first_lane, portable, racy};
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

/// Checks each lane by itself. It reads an aligned pair of words of global memory in one piece.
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
        for (pair, offset) in pairs.iter_mut().zip((0..access.bytes).step_by(8)) {
            let bytes = (access.bytes - offset).min(8);
            *pair = context.read(port, port.after(address, offset), bytes)?;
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
        let Some(pointer) = access.row(context, 1, access.bytes) else {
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
        let Some(pointer) = access.row(context, LANES as u32, U::ROW) else {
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
        let Some(pointer) = access.row(context, LANES as u32, u32::ROW * N as u32) else {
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

/// The lanes have addresses of their own, in which it looks for a pattern.
pub(in crate::exec) struct Gather<U, X>(PhantomData<(U, X)>);

impl<U: Unit, X: Scattered> Step for Gather<U, X> {
    type Operands = (Access<X>, List<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, results): Self::Operands, context: &mut Context) -> Flow {
        let checked = Flow::Defer(portable::<Checked<U, X>>);
        let Some(spread) = access.spread(isa) else { return checked };
        if U::BYTES == 4
            && let Some(windows) = access.windows(isa, &spread, context)
        {
            from_windows(isa, windows, results);
            return Flow::Next;
        }
        let Some((pointer, offsets)) = access.range(isa, &spread, context) else { return checked };
        for (offset, out) in results {
            let pointer = pointer.wrapping_add(offset as usize);
            for (chunk, offsets) in offsets.into_iter().enumerate() {
                // SAFETY: each result lies within the access's bytes, which are in a span.
                let words = unsafe {
                    match U::BYTES {
                        4 => isa.gather(pointer, offsets),
                        _ => {
                            offsets.map(|at| U::extend(racy::read(pointer, at as usize, U::BYTES)))
                        }
                    }
                };
                out.set_chunk(chunk, words);
            }
        }
        Flow::Next
    }
}

#[inline(always)]
fn from_windows(isa: impl Isa, windows: Windows, results: List<(u32, Vector<u32>)>) {
    let mut lanes = windows.offsets;
    for lanes in &mut lanes {
        *lanes = isa.shr(*lanes, isa.splat(2));
    }
    for (offset, out) in results {
        for (chunk, lanes) in lanes.into_iter().enumerate() {
            // SAFETY: each result lies within the access's bytes, from any word of the window.
            let window = unsafe { isa.read(windows.starts[chunk].add(offset as usize)) };
            out.set_chunk(chunk, isa.permute(window, lanes));
        }
    }
}
