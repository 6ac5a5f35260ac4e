//! Steps that show an access to the workgroup's monitor before it happens. Each has the
//! operands of that access, and then the number of its site.

use std::array::from_fn;
use std::marker::PhantomData;

use rdna::ir::LANES;

use super::access::{Access, Index, Linear, Narrow, Scattered, Wide};
use super::isa::Isa;
use super::operand::{List, Vector};
use super::scratch::Place;
use super::{Context, FaultKind, Flow, Step, first_lane, racy};
use crate::exec::context::Port;

/// An index whose lanes can be taken in at once. The access's mask is never empty.
pub(in crate::exec) trait Surveyed: Index {
    /// A base, a shift, and each lane's index, where those outside the mask repeat one inside it.
    fn survey(isa: impl Isa, access: &Access<Self>) -> Option<(u64, u32, [u32; LANES])>;

    /// The lowest and the highest address, if they are easy to tell.
    #[inline(always)]
    fn bounds(isa: impl Isa, access: &Access<Self>) -> Option<[u64; 2]> {
        let (base, shift, indices) = Self::survey(isa, access)?;
        let low = indices.iter().fold(u32::MAX, |low, &index| low.min(index));
        let high = indices.iter().fold(0, |high, &index| high.max(index));
        let [low, high] = [low, high].map(|index| base.wrapping_add(u64::from(index) << shift));
        (low <= high).then_some([low, high])
    }
}

#[inline(always)]
fn scattered(isa: impl Isa, access: &Access<impl Scattered>) -> Option<(u64, u32, [u32; LANES])> {
    let spread = access.spread(isa)?;
    Some((spread.base, spread.shift, from_fn(|lane| spread.indices.as_flattened()[lane])))
}

impl Surveyed for Narrow {
    #[inline(always)]
    fn survey(isa: impl Isa, access: &Access<Self>) -> Option<(u64, u32, [u32; LANES])> {
        scattered(isa, access)
    }
}

impl Surveyed for Wide {
    #[inline(always)]
    fn survey(isa: impl Isa, access: &Access<Self>) -> Option<(u64, u32, [u32; LANES])> {
        scattered(isa, access)
    }
}

impl Surveyed for Linear {
    /// Only for LDS, where addresses wrap as indices do.
    #[inline(always)]
    fn survey(_: impl Isa, access: &Access<Self>) -> Option<(u64, u32, [u32; LANES])> {
        let (start, first) = (access.address(0) as u32, first_lane(access.mask) as u32);
        let offset = |lane: u32| {
            let lane = if access.mask >> lane & 1 != 0 { lane } else { first };
            start.wrapping_add(lane.wrapping_mul(access.step()))
        };
        Some((0, 0, from_fn(|lane| offset(lane as u32))))
    }

    #[inline(always)]
    fn bounds(_: impl Isa, access: &Access<Self>) -> Option<[u64; 2]> {
        let (first, last) = (first_lane(access.mask), (access.mask | 1).ilog2() as usize);
        let (low, high) = (access.address(first), access.address(last));
        let length = (last - first) as u64 * u64::from(access.step());
        (low.checked_add(length) == Some(high)).then_some([low, high])
    }
}

#[inline(always)]
fn verdict(result: Result<(), (FaultKind, usize)>, origin: u32) -> Flow {
    result.map_or_else(|(kind, lane)| Flow::fault(kind, origin, lane), |()| Flow::Next)
}

pub(in crate::exec) struct Global<X>(PhantomData<X>);

impl<X: Surveyed> Step for Global<X> {
    type Operands = (Access<X>, u32);

    #[inline(always)]
    fn run(isa: impl Isa, (access, site): Self::Operands, context: &mut Context) -> Flow {
        let Some(monitor) = context.monitor.as_deref_mut().filter(|_| access.mask != 0) else {
            return Flow::Next;
        };
        let [first, last] = X::bounds(isa, &access).unwrap_or([0, u64::MAX]);
        if monitor.passes(site, first, last) {
            return Flow::Next;
        }
        let addresses = from_fn(|lane| access.address(lane));
        verdict(monitor.global(site, access.mask, &addresses), access.origin)
    }
}

/// Lists the vectors that a store takes its units from.
pub(in crate::exec) struct Lds<X>(PhantomData<X>);

impl<X: Surveyed> Step for Lds<X> {
    type Operands = (Access<X>, u32, List<Vector<u32>>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, site, data): Self::Operands, context: &mut Context) -> Flow {
        let lds = *context.span(Port::LDS);
        let monitor = context.monitor.as_deref_mut().filter(|_| access.mask != 0);
        let (Some(monitor), Some((.., offsets))) = (monitor, X::survey(isa, &access)) else {
            return Flow::Next;
        };
        let unit = access.bytes.min(4);
        let changes = |lane: usize| {
            let old = lds.pointer(offsets[lane].into(), access.bytes.into());
            (0..).step_by(4).zip(data).any(|(at, word)| {
                let new = u64::from(word.lane(lane)) & ((1 << (8 * unit)) - 1);
                // SAFETY: all the bytes of the store lie in the LDS.
                old.is_none_or(|old| unsafe { racy::read(old, at, unit) } != new)
            })
        };
        verdict(monitor.lds(site, access.mask, offsets, &changes), access.origin)
    }
}

pub(in crate::exec) struct Scratch;

impl Step for Scratch {
    type Operands = (Place, u32);

    #[inline(always)]
    fn run(_: impl Isa, (place, site): Self::Operands, context: &mut Context) -> Flow {
        let Some(monitor) = context.monitor.as_deref().filter(|_| place.mask != 0) else {
            return Flow::Next;
        };
        let offsets = place.offsets.get();
        let offsets = from_fn(|lane| offsets[lane].wrapping_add(place.bias));
        verdict(monitor.scratch(site, place.mask, offsets), place.origin)
    }
}

/// An acquiring fence.
pub(in crate::exec) struct Acquire;

impl Step for Acquire {
    type Operands = ();

    #[inline(always)]
    fn run(_: impl Isa, (): (), context: &mut Context) -> Flow {
        if let Some(monitor) = &mut context.monitor {
            monitor.acquire();
        }
        Flow::Next
    }
}
