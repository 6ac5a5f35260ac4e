//! Events that several processes record and wait for.
//!
//! The state is in a memory file and no driver takes part. A recording holds a slot until its
//! stream reaches it, so whoever waits keeps to that recording, whatever is recorded later.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use shared_file::Locator;

use super::{IpcHandle, checksum, directory, exhausted};
use crate::Stream;
use crate::error::{Result, fail};

const KIND: &str = "hip-event";
/// The most recordings that can be pending at once. Only the slots in use take memory.
const SLOTS: u64 = 1 << 14;
/// Marks a recording that its stream will never reach.
const FAILED: u64 = 1 << 63;
/// How often a sleeper makes sure that the process it waits for is alive.
const PATIENCE: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Any bytes are a valid value, and zeros are an event that was never recorded.
#[repr(C)]
struct Board {
    /// Counts recordings.
    serials: AtomicU64,
    /// The last recording: its serial number times [`SLOTS`], plus its slot.
    latest: AtomicU64,
    /// Counts the recordings that have ended. Sleepers wait for it to change.
    changes: AtomicU32,
    slots: [Slot; SLOTS as usize],
}

#[repr(C)]
struct Slot {
    /// The recording that has yet to be reached, or zero.
    pending: AtomicU64,
    /// The directory of the process that made it.
    recorder: [AtomicU64; 2],
}

impl Board {
    fn slot(&self, recording: u64) -> &Slot {
        &self.slots[(recording % SLOTS) as usize]
    }

    fn is_pending(&self, recording: u64) -> bool {
        recording != 0 && self.slot(recording).pending.load(SeqCst) & !FAILED == recording
    }

    fn is_reached(&self, recording: u64) -> Result<bool> {
        if !self.is_pending(recording) {
            return Ok(true);
        }
        let slot = self.slot(recording);
        let recorder = Locator::from(slot.recorder.each_ref().map(|word| word.load(SeqCst)));
        // In this order, a recorder that finishes and then exits has finished.
        let (is_alive, process) = (directory::is_alive(recorder), recorder.process());
        match slot.pending.load(SeqCst) {
            pending if pending == recording | FAILED => {
                fail!(LaunchFailure, "the work before the event failed in process {process}")
            }
            pending if pending == recording && !is_alive => {
                fail!(ContextIsDestroyed, "process {process} ended before it reached the event")
            }
            pending => Ok(pending != recording),
        }
    }

    fn wait(&self, recording: u64) -> Result<()> {
        loop {
            let seen = self.changes.load(SeqCst);
            if self.is_reached(recording)? {
                return Ok(());
            }
            let word = self.changes.as_ptr();
            // SAFETY: both pointers are valid for the call.
            unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT, seen, &PATIENCE) };
        }
    }

    /// Takes a slot for a new recording.
    fn begin(&self, recorder: Locator) -> Result<u64> {
        let serial = self.serials.fetch_add(1, SeqCst) % (FAILED / SLOTS - 1) + 1;
        let latest = self.latest.load(SeqCst);
        let first = if self.is_pending(latest) { latest % SLOTS } else { 0 };
        let candidates = (first..first + SLOTS).map(|index| serial * SLOTS + index % SLOTS);
        for recording in candidates {
            let slot = self.slot(recording);
            if slot.pending.compare_exchange(0, recording, SeqCst, SeqCst).is_ok() {
                let words = slot.recorder.iter().zip(<[u64; 2]>::from(recorder));
                words.for_each(|(word, value)| word.store(value, SeqCst));
                return Ok(recording);
            }
        }
        fail!(OutOfMemory, "{SLOTS} recordings of the event have yet to be reached")
    }

    fn end(&self, recording: u64, is_reached: bool) {
        self.slot(recording).pending.store(if is_reached { 0 } else { recording | FAILED }, SeqCst);
        self.changes.fetch_add(1, SeqCst);
        // SAFETY: the pointer is valid for the call.
        unsafe {
            libc::syscall(libc::SYS_futex, self.changes.as_ptr(), libc::FUTEX_WAKE, i32::MAX)
        };
    }
}

/// A mapping of an event's file.
struct Mapping(NonNull<Board>);

// SAFETY: a board is nothing but atomics.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn new(file: &File) -> Result<Arc<Self>> {
        let (size, rights) = (size_of::<Board>(), libc::PROT_READ | libc::PROT_WRITE);
        if file.metadata().map_err(exhausted)?.len() != size as u64 {
            fail!(InvalidValue, "the event is from another version of the runtime");
        }
        // SAFETY: the kernel picks an unused address, so nothing is replaced.
        let start =
            unsafe { libc::mmap(null_mut(), size, rights, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        match NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED) {
            Some(board) => Ok(Arc::new(Self(board))),
            None => Err(exhausted(std::io::Error::last_os_error())),
        }
    }
}

impl std::ops::Deref for Mapping {
    type Target = Board;

    fn deref(&self) -> &Board {
        // SAFETY: the mapping has a board's size, its file cannot shrink, and any bytes are valid.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and nothing borrows it.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<Board>()) };
    }
}

/// What an interprocess event has in place of a mark.
pub(crate) struct SharedEvent {
    board: Arc<Mapping>,
    locator: Locator,
    /// Keeps the handle valid, in the process that made the event.
    _file: Option<File>,
}

impl SharedEvent {
    pub(crate) fn new() -> Result<Self> {
        let (file, locator) =
            shared_file::create(KIND, size_of::<Board>() as u64).map_err(exhausted)?;
        Ok(Self { board: Mapping::new(&file)?, locator, _file: Some(file) })
    }

    pub(crate) fn open(handle: &IpcHandle) -> Result<Self> {
        let [place, token, ..]: [u64; 8] = bytemuck::cast(*handle);
        let locator = Locator::from([place, token]);
        if *handle != handle_of(locator) {
            fail!(InvalidValue, "this is not an event's handle, or it has been changed");
        }
        Ok(Self { board: Mapping::new(&super::open(locator, KIND)?)?, locator, _file: None })
    }

    pub(crate) fn handle(&self) -> IpcHandle {
        handle_of(self.locator)
    }

    /// The host announces it, as only then has the earlier work's output reached every device.
    pub(crate) fn record(&self, stream: &Stream) -> Result<()> {
        let (recording, board) = (self.board.begin(directory::own()?)?, self.board.clone());
        match stream.on_host(move |earlier| board.end(recording, earlier.is_ok())) {
            Ok(()) => self.board.latest.store(recording, SeqCst),
            Err(error) => {
                // A blocking stream may have ended it already, and the slot be another's.
                let _ = self
                    .board
                    .slot(recording)
                    .pending
                    .compare_exchange(recording, 0, SeqCst, SeqCst);
                return Err(error);
            }
        }
        Ok(())
    }

    pub(crate) fn is_done(&self) -> Result<bool> {
        self.board.is_reached(self.board.latest.load(SeqCst))
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        self.board.wait(self.board.latest.load(SeqCst))
    }

    /// Parks `stream` until the last recording is reached.
    pub(crate) fn hold(&self, stream: &Stream) -> Result<()> {
        let (recording, board) = (self.board.latest.load(SeqCst), self.board.clone());
        if board.is_reached(recording)? {
            return stream.device().check();
        }
        stream.on_host_fallibly(move |earlier| earlier.and_then(|()| board.wait(recording)))
    }
}

fn handle_of(locator: Locator) -> IpcHandle {
    let [place, token]: [u64; 2] = locator.into();
    bytemuck::cast([place, token, checksum([place, token]), 0, 0, 0, 0, 0])
}
