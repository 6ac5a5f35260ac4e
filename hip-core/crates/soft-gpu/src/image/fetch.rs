//! The texture unit's reads and writes of memory.

use rdna::ir::LANES;
use soft_image::Stride;

use super::block::{Block, Cache};
use super::descriptor::Image;
use super::{Error, Lanes, Texels};
use crate::exec::{lanes_in, racy};
use crate::memory::{Span, View};
use crate::strict::Tracker;

/// The texture unit, for the length of one instruction.
pub(crate) struct Unit<'a> {
    view: &'a View<'a>,
    /// Where the last texel was read.
    span: &'a mut Span,
    blocks: Option<Box<Cache>>,
    tracker: Option<Tracker>,
}

/// An offset holds its texel's place in a compressed block from this bit up.
const PLACE_IN_BLOCK: u32 = 60;

/// One level of an image, with all of its layers.
pub(super) struct Level {
    address: u64,
    strides: [Stride; 3],
    /// The last stored texel or block along each axis.
    last: [u32; 3],
    texel: u32,
    block: Option<Block>,
    /// Where the host finds it, if it is all in one span.
    host: Option<*mut u8>,
}

/// Each lane's part of its texel's offset, for one axis. It never leads outside its level.
#[derive(Clone, Copy)]
pub(super) struct Offsets(Lanes<u64>);

impl Offsets {
    pub(super) const ZERO: Self = Self([0; LANES]);
}

impl Level {
    #[inline(always)]
    pub(super) fn offsets(&self, axis: usize, indices: &Lanes<u32>) -> Offsets {
        let (stride, last, mut offsets) = (self.strides[axis], self.last[axis], [0; LANES]);
        if self.block.is_some() && axis < 2 {
            for (offset, &index) in offsets.iter_mut().zip(indices) {
                let place = u64::from(index % 4) << (PLACE_IN_BLOCK + 2 * axis as u32);
                *offset = stride.bytes((index / 4).min(last)) | place;
            }
        } else {
            for (offset, &index) in offsets.iter_mut().zip(indices) {
                *offset = stride.bytes(index.min(last));
            }
        }
        Offsets(offsets)
    }
}

/// The sum of an [`Offsets`] for each axis.
#[inline(always)]
fn total([x, y, z]: [&Offsets; 3]) -> Lanes<u64> {
    let mut sum = [0; LANES];
    for (lane, sum) in sum.iter_mut().enumerate() {
        *sum = x.0[lane].wrapping_add(y.0[lane]).wrapping_add(z.0[lane]);
    }
    sum
}

impl<'a> Unit<'a> {
    /// `span` is empty, or was found through a view of the same generation.
    #[inline(always)]
    pub(crate) fn new(view: &'a View<'a>, span: &'a mut Span, tracker: Option<Tracker>) -> Self {
        Self { view, span, blocks: None, tracker }
    }

    /// Shows a strict agent the accesses of the lanes in `mask`.
    #[inline(always)]
    fn show(&self, level: &Level, offsets: &Lanes<u64>, mask: u32, write: bool) {
        let Some(tracker) = self.tracker else { return };
        let mut shown = Span::EMPTY;
        for address in lanes_in(mask).map(|lane| level.address + offsets[lane]) {
            if shown.pointer(address, 1).is_none()
                && let Some(span) = self.view.span(address)
            {
                // SAFETY: the view has just given this span for the address.
                shown = unsafe { tracker.touch(span, address, write) };
            }
        }
    }

    #[inline(always)]
    pub(super) fn level(&mut self, image: &Image, level: u32) -> Level {
        let layout = image.layout.level(level);
        let (address, strides) = (image.base + layout.offset, layout.strides());
        let (last, texel, block) = (layout.size.map(|n| n - 1), layout.texel, image.format.block);
        let reach = (0..3).map(|axis| strides[axis].bytes(last[axis])).sum::<u64>();
        let whole =
            (layout.tiled_levels == 0).then(|| self.find(address, reach + u64::from(texel)));
        Level { address, strides, last, texel, block, host: whole.and_then(Result::ok) }
    }

    #[inline(always)]
    fn find(&mut self, address: u64, bytes: u64) -> Result<*mut u8, Error> {
        if let Some(pointer) = self.span.pointer(address, bytes) {
            return Ok(pointer);
        }
        *self.span = self.view.span(address).unwrap_or(Span::EMPTY);
        self.span.pointer(address, bytes).ok_or(Error::Unmapped { address, write: false })
    }

    /// Reads as many words as a texel has, in the lanes of `mask` and perhaps in others.
    ///
    /// # Safety
    /// Each of `offsets` is zero, or came from `level` for its axis. `level` came from this unit.
    #[inline(always)]
    pub(super) unsafe fn read(
        &mut self,
        level: &Level,
        offsets: [&Offsets; 3],
        mask: u32,
        words: &mut Texels,
    ) -> Result<(), Error> {
        static NOTHING: [u8; 16] = [0; 16];
        let offsets = total(offsets);
        if let Some(block) = level.block {
            return self.read_blocks(block, level.address, &offsets, mask, words);
        }
        self.show(level, &offsets, mask & mask.wrapping_neg(), false);
        let mut pointers = [NOTHING.as_ptr(); LANES];
        if let Some(host) = level.host {
            for (pointer, &offset) in pointers.iter_mut().zip(&offsets) {
                *pointer = host.wrapping_add(offset as usize);
            }
        } else {
            for lane in lanes_in(mask) {
                pointers[lane] = self.find(level.address + offsets[lane], level.texel.into())?;
            }
        }
        // SAFETY: each pointer leads to `NOTHING`, or to a whole texel that the view keeps mapped.
        unsafe {
            match level.texel {
                1 => read_texels::<1>(&pointers, words),
                2 => read_texels::<2>(&pointers, words),
                4 => read_texels::<4>(&pointers, words),
                8 => read_texels::<8>(&pointers, words),
                _ => read_texels::<16>(&pointers, words),
            }
        }
        Ok(())
    }

    fn read_blocks(
        &mut self,
        block: Block,
        start: u64,
        offsets: &Lanes<u64>,
        mask: u32,
        words: &mut Texels,
    ) -> Result<(), Error> {
        for lane in lanes_in(mask) {
            let address = start + offsets[lane] % (1 << PLACE_IN_BLOCK);
            let pointer = self.find(address, block.size().into())?;
            let cache = self.blocks.get_or_insert_with(|| Box::new(Cache::new()));
            let texels = cache.get(address, || {
                let halves = (0..block.size() as usize).step_by(8);
                // SAFETY: the view keeps the whole block mapped.
                let half = |at| u128::from(unsafe { racy::read(pointer, at, 8) }) << (8 * at);
                block.decode(&halves.map(half).sum::<u128>().to_le_bytes())
            });
            [words[0][lane], words[1][lane]] = texels[(offsets[lane] >> PLACE_IN_BLOCK) as usize];
        }
        Ok(())
    }

    /// Writes the texels of the lanes in `mask`.
    #[inline(always)]
    pub(super) fn write(
        &mut self,
        level: &Level,
        offsets: [&Offsets; 3],
        mask: u32,
        words: &Texels,
    ) -> Result<(), Error> {
        if level.block.is_some() {
            return Err(Error::Unsupported("a store to a compressed image"));
        }
        let (offsets, bytes) = (total(offsets), level.texel);
        self.show(level, &offsets, mask, true);
        let mut span = if self.span.writable { *self.span } else { Span::EMPTY };
        for lane in lanes_in(mask) {
            let address = level.address + offsets[lane];
            let unmapped = Error::Unmapped { address, write: true };
            if span.pointer(address, bytes.into()).is_none() {
                span = self.view.span(address).ok_or(unmapped)?;
                if !span.writable {
                    return Err(Error::ReadOnly(address));
                }
            }
            let pointer = span.pointer(address, bytes.into()).ok_or(unmapped)?;
            for (index, word) in words.iter().enumerate().take(bytes.div_ceil(4) as usize) {
                // SAFETY: the texel lies in a writable span, which the view keeps mapped.
                unsafe { racy::write(pointer, 4 * index, bytes.min(4), word[lane].into()) };
            }
        }
        Ok(())
    }
}

/// # Safety
/// Each pointer is valid for reading `BYTES` bytes.
#[inline(always)]
unsafe fn read_texels<const BYTES: u32>(pointers: &Lanes<*const u8>, words: &mut Texels) {
    for (lane, &pointer) in pointers.iter().enumerate() {
        for (index, word) in words.iter_mut().enumerate().take(BYTES.div_ceil(4) as usize) {
            // SAFETY: the caller's promise.
            word[lane] = unsafe { racy::read(pointer, 4 * index, BYTES.min(4)) } as u32;
        }
    }
}
