//! What a texture samples.

use std::ffi::c_void;

use super::{Array, ArrayDesc, Format, MipmappedArray, limits};
use crate::Device;
use crate::backend::{ImageLimits, MemoryKind, Texels};
use crate::error::{Code, Result, fail};
use crate::memory::Region;

/// What a texture samples. A texture keeps an array alive, but not an allocation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Resource {
    /// An array, or one level of a mipmapped array.
    Array(Array),
    /// All the levels of a mipmapped array.
    Mipmapped(MipmappedArray),
    /// Texels in an allocation, which kernels read with `tex1Dfetch`.
    Linear {
        /// The first texel, aligned to 256 bytes.
        pointer: *const c_void,
        /// What a texel holds.
        format: Format,
        /// How many there are.
        texels: usize,
    },
    /// Rows in an allocation.
    Pitched {
        /// The first texel, aligned to 256 bytes.
        pointer: *const c_void,
        /// Bytes from row to row: a multiple of 256.
        pitch: usize,
        /// What a texel holds.
        format: Format,
        /// Texels in a row.
        width: usize,
        /// Rows.
        height: usize,
    },
}

/// A resource that a device can sample.
pub(super) enum Source {
    /// The first level, and the shape of all the resource's levels.
    Array(Array, ArrayDesc),
    /// Linear or pitched texels, of which there may be none.
    Memory(Texels<'static>),
}

impl Resource {
    /// The shape of an array or of a mipmapped array.
    pub(super) fn shape(&self) -> Option<ArrayDesc> {
        match self {
            Self::Array(array) => Some(*array.desc()),
            Self::Mipmapped(array) => Some(*array.desc()),
            Self::Linear { .. } | Self::Pitched { .. } => None,
        }
    }

    /// Checks that `device` can sample it.
    pub(super) fn source(&self, device: Device) -> Result<Source> {
        let limits = limits(device)?;
        Ok(match *self {
            Self::Array(ref array) => {
                check_owner(array.device(), device)?;
                Source::Array(array.clone(), *array.desc())
            }
            Self::Mipmapped(ref array) => {
                check_owner(array.device(), device)?;
                Source::Array(array.level(0)?, *array.desc())
            }
            Self::Linear { pointer, format, texels } => {
                let most = limits.max_linear;
                let checked = check_pointer(pointer)
                    .and_then(|()| check_size("the length (sizeInBytes)", texels, most));
                checked.map_err(|error| error.recode(Code::InvalidChannelDescriptor))?;
                let address = locate(device, pointer, texels * format.size())?;
                Source::Memory(Texels::Linear { address, format, texels })
            }
            Self::Pitched { pointer, pitch, format, width, height } => {
                check_pointer(pointer)?;
                check_size("width", width, limits.max_2d[0])?;
                check_size("height", height, limits.max_2d[1])?;
                let row = width * format.size();
                check_pitch(pitch, row, limits.max_2d[0] as usize * format.size())?;
                let span = if row == 0 || height == 0 { 0 } else { pitch * (height - 1) + row };
                let address = locate(device, pointer, span)?;
                Source::Memory(Texels::Pitched { address, pitch, format, width, height })
            }
        })
    }
}

fn check_owner(owner: Device, device: Device) -> Result<()> {
    if owner != device {
        fail!(InvalidValue, "the texels are on {owner:?}, not {device:?}");
    }
    Ok(())
}

fn check_size(field: &str, texels: usize, most: u32) -> Result<()> {
    if texels > most as usize {
        fail!(InvalidValue, "{field} is {texels} texels, and the device's limit is {most}");
    }
    Ok(())
}

fn check_pointer(pointer: *const c_void) -> Result<()> {
    let alignment = ImageLimits::ALIGNMENT;
    if pointer.is_null() {
        fail!(InvalidValue, "devPtr is a null pointer");
    }
    if !pointer.addr().is_multiple_of(alignment) {
        fail!(InvalidValue, "devPtr ({pointer:p}) is not a multiple of {alignment} bytes");
    }
    Ok(())
}

fn check_pitch(pitch: usize, row: usize, most: usize) -> Result<()> {
    let alignment = ImageLimits::ALIGNMENT;
    if !pitch.is_multiple_of(alignment) {
        fail!(InvalidValue, "pitchInBytes ({pitch}) is not a multiple of {alignment} bytes");
    }
    if pitch < row {
        fail!(InvalidValue, "pitchInBytes ({pitch}) is less than a row ({row} bytes)");
    }
    if pitch > most {
        fail!(InvalidValue, "pitchInBytes ({pitch}) is over the limit for this format ({most})");
    }
    Ok(())
}

/// Where `device` reaches the `span` bytes at `pointer`.
fn locate(device: Device, pointer: *const c_void, span: usize) -> Result<usize> {
    let Some(region) = Region::find(pointer.addr()) else {
        fail!(InvalidValue, "devPtr ({pointer:p}) is not in any allocation");
    };
    region.check_span("texture", pointer.addr(), span)?;
    if region.kind != MemoryKind::Pinned && !device.may_use(pointer.addr()) {
        check_owner(region.device, device)?;
    }
    let address = region.on_device(pointer.addr());
    check_pointer(std::ptr::without_provenance(address)).map(|()| address)
}
