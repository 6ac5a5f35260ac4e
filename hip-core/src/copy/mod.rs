//! Copies and fills. Every form of either is one box of bytes, validated here once.

mod batch;
mod describe;
mod descriptor;
mod fill;
mod host;
mod route;
mod side;
mod staging;

use std::ffi::c_void;

pub use batch::{Batch, BatchError};
pub use descriptor::RowEnd;
pub use fill::{Fill3d, Pattern};
use hip_sys::{MemcpyKind, MemcpySrcAccessOrder};
use route::Job;
use side::{Role, Side, merge};
pub(crate) use staging::StagingPool;

use crate::backend::Command;
use crate::error::{Result, fail};
use crate::{Array, Completion, CopyWork, Device, Global, Stream};

/// Memory of any kind that is laid out in rows.
#[derive(Clone, Copy, Debug)]
pub struct Pitched {
    address: usize,
    pitch: usize,
    rows_per_slice: Option<usize>,
    origin: [usize; 3],
    /// Whether to treat it as pageable even if it is pinned.
    borrowed: bool,
    /// Whether it is never pageable.
    allocated: bool,
}

impl Pitched {
    /// Rows that start at `pointer` and every `pitch` bytes after it.
    pub fn new(pointer: *const c_void, pitch: usize) -> Self {
        let address = pointer.expose_provenance();
        let (borrowed, allocated) = (false, false);
        Self { address, pitch, rows_per_slice: None, origin: [0; 3], borrowed, allocated }
    }

    /// Rows in memory that the runtime knows. If it no longer does, a copy fails, where it would
    /// otherwise take the address for the host's own.
    pub fn allocated(pointer: *const c_void, pitch: usize) -> Self {
        Self { allocated: true, ..Self::new(pointer, pitch) }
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

    /// Starts the box at `origin`: bytes, rows and slices from the pointer.
    pub fn at(self, origin: [usize; 3]) -> Self {
        Self { origin, ..self }
    }
}

/// One side of a copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Operand {
    /// Device, pinned, managed or pageable memory.
    Memory(Pitched),
    /// An array, from an origin in bytes, rows and slices.
    Array(Array, [usize; 3]),
}

impl From<Pitched> for Operand {
    fn from(memory: Pitched) -> Self {
        Self::Memory(memory)
    }
}

impl From<&Array> for Operand {
    fn from(array: &Array) -> Self {
        Self::Array(array.clone(), [0; 3])
    }
}

/// A copy of a box of bytes. The destination always comes first.
#[derive(Clone, Debug)]
pub struct Copy3d {
    to: Operand,
    from: Operand,
    extent: [usize; 3],
    kind: MemcpyKind,
    /// Whether host memory may stand where `kind` says device, as it may in AMD's linear copies.
    forgiving: bool,
    order: MemcpySrcAccessOrder,
}

impl Copy3d {
    /// Copies `extent`: bytes in a row, rows, and slices.
    pub fn new(to: impl Into<Operand>, from: impl Into<Operand>, extent: [usize; 3]) -> Self {
        let (kind, order) = (MemcpyKind::Default, MemcpySrcAccessOrder::Any);
        Self { to: to.into(), from: from.into(), extent, kind, forgiving: false, order }
    }

    /// Copies `height` rows of `width` bytes.
    pub fn rows(
        to: impl Into<Operand>,
        from: impl Into<Operand>,
        width: usize,
        height: usize,
    ) -> Self {
        Self::new(to, from, [width, height, 1])
    }

    /// Copies `size` bytes.
    pub fn linear(to: *mut c_void, from: *const c_void, size: usize) -> Self {
        let copy = Self::rows(Pitched::new(to, size), Pitched::new(from, size), size, 1);
        Self { forgiving: true, ..copy }
    }

    /// `hipMemcpyPeer`: each side is a pointer and an ordinal, which need only name some device.
    pub fn peer(to: (*mut c_void, i32), from: (*const c_void, i32), size: usize) -> Result<Self> {
        Device::get(from.1).and(Device::get(to.1))?;
        Ok(Self::linear(to.0, from.0, size).direction(MemcpyKind::DeviceToDevice))
    }

    /// Copies `size` bytes into a variable, from `offset` on.
    pub fn to_symbol(
        symbol: &Global,
        offset: usize,
        from: *const c_void,
        size: usize,
        kind: MemcpyKind,
    ) -> Result<Self> {
        if !claims_device(kind)[0] {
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
        if !claims_device(kind)[1] {
            fail!(InvalidMemcpyDirection, "a copy from a symbol cannot be {kind:?}");
        }
        Ok(Self::linear(to, symbol.range(offset, size)?, size).direction(kind))
    }

    /// States the direction. As in AMD's runtime, where the pointers really lie decides the copy.
    pub fn direction(self, kind: MemcpyKind) -> Self {
        Self { kind, ..self }
    }

    /// Says when the source is read, whatever memory it is. With `Any`, the default, pageable memory
    /// is read during the call and all other memory in stream order.
    pub fn source_order(self, order: MemcpySrcAccessOrder) -> Self {
        Self { order, ..self }
    }

    /// The one command that it is, if it needs no staging, and the device whose memory it uses.
    pub(crate) fn command(&self) -> Result<Option<(Option<Device>, Command<'_>)>> {
        Ok(self.resolve()?.and_then(Job::command))
    }

    /// Finds where both sides lie, and checks that the box fits in them. An empty box is no job.
    fn resolve(&self) -> Result<Option<Job<'_>>> {
        if self.order == MemcpySrcAccessOrder::Invalid {
            fail!(InvalidValue, "the source's access order is hipMemcpySrcAccessOrderInvalid");
        }
        if self.extent.contains(&0) {
            return Ok(None);
        }
        // AMD reports a pitch before anything else.
        for (what, operand) in [("destination", &self.to), ("source", &self.from)] {
            if let Operand::Memory(memory) = operand {
                memory.check_pitch(what, self.extent[0])?;
            }
        }
        let (to, to_synchronous) = Side::resolve(Role::Destination, &self.to, self.extent)?;
        let (from, from_synchronous) = Side::resolve(Role::Source, &self.from, self.extent)?;
        if let (Side::Array(to, _), Side::Array(from, _)) = (to, from) {
            check_texels(to, from)?;
        }
        let [to_device, from_device] = claims_device(self.kind);
        for (what, side, claimed, other) in
            [("destination", to, to_device, from), ("source", from, from_device, to)]
        {
            // Where a wrong direction is forgiven, a freed device pointer must not crash the host.
            if let (true, Side::Pageable(rows)) = (claimed, side)
                && !(self.forgiving && !other.is_pageable() && host_can_read(rows.address))
            {
                fail!(InvalidValue, "the {what}, {:#x}, is not in any allocation", rows.address);
            }
        }
        let mut sides = [to, from];
        let extent = merge(&mut sides, self.extent);
        let [to, from] = sides;
        let is_lent = |operand: &Operand| matches!(operand, Operand::Memory(m) if m.borrowed);
        Ok(Some(Job {
            to,
            from,
            extent,
            on_engine: self.kind == MemcpyKind::DeviceToDeviceNoCU,
            order: self.order,
            synchronous: to_synchronous || from_synchronous,
            borrowed: [&self.to, &self.from].map(is_lent),
        }))
    }
}

/// Whether `kind` says that the destination, and the source, is device memory.
fn claims_device(kind: MemcpyKind) -> [bool; 2] {
    match kind {
        MemcpyKind::HostToHost | MemcpyKind::Default => [false, false],
        MemcpyKind::HostToDevice => [true, false],
        MemcpyKind::DeviceToHost => [false, true],
        _ => [true, true],
    }
}

fn check_texels(to: &Array, from: &Array) -> Result<()> {
    let (to, from) = (to.desc().format.size(), from.desc().format.size());
    if to != from {
        fail!(InvalidValue, "the arrays' texels differ in size: {to} and {from} bytes");
    }
    Ok(())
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
    /// The host does not use other operands until the copy has retired, and neither does it use
    /// pageable ones if [`Copy3d::source_order`] asks for stream order.
    pub unsafe fn copy(&self, copy: &Copy3d, completion: Completion) -> Result<()> {
        match copy.resolve()? {
            Some(job) if self.is_capturing() => self.capture_copy(copy, &job, completion),
            // SAFETY: the box fits in every allocation, and the caller vouches for pageable memory.
            Some(job) => unsafe { job.run(self, completion) },
            None => self.device().check(),
        }
    }

    /// [`Stream::copy`] for a graph. As in AMD's runtime it has finished with pageable memory when it
    /// returns, unless the stream is parked, behind what may be waiting for the caller.
    ///
    /// # Safety
    /// The copy asks for stream order, and both sides are valid until it has retired.
    pub(crate) unsafe fn copy_for_graph(&self, copy: &Copy3d) -> Result<()> {
        let is_pageable = |job: &Job| {
            (job.to.is_pageable() || job.from.is_pageable()) && !job.borrowed.contains(&true)
        };
        // SAFETY: the box fits in every allocation, and the caller vouches for pageable memory.
        unsafe {
            match copy.resolve()? {
                Some(job) if is_pageable(&job) && self.is_parked() => job.in_stream_order(self),
                Some(job) if is_pageable(&job) => {
                    Job { order: MemcpySrcAccessOrder::Any, ..job }.run(self, Completion::Async)
                }
                Some(job) => job.run(self, Completion::Async),
                None => Ok(()),
            }
        }
    }

    #[cold]
    fn capture_copy(&self, copy: &Copy3d, job: &Job, completion: Completion) -> Result<()> {
        if completion == Completion::Blocking {
            self.forbid_in_capture("a synchronous copy")?;
        }
        if job.borrowed.contains(&true) || job.order == MemcpySrcAccessOrder::DuringApiCall {
            self.refuse_in_capture("a copy of memory that is lent only for the call")?;
        }
        self.capture(CopyWork::new(copy.clone())?)
    }

    /// `hipMemcpyPeer`: copies in the order of this stream and of the null stream of each side's
    /// device. The host waits only if a side is not device memory, or asks for synchronous copies.
    ///
    /// # Safety
    /// As for [`Stream::copy`].
    pub unsafe fn copy_between_peers(&self, copy: &Copy3d) -> Result<()> {
        self.forbid_in_capture("a synchronous copy")?;
        match copy.resolve()? {
            // SAFETY: the box fits in every allocation, and the caller vouches for pageable memory.
            Some(job) => unsafe { job.run_between_peers(self) },
            None => self.device().check(),
        }
    }
}
