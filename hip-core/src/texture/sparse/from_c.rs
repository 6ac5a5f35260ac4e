//! Sparse arrays in C's structs.

use hip_sys::*;

use super::{MipTail, TileMapping, TileRegion, Tiling};
use crate::error::{Error, Result, fail};
use crate::texture::{limits, mipmap};
use crate::{Array, Device, MipmappedArray, PhysicalMemory};

/// C names a mipmapped array as a whole, and never by one of its levels.
fn plain_array(handle: hipArray_t) -> Result<Array> {
    if handle.is_null() {
        fail!(InvalidValue, "the array is a null pointer");
    }
    let array = Array::from_handle(handle)?;
    if mipmap::is_level(handle) {
        fail!(InvalidValue, "the array is level {} of a mipmapped array", array.level());
    }
    Ok(array)
}

/// Says which entry or field is at fault.
fn within(place: &str, error: &Error) -> Error {
    Error::new(error.code(), format!("{place}: {}", error.message()))
}

/// Reads a field that C calls an enum.
fn known<T: TryFrom<C, Error = UnknownValue>, C>(field: &str, value: C) -> Result<T> {
    value.try_into().map_err(|unknown: UnknownValue| within(field, &unknown.into()))
}

impl Tiling {
    /// `hipExtArrayGetSparseProperties`.
    pub fn of_array(handle: hipArray_t) -> Result<hipExtArraySparseProperties> {
        Ok(plain_array(handle)?.tiling()?.to_c(0))
    }

    /// `hipExtMipmappedArrayGetSparseProperties`.
    pub fn of_mipmapped_array(handle: hipMipmappedArray_t) -> Result<hipExtArraySparseProperties> {
        if handle.is_null() {
            fail!(InvalidValue, "the mipmapped array is a null pointer");
        }
        let array = MipmappedArray::from_handle(handle)?;
        Ok(array.level(0)?.tiling()?.to_c(array.desc().levels))
    }

    /// `no_tail` is what CUDA gives as the first level of a tail that does not exist.
    fn to_c(self, no_tail: u32) -> hipExtArraySparseProperties {
        let [width, height, depth] = self.tile.map(|texels| texels as u32);
        let tail = self.tail.unwrap_or(MipTail { first_level: no_tail, bytes: 0, single: false });
        hipExtArraySparseProperties {
            tileExtent: hipExtArraySparseProperties_tileExtent { width, height, depth },
            miptailFirstLevel: tail.first_level,
            miptailSize: tail.bytes as u64,
            flags: if tail.single { hipExtArraySparsePropertiesSingleMipTail } else { 0 },
            reserved: [0; 4],
        }
    }
}

impl TileMapping {
    /// Reads the list of `hipMemMapArrayAsync`, for a stream of `device`.
    ///
    /// # Safety
    /// `list` is null or has `count` entries, each with the members that its types select.
    pub unsafe fn from_c(
        device: Device,
        list: *const hipArrayMapInfo,
        count: usize,
    ) -> Result<Vec<Self>> {
        if list.is_null() || count == 0 {
            fail!(InvalidValue, "a list of {count} entries at {list:p} is empty");
        }
        if !limits(device)?.sparse {
            fail!(NotSupported, "this device's driver has no sparse arrays");
        }
        // SAFETY: the caller vouches for each entry.
        let read = |index| unsafe { Self::read(device, &list.add(index).read_unaligned()) };
        let named = |index| read(index).map_err(|error| within(&format!("entry {index}"), &error));
        (0..count).map(named).collect()
    }

    /// # Safety
    /// The members that the entry's types select are initialised.
    unsafe fn read(device: Device, entry: &hipArrayMapInfo) -> Result<Self> {
        let hipArrayMapInfo { flags, reserved, deviceBitMask: mask, .. } = *entry;
        if flags != 0 {
            fail!(InvalidValue, "flags ({flags:#x}) must be 0");
        }
        if reserved != [0; 2] {
            fail!(InvalidValue, "reserved ({reserved:?}) must be 0");
        }
        let bit = 1_u64 << device.ordinal();
        if u64::from(mask) != bit {
            fail!(InvalidValue, "deviceBitMask ({mask:#x}) must be the stream's device, {bit:#x}");
        }
        // SAFETY: the caller vouches for the members that are read. There is one kind of handle.
        let (mapping, pool) = unsafe {
            let (level, region) = region(entry)?;
            (Self::new(&level_of(entry, level)?, region)?, entry.memHandle.memHandle)
        };
        known::<MemHandleType, _>("memHandleType", entry.memHandleType)?;
        let maps = MemOperationType::Map == known("memOperationType", entry.memOperationType)?;
        match (maps, pool.is_null()) {
            (true, false) => {
                let pool = PhysicalMemory::from_handle(pool);
                let pool = pool.map_err(|error| within("memHandle", &error))?;
                mapping.onto(&pool, entry.offset as usize)
            }
            (true, true) => fail!(InvalidValue, "memHandle is null, and a map needs a tile pool"),
            (false, false) => fail!(InvalidValue, "memHandle ({pool:p}) must be null to unmap"),
            (false, true) => Ok(mapping),
        }
    }
}

/// The level that an entry names, and the tiles. Any level leads to the tail.
///
/// # Safety
/// The member that `subresourceType` selects is initialised.
unsafe fn region(entry: &hipArrayMapInfo) -> Result<(u32, TileRegion)> {
    if ArraySparseSubresourceType::Miptail == known("subresourceType", entry.subresourceType)? {
        // SAFETY: the type says that this member is in use.
        let tail = unsafe { entry.subresource.miptail };
        let (layer, offset, size) = (tail.layer as usize, tail.offset as usize, tail.size as usize);
        return Ok((0, TileRegion::Tail { layer, offset, size }));
    }
    // SAFETY: the type says that this member is in use.
    let at = unsafe { entry.subresource.sparseLevel };
    let offset = [at.offsetX, at.offsetY, at.offsetZ].map(|texels| texels as usize);
    let extent = [at.extentWidth, at.extentHeight, at.extentDepth].map(|texels| texels as usize);
    Ok((at.level, TileRegion::Box { layer: at.layer as usize, offset, extent }))
}

/// # Safety
/// The member that `resourceType` selects is initialised.
unsafe fn level_of(entry: &hipArrayMapInfo, level: u32) -> Result<Array> {
    match known("resourceType", entry.resourceType)? {
        ResourceType::Array if level != 0 => {
            fail!(InvalidValue, "level ({level}) must be 0, as the array is not mipmapped")
        }
        // SAFETY: the type says that this member is in use.
        ResourceType::Array => plain_array(unsafe { entry.resource.array }),
        ResourceType::MipmappedArray => {
            // SAFETY: the type says that this member is in use.
            MipmappedArray::from_struct(unsafe { &entry.resource.mipmap })?.level(level)
        }
        other => fail!(InvalidValue, "resourceType ({other:?}) is no array, plain or mipmapped"),
    }
}
