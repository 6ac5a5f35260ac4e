//! Stores to global memory and LDS.
//!
//! A store writes two or four aligned words in one piece, since it may be an atomic one: rocPRIM
//! relies on that for 128 bits. Where lanes share an address, the highest wins.

use std::marker::PhantomData;

use super::access::{Access, Index, Linear, Scattered, Unit, Windows};
use super::isa::{CHUNKS, Isa, WIDTH, Words};
use super::operand::Vector;
use super::{Context, Flow, Step, for_lanes, lanes_in, portable, racy};

/// Calls `write` with the offset, size and bits of each piece of one lane's data.
#[inline(always)]
fn pieces<U: Unit, E, const N: usize>(
    data: [Vector<u32>; N],
    lane: usize,
    mut write: impl FnMut(u32, u32, u64) -> Result<(), E>,
) -> Result<(), E> {
    for part in 0..N.div_ceil(2) {
        let (low, high) = (data[2 * part], data.get(2 * part + 1));
        let bits =
            u64::from(low.lane(lane)) | high.map_or(0, |high| u64::from(high.lane(lane)) << 32);
        write(8 * part as u32, if high.is_some() { 8 } else { U::BYTES }, bits)?;
    }
    Ok(())
}

/// Writes one lane's data at `pointer + at`.
///
/// # Safety
/// `N` units there are valid for writing.
#[inline(always)]
unsafe fn write_lane<U: Unit, const N: usize>(
    isa: impl Isa,
    pointer: *mut u8,
    at: u32,
    data: [Vector<u32>; N],
    lane: usize,
) {
    if let [a, b, c, d] = data[..] {
        let words = [a.lane(lane), b.lane(lane), c.lane(lane), d.lane(lane)];
        // SAFETY: the caller's promise.
        return unsafe { isa.write_quad(pointer.add(at as usize), words) };
    }
    let Ok(()) = pieces::<U, std::convert::Infallible, N>(data, lane, |offset, bytes, bits| {
        // SAFETY: the piece is within the `N` units.
        unsafe { racy::write(pointer.add(offset as usize), at as usize, bytes, bits) };
        Ok(())
    });
}

/// Checks each lane by itself, as it stores `N` units.
pub(in crate::exec) struct Checked<U, X, const N: usize>(PhantomData<(U, X)>);

impl<U: Unit, X: Index, const N: usize> Step for Checked<U, X, N> {
    type Operands = (Access<X>, [Vector<u32>; N]);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        access.retry_or(context, |context| {
            Flow::each_lane(access.mask, access.origin, |lane| {
                let address = access.address(lane);
                if N == 4
                    && let Some(pointer) = context.locate(access.port, address, 16)?
                {
                    // SAFETY: the bytes lie in a span, and a store's port holds only writable ones.
                    unsafe { write_lane::<U, N>(isa, pointer, 0, data, lane) };
                    return Ok(());
                }
                pieces::<U, _, N>(data, lane, |offset, bytes, bits| {
                    context.write(access.port, access.port.after(address, offset), bytes, bits)
                })
            })
        })
    }
}

/// The lanes write one, two or four words each, side by side.
pub(in crate::exec) struct Row<const N: usize>;

impl<const N: usize> Step for Row<N> {
    type Operands = (Access<Linear>, [Vector<u32>; N]);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        let (u32::MAX, Some(pointer)) = (access.mask, access.dense_row(context, 4 * N as u32))
        else {
            return Flow::Defer(portable::<Strided<u32, N>>);
        };
        for chunk in 0..CHUNKS {
            let blocks = interleave(isa, data, chunk);
            for (block, &words) in blocks[..N].iter().enumerate() {
                // SAFETY: the row is in a writable span, and has `N` such blocks for each chunk.
                unsafe { isa.write(pointer.add((chunk * N + block) * 4 * WIDTH), words) };
            }
        }
        Flow::Next
    }
}

/// A chunk's one, two or four words for each lane in turn, in the first `N` results.
#[inline(always)]
fn interleave<const N: usize>(isa: impl Isa, data: [Vector<u32>; N], chunk: usize) -> [Words; 4] {
    let word = |part: usize| data[part % N].chunk(chunk);
    if N == 1 {
        return [word(0); 4];
    }
    if N == 2 {
        let [a, b] = isa.zip([word(0), word(1)]);
        return [a, b, a, b];
    }
    let ([a, c], [b, d]) = (isa.zip([word(0), word(2)]), isa.zip([word(1), word(3)]));
    let ([first, second], [third, fourth]) = (isa.zip([a, b]), isa.zip([c, d]));
    [first, second, third, fourth]
}

/// The lanes are evenly spaced, and write `N` units each.
pub(in crate::exec) struct Strided<U, const N: usize>(PhantomData<U>);

impl<U: Unit, const N: usize> Step for Strided<U, N> {
    type Operands = (Access<Linear>, [Vector<u32>; N]);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        let Some(pointer) = access.sparse_row(context) else {
            return Flow::Defer(portable::<Checked<U, Linear, N>>);
        };
        let step = access.step();
        // SAFETY: the access reaches `N` units, which are in a writable span in each of these
        // lanes.
        for_lanes(access.mask, |lane| unsafe {
            write_lane::<U, N>(isa, pointer, step.wrapping_mul(lane as u32), data, lane)
        });
        Flow::Next
    }
}

/// The lanes write `N` units each at addresses of their own.
pub(in crate::exec) struct Scatter<U, X, const N: usize>(PhantomData<(U, X)>);

impl<U: Unit, X: Scattered, const N: usize> Step for Scatter<U, X, N> {
    type Operands = (Access<X>, [Vector<u32>; N]);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        let Some((pointer, offsets)) = access.range(isa, context) else {
            return Flow::Defer(portable::<Checked<U, X, N>>);
        };
        let offsets = offsets.as_flattened();
        for lane in lanes_in(access.mask) {
            // SAFETY: the access reaches `N` units, and every lane's are in a writable span.
            unsafe { write_lane::<U, N>(isa, pointer, offsets[lane], data, lane) };
        }
        Flow::Next
    }
}

/// A [`Scatter`] of one word that first looks for a row in each chunk.
pub(in crate::exec) struct Windowed<X>(PhantomData<X>);

impl<X: Scattered> Step for Windowed<X> {
    type Operands = (Access<X>, Vector<u32>);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        if access.mask == u32::MAX
            && let Some(windows) = access.windows(isa, context)
            && windows.are(isa, Windows::ROW)
        {
            for chunk in 0..CHUNKS {
                // SAFETY: the window is in a writable span.
                unsafe { isa.write(windows.starts[chunk], data.chunk(chunk)) };
            }
            return Flow::Next;
        }
        Flow::Defer(isa.host().handler::<Scatter<u32, X, 1>>())
    }
}
