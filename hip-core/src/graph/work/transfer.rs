//! Copy and fill nodes.

use std::ffi::c_void;
use std::sync::Arc;

use hip_sys::{
    HIP_MEMCPY3D, MemcpyKind, MemcpySrcAccessOrder, hipMemcpy3DParms, hipMemcpyKind,
    hipMemsetParams,
};

use super::Given;
use crate::backend::MemoryKind;
use crate::error::{Code, Error, Result, fail};
use crate::memory::Region;
use crate::{Copy3d, Device, Fill3d, Global, Pattern, Pitched};

/// A copy, which uses its memory anew each time that it runs.
#[derive(Clone, Debug)]
pub struct CopyWork(Arc<(Copy3d, Form)>);

/// How C described a copy.
#[derive(Debug)]
enum Form {
    Runtime(Given<hipMemcpy3DParms>),
    Driver(Given<HIP_MEMCPY3D>),
    /// With both addresses.
    Linear([usize; 2]),
    /// With the side that is not the variable, as in `FromSymbol`.
    ToSymbol(Given<*const c_void>),
    FromSymbol(Given<*const c_void>),
    Other,
}

impl CopyWork {
    /// Checks `copy` as [`Stream::copy`](crate::Stream::copy) does.
    pub fn new(copy: Copy3d) -> Result<Self> {
        Self::of(copy, Form::Other)
    }

    fn of(copy: Copy3d, form: Form) -> Result<Self> {
        copy.check()?;
        Ok(Self(Arc::new((copy.source_order(MemcpySrcAccessOrder::Stream), form))))
    }

    /// Reads what `hipGraphAddMemcpyNode` takes.
    pub fn from_parms(params: &hipMemcpy3DParms) -> Result<Self> {
        Self::of(Copy3d::from_parms(params)?, Form::Runtime(Given(*params)))
    }

    /// Reads what `hipDrvGraphAddMemcpyNode` takes.
    pub fn from_driver(params: &HIP_MEMCPY3D) -> Result<Self> {
        let extent = [params.WidthInBytes, params.Height, params.Depth];
        if extent.contains(&0) {
            fail!(InvalidValue, "a node's copy of {extent:?} is empty");
        }
        Self::of(Copy3d::from_driver_3d(params)?, Form::Driver(Given(*params)))
    }

    /// Reads what `hipGraphAddMemcpyNode1D` takes. Unlike `hipMemcpy`, it does not forgive a wrong
    /// direction between pageable memory and an allocation.
    pub fn linear(
        to: *mut c_void,
        from: *const c_void,
        size: usize,
        kind: hipMemcpyKind,
    ) -> Result<Self> {
        check_linear(to, from, size)?;
        let kind = kind.try_into()?;
        let wanted = match [to.cast_const(), from].map(is_allocated) {
            [true, false] => MemcpyKind::HostToDevice,
            [false, true] => MemcpyKind::DeviceToHost,
            _ => kind,
        };
        let on_host = |side: *const c_void| Region::find(side.addr()).is_none_or(is_pinned);
        let within_host = kind == MemcpyKind::HostToHost && on_host(to) && on_host(from);
        if kind != wanted && kind != MemcpyKind::Default && !within_host {
            fail!(InvalidValue, "a copy from {from:p} to {to:p} is {wanted:?}, not {kind:?}");
        }
        let form = Form::Linear([to.addr(), from.addr()]);
        Self::of(Copy3d::linear(to, from, size).direction(kind), form)
    }

    /// Reads what `hipGraphAddMemcpyNodeToSymbol` takes. The variable is the current device's.
    pub fn to_symbol(
        symbol: *const c_void,
        from: *const c_void,
        size: usize,
        offset: usize,
        kind: hipMemcpyKind,
    ) -> Result<Self> {
        let to = variable(symbol, from, size)?.range(offset, size)?;
        let kind = MemcpyKind::try_from(kind)
            .map_err(|error| Error::from(error).recode(Code::InvalidValue))?;
        Self::of(Copy3d::linear(to, from, size).direction(kind), Form::ToSymbol(Given(from)))
    }

    /// Reads what `hipGraphAddMemcpyNodeFromSymbol` takes. The variable is the current device's.
    pub fn from_symbol(
        to: *mut c_void,
        symbol: *const c_void,
        size: usize,
        offset: usize,
        kind: hipMemcpyKind,
    ) -> Result<Self> {
        let from = variable(symbol, to, size)?.range(offset, size)?;
        let copy = Copy3d::linear(to, from, size).direction(kind.try_into()?);
        Self::of(copy, Form::FromSymbol(Given(to)))
    }

    /// Checks what AMD's runtime asks of a copy that replaces another, though not of a new node's.
    pub(in crate::graph) fn check_replacement(&self) -> Result<()> {
        let (other, direction, code) = match self.0.1 {
            Form::Linear([to, from]) if to == from => {
                fail!(InvalidValue, "the destination and the source are both {to:#x}")
            }
            Form::ToSymbol(Given(from)) => (from, MemcpyKind::HostToDevice, Code::InvalidValue),
            Form::FromSymbol(Given(to)) => {
                (to, MemcpyKind::DeviceToHost, Code::InvalidMemcpyDirection)
            }
            _ => return Ok(()),
        };
        let memory = Region::find(other.addr()).map(|region| region.kind);
        if memory.is_none() && Global::is_shadow(other) {
            fail!(InvalidValue, "the other side of the copy, {other:p}, is a symbol too");
        }
        let kind = self.kind();
        let is_right = match kind {
            MemcpyKind::Default => true,
            MemcpyKind::DeviceToDevice | MemcpyKind::DeviceToDeviceNoCU => memory.is_some(),
            _ => kind == direction && memory != Some(MemoryKind::Device),
        };
        if !is_right {
            let message = format!("the copy between the symbol and {other:p} is not {kind:?}");
            return Err(Error::new(code, message));
        }
        Ok(())
    }

    /// The copy.
    pub fn copy(&self) -> &Copy3d {
        &self.0.0
    }

    /// The direction that it was said to have.
    pub fn kind(&self) -> MemcpyKind {
        self.copy().kind()
    }

    /// `hipGraphMemcpyNodeGetParams`, whatever form it was given in.
    pub fn parms(&self) -> hipMemcpy3DParms {
        if let Form::Runtime(given) = &self.0.1 { given.0 } else { self.copy().to_parms() }
    }

    /// `hipDrvGraphMemcpyNodeGetParams`, whatever form it was given in.
    pub fn driver_params(&self) -> HIP_MEMCPY3D {
        if let Form::Driver(given) = &self.0.1 { given.0 } else { self.copy().to_driver() }
    }
}

fn is_allocated(pointer: *const c_void) -> bool {
    Region::find(pointer.addr()).is_some()
}

fn is_pinned(region: Region) -> bool {
    region.kind == MemoryKind::Pinned
}

fn check_linear(one: *const c_void, other: *const c_void, size: usize) -> Result<()> {
    if one.is_null() || other.is_null() || size == 0 {
        fail!(InvalidValue, "a node cannot copy {size} bytes between {one:p} and {other:p}");
    }
    Ok(())
}

/// The variable in a copy between `symbol` and `other`.
fn variable(symbol: *const c_void, other: *const c_void, size: usize) -> Result<Global> {
    if symbol.is_null() {
        fail!(InvalidSymbol, "the symbol is a null pointer");
    }
    check_linear(symbol, other, size)?;
    if symbol == other {
        fail!(InvalidValue, "the symbol, {symbol:p}, is also the other side of the copy");
    }
    Global::from_host(Device::current()?, symbol)
}

/// A fill.
#[derive(Clone, Debug)]
pub struct FillWork(Arc<(Fill3d, Option<Given<hipMemsetParams>>)>);

impl FillWork {
    /// Checks `fill` as [`Stream::fill`](crate::Stream::fill) does.
    pub fn new(fill: Fill3d) -> Result<Self> {
        fill.check()?;
        Ok(Self(Arc::new((fill, None))))
    }

    /// Reads what `hipGraphAddMemsetNode` takes. The pitch of a single row is ignored.
    pub fn from_c(params: &hipMemsetParams) -> Result<Self> {
        let &hipMemsetParams { dst, elementSize: element, height, pitch, value, width } = params;
        let pattern = match element {
            1 => Pattern::U8(value as u8),
            2 => Pattern::U16(value as u16),
            4 => Pattern::U32(value),
            _ => fail!(InvalidValue, "an element is 1, 2 or 4 bytes, not {element}"),
        };
        let fill = match (width, height) {
            (0, _) | (_, 0) => fail!(InvalidValue, "a fill of {width} x {height} is empty"),
            (_, 1) => Fill3d::linear(dst, pattern, width),
            _ => Fill3d::new(Pitched::new(dst, pitch), pattern, [width, height, 1]),
        };
        fill.check()?;
        Ok(Self(Arc::new((fill, Some(Given(*params))))))
    }

    /// The fill.
    pub fn fill(&self) -> &Fill3d {
        &self.0.0
    }

    /// `hipGraphMemsetNodeGetParams`. Of a fill with several slices, it describes the first.
    pub fn params(&self) -> hipMemsetParams {
        self.0.1.map_or_else(|| self.fill().to_params(), |given| given.0)
    }
}
