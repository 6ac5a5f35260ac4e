//! Accesses to each lane's own memory.
//!
//! The lanes' words are interleaved, so that a spill, which has the same offset in every lane,
//! moves a whole vector.

use std::marker::PhantomData;

use rdna::ir::LANES;

use super::access::Unit;
use super::isa::{CHUNKS, Isa, WIDTH, Words};
use super::operand::{List, Scalar, Vector, operand};
use super::{Context, FaultKind, Flow, Step, first_lane};

/// Each lane in `mask` reaches `bytes` bytes at its offset plus `bias`.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Place {
    pub(super) mask: u32,
    pub(super) offsets: Vector<u32>,
    pub(super) bias: u32,
    bytes: u32,
    pub(super) origin: u32,
}

operand!([] Place = |at| Self {
    mask: Scalar::decode(at).0,
    offsets: Vector::decode(at),
    bias: u32::decode(at),
    bytes: u32::decode(at),
    origin: u32::decode(at),
});

/// A word for each lane.
type Row = [Words; CHUNKS];

impl Place {
    /// Where `lane` starts, if all its bytes are within `rows`.
    #[inline(always)]
    fn start(&self, lane: usize, rows: &[Row]) -> Result<usize, FaultKind> {
        let offset = self.offsets.lane(lane).wrapping_add(self.bias);
        let fits = offset as usize + self.bytes as usize <= 4 * rows.len();
        if fits { Ok(offset as usize) } else { Err(FaultKind::Scratch { offset }) }
    }

    /// The first row of the access, if the lanes share it and it is made of whole words.
    #[inline(always)]
    fn row<U: Unit>(&self, isa: impl Isa, rows: &[Row]) -> Option<usize> {
        let first = first_lane(self.mask);
        let (shared, mut differences) = (isa.splat(self.offsets.lane(first)), isa.splat(0));
        for chunk in 0..CHUNKS {
            let offsets = isa.select(self.mask, chunk, self.offsets.chunk(chunk), shared);
            differences = isa.or(differences, isa.sub(offsets, shared));
        }
        let start = self.start(first, rows).ok()?;
        (U::BYTES == 4 && start % 4 == 0 && isa.disjoint(differences, differences))
            .then_some(start / 4)
    }
}

#[inline(always)]
fn rows(context: &mut Context) -> &mut [Row] {
    // SAFETY: the running wave's scratch memory is its alone, and outlasts its turn.
    let words = unsafe { &mut *context.scratch };
    words.as_chunks_mut::<WIDTH>().0.as_chunks_mut().0
}

/// The word of `lane` that holds the byte at `offset`.
#[inline(always)]
fn word(rows: &mut [Row], lane: usize, offset: usize) -> &mut u32 {
    &mut rows[offset / 4].as_flattened_mut()[lane % LANES]
}

/// Lists its results, each with its offset in the bytes that it reaches.
pub(in crate::exec) struct Load<U>(PhantomData<U>);

impl<U: Unit> Step for Load<U> {
    type Operands = (Place, List<(u32, Vector<u32>)>);

    #[inline(always)]
    fn run(isa: impl Isa, (place, results): Self::Operands, context: &mut Context) -> Flow {
        let rows = rows(context);
        if let Some(row) = place.row::<U>(isa, rows) {
            for (offset, out) in results {
                for (chunk, words) in rows[row + offset as usize / 4].into_iter().enumerate() {
                    out.set_chunk(chunk, words);
                }
            }
            return Flow::Next;
        }
        Flow::each_lane(place.mask, place.origin, |lane| {
            let start = place.start(lane, rows)?;
            for (offset, out) in results {
                let first = start + offset as usize;
                let low = *word(rows, lane, first);
                let high = *word(rows, lane, first + U::BYTES as usize - 1);
                let pair = u64::from(low) | u64::from(high) << 32;
                out.set_lane(lane, U::extend(pair >> (first % 4 * 8)));
            }
            Ok(())
        })
    }
}

/// Lists the vectors that hold its units.
pub(in crate::exec) struct Store<U>(PhantomData<U>);

impl<U: Unit> Step for Store<U> {
    type Operands = (Place, List<Vector<u32>>);

    #[inline(always)]
    fn run(isa: impl Isa, (place, data): Self::Operands, context: &mut Context) -> Flow {
        let rows = rows(context);
        if let Some(row) = place.row::<U>(isa, rows) {
            for (row, data) in rows[row..].iter_mut().zip(data) {
                for (chunk, words) in row.iter_mut().enumerate() {
                    *words = isa.select(place.mask, chunk, data.chunk(chunk), *words);
                }
            }
            return Flow::Next;
        }
        Flow::each_lane(place.mask, place.origin, |lane| {
            let start = place.start(lane, rows)?;
            let shift = start % 4 * 8;
            let ones = ((1u64 << (8 * U::BYTES)) - 1) << shift;
            for (first, data) in (start..).step_by(4).zip(data) {
                let bits = u64::from(data.lane(lane)) << shift & ones;
                for (byte, half) in [(first, 0), (first + U::BYTES as usize - 1, 32)] {
                    let word = word(rows, lane, byte);
                    *word = *word & !(ones >> half) as u32 | (bits >> half) as u32;
                }
            }
            Ok(())
        })
    }
}
