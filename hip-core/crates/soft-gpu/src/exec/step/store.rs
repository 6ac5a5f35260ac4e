//! Stores to global memory and LDS.
//!
//! A store writes an aligned pair of words in one piece,
//! since it may be an atomic store of 64 bits. Where lanes share an address, the highest wins.

use std::marker::PhantomData;

use rdna::ir::LANES;

use super::access::{Access, Index, Linear, Scattered, Unit};
use super::isa::{CHUNKS, Isa, WIDTH, Words};
use super::operand::Vector;
use super::{Context, Flow, Step, lanes_in, portable, racy};

/// Calls `write` with the offset, size and bits of each piece of one lane's data.
#[inline(always)]
fn pieces<U: Unit, E, const N: usize>(
    data: [Vector<u32>; N],
    lane: usize,
    mut write: impl FnMut(u32, u32, u64) -> Result<(), E>,
) -> Result<(), E> {
    for (offset, pair) in (0..).step_by(8).zip(data.chunks(2)) {
        let high = pair.get(1).map_or(0, |high| u64::from(high.lane(lane)) << 32);
        write(offset, U::BYTES * pair.len() as u32, u64::from(pair[0].lane(lane)) | high)?;
    }
    Ok(())
}

/// Writes one lane's data at `pointer + at`.
///
/// # Safety
/// `N` units there are valid for writing.
#[inline(always)]
unsafe fn write_lane<U: Unit, const N: usize>(
    pointer: *mut u8,
    at: u32,
    data: [Vector<u32>; N],
    lane: usize,
) {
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
    fn run(_: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        access.retry_or(context, |context| {
            Flow::each_lane(access.mask, access.origin, |lane| {
                let address = access.address(lane);
                pieces::<U, _, N>(data, lane, |offset, bytes, bits| {
                    context.write(access.port, access.port.after(address, offset), bytes, bits)
                })
            })
        })
    }
}

/// The lanes write `N` units each, side by side.
pub(in crate::exec) struct Row<U, const N: usize>(PhantomData<U>);

impl<U: Unit, const N: usize> Step for Row<U, N> {
    type Operands = (Access<Linear>, [Vector<u32>; N]);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        let Some(pointer) = access.row(context, LANES as u32, U::ROW * N as u32) else {
            return Flow::Defer(portable::<Checked<U, Linear, N>>);
        };
        let size = U::BYTES * N as u32;
        // SAFETY: the whole row is in a writable span.
        unsafe {
            if access.mask != u32::MAX || U::BYTES != 4 || N == 3 {
                for lane in lanes_in(access.mask) {
                    write_lane::<U, N>(pointer, lane as u32 * size, data, lane);
                }
                return Flow::Next;
            }
            for chunk in 0..CHUNKS {
                let blocks = interleave(isa, data, chunk);
                for (block, &words) in blocks[..N].iter().enumerate() {
                    isa.write(pointer.add((chunk * N + block) * 4 * WIDTH), words);
                }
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

/// The lanes write `N` units each at addresses of their own, in which it looks for rows.
pub(in crate::exec) struct Scatter<U, X, const N: usize>(PhantomData<(U, X)>);

impl<U: Unit, X: Scattered, const N: usize> Step for Scatter<U, X, N> {
    type Operands = (Access<X>, [Vector<u32>; N]);

    #[inline(always)]
    fn run(isa: impl Isa, (access, data): Self::Operands, context: &mut Context) -> Flow {
        let checked = Flow::Defer(portable::<Checked<U, X, N>>);
        let Some(spread) = access.spread(isa) else { return checked };
        if (U::BYTES, N, access.mask) == (4, 1, u32::MAX)
            && let Some(windows) = access.windows(isa, &spread, context)
            && are_rows(isa, windows.offsets)
        {
            for (chunk, start) in windows.starts.into_iter().enumerate() {
                // SAFETY: the window is in a writable span.
                unsafe { isa.write(start, data[0].chunk(chunk)) };
            }
            return Flow::Next;
        }
        let Some((pointer, offsets)) = access.range(isa, &spread, context) else { return checked };
        let offsets = offsets.as_flattened();
        for lane in lanes_in(access.mask) {
            // SAFETY: the access reaches `N` units, and every lane's are in a writable span.
            unsafe { write_lane::<U, N>(pointer, offsets[lane], data, lane) };
        }
        Flow::Next
    }
}

#[inline(always)]
fn are_rows(isa: impl Isa, offsets: [Words; CHUNKS]) -> bool {
    let row = [0, 4, 8, 12, 16, 20, 24, 28];
    let mut differences = isa.splat(0);
    for offsets in offsets {
        differences = isa.or(differences, isa.sub(offsets, row));
    }
    isa.disjoint(differences, differences)
}
