//! Fills.

use std::ffi::c_void;

use super::Pitched;
use super::side::{Side, merge};
use crate::backend::{Command, Fill, MemoryKind};
use crate::error::{Code, Result, fail};
use crate::memory::Region;
use crate::{Completion, Stream};

/// The element that a fill repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is named after its type")]
pub enum Pattern {
    U8(u8),
    U16(u16),
    U32(u32),
}

impl Pattern {
    /// Its size in bytes, and its bytes repeated to 32 bits.
    fn spread(self) -> (usize, u32) {
        match self {
            Self::U8(value) => (1, u32::from(value) * 0x0101_0101),
            Self::U16(value) => (2, u32::from(value) * 0x0001_0001),
            Self::U32(value) => (4, value),
        }
    }
}

/// A fill of a box in device or pinned memory.
#[derive(Clone, Copy, Debug)]
pub struct Fill3d {
    to: Pitched,
    pattern: Pattern,
    /// In bytes, which saturate: no allocation is that large.
    extent: [usize; 3],
}

impl Fill3d {
    /// Fills `extent`: elements in a row, rows, and slices.
    pub fn new(to: Pitched, pattern: Pattern, [width, height, depth]: [usize; 3]) -> Self {
        Self { to, pattern, extent: [width.saturating_mul(pattern.spread().0), height, depth] }
    }

    /// Fills `count` elements.
    pub fn linear(to: *mut c_void, pattern: Pattern, count: usize) -> Self {
        let size = count.saturating_mul(pattern.spread().0);
        Self::new(Pitched::new(to, size), pattern, [count, 1, 1])
    }
}

impl Stream {
    /// Fills in stream order.
    ///
    /// # Safety
    /// If the memory is pinned, the host does not use it until the fill has retired.
    pub unsafe fn fill(&self, fill: &Fill3d, completion: Completion) -> Result<()> {
        if fill.extent.contains(&0) {
            return self.device().check();
        }
        let mut side = [Side::resolve("destination", fill.to.into(), fill.extent)
            .map_err(|error| error.recode(Code::InvalidValue))?];
        let extent = merge(&mut side, fill.extent);
        let (owner, to) = match side {
            [Side::Device(owner, strides)] => (owner, strides.rows(MemoryKind::Device)),
            [Side::Pinned(strides)] => (self.device(), strides.rows(MemoryKind::Pinned)),
            _ => fail!(InvalidValue, "{:#x} is not in any allocation", fill.to.address),
        };
        let (element, pattern) = fill.pattern.spread();
        if !(to.address | to.pitch).is_multiple_of(element) {
            fail!(
                InvalidValue,
                "the address ({:#x}) and the pitch ({}) must be multiples of {element} bytes",
                to.address,
                to.pitch
            );
        }
        let command = Command::Fill(Fill { to, extent, pattern, element });
        let (stream, wait) = if owner == self.device() {
            // AMD's synchronous fill returns early only from the start of a device allocation.
            let whole = || Region::find(to.address).is_some_and(|all| all.address == to.address);
            let may_return = completion == Completion::Async;
            (self, !(may_return || to.kind == MemoryKind::Device && whole()))
        } else {
            self.settle()?;
            (&Stream::private(owner)?, true)
        };
        // SAFETY: the box is aligned, and inside an allocation that the stream's device can reach.
        unsafe { stream.submit(&command) }?;
        stream.finish_if(wait)
    }
}
