//! One side of a copy or a fill, once it is known where it lies.

use super::{Operand, Pitched};
use crate::backend::{MemoryKind, Place, Rows};
use crate::error::{Result, fail};
use crate::memory::Region;
use crate::{Array, Device};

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

    /// Returns the strides, and the bytes from the box's first to its last.
    fn new(what: &str, memory: Pitched, extent: [usize; 3]) -> Result<(Self, usize)> {
        let (Pitched { address, pitch, .. }, [width, height, depth]) = (memory, extent);
        let rows = memory.rows_per_slice.filter(|_| depth > 1).unwrap_or(height);
        if pitch < width {
            fail!(
                InvalidPitchValue,
                "the {what} pitch ({pitch} bytes) is less than a row ({width} bytes)"
            );
        }
        if address == 0 {
            fail!(InvalidValue, "the {what} is a null pointer");
        }
        if rows < height {
            fail!(InvalidValue, "the {what}'s slices have {rows} rows, fewer than {height}");
        }
        let measure = || {
            let slice = pitch.checked_mul(rows)?;
            let span = slice.checked_mul(depth - 1)?.checked_add(pitch * (height - 1) + width)?;
            isize::try_from(address.checked_add(span)?).ok()?;
            Some((Self { address, pitch, slice }, span))
        };
        match measure() {
            Some(measured) => Ok(measured),
            None => fail!(InvalidValue, "{extent:?} at a pitch of {pitch} overflows the {what}"),
        }
    }

    fn at(self, [x, y, z]: [usize; 3]) -> usize {
        self.address + x + y * self.pitch + z * self.slice
    }

    pub(super) fn rows(self, kind: MemoryKind) -> Rows {
        Rows { kind, address: self.address, pitch: self.pitch, slice: self.slice }
    }
}

/// A validated operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Side<'a> {
    Pageable(Strides),
    Pinned(Strides),
    Device(Device, Strides),
    Array(&'a Array, [usize; 3]),
}

impl<'a> Side<'a> {
    /// Checks that a box of `extent`, which is not empty, fits in `operand`.
    pub(super) fn resolve(what: &str, operand: Operand<'a>, extent: [usize; 3]) -> Result<Self> {
        let memory = match operand {
            Operand::Memory(memory) => memory,
            Operand::Array(array, origin) => {
                array.desc().check_box(what, origin, extent)?;
                return Ok(Self::Array(array, origin));
            }
        };
        let (strides, span) = Strides::new(what, memory, extent)?;
        let Some(region) = (!memory.borrowed).then(|| Region::find(strides.address)).flatten()
        else {
            return Ok(Self::Pageable(strides));
        };
        region.check_span(what, strides.address, span)?;
        Ok(match region.kind {
            MemoryKind::Device => Self::Device(region.device, strides),
            MemoryKind::Pinned => Self::Pinned(strides),
        })
    }

    /// The device that it lies on, or `None` for the host.
    pub(super) fn device(self) -> Option<Device> {
        match self {
            Self::Pageable(_) | Self::Pinned(_) => None,
            Self::Device(device, _) => Some(device),
            Self::Array(array, _) => Some(array.device()),
        }
    }

    fn strides(&mut self) -> Option<&mut Strides> {
        match self {
            Self::Pageable(strides) | Self::Pinned(strides) | Self::Device(_, strides) => {
                Some(strides)
            }
            Self::Array(..) => None,
        }
    }

    /// The same side, starting `by` further in.
    pub(super) fn offset(mut self, by: [usize; 3]) -> Self {
        if let Some(strides) = self.strides() {
            strides.address = strides.at(by);
        } else if let Self::Array(_, origin) = &mut self {
            *origin = [0, 1, 2].map(|axis| origin[axis] + by[axis]);
        }
        self
    }

    /// What a back end is told.
    pub(super) fn place(self) -> Place<'a> {
        match self {
            Self::Pageable(_) => unreachable!("pageable memory is staged"),
            Self::Pinned(strides) => Place::Memory(strides.rows(MemoryKind::Pinned)),
            Self::Device(_, strides) => Place::Memory(strides.rows(MemoryKind::Device)),
            Self::Array(array, origin) => Place::Array(array, origin),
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

/// # Safety
/// Both sides are host memory, valid for `extent`, that nothing else is using.
pub(super) unsafe fn copy_on_host(mut to: Side, mut from: Side, extent: [usize; 3]) {
    let (Some(to), Some(from)) = (to.strides(), from.strides()) else {
        unreachable!("an array is not host memory");
    };
    let [width, height, depth] = extent;
    for row in (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z])) {
        let target = std::ptr::with_exposed_provenance_mut::<u8>(to.at(row));
        // SAFETY: the caller vouches for both rows, which may overlap.
        unsafe { target.copy_from(std::ptr::with_exposed_provenance(from.at(row)), width) };
    }
}
