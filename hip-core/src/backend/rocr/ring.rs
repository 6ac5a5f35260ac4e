//! One AQL queue, which any number of streams may share.
//!
//! # Threads
//!
//! A [`Writer`] is the only producer. Anyone may ask how far the device has come, and takes the
//! writer's lock only to add a barrier when no later packet has a signal.
//!
//! # Order
//!
//! Every packet has the barrier bit, but for a launch that asks for any order. So a barrier packet
//! retires after all before it, and a point is a count of packets.
//! The read index cannot tell what has retired, since it moves when a packet starts; only barrier
//! packets carry signals. A packet's body is written first, then its header with release order, then
//! the doorbell.
//!
//! # Caches
//!
//! A dispatch fences at the agent's scope, which is enough for the next dispatch. Others learn of
//! its results only through a barrier, and those fence at the system's scope. The dispatch after a
//! barrier acquires at that scope too, as the host may have answered it by writing memory.
//!
//! # Room
//!
//! The argument ring is cut into laps. A lap ends with a barrier when its bytes or its share of the
//! packets run out, and begins again once that barrier has retired. So a full ring sleeps on a
//! signal, and the packets never catch up with themselves.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use hip_sys::hsa::*;

use super::agent::Agent;
use super::hardware::Hardware;
use super::memory::Allocation;
use super::packet::{KERNARG_ALIGNMENT, Sink, dispatch_packet, header, kernarg_alignment};
use super::signal::Signal;
use super::system::System;
use crate::backend::{Dispatch, GridSync, Implicit, Priority};
use crate::sync::{AtomicU32, AtomicU64, Mutex, MutexGuard, yield_now};
use crate::{LaunchMode, Result};

const LAPS: usize = 8;
/// The most bytes of arguments that a kernel can take.
pub(super) const MAX_ARGUMENTS: usize = 64 << 10;
/// The argument bytes of one lap. A cooperative launch keeps a record after its arguments.
const LAP_BYTES: usize = MAX_ARGUMENTS + 4096;
const LAP_PACKETS: u64 = 256;
/// Twice what the laps hold, since each may overrun by the packets of one command.
const PACKETS: u32 = 2 * LAPS as u32 * LAP_PACKETS as u32;

/// How long a query waits for a barrier that it had to add, behind packets that have all started.
const QUERY_MICROSECONDS: u64 = 1000;

/// Signals that a barrier keeps from being reused. It waits for the first.
pub(super) type Held = [Option<Arc<Signal>>; 2];

/// The signal of work outside the rings, such as an engine's copy, and the one that it waits for.
pub(super) type Errand = (Arc<Signal>, Option<Arc<Signal>>);

/// What a ring is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Streams(Priority),
    Cooperative,
}

struct Barrier {
    point: u64,
    signal: Arc<Signal>,
    held: Held,
}

impl Barrier {
    /// A queue that has failed may fire a barrier without waiting, while an engine is still at work.
    fn has_passed(&self) -> bool {
        self.signal.has_fired() && self.held[0].as_ref().is_none_or(|awaited| awaited.has_fired())
    }
}

struct Cursor {
    /// Packets written so far.
    written: u64,
    lap: usize,
    /// The point at which each lap last ended.
    lap_ends: [u64; LAPS],
    /// The packets written before this lap, and the argument bytes used in it.
    lap_start: u64,
    lap_bytes: usize,
    acquire_system: bool,
    /// The packets that went to the queues which recoveries have replaced.
    replaced: u64,
    /// The queue's read index when it was last looked at. Another core or the device writes it.
    read: u64,
    /// For the barrier after the last dispatch, so that a wait cannot fail for want of a signal.
    reserved: Option<Arc<Signal>>,
}

pub(super) struct Ring {
    system: &'static System,
    /// It is closed and reopened under `cursor`, during a fault, when no writer can start.
    queue: Hardware,
    kernargs: Allocation,
    /// gfx12 may read stale arguments unless every dispatch acquires at the system's scope.
    pub(super) always_acquire_system: bool,
    cursor: Mutex<Cursor>,
    /// The barriers not yet seen to retire, oldest first. Locked after `cursor`.
    barriers: Mutex<VecDeque<Barrier>>,
    /// Packets known to have retired. It moves only while `barriers` is locked.
    retired: AtomicU64,
}

impl Ring {
    pub(super) fn new(agent: Agent, processor: &str, purpose: Purpose) -> Result<Self> {
        let system = agent.system;
        let kernargs = agent.allocate_kernarg(LAPS * LAP_BYTES)?;
        // Enough for every lap, so that no launch has to make one.
        Signal::add_spares(system, LAPS + 2)?;
        Ok(Self {
            system,
            queue: Hardware::new(agent, PACKETS, purpose)?,
            kernargs,
            always_acquire_system: processor.starts_with("gfx12"),
            cursor: Mutex::new(Cursor {
                written: 0,
                lap: 0,
                lap_ends: [0; LAPS],
                lap_start: 0,
                lap_bytes: 0,
                acquire_system: true,
                replaced: 0,
                read: 0,
                reserved: None,
            }),
            barriers: Mutex::new(VecDeque::with_capacity(2 * LAPS)),
            retired: AtomicU64::new(0),
        })
    }

    /// Starts a command, waiting first if the ring is full.
    pub(super) fn writer(&self) -> Result<Writer<'_>> {
        Writer { ring: self, cursor: self.cursor.lock() }.with_room()
    }

    /// Starts a command only if every packet is known to have retired.
    pub(super) fn writer_if_idle(&self) -> Option<Result<Writer<'_>>> {
        let cursor = self.cursor.try_lock()?;
        self.is_past(cursor.written).then(|| Writer { ring: self, cursor }.with_room())
    }

    /// How many packets may not have retired. Asking makes sure that their end will be noticed.
    pub(super) fn backlog(&self) -> u64 {
        let Some(cursor) = self.cursor.try_lock() else { return u64::MAX };
        let mut writer = Writer { ring: self, cursor };
        writer.tail().map_or(u64::MAX, |_| writer.point() - self.retired.load(Acquire))
    }

    pub(super) fn native(&self) -> *mut hsa_queue_t {
        self.queue.get()
    }

    pub(super) fn implicit(&self) -> Implicit {
        self.queue.implicit()
    }

    /// Keeps its kernels to the compute units in `mask`.
    pub(super) fn confine(&self, mask: Vec<u32>) -> Result<()> {
        let _writer = self.writer()?;
        self.queue.confine(mask)
    }

    /// Destroys the queue of a GPU that has faulted, and with it the kernels that are running.
    pub(super) fn close(&self) {
        let _cursor = self.cursor.lock();
        // SAFETY: only a writer uses the queue, and none starts during a fault.
        unsafe { self.queue.close() };
    }

    /// Retires all that a closed ring has. Adds to `running` what its barriers were waiting for.
    pub(super) fn abandon(&self, running: &mut Vec<Errand>) {
        let (cursor, mut barriers) = (self.cursor.lock(), self.barriers.lock());
        for Barrier { signal, held: [awaited, before], .. } in barriers.drain(..) {
            signal.fire();
            let awaited = awaited.filter(|it| it.belongs_to(self.system));
            running.extend(awaited.map(|awaited| (awaited, before)));
        }
        self.retired.store(cursor.written, Release);
    }

    /// Gives an abandoned ring a new queue.
    pub(super) fn reopen(&self) -> Result<()> {
        let mut cursor = self.cursor.lock();
        (cursor.replaced, cursor.read, cursor.acquire_system) = (cursor.written, 0, true);
        self.queue.open()
    }

    /// Forgets the barriers that have retired, and returns the signal of the first that covers
    /// `point`, unless the point has retired or no barrier follows it.
    fn signal_after(&self, point: u64) -> Option<Arc<Signal>> {
        let mut barriers = self.barriers.lock();
        while let Some(barrier) = barriers.pop_front_if(|barrier| barrier.has_passed()) {
            self.retired.store(barrier.point, Release);
            barrier.held.into_iter().flatten().chain([barrier.signal]).for_each(Signal::release);
        }
        if self.has_retired(point) {
            return None;
        }
        let index = barriers.partition_point(|barrier| barrier.point < point);
        barriers.get(index).map(|barrier| barrier.signal.clone())
    }

    fn has_retired(&self, point: u64) -> bool {
        self.retired.load(Acquire) >= point
    }

    /// Whether the barriers that it already has show `point` to have retired.
    pub(super) fn is_past(&self, point: u64) -> bool {
        self.has_retired(point) || self.signal_after(point).is_none() && self.has_retired(point)
    }

    /// Adds a barrier if nothing else would tell when `point` retires, and returns its signal if
    /// the packets before the point have all started.
    fn cover(&self, point: u64) -> Result<Option<Arc<Signal>>> {
        // A writer may be asleep on a full ring. Then it has added a barrier, or the next poll will.
        if self.signal_after(point).is_none()
            && !self.has_retired(point)
            && let Some(cursor) = self.cursor.try_lock()
        {
            self.system.check()?;
            // SAFETY: the queue is closed only during a fault, and under the lock.
            let read =
                unsafe { (self.system.api.hsa_queue_load_read_index_scacquire)(self.native()) };
            let has_started = cursor.replaced + read >= point;
            return Ok(Writer { ring: self, cursor }.tail()?.filter(|_| has_started));
        }
        Ok(None)
    }

    pub(super) fn reached(&self, point: u64) -> Result<bool> {
        self.cover(point)?;
        let reached = self.has_retired(point);
        self.system.check().map(|()| reached)
    }

    /// [`Ring::reached`], giving a new barrier the time to pass work that has already ended.
    pub(super) fn query(&self, point: u64) -> Result<bool> {
        if let Some(signal) = self.cover(point)? {
            signal.wait_briefly(QUERY_MICROSECONDS);
        }
        let reached = self.is_past(point);
        self.system.check().map(|()| reached)
    }

    pub(super) fn wait(&self, point: u64) -> Result<()> {
        let signal = match self.signal_after(point) {
            None if !self.has_retired(point) => {
                Writer { ring: self, cursor: self.cursor.lock() }.tail()?
            }
            signal => signal,
        };
        signal.map_or_else(|| self.system.check(), |signal| signal.wait())
    }
}

/// The right to add packets to a ring.
pub(super) struct Writer<'a> {
    ring: &'a Ring,
    cursor: MutexGuard<'a, Cursor>,
}

impl Writer<'_> {
    fn with_room(mut self) -> Result<Self> {
        self.ring.system.check()?;
        if self.cursor.written - self.cursor.lap_start >= LAP_PACKETS {
            self.next_lap()?;
        }
        Ok(self)
    }

    /// The point after everything written so far.
    pub(super) fn point(&self) -> u64 {
        self.cursor.written
    }

    /// What tells its ring from every other.
    pub(super) fn ring_id(&self) -> usize {
        ptr::from_ref(self.ring).addr()
    }

    /// A signal that fires after everything written so far, or `None` if it has all retired.
    pub(super) fn tail(&mut self) -> Result<Option<Arc<Signal>>> {
        match self.ring.signal_after(self.cursor.written) {
            None if !self.ring.has_retired(self.cursor.written) => {
                self.ring.system.check()?;
                let reserved = self.cursor.reserved.take();
                let signal = reserved.map_or_else(|| Signal::pending(self.ring.system), Ok)?;
                self.barrier(signal, [None, None]).map(Some)
            }
            signal => Ok(signal),
        }
    }

    /// Makes sure that [`Writer::tail`] has a signal.
    #[inline]
    fn reserve_signal(&mut self) -> Result<()> {
        if self.cursor.reserved.is_none() {
            self.cursor.reserved = Some(Signal::pending(self.ring.system)?);
        }
        Ok(())
    }

    /// Adds a barrier that waits for the first of `held`, and then fires `signal`.
    pub(super) fn barrier(&mut self, signal: Arc<Signal>, held: Held) -> Result<Arc<Signal>> {
        let mut packet =
            hsa_barrier_and_packet_t { completion_signal: signal.handle, ..Default::default() };
        if let Some(dependency) = &held[0] {
            packet.dep_signal[0] = dependency.handle;
        }
        let point = self.cursor.written + 1;
        self.ring.barriers.lock().push_back(Barrier { point, signal: signal.clone(), held });
        self.acquire_system();
        let scope = HSA_FENCE_SCOPE_SYSTEM;
        // SAFETY: the ring holds the packet's signals until it retires.
        unsafe { self.publish(&[(header(HSA_PACKET_TYPE_BARRIER_AND, scope, scope), packet)]) }?;
        Ok(signal)
    }

    /// Adds any number of finished packets, with one doorbell for each lap that they take.
    ///
    /// # Safety
    /// As for [`Writer::publish`].
    pub(super) unsafe fn publish_all<P>(&mut self, mut packets: &[(u32, P)]) -> Result<()> {
        // SAFETY: the queue is live, and its size never changes.
        let most = u64::from(unsafe { (*self.ring.native()).size }) / 2;
        while !packets.is_empty() {
            let room = LAP_PACKETS.saturating_sub(self.cursor.written - self.cursor.lap_start);
            if room == 0 {
                self.next_lap()?;
                continue;
            }
            self.reserve_signal()?;
            let (now, later) = packets.split_at(packets.len().min(room.min(most) as usize));
            // SAFETY: the caller vouches for the packets.
            unsafe { self.publish(now) }?;
            packets = later;
        }
        Ok(())
    }

    #[cold]
    fn next_lap(&mut self) -> Result<()> {
        self.tail()?;
        let next = (self.cursor.lap + 1) % LAPS;
        if let Some(signal) = self.ring.signal_after(self.cursor.lap_ends[next]) {
            signal.wait()?;
        }
        let cursor = &mut *self.cursor;
        cursor.lap_ends[cursor.lap] = cursor.written;
        (cursor.lap, cursor.lap_start, cursor.lap_bytes) = (next, cursor.written, 0);
        Ok(())
    }

    /// Hands the device packets, each with its word in place of its first four bytes. There is at
    /// least one, and they fill no more than half the queue.
    ///
    /// # Safety
    /// The packets are valid, and what they refer to outlives them.
    #[inline]
    unsafe fn publish<P>(&mut self, packets: &[(u32, P)]) -> Result<()> {
        const { assert!(size_of::<P>() == 64) };
        let (api, queue) = (&self.ring.system.api, self.ring.native());
        let first = self.cursor.written - self.cursor.replaced;
        let end = first + packets.len() as u64;
        // SAFETY: the queue is live and we are its only producer. The device is done with a slot
        // once the read index has passed it, and ignores it until its header is valid.
        unsafe {
            let (size, slots) = (u64::from((*queue).size), (*queue).base_address.cast::<P>());
            // One slot stays empty, as in AMD's runtime. Only a small queue ever waits here.
            while end - self.cursor.read >= size {
                self.cursor.read = (api.hsa_queue_load_read_index_scacquire)(queue);
                if end - self.cursor.read < size {
                    break;
                }
                self.ring.system.check()?;
                yield_now();
            }
            (api.hsa_queue_store_write_index_screlease)(queue, end);
            for (index, (first_word, packet)) in (first..).zip(packets) {
                let slot = slots.add((index & (size - 1)) as usize).cast::<u32>();
                slot.add(1)
                    .copy_from_nonoverlapping(ptr::from_ref(packet).cast::<u32>().add(1), 15);
                AtomicU32::from_ptr(slot).store(*first_word, Release);
            }
            (api.hsa_signal_store_screlease)((*queue).doorbell_signal, (end - 1) as i64);
        }
        self.cursor.written += packets.len() as u64;
        Ok(())
    }
}

impl Sink for Writer<'_> {
    fn acquire_system(&mut self) {
        self.cursor.acquire_system = true;
    }

    unsafe fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let signature = dispatch.signature.expect("AMD code has metadata");
        let mut offset = self.cursor.lap_bytes.next_multiple_of(kernarg_alignment(dispatch));
        let record = signature.size().next_multiple_of(KERNARG_ALIGNMENT);
        let is_cooperative = dispatch.manner.mode == LaunchMode::Cooperative;
        let size = if is_cooperative { record + size_of::<GridSync>() } else { signature.size() };
        if offset + size.max(1) > LAP_BYTES {
            self.next_lap()?;
            offset = 0;
        }
        self.reserve_signal()?;
        self.cursor.lap_bytes = offset + size;
        let start = self.cursor.lap * LAP_BYTES + offset;
        // SAFETY: these bytes are inside the lap, and the kernels that last read them have retired.
        let kernarg = unsafe {
            let start = self.ring.kernargs.as_ptr::<u8>().add(start);
            let block = std::slice::from_raw_parts_mut(start, signature.size());
            let mut implicit = self.ring.implicit();
            if is_cooperative {
                start.add(record).cast::<GridSync>().write(dispatch.grid_sync());
                implicit.grid_sync = (start.addr() + record) as u64;
            }
            signature.write(dispatch, &implicit, block);
            start
        };
        let wide =
            std::mem::replace(&mut self.cursor.acquire_system, self.ring.always_acquire_system);
        // SAFETY: the caller vouches for the kernel and its arguments.
        unsafe { self.publish(&[dispatch_packet(dispatch, kernarg, wide)]) }
    }
}
