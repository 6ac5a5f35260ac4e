//! How a validated copy is carried out.
//!
//! An asynchronous copy that must read its source before it returns may wait for its stream, which
//! bounds the pinned memory that it takes. If the stream is parked, the caller may be the one to
//! release it, so the copy takes a snapshot of the source instead. A copy to pageable memory waits,
//! and so does one within the host's memory, whose result programs read at once.

use hip_sys::{EventFlags, MemcpySrcAccessOrder};

use super::host::copy_on_host;
use super::side::{Side, Strides, merge};
use super::staging::{self, pieces};
use crate::backend::{Command, MemoryKind, Transfer};
use crate::config::CONFIG;
use crate::memory::{Block, Origin, Pin, Region};
use crate::retire::Deferred;
use crate::trace::debug;
use crate::{Completion, Device, Event, Result, Stream};

/// A copy whose box is not empty and fits in every allocation.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) to: Side<'a>,
    pub(super) from: Side<'a>,
    pub(super) extent: [usize; 3],
    /// Whether it must leave the compute units alone.
    pub(super) on_engine: bool,
    pub(super) order: MemcpySrcAccessOrder,
    /// Whether the memory asks that a blocking copy finish before it returns.
    pub(super) synchronous: bool,
    /// Whether the destination, and the source, is lent only for the call.
    pub(super) borrowed: [bool; 2],
}

/// Pinned memory for one copy, which is freed after the work that is submitted before its drop.
fn scratch(device: Device, size: usize) -> Result<Deferred<Block>> {
    Block::new(device, MemoryKind::Pinned, size).map(Deferred::new)
}

impl<'a> Job<'a> {
    /// See [`Copy3d::command`](super::Copy3d::command). Access between devices can end, so a copy
    /// between two is routed each time.
    pub(super) fn command(self) -> Option<(Option<Device>, Command<'a>)> {
        let Self { to, from, extent, on_engine, .. } = self;
        let mover = to.device().or(from.device())?;
        let is_direct = |side: Side, other| {
            let is_local = side.device().is_none_or(|owner| owner == mover);
            is_local && !side.is_pageable() && reaches(mover, side) && suits(side, other)
        };
        (is_direct(to, from) && is_direct(from, to) && !on_engine).then(|| {
            let (to, from) = (to.place(), from.place());
            (Some(mover), Command::Copy(Transfer { to, from, extent, on_engine, from_peer: false }))
        })
    }

    /// # Safety
    /// As for [`Stream::copy`].
    pub(super) unsafe fn run(self, stream: &Stream, completion: Completion) -> Result<()> {
        let Self { to, from, extent, .. } = self;
        debug!(Copy, "{extent:?} from {from} to {to}, {completion:?}");
        let blocking = completion == Completion::Blocking;
        let owners = [to.device(), from.device()];
        if blocking {
            owners.into_iter().flatten().try_for_each(|owner| stream.settle_other(owner))?;
        }
        let read_now = match self.order {
            MemcpySrcAccessOrder::DuringApiCall => true,
            MemcpySrcAccessOrder::Stream if !self.borrowed.contains(&true) => false,
            _ => from.is_pageable(),
        };
        let within_host = to.on_host().is_some() && from.on_host().is_some();
        let waits = within_host && self.order == MemcpySrcAccessOrder::Any;
        // SAFETY: the caller vouches for both sides, for as long as the order says.
        unsafe {
            if blocking || waits || to.is_pageable() && read_now {
                self.start(stream, Completion::Blocking)?;
                let stays_on_device = owners == [Some(stream.device()); 2];
                stream.finish_if(!stays_on_device || self.synchronous || read_now)
            } else if read_now {
                self.read_during_call(stream)
            } else if from.is_pageable() {
                self.in_stream_order(stream)
            } else {
                self.start(stream, completion)
            }
        }
    }

    /// # Safety
    /// As for [`Stream::copy`].
    pub(super) unsafe fn run_between_peers(self, stream: &Stream) -> Result<()> {
        let (Some(to), Some(from), false) =
            (self.to.device(), self.from.device(), self.synchronous)
        else {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.run(stream, Completion::Blocking) };
        };
        let others = || [to, from].into_iter().filter(|&owner| owner != stream.device());
        others().try_for_each(|owner| stream.come_after(owner.null_stream()?))?;
        // SAFETY: the caller's promise is the same.
        let started = unsafe { self.run(stream, Completion::Async) };
        started.and(others().try_for_each(|owner| owner.null_stream()?.come_after(stream)))
    }

    /// # Safety
    /// Both sides are valid, and the destination is not pageable.
    unsafe fn read_during_call(self, stream: &Stream) -> Result<()> {
        let Self { to, from, extent, .. } = self;
        // SAFETY: the caller vouches for both sides, and the snapshot outlives the work that reads it.
        unsafe {
            if stream.is_parked() {
                let buffer = scratch(stream.device(), extent.iter().product())?;
                let snapshot = Side::staged(buffer.address, extent);
                debug!(CopyDetail, "the stream is parked, so the source is kept in {snapshot}");
                if let Some(rows) = from.on_host() {
                    copy_on_host(Strides::packed(buffer.address, extent), rows, extent);
                } else {
                    let reader = Stream::private(from.device().unwrap_or(stream.device()))?;
                    Self { to: snapshot, ..self }.start(&reader, Completion::Blocking)?;
                    reader.finish()?;
                }
                return Self { from: snapshot, ..self }.start(stream, Completion::Async);
            }
            match from.on_host() {
                Some(rows) if to.on_host().is_none() => {
                    Self { from: Side::Pageable(rows), ..self }.start(stream, Completion::Async)
                }
                _ => self.start(stream, Completion::Blocking).and_then(|()| stream.finish()),
            }
        }
    }

    /// # Safety
    /// A side is pageable, and both are valid until the copy retires.
    pub(super) unsafe fn in_stream_order(self, stream: &Stream) -> Result<()> {
        let Self { to, from, extent, .. } = self;
        // SAFETY: the caller vouches for both sides, and a staged piece fits its buffer.
        let step = |to: Side, from: Side, extent| unsafe {
            match (to.on_host(), from.on_host()) {
                (Some(target), Some(source)) => copy_later(stream, target, source, extent),
                _ => Job { to, from, extent, ..self }.start(stream, Completion::Async),
            }
        };
        if to.on_host().is_some() && from.on_host().is_some() {
            return step(to, from, extent);
        }
        let size = staging::window().min(extent.iter().product());
        let buffer = scratch(stream.device(), size)?;
        // The stream takes one step at a time, so one buffer serves every piece.
        pieces(extent, size).try_for_each(|(origin, extent)| {
            let staged = Side::staged(buffer.address, extent);
            step(staged, from.offset(origin), extent)?;
            step(to.offset(origin), staged, extent)
        })
    }

    /// Starts the copy, and finishes with any pageable memory. `completion` says whether waiting for
    /// the stream costs the caller nothing.
    ///
    /// # Safety
    /// Both sides are valid until then, or else until the copy retires.
    unsafe fn start(self, stream: &Stream, completion: Completion) -> Result<()> {
        let Self { to, from, extent, .. } = self;
        // SAFETY: each route gets the kinds of side that it asks for, on a stream that reaches them.
        unsafe {
            if let (Some(target), Some(source)) = (to.on_host(), from.on_host()) {
                if completion == Completion::Async && !to.is_pageable() {
                    return copy_later(stream, target, source, extent);
                }
                stream.settle()?;
                copy_on_host(target, source, extent);
                return Ok(());
            }
            let owners = [to.device(), from.device()];
            let mut movers = [Some(stream.device())].into_iter().chain(owners).flatten();
            let mover = movers.find(|&mover| reaches(mover, to) && reaches(mover, from));
            let Some(mover) = mover.filter(|_| suits(to, from) && suits(from, to)) else {
                return self.through_host(stream);
            };
            stream.by_way_of(mover, |stream| match (to, from) {
                (Side::Pageable(_), _) | (_, Side::Pageable(_)) if self.in_place(stream)? => Ok(()),
                (_, Side::Pageable(from)) => staging::upload(stream, to, from, extent, completion),
                (Side::Pageable(to), _) => staging::download(stream, to, from, extent),
                _ => stream.transfer(to, from, extent, self.on_engine),
            })
        }
    }

    /// Makes the whole copy with its pageable side pinned, if `HIP_PININPLACE` and the driver allow.
    ///
    /// # Safety
    /// One side is pageable, the stream reaches the other, and both are valid.
    unsafe fn in_place(self, stream: &Stream) -> Result<bool> {
        // After a fault the device may go on copying, which borrowed memory must be spared.
        if !CONFIG.pin_in_place || self.borrowed.contains(&true) {
            return Ok(false);
        }
        let mut sides = [self.to, self.from];
        let side = &mut sides[usize::from(self.from.is_pageable())];
        let rows = side.on_host().expect("it is pageable");
        let size = rows.span(self.extent);
        // SAFETY: the caller vouches for the range, and the pin ends before the call does.
        let pin = match unsafe { Pin::new(stream.device(), rows.address, size) } {
            Ok(pin) => pin,
            Err(error) => {
                debug!(CopyDetail, "{side} is staged, as it cannot be pinned: {error}");
                return Ok(false);
            }
        };
        debug!(CopyDetail, "{size} bytes of {side} are pinned in place");
        *side = Side::Pinned(rows, pin.device_address.wrapping_sub(rows.address));
        // SAFETY: the stream now reaches both sides.
        let started = unsafe { stream.transfer(sides[0], sides[1], self.extent, false) };
        stream.finish().and(started).map(|()| true)
    }

    /// Copies between two sides that no device can join directly.
    ///
    /// # Safety
    /// Neither side is pageable, and each is valid until the copy retires.
    unsafe fn through_host(self, stream: &Stream) -> Result<()> {
        let size = staging::window().min(self.extent.iter().product());
        let buffer = scratch(stream.device(), size)?;
        pieces(self.extent, size).try_for_each(|(origin, extent)| {
            let staged = Side::staged(buffer.address, extent);
            debug!(CopyDetail, "{extent:?} at {origin:?} passes through {staged}");
            let (to, from) = (self.to.offset(origin), self.from.offset(origin));
            // SAFETY: the piece fits the buffer, and the stream takes one step at a time.
            unsafe {
                Self { to: staged, from, extent, ..self }.start(stream, Completion::Async)?;
                Self { to, from: staged, extent, ..self }.start(stream, Completion::Async)
            }
        })
    }
}

/// Whether `device` can copy to and from `side`, by itself or through staging buffers.
fn reaches(device: Device, side: Side) -> bool {
    if let Side::Mapped(.., users) = side {
        return users.contains(device);
    }
    let is_shared = |owner: Device| {
        let Side::Device(_, rows) = side else { return false };
        // A module's variables are not shared, and nor is what a graph allocates.
        let is_allocated =
            |region: Region| !matches!(region.origin, Origin::Variable | Origin::Graph);
        device.has_peer_access(owner) && Region::find(rows.address).is_some_and(is_allocated)
    };
    side.device().is_none_or(|owner| owner == device || is_shared(owner))
}

/// Whether the back end takes `other` as the other side of a copy of `side`.
fn suits(side: Side, other: Side) -> bool {
    let Side::Array(array, _) = side else { return true };
    matches!(other, Side::Pageable(_) | Side::Pinned(..))
        || !(array.desc().is_sparse() && array.driver().copies_only_with_host(array))
}

/// Has the host copy in stream order.
///
/// # Safety
/// Both sides are host memory, and valid for `extent` until the copy retires.
unsafe fn copy_later(
    stream: &Stream,
    to: Strides,
    from: Strides,
    extent: [usize; 3],
) -> Result<()> {
    debug!(CopyDetail, "the host copies {extent:?} in stream order");
    stream.on_host(move |earlier| {
        if earlier.is_ok() {
            // SAFETY: the caller vouches for both sides.
            unsafe { copy_on_host(to, from, extent) }
        }
    })
}

impl Stream {
    /// # Safety
    /// Both sides are valid for `extent`, and this stream's device reaches them.
    pub(super) unsafe fn transfer(
        &self,
        to: Side,
        from: Side,
        extent: [usize; 3],
        on_engine: bool,
    ) -> Result<()> {
        let from_peer = from.device().is_some_and(|owner| owner != self.device());
        let submit = |mut sides: [Side; 2], extent| {
            // A piece may be contiguous where the whole box was not.
            let extent = merge(&mut sides, extent);
            let [to, from] = sides.map(Side::place);
            let transfer = Transfer { to, from, extent, on_engine, from_peer };
            // SAFETY: the caller vouches for both sides.
            unsafe { self.submit(&Command::Copy(transfer)) }
        };
        if !on_engine {
            return submit([to, from], extent);
        }
        pieces(extent, extent[0])
            .try_for_each(|(origin, row)| submit([to.offset(origin), from.offset(origin)], row))
    }

    /// Has `work` done on `device`, in this stream's order.
    pub(super) fn by_way_of(
        &self,
        device: Device,
        work: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        if device == self.device() {
            return work(self);
        }
        let other = Self::private(device)?;
        other.come_after(self)?;
        let done = work(&other);
        done.and(self.come_after(&other))
    }

    /// Makes its later work wait for what `earlier` has so far.
    fn come_after(&self, earlier: &Stream) -> Result<()> {
        let event = Event::new(earlier.device(), EventFlags::DISABLE_TIMING)?;
        event.record(earlier)?;
        self.wait_event(&event)
    }

    /// A synchronous call also comes after the null stream of another device whose memory it uses.
    pub(super) fn settle_other(&self, owner: Device) -> Result<()> {
        if owner == self.device() { Ok(()) } else { owner.null_stream()?.settle() }
    }

    pub(super) fn finish_if(&self, wait: bool) -> Result<()> {
        if wait { self.finish() } else { Ok(()) }
    }
}
