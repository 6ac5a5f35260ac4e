//! Fills.

use std::ffi::c_void;

use hip_sys::{hipExtent, hipMemsetParams, hipPitchedPtr};

use super::descriptor::invalid;
use super::side::{Role, Side, merge};
use super::{Operand, Pitched};
use crate::backend::{Command, Fill, Place};
use crate::error::{Result, fail};
use crate::memory::Region;
use crate::trace::debug;
use crate::{Completion, Device, FillWork, Stream};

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

/// A fill of a box in any memory but pageable.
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

    /// Fills `height` rows of `width` bytes, which must be whole elements.
    pub fn rows(to: Pitched, pattern: Pattern, width: usize, height: usize) -> Self {
        Self { to, pattern, extent: [width, height, 1] }
    }

    /// Reads what `hipMemset3D` takes.
    pub fn from_pitched_ptr(to: hipPitchedPtr, value: u8, extent: hipExtent) -> Result<Self> {
        let extent = [extent.width, extent.height, extent.depth];
        let mut memory = Pitched::new(to.ptr, to.pitch);
        if to.ysize != 0 && !extent.contains(&0) {
            memory = memory.rows_per_slice(to.ysize);
            memory.check_rows("destination", extent[1])?;
        }
        Ok(Self::new(memory, Pattern::U8(value), extent))
    }

    /// Fills `count` elements.
    pub fn linear(to: *mut c_void, pattern: Pattern, count: usize) -> Self {
        let size = count.saturating_mul(pattern.spread().0);
        Self::new(Pitched::new(to, size), pattern, [count, 1, 1])
    }

    /// Checks a box that is not empty, whose memory is `operand`. It also returns whether the memory
    /// asks that blocking calls finish with it.
    fn resolve<'a>(&self, operand: &'a Operand) -> Result<(Side<'a>, bool, Fill)> {
        let (side, synchronous) =
            Side::resolve(Role::Destination, operand, self.extent).map_err(invalid)?;
        if side.is_pageable() {
            fail!(InvalidValue, "{:#x} is not in any allocation", self.to.address);
        }
        let mut merged = [side];
        let extent = merge(&mut merged, self.extent);
        let Place::Memory(to) = merged[0].place() else { unreachable!("it is no array") };
        let (element, pattern) = self.pattern.spread();
        if !(to.address | to.pitch | self.extent[0]).is_multiple_of(element) {
            fail!(
                InvalidValue,
                "the address ({:#x}), pitch ({}) and width ({}) must be multiples of {element} bytes",
                to.address,
                to.pitch,
                self.extent[0]
            );
        }
        Ok((side, synchronous, Fill { to, extent, pattern, element, is_copy: false }))
    }

    /// Checks it against the allocations as they are now.
    pub(crate) fn check(&self) -> Result<()> {
        if self.extent.contains(&0) { Ok(()) } else { self.resolve(&self.to.into()).map(drop) }
    }

    /// The command that it is, unless it is empty, and the device whose memory it uses.
    pub(crate) fn command(&self) -> Result<Option<(Option<Device>, Command<'static>)>> {
        if self.extent.contains(&0) {
            return Ok(None);
        }
        let operand = self.to.into();
        let (side, _, fill) = self.resolve(&operand)?;
        Ok(Some((side.device(), Command::Fill(fill))))
    }

    /// Its first slice, as a graph's node gives it back.
    pub(crate) fn to_params(self) -> hipMemsetParams {
        let (element, spread) = self.pattern.spread();
        hipMemsetParams {
            dst: std::ptr::with_exposed_provenance_mut(self.to.address),
            elementSize: element as u32,
            height: self.extent[1],
            pitch: self.to.pitch,
            value: spread >> (32 - 8 * element),
            width: self.extent[0] / element,
        }
    }
}

impl Stream {
    /// Fills in stream order.
    ///
    /// # Safety
    /// The host does not use the memory until the fill has retired.
    pub unsafe fn fill(&self, fill: &Fill3d, completion: Completion) -> Result<()> {
        if fill.extent.contains(&0) {
            return self.device().check();
        }
        if self.is_capturing() {
            if completion == Completion::Blocking {
                self.forbid_in_capture("a synchronous fill")?;
            }
            return self.capture(FillWork::new(*fill)?);
        }
        let operand = fill.to.into();
        let (side, synchronous, command) = fill.resolve(&operand)?;
        let to = command.to;
        debug!(Copy, "{:?} fills {:?} at {side}, {completion:?}", fill.pattern, fill.extent);
        let owner = side.device().unwrap_or(self.device());
        // AMD's synchronous fill returns early only from the start of a device allocation.
        let is_whole = || Region::find(to.address).is_some_and(|all| all.address == to.address);
        let may_return = || side.device() == Some(self.device()) && !synchronous && is_whole();
        let wait = completion == Completion::Blocking && !may_return();
        if wait {
            self.settle_other(owner)?;
        }
        let command = Command::Fill(command);
        // SAFETY: the box is aligned, and inside an allocation that the stream's device can reach.
        self.by_way_of(owner, |stream| unsafe { stream.submit(&command) })?;
        self.finish_if(wait)
    }
}
