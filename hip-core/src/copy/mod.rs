//! Copies and fills. Every form of either is one box of bytes, validated here once.

mod fill;
mod side;
mod staging;

use std::ffi::c_void;

pub use fill::{Fill3d, Pattern};
use hip_sys::MemcpyKind;
use side::{Side, merge};
pub(crate) use staging::StagingPool;

use crate::backend::{Command, Transfer};
use crate::error::{Result, fail};
use crate::{Array, Completion, Global, Stream};

/// Memory of any kind that is laid out in rows.
#[derive(Clone, Copy, Debug)]
pub struct Pitched {
    address: usize,
    pitch: usize,
    rows_per_slice: Option<usize>,
    /// Whether to treat it as pageable even if it is pinned.
    borrowed: bool,
}

impl Pitched {
    /// Rows that start at `pointer` and every `pitch` bytes after it.
    pub fn new(pointer: *const c_void, pitch: usize) -> Self {
        Self { address: pointer.expose_provenance(), pitch, rows_per_slice: None, borrowed: false }
    }

    /// Host rows that the device never touches, even if they are pinned. A copy has finished with
    /// them when it returns, whether or not it fails.
    pub fn pageable(pointer: *const c_void, pitch: usize) -> Self {
        Self { borrowed: true, ..Self::new(pointer, pitch) }
    }

    /// Starts a slice every `rows` rows. Otherwise slices are as high as the box.
    pub fn rows_per_slice(self, rows: usize) -> Self {
        Self { rows_per_slice: Some(rows), ..self }
    }
}

/// One side of a copy.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// Device, pinned or pageable memory.
    Memory(Pitched),
    /// An array, from an origin in bytes, rows and slices.
    Array(&'a Array, [usize; 3]),
}

impl From<Pitched> for Operand<'_> {
    fn from(memory: Pitched) -> Self {
        Self::Memory(memory)
    }
}

impl<'a> From<&'a Array> for Operand<'a> {
    fn from(array: &'a Array) -> Self {
        Self::Array(array, [0; 3])
    }
}

/// A copy of a box of bytes. The destination always comes first.
#[derive(Clone, Copy, Debug)]
pub struct Copy3d<'a> {
    to: Operand<'a>,
    from: Operand<'a>,
    extent: [usize; 3],
    kind: MemcpyKind,
}

impl<'a> Copy3d<'a> {
    /// Copies `extent`: bytes in a row, rows, and slices.
    pub fn new(
        to: impl Into<Operand<'a>>,
        from: impl Into<Operand<'a>>,
        extent: [usize; 3],
    ) -> Self {
        Self { to: to.into(), from: from.into(), extent, kind: MemcpyKind::Default }
    }

    /// Copies `height` rows of `width` bytes.
    pub fn rows(
        to: impl Into<Operand<'a>>,
        from: impl Into<Operand<'a>>,
        width: usize,
        height: usize,
    ) -> Self {
        Self::new(to, from, [width, height, 1])
    }

    /// Copies `size` bytes.
    pub fn linear(to: *mut c_void, from: *const c_void, size: usize) -> Self {
        Self::rows(Pitched::new(to, size), Pitched::new(from, size), size, 1)
    }

    /// Copies `size` bytes into a variable, from `offset` on.
    pub fn to_symbol(
        symbol: &Global,
        offset: usize,
        from: *const c_void,
        size: usize,
        kind: MemcpyKind,
    ) -> Result<Self> {
        if matches!(kind, MemcpyKind::HostToHost | MemcpyKind::DeviceToHost) {
            fail!(InvalidMemcpyDirection, "a copy to a symbol cannot be {kind:?}");
        }
        Ok(Self::linear(symbol.range(offset, size)?, from, size).direction(kind))
    }

    /// Copies `size` bytes out of a variable, from `offset` on.
    pub fn from_symbol(
        to: *mut c_void,
        symbol: &Global,
        offset: usize,
        size: usize,
        kind: MemcpyKind,
    ) -> Result<Self> {
        if matches!(kind, MemcpyKind::HostToHost | MemcpyKind::HostToDevice) {
            fail!(InvalidMemcpyDirection, "a copy from a symbol cannot be {kind:?}");
        }
        Ok(Self::linear(to, symbol.range(offset, size)?, size).direction(kind))
    }

    /// States the direction. As in AMD's runtime, where the pointers really lie decides the copy.
    pub fn direction(self, kind: MemcpyKind) -> Self {
        Self { kind, ..self }
    }

    /// Finds where both sides lie, and checks that the box fits in them.
    fn resolve(&self) -> Result<(Side<'a>, Side<'a>)> {
        let to = Side::resolve("destination", self.to, self.extent)?;
        let from = Side::resolve("source", self.from, self.extent)?;
        if let (Side::Array(to, _), Side::Array(from, _)) = (to, from) {
            let (to, from) = (to.desc().format.size(), from.desc().format.size());
            if to != from {
                fail!(InvalidValue, "the arrays' texels differ in size: {to} and {from} bytes");
            }
        }
        let (to_device, from_device) = match self.kind {
            MemcpyKind::HostToHost | MemcpyKind::Default => (false, false),
            MemcpyKind::HostToDevice => (true, false),
            MemcpyKind::DeviceToHost => (false, true),
            _ => (true, true),
        };
        for (what, side, claimed, other) in
            [("destination", to, to_device, from), ("source", from, from_device, to)]
        {
            // A wrong direction is forgiven, but a freed device pointer must not crash the host.
            if let (true, Side::Pageable(rows)) = (claimed, side)
                && (matches!(other, Side::Pageable(_)) || !host_can_read(rows.address))
            {
                fail!(InvalidValue, "the {what}, {:#x}, is not in any allocation", rows.address);
            }
        }
        Ok((to, from))
    }
}

/// Asks the kernel, which reports a bad address where a load would fault.
fn host_can_read(address: usize) -> bool {
    use std::os::fd::AsRawFd;
    std::io::pipe().is_ok_and(|(_reader, writer)| {
        let byte = std::ptr::with_exposed_provenance(address);
        // SAFETY: the kernel checks the address, and the pipe is ours.
        unsafe { libc::write(writer.as_raw_fd(), byte, 1) == 1 }
    })
}

impl Stream {
    /// Copies in stream order.
    ///
    /// # Safety
    /// Pageable operands are valid for the whole box, and nothing else uses them during the call.
    /// The host does not use pinned operands until the copy has retired.
    pub unsafe fn copy(&self, copy: &Copy3d, completion: Completion) -> Result<()> {
        if copy.extent.contains(&0) {
            return self.device().check();
        }
        let (to, from) = copy.resolve()?;
        let mut sides = [to, from];
        let extent = merge(&mut sides, copy.extent);
        let [to, from] = sides;
        // SAFETY: the box fits in every allocation, and the caller vouches for pageable memory.
        unsafe { self.route(to, from, extent, completion) }
    }

    /// # Safety
    /// Both sides are valid for `extent`.
    unsafe fn route(
        &self,
        to: Side,
        from: Side,
        extent: [usize; 3],
        completion: Completion,
    ) -> Result<()> {
        // SAFETY: each route gets the kinds of side that it asks for, on a stream of their device.
        unsafe {
            match (to.device(), from.device()) {
                (None, None) => {
                    self.settle()?;
                    side::copy_on_host(to, from, extent);
                    return Ok(());
                }
                (Some(target), Some(source)) if target != source => {
                    self.settle()?;
                    return staging::between_devices((target, to), (source, from), extent);
                }
                (Some(owner), _) | (_, Some(owner)) if owner != self.device() => {
                    self.settle()?;
                    let stream = Stream::private(owner)?;
                    stream.route(to, from, extent, Completion::Async)?;
                    return stream.finish();
                }
                _ => {}
            }
            match (to, from) {
                (_, Side::Pageable(_)) => staging::upload(self, to, from, extent, completion),
                (Side::Pageable(_), _) => staging::download(self, to, from, extent),
                _ => {
                    self.transfer(to, from, extent)?;
                    let uses_host = to.device().is_none() || from.device().is_none();
                    self.finish_if(uses_host && completion == Completion::Blocking)
                }
            }
        }
    }

    /// # Safety
    /// Both sides are valid for `extent`, and this stream's device can reach them.
    unsafe fn transfer(&self, to: Side, from: Side, extent: [usize; 3]) -> Result<()> {
        // A staged piece may be contiguous where the whole box was not.
        let mut sides = [to, from];
        let extent = merge(&mut sides, extent);
        let [to, from] = sides.map(Side::place);
        let transfer = Transfer { to, from, extent, on_engine: false, from_peer: false };
        // SAFETY: the caller vouches for both sides.
        unsafe { self.submit(&Command::Copy(transfer)) }
    }

    fn finish_if(&self, wait: bool) -> Result<()> {
        if wait { self.finish() } else { Ok(()) }
    }
}
