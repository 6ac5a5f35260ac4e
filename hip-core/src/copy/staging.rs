//! Moves pageable memory through pinned buffers, so that the host fills or empties one while the
//! device works on another.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::side::{Side, Strides, copy_on_host};
use crate::backend::{Command, Marker, MemoryKind};
use crate::memory::Block;
use crate::{Completion, Device, Result, Stream};

/// A row of the widest array fits many times.
const BUFFER_SIZE: usize = 2 << 20;
/// How many buffers a device keeps.
const POOL_SIZE: usize = 4;
/// How many pieces of one download are in flight.
const DOWNLOAD_DEPTH: usize = 3;

struct Buffer {
    memory: Block,
    /// Follows the last copy that used the memory, if `in_flight`.
    marker: Box<dyn Marker>,
    in_flight: bool,
}

/// The buffers of one device that no thread holds. Idle ones are in front, then the oldest.
#[derive(Default)]
pub(crate) struct StagingPool(Mutex<VecDeque<Buffer>>);

/// A buffer that one copy holds. If the copy fails it is never reused, as the device may write it.
struct Lease(std::mem::ManuallyDrop<Buffer>);

impl Lease {
    fn take(device: Device) -> Result<Self> {
        let mut pool = device.0.staging.0.lock();
        let full = pool.len() >= POOL_SIZE;
        let reusable = pool.pop_front_if(|buffer| {
            full || !buffer.in_flight || buffer.marker.reached() == Ok(true)
        });
        drop(pool);
        let mut lease = Self(std::mem::ManuallyDrop::new(match reusable {
            Some(buffer) => buffer,
            None => Buffer {
                memory: Block::new(device, MemoryKind::Pinned, BUFFER_SIZE)?,
                marker: device.0.driver.create_marker(false)?,
                in_flight: false,
            },
        }));
        lease.wait()?;
        Ok(lease)
    }

    fn side(&self, extent: [usize; 3]) -> Side<'static> {
        Side::Pinned(Strides::packed(self.0.memory.address, extent))
    }

    /// Notes that `stream`'s work so far uses the buffer.
    fn follow(&mut self, stream: &Stream) -> Result<()> {
        // SAFETY: the buffer came from the pool of the stream's device.
        unsafe { stream.submit(&Command::Record(&*self.0.marker)) }?;
        self.0.in_flight = true;
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        if std::mem::take(&mut self.0.in_flight) { self.0.marker.wait() } else { Ok(()) }
    }

    fn give_back(self) {
        let buffer = std::mem::ManuallyDrop::into_inner(self.0);
        let mut pool = buffer.memory.device.0.staging.0.lock();
        if buffer.in_flight {
            pool.push_back(buffer);
        } else if pool.len() < POOL_SIZE {
            pool.push_front(buffer);
        }
    }
}

/// Cuts a box into pieces that fit a buffer: the origin and the extent of each.
fn pieces([width, height, depth]: [usize; 3]) -> impl Iterator<Item = ([usize; 3], [usize; 3])> {
    let across = width.min(BUFFER_SIZE);
    let down = height.min(BUFFER_SIZE / across);
    let deep = if [across, down] == [width, height] { BUFFER_SIZE / (across * down) } else { 1 };
    let cuts = |size: usize, step| (0..size).step_by(step).map(move |at| (at, step.min(size - at)));
    cuts(depth, deep).flat_map(move |(z, slices)| {
        cuts(height, down).flat_map(move |(y, rows)| {
            cuts(width, across).map(move |(x, bytes)| ([x, y, z], [bytes, rows, slices]))
        })
    })
}

/// # Safety
/// `from` is pageable, `to` is on the stream's device, and both are valid for `extent`.
pub(super) unsafe fn upload(
    stream: &Stream,
    to: Side,
    from: Side,
    extent: [usize; 3],
    completion: Completion,
) -> Result<()> {
    let mut pieces = pieces(extent).peekable();
    while let Some((origin, piece)) = pieces.next() {
        let mut buffer = Lease::take(stream.device())?;
        // SAFETY: the piece is inside the box and fits the buffer, which is idle and ours.
        unsafe {
            copy_on_host(buffer.side(piece), from.offset(origin), piece);
            stream.transfer(to.offset(origin), buffer.side(piece), piece)?;
        }
        if completion == Completion::Blocking && pieces.peek().is_none() {
            stream.finish()?;
        } else {
            buffer.follow(stream)?;
        }
        buffer.give_back();
    }
    Ok(())
}

/// # Safety
/// `to` is pageable, `from` is on the stream's device, and both are valid for `extent`.
pub(super) unsafe fn download(
    stream: &Stream,
    to: Side,
    from: Side,
    extent: [usize; 3],
) -> Result<()> {
    let mut pieces = pieces(extent).peekable();
    let mut arriving = smallvec::SmallVec::<[_; DOWNLOAD_DEPTH]>::new();
    loop {
        while arriving.len() < DOWNLOAD_DEPTH
            && let Some((origin, piece)) = pieces.next()
        {
            let mut buffer = Lease::take(stream.device())?;
            // SAFETY: the piece is inside the box and fits the buffer, which is idle and ours.
            unsafe { stream.transfer(buffer.side(piece), from.offset(origin), piece) }?;
            if pieces.peek().is_some() {
                buffer.follow(stream)?;
            }
            arriving.push((buffer, origin, piece));
        }
        if arriving.is_empty() {
            return Ok(());
        }
        let (mut buffer, origin, piece) = arriving.remove(0);
        // The last piece needs no marker: it is the end of the stream.
        if buffer.0.in_flight { buffer.wait() } else { stream.finish() }?;
        // SAFETY: the piece has arrived, and the caller vouches for the destination.
        unsafe { copy_on_host(to.offset(origin), buffer.side(piece), piece) };
        buffer.give_back();
    }
}

/// Copies through the host, which needs no peer access, and waits.
///
/// # Safety
/// Each side is on its device and valid for `extent`.
pub(super) unsafe fn between_devices(
    (target, to): (Device, Side),
    (source, from): (Device, Side),
    extent: [usize; 3],
) -> Result<()> {
    let (writer, reader) = (Stream::private(target)?, Stream::private(source)?);
    for (origin, piece) in pieces(extent) {
        let mut buffer = Lease::take(target)?;
        // SAFETY: the piece is inside the box and fits the buffer, which every device can reach.
        unsafe {
            reader.transfer(buffer.side(piece), from.offset(origin), piece)?;
            reader.finish()?;
            writer.transfer(to.offset(origin), buffer.side(piece), piece)?;
        }
        buffer.follow(&writer)?;
        buffer.give_back();
    }
    writer.finish()
}
