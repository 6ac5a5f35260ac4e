//! Moves pageable memory through pinned buffers, so that the host fills or empties one while the
//! device works on another.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use parking_lot::Mutex;

use super::side::{Side, Strides, copy_on_host};
use crate::backend::{Command, Marker, MemoryKind};
use crate::memory::Block;
use crate::{Completion, Device, Result, Stream};

/// The largest piece. A row of the widest array fits many times.
const PIECE_SIZE: usize = 2 << 20;
/// The sizes of buffer, and how many of each one stream may have in flight or a device keeps idle.
const CLASSES: [(usize, usize); 2] = [(16 << 10, 64), (PIECE_SIZE, 4)];
/// How many pieces of one download are in flight.
const DOWNLOAD_DEPTH: usize = 3;

struct Buffer {
    memory: Block,
    marker: Box<dyn Marker>,
    /// The stream in which `marker` follows the last copy that used the memory.
    user: Option<Stream>,
}

impl Buffer {
    fn is_idle(&self) -> bool {
        self.user.is_none() || self.marker.reached() == Ok(true)
    }
}

/// The buffers of one device that no thread holds, by class. Idle ones are in front, then the oldest.
#[derive(Default)]
pub(crate) struct StagingPool([Mutex<VecDeque<Buffer>>; CLASSES.len()]);

/// A buffer that one copy holds. If the copy fails it is never reused, as the device may write it.
struct Lease {
    buffer: ManuallyDrop<Buffer>,
    class: usize,
}

impl Lease {
    /// An idle buffer for `piece`. It never waits for another stream, which may be waiting for this.
    fn take(stream: &Stream, piece: [usize; 3]) -> Result<Self> {
        let device = stream.device();
        let class = CLASSES.partition_point(|&(size, _)| size < piece.iter().product());
        let (size, limit) = CLASSES[class];
        let mut pool = device.0.staging.0[class].lock();
        let index = if pool.front().is_some_and(Buffer::is_idle) {
            Some(0)
        } else {
            let mut own =
                (0..pool.len()).filter(|&index| pool[index].user.as_ref() == Some(stream));
            own.next().filter(|&oldest| own.count() + 1 >= limit || pool[oldest].is_idle())
        };
        let reused = index.and_then(|index| pool.remove(index));
        // A burst on many streams leaves more buffers than are worth keeping.
        let crowded = pool.len() >= limit;
        let surplus = pool.pop_front_if(|buffer| crowded && buffer.is_idle());
        drop((pool, surplus));
        let buffer = match reused {
            Some(buffer) => buffer,
            None => Buffer {
                memory: Block::new(device, MemoryKind::Pinned, size)?,
                marker: device.0.driver.create_marker(false)?,
                user: None,
            },
        };
        let mut lease = Self { buffer: ManuallyDrop::new(buffer), class };
        lease.wait()?;
        Ok(lease)
    }

    fn side(&self, extent: [usize; 3]) -> Side<'static> {
        Side::Pinned(Strides::packed(self.buffer.memory.address, extent))
    }

    /// Notes that `stream`'s work so far uses the buffer.
    fn follow(&mut self, stream: &Stream) -> Result<()> {
        // SAFETY: the buffer came from the pool of the stream's device.
        unsafe { stream.submit(&Command::Record(&*self.buffer.marker)) }?;
        self.buffer.user = Some(stream.clone());
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.buffer.user.take().map_or(Ok(()), |_| self.buffer.marker.wait())
    }

    fn give_back(self) {
        let buffer = ManuallyDrop::into_inner(self.buffer);
        let mut pool = buffer.memory.device.0.staging.0[self.class].lock();
        if buffer.user.is_some() { pool.push_back(buffer) } else { pool.push_front(buffer) }
    }
}

/// Cuts a box into pieces that fit a buffer: the origin and the extent of each.
fn pieces([width, height, depth]: [usize; 3]) -> impl Iterator<Item = ([usize; 3], [usize; 3])> {
    let across = width.min(PIECE_SIZE);
    let down = height.min(PIECE_SIZE / across);
    let deep = if [across, down] == [width, height] { PIECE_SIZE / (across * down) } else { 1 };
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
        let mut lease = Lease::take(stream, piece)?;
        // SAFETY: the piece is inside the box and fits the buffer, which is idle and ours.
        unsafe {
            copy_on_host(lease.side(piece), from.offset(origin), piece);
            stream.transfer(to.offset(origin), lease.side(piece), piece)?;
        }
        if completion == Completion::Blocking && pieces.peek().is_none() {
            stream.finish()?;
        } else {
            lease.follow(stream)?;
        }
        lease.give_back();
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
            let mut lease = Lease::take(stream, piece)?;
            // SAFETY: the piece is inside the box and fits the buffer, which is idle and ours.
            unsafe { stream.transfer(lease.side(piece), from.offset(origin), piece) }?;
            if pieces.peek().is_some() {
                lease.follow(stream)?;
            }
            arriving.push((lease, origin, piece));
        }
        if arriving.is_empty() {
            return Ok(());
        }
        let (mut lease, origin, piece) = arriving.remove(0);
        // The last piece needs no marker: it is the end of the stream.
        if lease.buffer.user.is_some() { lease.wait() } else { stream.finish() }?;
        // SAFETY: the piece has arrived, and the caller vouches for the destination.
        unsafe { copy_on_host(to.offset(origin), lease.side(piece), piece) };
        lease.give_back();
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
        let mut lease = Lease::take(&writer, piece)?;
        // SAFETY: the piece is inside the box and fits the buffer, which every device can reach.
        unsafe {
            reader.transfer(lease.side(piece), from.offset(origin), piece)?;
            reader.finish()?;
            writer.transfer(to.offset(origin), lease.side(piece), piece)?;
        }
        lease.follow(&writer)?;
        lease.give_back();
    }
    writer.finish()
}
