//! Moves pageable memory through pinned buffers, so that the host fills or empties one while the
//! device works on another.

use std::collections::VecDeque;

use hip_sys::EventFlags;
use parking_lot::Mutex;

use super::host::{Writes, copy_piece, has_helpers};
use super::side::{Side, Strides};
use crate::backend::{Command, Fill, MemoryKind, Place, Rows};
use crate::config::CONFIG;
use crate::memory::Block;
use crate::retire::Deferred;
use crate::trace::debug;
use crate::{Completion, Event, Result, Stream};

/// Pieces up to this size take small buffers, of which a stream may have many in flight.
const SMALL: (usize, usize) = (16 << 10, 64);

/// As many as keep one thread and the device busy.
const FEW_BUFFERS: usize = 4;

/// The bytes in a buffer, which are a multiple of any texel.
fn piece_size() -> usize {
    CONFIG.staging_kib << 10
}

/// How many buffers a copy may use. A GPU writes slowly to lines that many cores have just read, so
/// those need enough for each to have left their caches when its turn comes again.
fn buffers() -> usize {
    CONFIG.staging_buffers.unwrap_or_else(|| if has_helpers() { 16 } else { FEW_BUFFERS })
}

/// The pinned bytes for a copy whose pieces take turns in one buffer.
pub(super) fn window() -> usize {
    piece_size() * buffers().min(FEW_BUFFERS)
}

struct Buffer {
    memory: Block,
    event: Event,
    /// The stream in which `event` follows the last copy that used the memory.
    user: Option<Stream>,
}

impl Buffer {
    fn is_idle(&self) -> bool {
        self.user.is_none() || self.event.is_done() == Ok(true)
    }
}

/// The buffers of one device that no thread holds, small and full-sized. Idle ones are in front, then the oldest.
#[derive(Default)]
pub(crate) struct StagingPool([Mutex<VecDeque<Buffer>>; 2]);

impl StagingPool {
    pub(crate) fn release_idle(&self) {
        self.0.iter().for_each(|pool| pool.lock().retain(|buffer| !buffer.is_idle()));
    }
}

/// A buffer that one copy holds. If the copy fails, the device may still be using it.
struct Lease {
    buffer: Deferred<Buffer>,
    class: usize,
}

impl Lease {
    /// An idle buffer for `piece`. It never waits for another stream, which may be waiting for this.
    fn take(stream: &Stream, piece: [usize; 3]) -> Result<Self> {
        let device = stream.device();
        let is_small = piece.iter().product::<usize>() <= SMALL.0 && SMALL.0 < piece_size();
        let (class, (size, limit)) =
            if is_small { (0, SMALL) } else { (1, (piece_size(), buffers())) };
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
                event: Event::new(device, EventFlags::DISABLE_TIMING)?,
                user: None,
            },
        };
        let mut lease = Self { buffer: Deferred::new(buffer), class };
        lease.wait()?;
        debug!(
            CopyDetail,
            "{piece:?} is staged in {size} bytes at {:#x}", lease.buffer.memory.address
        );
        Ok(lease)
    }

    fn side(&self, extent: [usize; 3]) -> Side<'static> {
        Side::staged(self.buffer.memory.address, extent)
    }

    fn rows(&self, extent: [usize; 3]) -> Strides {
        Strides::packed(self.buffer.memory.address, extent)
    }

    /// Notes that `stream`'s work so far uses the buffer.
    fn follow(&mut self, stream: &Stream) -> Result<()> {
        self.buffer.event.record(stream)?;
        self.buffer.user = Some(stream.clone());
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.buffer.user.take().map_or(Ok(()), |_| self.buffer.event.synchronize())
    }

    fn give_back(self) {
        let buffer = self.buffer.into_inner();
        let mut pool = buffer.memory.device.0.staging.0[self.class].lock();
        if buffer.user.is_some() { pool.push_back(buffer) } else { pool.push_front(buffer) }
    }
}

/// Cuts a box into pieces of at most `size` bytes: the origin and the extent of each.
pub(super) fn pieces(
    [width, height, depth]: [usize; 3],
    size: usize,
) -> impl Iterator<Item = ([usize; 3], [usize; 3])> {
    let across = width.min(size);
    let down = height.min(size / across);
    let deep = if [across, down] == [width, height] { size / (across * down) } else { 1 };
    let cuts = |size: usize, step| (0..size).step_by(step).map(move |at| (at, step.min(size - at)));
    cuts(depth, deep).flat_map(move |(z, slices)| {
        cuts(height, down).flat_map(move |(y, rows)| {
            cuts(width, across).map(move |(x, bytes)| ([x, y, z], [bytes, rows, slices]))
        })
    })
}

/// A copy of one number needs no buffer, and spares the device a read across the link.
///
/// # Safety
/// `from` is valid for `extent`.
unsafe fn as_fill(to: Side, from: Strides, extent: [usize; 3]) -> Option<Fill> {
    let (Side::Device(..), Place::Memory(to), [element @ (1 | 2 | 4), 1, 1]) =
        (to, to.place(), extent)
    else {
        return None;
    };
    let source = std::ptr::with_exposed_provenance::<u8>(from.address);
    // SAFETY: the source has `element` bytes.
    let pattern = u32::from_le_bytes(std::array::from_fn(|i| unsafe { *source.add(i % element) }));
    let to = Rows { pitch: element, slice: element, ..to };
    to.address.is_multiple_of(element).then_some(Fill {
        to,
        extent,
        pattern,
        element,
        is_copy: true,
    })
}

/// # Safety
/// `from` is pageable, the stream's device reaches `to`, and both are valid for `extent`.
pub(super) unsafe fn upload(
    stream: &Stream,
    to: Side,
    from: Strides,
    extent: [usize; 3],
    completion: Completion,
) -> Result<()> {
    // SAFETY: the caller vouches for both sides.
    if let Some(fill) = unsafe { as_fill(to, from, extent) } {
        // SAFETY: it fills the box with what the copy would have put there.
        return unsafe { stream.submit(&Command::Fill(fill)) };
    }
    // A GPU reads a buffer faster from memory than from the caches of many cores.
    let writes = if has_helpers() { Writes::of(extent) } else { Writes::Cached };
    let mut pieces = pieces(extent, piece_size()).peekable();
    while let Some((origin, piece)) = pieces.next() {
        let mut lease = Lease::take(stream, piece)?;
        // SAFETY: the piece is inside the box and fits the buffer, which is idle and ours.
        unsafe {
            copy_piece(lease.rows(piece), from.offset(origin), piece, writes);
            stream.transfer(to.offset(origin), lease.side(piece), piece, false)?;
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
/// `to` is pageable, the stream's device reaches `from`, and both are valid for `extent`.
pub(super) unsafe fn download(
    stream: &Stream,
    to: Strides,
    from: Side,
    extent: [usize; 3],
) -> Result<()> {
    let mut pieces = pieces(extent, piece_size()).peekable();
    let mut arriving = smallvec::SmallVec::<[_; 4]>::new();
    loop {
        while arriving.len() < buffers()
            && let Some((origin, piece)) = pieces.next()
        {
            let mut lease = Lease::take(stream, piece)?;
            // SAFETY: the piece is inside the box and fits the buffer, which is idle and ours.
            unsafe { stream.transfer(lease.side(piece), from.offset(origin), piece, false) }?;
            if pieces.peek().is_some() {
                lease.follow(stream)?;
            }
            arriving.push((lease, origin, piece));
        }
        if arriving.is_empty() {
            return Ok(());
        }
        let (mut lease, origin, piece) = arriving.remove(0);
        // The last piece needs no event: it is the end of the stream.
        if lease.buffer.user.is_some() { lease.wait() } else { stream.finish() }?;
        // SAFETY: the piece has arrived, and the caller vouches for the destination.
        unsafe { copy_piece(to.offset(origin), lease.rows(piece), piece, Writes::of(extent)) };
        lease.give_back();
    }
}
