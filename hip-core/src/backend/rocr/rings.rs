//! Which ring takes a stream's next command.
//!
//! A stream stays in one ring while it has work. Once that has retired, it leaves a ring that
//! another stream has written to since, for an idle one. So however many streams there are, the busy
//! ones have a ring each until they outnumber the rings.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::Gpu;
use super::agent::units_per_multiprocessor;
use super::packet::Sink;
use super::ring::{Purpose, Ring, Writer};
use crate::Result;
use crate::backend::{Priority, TimelinePoint};

/// The hardware queues of each priority. A GPU schedules only a few at once, as AMD's runtime knows.
const RINGS_PER_PRIORITY: usize = 4;
/// A stream's point is a ring's index, above a count of that ring's packets.
const PACKET_BITS: u32 = 60;

/// The hardware queues of one GPU, by priority. They last as long as the process.
#[derive(Default)]
pub(super) struct Rings {
    shared: [Level; 3],
    /// Each has one ring, for at most one stream that has a mask of compute units.
    confined: Mutex<Vec<&'static Level>>,
}

impl Rings {
    pub(super) fn all(&self) -> Vec<&Ring> {
        let confined = self.confined.lock();
        let levels = self.shared.iter().chain(confined.iter().copied());
        levels.flat_map(|level| &level.rings).filter_map(|it| Some(&it.get()?.ring)).collect()
    }
}

#[derive(Default)]
struct Level {
    rings: [OnceLock<Shared>; RINGS_PER_PRIORITY],
    /// How many live streams started out in each ring.
    homes: Mutex<[usize; RINGS_PER_PRIORITY]>,
}

/// A cache line of its own, as each ring may have its own thread.
#[repr(align(64))]
struct Shared {
    ring: Ring,
    /// The [`Seat::id`] of the stream that last wrote to it.
    user: AtomicU64,
}

/// One stream's place among the rings.
pub(super) struct Seat {
    level: &'static Level,
    id: u64,
    home: usize,
    /// The point after its last command, which names its present ring.
    last: AtomicU64,
    /// Whether the program knows its ring, so that it must not move.
    pinned: AtomicBool,
}

fn pack(index: usize, packets: u64) -> u64 {
    (index as u64) << PACKET_BITS | packets
}

fn unpack(point: u64) -> (usize, u64) {
    ((point >> PACKET_BITS) as usize, point % (1 << PACKET_BITS))
}

impl Seat {
    /// Makes a ring if there are fewer than streams, so that no launch has to.
    pub(super) fn new(gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        Self::among(&gpu.rings.shared[priority as usize], gpu, priority)
    }

    /// Takes a ring for itself, whose kernels run only on the multiprocessors in `mask`.
    pub(super) fn confined(gpu: &'static Gpu, mask: &[u32]) -> Result<Self> {
        let mut levels = gpu.rings.confined.lock();
        let vacant = levels.iter().copied().find(|level| level.homes.lock()[0] == 0);
        let level = vacant.unwrap_or_else(|| {
            levels.push(Box::leak(Box::default()));
            levels[levels.len() - 1]
        });
        let seat = Self::among(level, gpu, Priority::Normal)?;
        let each = units_per_multiprocessor(&gpu.info.target.processor) as usize;
        let mut units = vec![0; mask.len() * each];
        for unit in 0..units.len() * 32 {
            let owner = unit / each;
            units[unit / 32] |= ((mask[owner / 32] >> (owner % 32)) & 1) << (unit % 32);
        }
        seat.pin().confine(units)?;
        Ok(seat)
    }

    fn among(level: &'static Level, gpu: &'static Gpu, priority: Priority) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let mut homes = level.homes.lock();
        let home = (0..RINGS_PER_PRIORITY).min_by_key(|&index| homes[index]).unwrap_or_default();
        if level.rings[home].get().is_none() {
            let ring =
                Ring::new(gpu.agent, &gpu.info.target.processor, Purpose::Streams(priority))?;
            level.rings[home].get_or_init(|| Shared { ring, user: AtomicU64::new(0) });
        }
        homes[home] += 1;
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Ok(Self { level, id, home, last: pack(home, 0).into(), pinned: false.into() })
    }

    fn shared(&self, index: usize) -> &'static Shared {
        self.level.rings[index].get().expect("rings are made in order, and a point names one")
    }

    /// The ring of one of this stream's points, and the point within it.
    pub(super) fn locate(&self, point: TimelinePoint) -> (&'static Ring, u64) {
        let (index, packets) = unpack(point.0);
        (&self.shared(index).ring, packets)
    }

    /// Keeps the stream in its present ring for good.
    pub(super) fn pin(&self) -> &'static Ring {
        self.pinned.store(true, Relaxed);
        self.locate(TimelinePoint(self.last.load(Relaxed))).0
    }

    /// Starts the stream's next command, which [`Seat::advance`] ends.
    #[inline]
    pub(super) fn writer(&self) -> Result<Writer<'static>> {
        let (index, packets) = unpack(self.last.load(Relaxed));
        let Shared { ring, user } = self.shared(index);
        if user.load(Relaxed) == self.id {
            return ring.writer();
        }
        if self.pinned.load(Relaxed) || !ring.is_past(packets) {
            user.store(self.id, Relaxed);
            return ring.writer();
        }
        self.move_on(index)
    }

    #[cold]
    fn move_on(&self, present: usize) -> Result<Writer<'static>> {
        let rings = (0..RINGS_PER_PRIORITY)
            .map(|step| (present + step) % RINGS_PER_PRIORITY)
            .filter_map(|index| Some((index, &self.level.rings[index].get()?.ring)));
        let idle = rings.clone().find_map(|(index, ring)| Some((index, ring.writer_if_idle()?)));
        let (index, writer) = idle.unwrap_or_else(|| {
            let least = rings.min_by_key(|(_, ring)| ring.backlog());
            let index = least.map_or(present, |(index, _)| index);
            (index, self.shared(index).ring.writer())
        });
        let mut writer = writer?;
        // The host may have written memory since the stream's last command.
        writer.acquire_system();
        self.shared(index).user.store(self.id, Relaxed);
        self.last.store(pack(index, 0), Relaxed);
        Ok(writer)
    }

    /// Notes and returns the point after what `writer` has written.
    pub(super) fn advance(&self, writer: &Writer) -> TimelinePoint {
        let point = pack(unpack(self.last.load(Relaxed)).0, writer.point());
        self.last.store(point, Relaxed);
        TimelinePoint(point)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if crate::runtime::forked() {
            return;
        }
        self.level.homes.lock()[self.home] -= 1;
    }
}
