//! The reverse of `descriptor`: a copy as C describes it, for a graph's node to give back.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use hip_sys::{
    HIP_MEMCPY3D, MemcpyKind, MemoryType, hipArray_t, hipExtent, hipMemcpy3DParms, hipPitchedPtr,
    hipPos,
};

use super::{Copy3d, Operand, Pitched};
use crate::backend::MemoryKind;
use crate::error::Result;
use crate::memory::Region;

/// An operand in C's terms. One of `array` and `pointer` is null.
struct Described {
    array: hipArray_t,
    pointer: *mut c_void,
    origin: [usize; 3],
    pitch: usize,
    rows: usize,
    /// The bytes in an array's texel.
    texel: Option<usize>,
}

impl Described {
    fn new(operand: &Operand, height: usize) -> Self {
        match *operand {
            Operand::Memory(Pitched { address, pitch, rows_per_slice, origin, .. }) => {
                let pointer = with_exposed_provenance_mut(address);
                let rows = rows_per_slice.unwrap_or(height);
                Self { array: null_mut(), pointer, origin, pitch, rows, texel: None }
            }
            Operand::Array(ref array, origin) => {
                let (texel, array) = (Some(array.desc().format.size()), array.handle());
                Self { array, pointer: null_mut(), origin, pitch: 0, rows: 0, texel }
            }
        }
    }

    fn position(&self) -> hipPos {
        let [x, y, z] = self.origin;
        hipPos { x: x / self.texel.unwrap_or(1), y, z }
    }

    fn memory(&self) -> hipPitchedPtr {
        hipPitchedPtr { ptr: self.pointer, pitch: self.pitch, xsize: self.pitch, ysize: self.rows }
    }

    /// Its type, its host pointer and its device pointer.
    fn placed(&self) -> (MemoryType, *mut c_void, *mut c_void) {
        match Region::find(self.pointer.addr()) {
            _ if self.texel.is_some() => (MemoryType::Array, null_mut(), null_mut()),
            Some(region) if region.kind == MemoryKind::Device => {
                (MemoryType::Device, null_mut(), self.pointer)
            }
            _ => (MemoryType::Host, self.pointer, null_mut()),
        }
    }
}

impl Copy3d {
    /// Checks it against the allocations as they are now.
    pub(crate) fn check(&self) -> Result<()> {
        self.resolve().map(drop)
    }

    pub(crate) fn kind(&self) -> MemcpyKind {
        self.kind
    }

    fn sides(&self) -> [Described; 2] {
        [&self.to, &self.from].map(|side| Described::new(side, self.extent[1]))
    }

    pub(crate) fn to_parms(&self) -> hipMemcpy3DParms {
        let ([to, from], [width, height, depth]) = (self.sides(), self.extent);
        hipMemcpy3DParms {
            srcArray: from.array,
            srcPos: from.position(),
            srcPtr: from.memory(),
            dstArray: to.array,
            dstPos: to.position(),
            dstPtr: to.memory(),
            extent: hipExtent {
                width: width / to.texel.or(from.texel).unwrap_or(1),
                height,
                depth,
            },
            kind: self.kind.into(),
        }
    }

    pub(crate) fn to_driver(&self) -> HIP_MEMCPY3D {
        let [to, from] = self.sides();
        let (to_type, to_host, to_device) = to.placed();
        let (from_type, from_host, from_device) = from.placed();
        HIP_MEMCPY3D {
            srcXInBytes: from.origin[0],
            srcY: from.origin[1],
            srcZ: from.origin[2],
            srcMemoryType: from_type.into(),
            srcHost: from_host,
            srcDevice: from_device,
            srcArray: from.array,
            srcPitch: from.pitch,
            srcHeight: from.rows,
            dstXInBytes: to.origin[0],
            dstY: to.origin[1],
            dstZ: to.origin[2],
            dstMemoryType: to_type.into(),
            dstHost: to_host,
            dstDevice: to_device,
            dstArray: to.array,
            dstPitch: to.pitch,
            dstHeight: to.rows,
            WidthInBytes: self.extent[0],
            Height: self.extent[1],
            Depth: self.extent[2],
            ..Default::default()
        }
    }
}
