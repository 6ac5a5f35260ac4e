//! One side of a copy or a fill, once it is known where it lies.

use std::fmt;

use super::{Operand, Pitched};
use crate::backend::{MemoryKind, Place, Rows};
use crate::error::{Result, fail};
use crate::memory::{Devices, Origin, Region, check_unreserved, users};
use crate::{Array, Device};

impl Pitched {
    pub(super) fn check_pointer(&self, what: &str) -> Result<()> {
        if self.address == 0 {
            fail!(InvalidValue, "the {what} is a null pointer");
        }
        Ok(())
    }

    pub(super) fn check_pitch(&self, what: &str, width: usize) -> Result<()> {
        let pitch = self.pitch;
        if pitch < width {
            fail!(
                InvalidPitchValue,
                "the {what} pitch ({pitch} bytes) is less than a row ({width} bytes)"
            );
        }
        Ok(())
    }

    pub(super) fn check_rows(&self, what: &str, height: usize) -> Result<()> {
        if let Some(rows) = self.rows_per_slice.filter(|&rows| rows < height) {
            fail!(InvalidValue, "the {what}'s slices have {rows} rows, fewer than {height}");
        }
        Ok(())
    }
}

/// Where the rows of a box lie.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strides {
    pub(super) address: usize,
    pitch: usize,
    slice: usize,
}

impl Strides {
    /// A box with no gaps.
    pub(super) fn packed(address: usize, [width, height, _]: [usize; 3]) -> Self {
        Self { address, pitch: width, slice: width * height }
    }

    /// Returns the strides, and the bytes from the pointer to the end of the box.
    fn new(what: &str, memory: Pitched, extent: [usize; 3]) -> Result<(Self, usize)> {
        let (Pitched { address, pitch, origin, .. }, [width, height, depth]) = (memory, extent);
        memory.check_pitch(what, width)?;
        memory.check_pointer(what)?;
        if depth > 1 {
            memory.check_rows(what, height)?;
        }
        let rows = memory.rows_per_slice.unwrap_or(height).max(height);
        let measure = || {
            let slice = pitch.checked_mul(rows)?;
            let offset = |[x, y, z]: [usize; 3]| {
                slice.checked_mul(z)?.checked_add(pitch.checked_mul(y)?)?.checked_add(x)
            };
            let start = offset(origin)?;
            let span = start.checked_add(offset([width, height - 1, depth - 1])?)?;
            isize::try_from(address.checked_add(span)?).ok()?;
            Some((Self { address: address + start, pitch, slice }, span))
        };
        let Some(measured) = measure() else {
            fail!(
                InvalidValue,
                "{extent:?} at {origin:?} with a pitch of {pitch} overflows the {what}"
            );
        };
        Ok(measured)
    }

    /// The same rows, starting `by` further in.
    pub(super) fn offset(self, by: [usize; 3]) -> Self {
        Self { address: self.at(by), ..self }
    }

    fn at(self, [x, y, z]: [usize; 3]) -> usize {
        self.address + x + y * self.pitch + z * self.slice
    }

    /// The bytes from the first of a box to its last.
    pub(super) fn span(self, [width, height, depth]: [usize; 3]) -> usize {
        self.at([width, height - 1, depth - 1]) - self.address
    }

    fn rows(self, kind: MemoryKind) -> Rows {
        Rows { kind, address: self.address, pitch: self.pitch, slice: self.slice }
    }
}

/// What an operand is to its copy or fill.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Destination,
    Source,
}

/// A validated operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Side<'a> {
    Pageable(Strides),
    /// With what to add, wrapping, to the host's address to get the devices'.
    Pinned(Strides, usize),
    Managed(Strides),
    Device(Device, Strides),
    /// Virtual memory, with the devices that may use it as this side, and one of those.
    Mapped(Device, Strides, Devices),
    Array(&'a Array, [usize; 3]),
}

impl<'a> Side<'a> {
    /// Checks that a box of `extent`, which is not empty, fits in `operand`. It also returns whether
    /// the memory asks that blocking calls finish with it.
    pub(super) fn resolve(
        role: Role,
        operand: &'a Operand,
        extent: [usize; 3],
    ) -> Result<(Self, bool)> {
        let what = if role == Role::Destination { "destination" } else { "source" };
        let memory = match *operand {
            Operand::Memory(memory) => memory,
            Operand::Array(ref array, origin) => {
                array.desc().check_box(what, origin, extent)?;
                return Ok((Self::Array(array, origin), false));
            }
        };
        let (strides, span) = Strides::new(what, memory, extent)?;
        let Some(region) = (!memory.borrowed).then(|| Region::find(memory.address)).flatten()
        else {
            check_unreserved(what, memory.address)?;
            if memory.allocated {
                fail!(InvalidValue, "the {what}, {:#x}, is not in any allocation", memory.address);
            }
            return Ok((Self::Pageable(strides), false));
        };
        region.check_span(what, memory.address, span)?;
        let side = match region.kind {
            MemoryKind::Device if region.origin == Origin::Mapped => {
                let write = role == Role::Destination;
                let (user, all) = users(what, strides.address, strides.span(extent), write)?;
                Self::Mapped(user, strides, all)
            }
            MemoryKind::Device => Self::Device(region.device, strides),
            MemoryKind::Pinned if region.origin == Origin::Managed && !region.stationary => {
                Self::Managed(strides)
            }
            MemoryKind::Pinned => {
                let (address, mapped) =
                    (region.on_host(strides.address), region.on_device(strides.address));
                Self::Pinned(Strides { address, ..strides }, mapped.wrapping_sub(address))
            }
        };
        Ok((side, region.synchronous))
    }

    /// A box with no gaps in memory that the runtime has pinned for itself.
    pub(super) fn staged(address: usize, extent: [usize; 3]) -> Self {
        Self::Pinned(Strides::packed(address, extent), 0)
    }

    /// The device that it lies on, or `None` if every device reaches it alike.
    pub(super) fn device(self) -> Option<Device> {
        match self {
            Self::Pageable(_) | Self::Pinned(..) | Self::Managed(_) => None,
            Self::Device(device, _) | Self::Mapped(device, ..) => Some(device),
            Self::Array(array, _) => Some(array.device()),
        }
    }

    pub(super) fn is_pageable(self) -> bool {
        matches!(self, Self::Pageable(_))
    }

    /// Its rows, if it is the host's own memory.
    pub(super) fn on_host(self) -> Option<Strides> {
        if let Self::Pageable(strides) | Self::Pinned(strides, _) = self {
            Some(strides)
        } else {
            None
        }
    }

    fn strides(&mut self) -> Option<&mut Strides> {
        match self {
            Self::Pageable(strides)
            | Self::Pinned(strides, _)
            | Self::Managed(strides)
            | Self::Device(_, strides)
            | Self::Mapped(_, strides, _) => Some(strides),
            Self::Array(..) => None,
        }
    }

    /// The same side, starting `by` further in.
    pub(super) fn offset(mut self, by: [usize; 3]) -> Self {
        if let Some(strides) = self.strides() {
            *strides = strides.offset(by);
        } else if let Self::Array(_, origin) = &mut self {
            *origin = [0, 1, 2].map(|axis| origin[axis] + by[axis]);
        }
        self
    }

    /// What a back end is told.
    pub(super) fn place(self) -> Place<'a> {
        match self {
            Self::Pageable(_) => unreachable!("pageable memory is staged"),
            Self::Pinned(strides, shift) => {
                let address = strides.address.wrapping_add(shift);
                Place::Memory(Strides { address, ..strides }.rows(MemoryKind::Pinned))
            }
            Self::Managed(strides) => Place::Memory(strides.rows(MemoryKind::Pinned)),
            Self::Device(_, strides) | Self::Mapped(_, strides, _) => {
                Place::Memory(strides.rows(MemoryKind::Device))
            }
            Self::Array(array, origin) => Place::Array(array, origin),
        }
    }
}

impl fmt::Display for Side<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pageable(rows) => write!(f, "pageable {:#x}", rows.address),
            Self::Pinned(rows, _) => write!(f, "pinned {:#x}", rows.address),
            Self::Managed(rows) => write!(f, "managed {:#x}", rows.address),
            Self::Device(on, rows) | Self::Mapped(on, rows, _) => {
                write!(f, "{:#x} on device {}", rows.address, on.ordinal())
            }
            Self::Array(array, at) => {
                write!(f, "{at:?} of an array on device {}", array.device().ordinal())
            }
        }
    }
}

/// Joins the slices, and then the rows, that adjoin on every side. Returns the new extent.
pub(super) fn merge(
    sides: &mut [Side],
    [mut width, mut height, mut depth]: [usize; 3],
) -> [usize; 3] {
    let mut all = |test: &dyn Fn(&Strides) -> bool| {
        sides.iter_mut().all(|side| side.strides().is_some_and(|strides| test(strides)))
    };
    if all(&|strides| strides.slice == strides.pitch * height) {
        (height, depth) = (height * depth, 1);
    }
    if depth == 1 && all(&|strides| height == 1 || strides.pitch == width) {
        (width, height) = (width * height, 1);
    }
    if depth == 1 {
        for strides in sides.iter_mut().filter_map(Side::strides) {
            strides.pitch = if height == 1 { width } else { strides.pitch };
            strides.slice = strides.pitch * height;
        }
    }
    [width, height, depth]
}
