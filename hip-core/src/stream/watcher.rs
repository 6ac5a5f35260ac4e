//! Polls the words that parked streams wait for.
//!
//! A kernel or the host may write such a word with a plain store, which wakes nobody. One thread
//! for each device therefore looks at all of them, less and less often, and ends with the last wait.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::value::{Comparison, Site};
use super::{Role, Stream, workers};
use crate::backend::{Command, MemoryKind, Place, Priority, Rows, Transfer};
use crate::memory::Block;
use crate::trace::debug;
use crate::{Device, Result};

/// A pause is this fraction of the time since anything happened, up to a limit.
const PAUSE_DIVISOR: u32 = 8;
/// The limit is this much for each wait, as a round costs that much more, but within a range.
const PAUSE_PER_WAIT: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: [Duration; 2] = [Duration::from_millis(4), Duration::from_millis(100)];
/// How many words of device memory one round of copies fetches.
const BATCH: usize = 512;

static WAITS: AtomicUsize = AtomicUsize::new(0);

/// Whether any stream has a wait for a value that has not ended.
pub(super) fn any_waits() -> bool {
    WAITS.load(Relaxed) != 0
}

/// One wait for a value.
pub(super) struct Watch {
    /// The device of the stream that waits.
    device: Device,
    site: Site,
    comparison: Comparison,
    value: u64,
    mask: u64,
}

impl Watch {
    pub(super) fn new(
        device: Device,
        site: Site,
        comparison: Comparison,
        value: u64,
        mask: u64,
    ) -> Self {
        WAITS.fetch_add(1, Relaxed);
        Self { device, site, comparison, value, mask }
    }

    fn is_met(&self, word: u64) -> bool {
        self.comparison.holds(word, self.value, self.mask)
    }

    /// Blocks until the word has the value, or the device has faulted.
    pub(super) fn wait(self) -> Result<()> {
        let Self { site, comparison, value, .. } = self;
        // SAFETY: the memory outlives the stream's work, and the program uses the word atomically.
        if site.on_host && self.is_met(unsafe { site.load() }) {
            return Ok(());
        }
        debug!(Sync, "a stream waits until {:#x} is {comparison:?} {value:#x}", site.address);
        let (watcher, (sender, receiver)) = (&site.owner.0.streams.watcher, sync_channel(1));
        let mut state = watcher.state.lock();
        if !state.polling {
            workers::run(|| watcher.poll())?;
            state.polling = true;
        }
        state.arrivals.push((self, sender));
        drop(state);
        watcher.nudge();
        receiver.recv().expect("the watcher answers every wait")
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        WAITS.fetch_sub(1, Relaxed);
    }
}

type Waiter = (Watch, SyncSender<Result<()>>);

/// Watches the words of one device's allocations.
#[derive(Default)]
pub(super) struct Watcher {
    state: Mutex<State>,
    nudged: Condvar,
    /// Made for the first word of device memory.
    reader: Mutex<Option<Reader>>,
}

#[derive(Default)]
struct State {
    arrivals: Vec<Waiter>,
    polling: bool,
    nudged: bool,
}

/// What fetches words of device memory.
struct Reader {
    stream: Stream,
    words: Block,
}

impl Watcher {
    /// Says that a word may be about to change.
    pub(super) fn nudge(&self) {
        self.state.lock().nudged = true;
        self.nudged.notify_one();
    }

    fn poll(&self) {
        let (mut waiters, mut last_news) = (Vec::new(), Instant::now());
        let mut state = self.state.lock();
        while !(waiters.is_empty() && state.arrivals.is_empty()) {
            let [few, many] = LONGEST_PAUSE;
            let limit = (PAUSE_PER_WAIT * waiters.len() as u32).clamp(few, many);
            let pause = (last_news.elapsed() / PAUSE_DIVISOR).min(limit);
            self.nudged.wait_while_for(&mut state, |state| !state.nudged, pause);
            if std::mem::take(&mut state.nudged) {
                last_news = Instant::now();
            }
            waiters.append(&mut state.arrivals);
            MutexGuard::unlocked(&mut state, || self.release(&mut waiters));
        }
        state.polling = false;
    }

    /// Answers and removes the waiters whose wait is over.
    fn release(&self, waiters: &mut Vec<Waiter>) {
        let sites: Vec<_> = waiters.iter().map(|(watch, _)| watch.site).collect();
        let mut words = sites.chunks(BATCH).flat_map(|sites| {
            let words = self.read(sites);
            (0..sites.len())
                .map(move |i| words.as_ref().map(|words| words[i]).map_err(Clone::clone))
        });
        let all = std::mem::take(waiters).into_iter().zip(&mut words);
        for ((watch, sender), word) in all {
            match watch.device.check().and(word) {
                Ok(word) if !watch.is_met(word) => waiters.push((watch, sender)),
                outcome => {
                    drop(watch);
                    // The receiver is blocked on this very answer.
                    let _ = sender.send(outcome.map(drop));
                }
            }
        }
    }

    /// The words at up to [`BATCH`] sites.
    fn read(&self, sites: &[Site]) -> Result<Vec<u64>> {
        let (mut reader, mut copies) = (self.reader.lock(), Vec::with_capacity(sites.len()));
        for (index, &site) in sites.iter().enumerate() {
            copies.push(match sites[..index].iter().rposition(|other| *other == site) {
                Some(twin) => copies[twin],
                None if site.on_host => site,
                None => match &mut *reader {
                    Some(reader) => reader,
                    none => none.insert(Reader::new(site.owner)?),
                }
                .fetch(site, index)?,
            });
        }
        reader.as_ref().map_or(Ok(()), |reader| reader.stream.finish())?;
        // SAFETY: each word is the reader's, or in pinned memory that outlives its wait.
        Ok(copies.into_iter().map(|site| unsafe { site.load() }).collect())
    }
}

impl Reader {
    fn new(device: Device) -> Result<Self> {
        // Few other streams share the queues of this priority.
        let stream = Stream::create(device, Role::NonBlocking, Priority::High)?;
        Ok(Self { stream, words: Block::new(device, MemoryKind::Pinned, 8 * BATCH)? })
    }

    /// Starts to copy a word of device memory, and says where it will arrive.
    fn fetch(&self, site: Site, slot: usize) -> Result<Site> {
        let copy = Site { on_host: true, address: self.words.address + 8 * slot, ..site };
        let [to, from] =
            [(MemoryKind::Pinned, copy), (MemoryKind::Device, site)].map(|(kind, site)| {
                Place::Memory(Rows {
                    kind,
                    address: site.address,
                    pitch: site.size,
                    slice: site.size,
                })
            });
        let transfer =
            Transfer { to, from, extent: [site.size, 1, 1], on_engine: false, from_peer: false };
        // SAFETY: the word is this device's and outlives its wait, and the slot is inside the block.
        unsafe { self.stream.submit(&Command::Copy(transfer)) }?;
        Ok(copy)
    }
}
