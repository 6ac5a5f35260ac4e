//! The addresses of a wave's access to global memory or LDS.
//!
//! A fast step finds all its lanes in the span that its port holds, with one check. Whenever it
//! can't, it defers to a step that checks each lane by itself, and that alone reports faults. Fast
//! loads may read bytes of that span that no lane asked for.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use rdna::ir::LANES;

use super::isa::{CHUNKS, Isa, WIDTH, Words};
use super::operand::{Scalar, Vector, operand};
use super::{Context, Flow, first_lane};
use crate::exec::context::Port;

/// Each lane's index, as an operand.
pub(in crate::exec) trait Index: super::Operand {
    /// How far `lane`'s address is from the base.
    fn distance(self, lane: usize) -> u64;
}

/// A word that is scaled by a shift, after a bias has been added to it with wrapping.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Scaled<T> {
    index: T,
    bias: u32,
    shift: u32,
}

operand!([T: super::Operand] Scaled<T> = |at| {
    Self { index: T::decode(at), bias: u32::decode(at), shift: u32::decode(at) }
});

impl<T> Scaled<T> {
    #[inline(always)]
    fn scale(&self, index: u32) -> u64 {
        u64::from(index.wrapping_add(self.bias)).wrapping_shl(self.shift)
    }
}

/// An affine or uniform index: lane 0's, and the stride.
pub(in crate::exec) type Linear = Scaled<(Scalar<u32>, u32)>;
/// An index of 32 bits in each lane.
pub(in crate::exec) type Narrow = Scaled<Vector<u32>>;
/// An index of 64 bits in each lane, and the shift that scales it.
pub(in crate::exec) type Wide = (Vector<u64>, u32);

impl Index for Linear {
    #[inline(always)]
    fn distance(self, lane: usize) -> u64 {
        let (Scalar(first), stride) = self.index;
        self.scale(first.wrapping_add(stride.wrapping_mul(lane as u32)))
    }
}

impl Index for Narrow {
    #[inline(always)]
    fn distance(self, lane: usize) -> u64 {
        self.scale(self.index.lane(lane))
    }
}

impl Index for Wide {
    #[inline(always)]
    fn distance(self, lane: usize) -> u64 {
        self.0.lane(lane).wrapping_shl(self.1)
    }
}

/// Each lane in `mask` reaches `bytes` bytes at `base` plus its index.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Access<X> {
    pub(super) mask: u32,
    base: u64,
    index: X,
    pub(super) port: Port,
    pub(super) bytes: u32,
    pub(super) origin: u32,
}

operand!([X: Index] Access<X> = |at| Self {
    mask: Scalar::decode(at).0,
    base: Scalar::<u64>::decode(at).0.wrapping_add(u64::decode(at)),
    index: X::decode(at),
    port: Port(u32::decode(at)),
    bytes: u32::decode(at),
    origin: u32::decode(at),
});

impl<X: Index> Access<X> {
    #[inline(always)]
    pub(super) fn address(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.index.distance(lane))
    }

    /// Runs `slowly`, unless the fast step only had the wrong span and should try again.
    #[inline(always)]
    pub(super) fn retry_or(
        &self,
        context: &mut Context,
        slowly: impl FnOnce(&mut Context) -> Flow,
    ) -> Flow {
        if self.mask != 0 && context.aim(self.port, self.address(first_lane(self.mask))) == Ok(true)
        {
            return Flow::Retry;
        }
        slowly(context)
    }
}

impl Access<Linear> {
    /// The bytes from one lane to the next. A wave's worth of them is under 2^31.
    #[inline(always)]
    pub(super) fn step(&self) -> u32 {
        self.index.index.1.wrapping_shl(self.index.shift)
    }

    /// Lane 0's bytes, if `len` bytes from there lie in the port's span, and the index does not
    /// wrap up to lane `last`.
    #[inline(always)]
    pub(super) fn row(&self, context: &Context, last: u32, len: u32) -> Option<*mut u8> {
        let (Scalar(first), stride) = self.index.index;
        first.wrapping_add(self.index.bias).checked_add(stride.wrapping_mul(last))?;
        context.span(self.port).pointer(self.address(0), len.into())
    }

    /// [`Self::row`] of a whole wave whose lanes have `bytes` each, side by side.
    #[inline(always)]
    pub(super) fn dense_row(&self, context: &Context, bytes: u32) -> Option<*mut u8> {
        let pointer = self.row(context, LANES as u32 - 1, LANES as u32 * bytes)?;
        prefetch_after(pointer, LANES * bytes as usize);
        Some(pointer)
    }

    /// [`Self::row`] up to the last lane in the mask.
    #[inline(always)]
    pub(super) fn sparse_row(&self, context: &Context) -> Option<*mut u8> {
        let last = (self.mask | 1).ilog2();
        self.row(context, last, last.wrapping_mul(self.step()).wrapping_add(self.bytes))
    }
}

/// Fetches the row that a wave a little after this one will probably want. The host's prefetcher
/// stops at each page's end, and can't see that waves which stride far apart are neighbours.
#[inline(always)]
fn prefetch_after(row: *const u8, len: usize) {
    const WAVES_AHEAD: usize = 4;
    for line in (0..len).step_by(64) {
        // SAFETY: every x86-64 has SSE, and a prefetch takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(row.wrapping_add(WAVES_AHEAD * len + line).cast()) };
    }
}

/// Lane `i` is at `base + (indices[i] << shift)`. A lane outside the mask repeats one inside it.
#[derive(Clone, Copy)]
pub(in crate::exec) struct Spread {
    pub(super) base: u64,
    pub(super) shift: u32,
    pub(super) indices: [Words; CHUNKS],
}

/// An index that differs from lane to lane in no known way.
pub(in crate::exec) trait Scattered: Index {
    /// `None` if the lanes differ in more than 32 bits. `mask` is not empty.
    fn spread(self, isa: impl Isa, base: u64, mask: u32) -> Option<Spread>;
}

impl Scattered for Narrow {
    #[inline(always)]
    fn spread(self, isa: impl Isa, base: u64, mask: u32) -> Option<Spread> {
        let mut indices = [[0; WIDTH]; CHUNKS];
        for (chunk, indices) in indices.iter_mut().enumerate() {
            *indices = isa.add(self.index.chunk(chunk), isa.splat(self.bias));
        }
        if mask != u32::MAX {
            let first = isa.splat(self.index.lane(first_lane(mask)).wrapping_add(self.bias));
            for (chunk, indices) in indices.iter_mut().enumerate() {
                *indices = isa.select(mask, chunk, *indices, first);
            }
        }
        Some(Spread { base, shift: self.shift, indices })
    }
}

impl Scattered for Wide {
    #[inline(always)]
    fn spread(self, isa: impl Isa, base: u64, mask: u32) -> Option<Spread> {
        let (index, shift) = self;
        let upper = (index.lane(first_lane(mask)) >> 32) as u32;
        let (mut indices, mut differences) = ([[0; WIDTH]; CHUNKS], isa.splat(0));
        let first = isa.splat(index.lane(first_lane(mask)) as u32);
        for (chunk, indices) in indices.iter_mut().enumerate() {
            let [mut low, mut high] = isa.unzip(index.words(chunk));
            high = isa.sub(high, isa.splat(upper));
            if mask != u32::MAX {
                low = isa.select(mask, chunk, low, first);
                high = isa.select(mask, chunk, high, isa.splat(0));
            }
            (*indices, differences) = (low, isa.or(differences, high));
        }
        let base = base.wrapping_add((u64::from(upper) << 32).wrapping_shl(shift));
        isa.disjoint(differences, differences).then_some(Spread { base, shift, indices })
    }
}

/// Each chunk's lanes are on the eight words that start at its first lane's.
pub(super) struct Windows {
    pub(super) starts: [*mut u8; CHUNKS],
    /// How many bytes after its start each lane is.
    pub(super) offsets: [Words; CHUNKS],
}

impl Windows {
    /// Whether every chunk has these offsets.
    #[inline(always)]
    pub(super) fn are(&self, isa: impl Isa, pattern: Words) -> bool {
        let mut differences = isa.splat(0);
        for chunk in 0..CHUNKS {
            differences = isa.or(differences, isa.sub(self.offsets[chunk], pattern));
        }
        isa.disjoint(differences, differences)
    }

    /// The offsets of lanes that lie side by side.
    pub(super) const ROW: Words = [0, 4, 8, 12, 16, 20, 24, 28];
}

impl<X: Scattered> Access<X> {
    /// `None` if the mask is empty, or the lanes differ in more than 32 bits.
    #[inline(always)]
    pub(super) fn spread(&self, isa: impl Isa) -> Option<Spread> {
        if self.mask == 0 { None } else { self.index.spread(isa, self.base, self.mask) }
    }

    /// Succeeds if the lanes lie in windows, as rows and shared addresses do, and an access at any
    /// word of those is in the port's span.
    #[inline(always)]
    pub(super) fn windows(&self, isa: impl Isa, context: &Context) -> Option<Windows> {
        const LAST: u32 = Windows::ROW[WIDTH - 1];
        let Spread { base, shift, indices } = self.spread(isa)?;
        let (mut offsets, mut all) = (indices, isa.splat(0));
        for offsets in &mut offsets {
            let steps = isa.sub(*offsets, isa.splat(offsets[0]));
            all = isa.or(all, steps);
            *offsets = isa.shl(steps, isa.splat(shift));
        }
        if !isa.disjoint(all, isa.splat(!LAST.wrapping_shr(shift))) {
            return None;
        }
        let [[a, ..], [b, ..], [c, ..], [d, ..]] = indices;
        let (low, high) = (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)));
        // If this overflows, a small step up may be a wrapped step far down.
        high.checked_add(LAST)?;
        let scale = |index: u32| u64::from(index).wrapping_shl(shift);
        let len = scale(high - low).wrapping_add(u64::from(LAST) + u64::from(self.bytes));
        let lowest = context.span(self.port).pointer(base.wrapping_add(scale(low)), len)?;
        let start = |index: u32| lowest.wrapping_add(scale(index.wrapping_sub(low)) as usize);
        Some(Windows { starts: [start(a), start(b), start(c), start(d)], offsets })
    }

    /// The lowest lane's bytes and each lane's offset from there, if all are in the port's span.
    #[inline(always)]
    pub(super) fn range(
        &self,
        isa: impl Isa,
        context: &Context,
    ) -> Option<(*mut u8, [Words; CHUNKS])> {
        let at = self.spread(isa)?;
        let [a, b, c, d] = at.indices;
        let (mut low, mut high) =
            (isa.min(isa.min(a, b), isa.min(c, d)), isa.max(isa.max(a, b), isa.max(c, d)));
        for lanes in [[4, 5, 6, 7, 0, 1, 2, 3], [2, 3, 0, 1, 6, 7, 4, 5], [1, 0, 3, 2, 5, 4, 7, 6]]
        {
            low = isa.min(low, isa.permute(low, lanes));
            high = isa.max(high, isa.permute(high, lanes));
        }
        let reach = u32::try_from(u64::from(high[0] - low[0]).wrapping_shl(at.shift)).ok()?;
        let address = at.base.wrapping_add(u64::from(low[0]).wrapping_shl(at.shift));
        let len = u64::from(reach) + u64::from(self.bytes);
        let pointer = context.span(self.port).pointer(address, len)?;
        let mut offsets = at.indices;
        for offsets in &mut offsets {
            *offsets = isa.shl(isa.sub(*offsets, low), isa.splat(at.shift));
        }
        Some((pointer, offsets))
    }
}

/// What a load puts in one register, or a store takes from one.
pub(in crate::exec) trait Unit {
    const BYTES: u32;

    /// Extends the low bits to a word.
    fn extend(bits: u64) -> u32;
}

macro_rules! units {
    ($($type:ty)*) => {$(
        impl Unit for $type {
            const BYTES: u32 = <$type>::BITS / 8;

            #[inline(always)]
            fn extend(bits: u64) -> u32 {
                bits as $type as u32
            }
        }
    )*};
}
units!(u8 i8 u16 i16 u32);
