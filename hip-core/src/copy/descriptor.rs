//! C's descriptions of a copy. Each is read here and nowhere else, with AMD's checks in AMD's order.
//!
//! Positions and sizes saturate: nothing is that large, so the copy is refused.

use std::ffi::c_void;

use hip_sys::{
    HIP_MEMCPY3D, Memcpy3DOperandType, MemcpyKind, MemcpySrcAccessOrder, MemoryType, hip_Memcpy2D,
    hipArray_const_t, hipExtent, hipMemcpy3DBatchOp, hipMemcpy3DOperand, hipMemcpy3DParms,
    hipMemcpy3DPeerParms, hipMemcpyKind, hipMemoryType, hipPitchedPtr, hipPos,
};

use super::{Copy3d, Operand, Pitched, check_texels};
use crate::error::{Code, Error, Result, fail};
use crate::{Array, Device};

/// What `hipDeviceAttributeMaxPitch` reports. A `hipMemcpy3DParms` must stay below it.
const MAX_PITCH: usize = i32::MAX as usize;

/// Most copies have one code for everything that is wrong with their description.
pub(super) fn invalid(error: Error) -> Error {
    error.recode(Code::InvalidValue)
}

pub(super) fn live_array(handle: hipArray_const_t) -> Result<Array> {
    Array::from_handle(handle).map_err(invalid)
}

impl Pitched {
    /// Rows as a descriptor gives them, where a pitch or a height of 0 means that of the box.
    pub(super) fn described(
        what: &str,
        pointer: *const c_void,
        [pitch, rows]: [usize; 2],
        [width, height, _]: [usize; 3],
    ) -> Result<Self> {
        let or = |given, default| if given == 0 { default } else { given };
        let memory = Self::new(pointer, or(pitch, width)).rows_per_slice(or(rows, height));
        memory.check_pitch(what, width).map_err(invalid)?;
        memory.check_rows(what, height)?;
        Ok(memory)
    }
}

/// One half of a `HIP_MEMCPY3D`.
struct DriverSide {
    type_: hipMemoryType,
    host: *const c_void,
    device: *const c_void,
    array: hipArray_const_t,
    origin: [usize; 3],
    /// The pitch, and the rows of a slice.
    layout: [usize; 2],
}

impl DriverSide {
    /// The operand, and whether it claims to be device memory.
    fn read(self, what: &str, extent: [usize; 3]) -> Result<(Operand, bool)> {
        let type_ = MemoryType::try_from(self.type_)?;
        let pointer = match type_ {
            MemoryType::Array => {
                return Ok((Operand::Array(live_array(self.array)?, self.origin), true));
            }
            MemoryType::Host => self.host,
            MemoryType::Device | MemoryType::Unified => self.device,
            _ => fail!(InvalidValue, "the {what}'s memory type cannot be {:?}", self.type_),
        };
        let memory = Pitched::described(what, pointer, self.layout, extent)?.at(self.origin);
        Ok((memory.into(), type_ == MemoryType::Device))
    }
}

/// One half of a `hipMemcpy3DParms`.
struct RuntimeSide {
    what: &'static str,
    array: Option<Array>,
    position: hipPos,
    memory: hipPitchedPtr,
}

impl RuntimeSide {
    fn new(
        what: &'static str,
        array: hipArray_const_t,
        position: hipPos,
        memory: hipPitchedPtr,
    ) -> Result<Self> {
        let array = match (array.is_null(), memory.ptr.is_null()) {
            (true, true) => fail!(InvalidValue, "the {what} has neither an array nor a pointer"),
            (false, false) => fail!(InvalidValue, "the {what} has both an array and a pointer"),
            (true, false) => None,
            (false, true) => Some(live_array(array)?),
        };
        Ok(Self { what, array, position, memory })
    }

    fn operand(self, extent: [usize; 3], texel: usize) -> Result<Operand> {
        let (hipPos { x, y, z }, memory) = (self.position, self.memory);
        if let Some(array) = self.array {
            return Ok(Operand::Array(array, [x.saturating_mul(texel), y, z]));
        }
        let rows = Pitched::described(self.what, memory.ptr, [memory.pitch, memory.ysize], extent)?;
        Ok(rows.at([x, y, z]).into())
    }
}

/// The bytes in the unit of a copy's width: a texel if there is an array.
fn unit(to: Option<&Array>, from: Option<&Array>) -> Result<usize> {
    to.zip(from).map_or(Ok(()), |(to, from)| check_texels(to, from))?;
    Ok(to.or(from).map_or(1, |array| array.desc().format.size()))
}

fn in_bytes(hipExtent { width, height, depth }: hipExtent, unit: usize) -> [usize; 3] {
    [width.saturating_mul(unit), height, depth]
}

/// The side of a batched copy, before the unit of its lengths is known.
enum BatchSide {
    Memory(*const c_void, [usize; 2]),
    Array(Array, [usize; 3]),
}

impl BatchSide {
    /// # Safety
    /// The member of the union that the type names is initialised.
    unsafe fn new(operand: &hipMemcpy3DOperand) -> Result<Self> {
        if Memcpy3DOperandType::try_from(operand.type_)? == Memcpy3DOperandType::Array {
            // SAFETY: the type names the member in use.
            let side = unsafe { operand.op.array };
            let origin = [side.offset.x, side.offset.y, side.offset.z];
            return Ok(Self::Array(live_array(side.array)?, origin));
        }
        // SAFETY: the type names the member in use.
        let side = unsafe { operand.op.ptr };
        Ok(Self::Memory(side.ptr, [side.rowLength, side.layerHeight]))
    }

    fn array(&self) -> Option<&Array> {
        if let Self::Array(array, _) = self { Some(array) } else { None }
    }

    fn operand(self, what: &str, extent: [usize; 3], unit: usize) -> Result<Operand> {
        Ok(match self {
            Self::Array(array, [x, y, z]) => Operand::Array(array, [x.saturating_mul(unit), y, z]),
            Self::Memory(pointer, [row, rows]) => {
                Pitched::described(what, pointer, [row.saturating_mul(unit), rows], extent)?.into()
            }
        })
    }
}

impl Copy3d {
    fn empty() -> Self {
        Self::linear(std::ptr::null_mut(), std::ptr::null(), 0)
    }

    /// `hipMemcpy2DToArray`: `extent` and `origin` are bytes and rows.
    pub fn to_array(
        (array, origin): (hipArray_const_t, [usize; 2]),
        from: Pitched,
        extent: [usize; 2],
    ) -> Result<Self> {
        let from = beside_array("source", from, extent[0])?;
        Ok(Self::rows(window("destination", array, origin, extent)?, from, extent[0], extent[1]))
    }

    /// `hipMemcpy2DFromArray`: `extent` and `origin` are bytes and rows.
    pub fn from_array(
        to: Pitched,
        (array, origin): (hipArray_const_t, [usize; 2]),
        extent: [usize; 2],
    ) -> Result<Self> {
        let from = window("source", array, origin, extent)?;
        Ok(Self::rows(beside_array("destination", to, extent[0])?, from, extent[0], extent[1]))
    }

    /// `hipMemcpy2DArrayToArray`: `extent` and the origins are bytes and rows.
    pub fn between_arrays(
        (to, to_origin): (hipArray_const_t, [usize; 2]),
        (from, from_origin): (hipArray_const_t, [usize; 2]),
        extent: [usize; 2],
    ) -> Result<Self> {
        let from = window("source", from, from_origin, extent)?;
        Ok(Self::rows(window("destination", to, to_origin, extent)?, from, extent[0], extent[1]))
    }

    /// `hipMemcpyHtoA` and its kin: `size` bytes, within the first row of an array.
    pub fn within_row(to: RowEnd, from: RowEnd, size: usize) -> Result<Self> {
        Self::from_driver_sides(to.into(), from.into(), [size, 1, 1])
    }

    fn from_driver_sides(to: DriverSide, from: DriverSide, extent: [usize; 3]) -> Result<Self> {
        if extent.contains(&0) {
            return Ok(Self::empty());
        }
        let (from, from_device) = from.read("source", extent)?;
        let (to, to_device) = to.read("destination", extent)?;
        Ok(Self::new(to, from, extent).direction(match (to_device, from_device) {
            (true, true) => MemcpyKind::DeviceToDevice,
            (true, false) => MemcpyKind::HostToDevice,
            (false, true) => MemcpyKind::DeviceToHost,
            (false, false) => MemcpyKind::Default,
        }))
    }

    /// Reads the description that `hipDrvMemcpy3D` takes.
    pub fn from_driver_3d(copy: &HIP_MEMCPY3D) -> Result<Self> {
        let to = DriverSide {
            type_: copy.dstMemoryType,
            host: copy.dstHost,
            device: copy.dstDevice,
            array: copy.dstArray,
            origin: [copy.dstXInBytes, copy.dstY, copy.dstZ],
            layout: [copy.dstPitch, copy.dstHeight],
        };
        let from = DriverSide {
            type_: copy.srcMemoryType,
            host: copy.srcHost,
            device: copy.srcDevice,
            array: copy.srcArray,
            origin: [copy.srcXInBytes, copy.srcY, copy.srcZ],
            layout: [copy.srcPitch, copy.srcHeight],
        };
        Self::from_driver_sides(to, from, [copy.WidthInBytes, copy.Height, copy.Depth])
    }

    /// Reads the description that `hipMemcpyParam2D` takes.
    pub fn from_driver_2d(copy: &hip_Memcpy2D) -> Result<Self> {
        let pitch =
            |pitch, x: usize| if pitch == 0 { x.saturating_add(copy.WidthInBytes) } else { pitch };
        Self::from_driver_3d(&HIP_MEMCPY3D {
            srcXInBytes: copy.srcXInBytes,
            srcY: copy.srcY,
            srcMemoryType: copy.srcMemoryType,
            srcHost: copy.srcHost,
            srcDevice: copy.srcDevice,
            srcArray: copy.srcArray,
            srcPitch: pitch(copy.srcPitch, copy.srcXInBytes),
            dstXInBytes: copy.dstXInBytes,
            dstY: copy.dstY,
            dstMemoryType: copy.dstMemoryType,
            dstHost: copy.dstHost,
            dstDevice: copy.dstDevice,
            dstArray: copy.dstArray,
            dstPitch: pitch(copy.dstPitch, copy.dstXInBytes),
            WidthInBytes: copy.WidthInBytes,
            Height: copy.Height,
            Depth: 1,
            ..Default::default()
        })
    }

    /// Reads the description that `hipMemcpy3D` takes.
    pub fn from_parms(copy: &hipMemcpy3DParms) -> Result<Self> {
        let from = RuntimeSide::new("source", copy.srcArray, copy.srcPos, copy.srcPtr)?;
        let to = RuntimeSide::new("destination", copy.dstArray, copy.dstPos, copy.dstPtr)?;
        let unit = unit(to.array.as_ref(), from.array.as_ref())?;
        let extent = in_bytes(copy.extent, unit);
        for &RuntimeSide { what, memory: hipPitchedPtr { pitch, xsize, .. }, .. } in [&from, &to] {
            Pitched::new(std::ptr::null(), pitch).check_pitch(what, xsize)?;
        }
        for RuntimeSide { what, array, position, memory } in [&from, &to] {
            let (pitch, x, width) = (memory.pitch, position.x, extent[0]);
            if pitch >= MAX_PITCH {
                fail!(InvalidValue, "the {what} pitch ({pitch} bytes) is not below {MAX_PITCH}");
            }
            if array.is_none() && pitch != 0 && x.saturating_add(width) > pitch {
                fail!(InvalidValue, "{width} bytes at {x} overrun the {what} pitch ({pitch})");
            }
        }
        let kind = copy.kind.try_into()?;
        if extent.contains(&0) {
            return Ok(Self::empty());
        }
        Ok(Self::new(to.operand(extent, unit)?, from.operand(extent, unit)?, extent)
            .direction(kind))
    }

    /// Reads the description that `hipMemcpy3DPeer` takes.
    pub fn from_peer_parms(copy: &hipMemcpy3DPeerParms) -> Result<Self> {
        Device::get(copy.srcDevice).and(Device::get(copy.dstDevice))?;
        let hipMemcpy3DPeerParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, .. } = *copy;
        let (extent, kind) = (copy.extent, hipMemcpyKind::hipMemcpyDeviceToDevice);
        let copy =
            hipMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind };
        Self::from_parms(&copy)
    }

    /// Reads one entry of the list that `hipMemcpy3DBatchAsync` takes.
    ///
    /// # Safety
    /// In each operand, the member of the union that its type names is initialised.
    pub(super) unsafe fn from_batch_op(copy: &hipMemcpy3DBatchOp) -> Result<Self> {
        // SAFETY: the caller vouches for both unions.
        let (from, to) = unsafe { (BatchSide::new(&copy.src)?, BatchSide::new(&copy.dst)?) };
        let unit = unit(to.array(), from.array())?;
        let extent = in_bytes(copy.extent, unit);
        // AMD ignores the order, so programs leave it zero.
        let order = match copy.srcAccessOrder.try_into()? {
            MemcpySrcAccessOrder::Invalid => MemcpySrcAccessOrder::Any,
            order => order,
        };
        super::batch::check_flags(copy.flags)?;
        let from = from.operand("source", extent, unit)?;
        Ok(Self::new(to.operand("destination", extent, unit)?, from, extent).source_order(order))
    }
}

/// One side of a copy within an array's first row.
#[derive(Clone, Copy, Debug)]
pub enum RowEnd {
    /// Memory that the caller says is the host's.
    Host(*const c_void),
    /// Memory that the caller says is a device's.
    Device(*const c_void),
    /// An array, from a byte on.
    Array(hipArray_const_t, usize),
}

impl From<RowEnd> for DriverSide {
    fn from(end: RowEnd) -> Self {
        let (type_, pointer, array, x) = match end {
            RowEnd::Host(pointer) => (MemoryType::Host, pointer, std::ptr::null(), 0),
            RowEnd::Device(pointer) => (MemoryType::Device, pointer, std::ptr::null(), 0),
            RowEnd::Array(array, x) => (MemoryType::Array, std::ptr::null(), array, x),
        };
        let (host, device) = (pointer, pointer);
        Self { type_: type_.into(), host, device, array, origin: [x, 0, 0], layout: [0; 2] }
    }
}

/// The memory of a 2D copy with an array, which is checked even if the copy is empty.
fn beside_array(what: &str, memory: Pitched, width: usize) -> Result<Pitched> {
    memory.check_pointer(what)?;
    memory.check_pitch(what, width.max(1))?;
    Ok(memory)
}

/// The array of a 2D copy, which is checked even if the copy is empty.
fn window(
    what: &str,
    array: hipArray_const_t,
    [x, y]: [usize; 2],
    [width, height]: [usize; 2],
) -> Result<Operand> {
    let array = Array::from_handle(array)?;
    array.desc().check_box(what, [x, y, 0], [width, height, 1])?;
    Ok(Operand::Array(array, [x, y, 0]))
}
