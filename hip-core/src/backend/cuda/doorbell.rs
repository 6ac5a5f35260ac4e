//! The doorbell of calls to the host: a word of pinned memory, which only the GPU writes.
//!
//! A kernel cannot interrupt the host, so the word is polled from a launch that may ring it until
//! the GPU is idle. A second thread finds out when that is, because any call to the driver may be
//! held up by another that waits for the kernel.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use hip_sys::hsa::amd_signal_t;
use parking_lot::{Condvar, Mutex};

use super::CudaDevice;
use super::driver::{Gpu, wait_until};
use crate::backend::{Allocator, Doorbell, PinMode, TimelinePoint};
use crate::error::{Result, fail};

/// How long after a ring the next one is awaited without a pause.
const SPIN: Duration = Duration::from_micros(500);
/// After that the poll sleeps for this fraction of the silence so far.
const SLEEP_DIVISOR: u32 = 8;
const LONGEST_SLEEP: Duration = Duration::from_millis(1);
/// How often the GPU is asked whether it is idle.
const IDLE_CHECK: Duration = Duration::from_millis(20);
/// How long the loading of code gives way to kernels that may call the host.
const LONGEST_DELAY: Duration = Duration::from_secs(10);

/// An `amd_signal_t` with no mailbox, for which the device library raises no interrupt. It is not
/// the driver's memory, because that is unmapped at exit, when it may still be polled.
#[repr(align(4096))]
struct Page([AtomicU64; 512]);

pub(super) struct PolledDoorbell {
    gpu: &'static Gpu,
    page: &'static Page,
    /// Where the GPU reaches the page.
    signal: usize,
    /// The launches that have begun, and those of them that the driver has taken.
    begun: AtomicU64,
    submitted: AtomicU64,
    /// Whether a kernel may ring. It changes under `lock`.
    expected: AtomicBool,
    lock: Mutex<()>,
    launched: Condvar,
}

impl PolledDoorbell {
    pub(super) fn start(device: &CudaDevice) -> Result<&'static Self> {
        let gpu = device.gpu;
        if let Some(started) = gpu.doorbell.get() {
            return Ok(started);
        }
        let page: &'static Page = Box::leak(Box::new(Page([const { AtomicU64::new(0) }; _])));
        let address = std::ptr::from_ref(page).expose_provenance();
        // SAFETY: the page is never freed.
        let signal = unsafe { device.pin(address, size_of::<Page>(), PinMode::Plain) }?;
        let (begun, submitted, expected, lock, launched) = Default::default();
        let this = Self { gpu, page, signal, begun, submitted, expected, lock, launched };
        let this: &'static Self = Box::leak(Box::new(this));
        let thread = std::thread::Builder::new().name("hip-idle".into());
        if let Err(cause) = thread.spawn(|| this.watch()) {
            fail!(OutOfMemory, "cannot start the thread that watches for an idle GPU: {cause}");
        }
        Ok(gpu.doorbell.get_or_init(|| this))
    }

    /// Ends the polling each time the GPU has become idle.
    fn watch(&self) {
        loop {
            self.sleep_until_expected();
            std::thread::sleep(IDLE_CHECK);
            let submitted = self.submitted.load(SeqCst);
            if crate::runtime::exiting() {
                return;
            }
            if self.gpu.is_idle() {
                let _lock = self.lock.lock();
                // A launch either sees this and takes the lock, or is counted below.
                self.expected.store(false, SeqCst);
                self.expected.store(self.begun.load(SeqCst) != submitted, SeqCst);
            }
        }
    }

    /// Returns whether it had to.
    fn sleep_until_expected(&self) -> bool {
        let is_quiet = || !self.expected.load(SeqCst);
        let sleeps = is_quiet();
        if sleeps {
            self.launched.wait_while(&mut self.lock.lock(), |()| is_quiet());
        }
        sleeps
    }

    /// Waits for the kernels that may call the host. While the driver loads code it waits for them
    /// too, but keeps other threads out, and so their heap could not grow.
    pub(super) fn give_way(&self) {
        let start = Instant::now();
        let may_call = || self.expected.load(SeqCst) && !self.gpu.is_idle();
        let _ = wait_until(|| Ok(!may_call() || start.elapsed() > LONGEST_DELAY));
    }
}

impl Doorbell for PolledDoorbell {
    fn signal(&self) -> u64 {
        self.signal as u64
    }

    /// Even where they are atomic, thousands of waves that retry an update over the link crawl.
    fn shares_stacks(&self) -> bool {
        false
    }

    fn wait(&self, seen: u64) -> u64 {
        let count = &self.page.0[std::mem::offset_of!(amd_signal_t, value) / size_of::<u64>()];
        let mut start = Instant::now();
        loop {
            match (count.load(Acquire), start.elapsed()) {
                (count, _) if count != seen => return count,
                (_, silence) if silence < SPIN => std::hint::spin_loop(),
                _ if self.sleep_until_expected() => start = Instant::now(),
                (_, silence) => std::thread::sleep((silence / SLEEP_DIVISOR).min(LONGEST_SLEEP)),
            }
        }
    }

    fn attend(&self, submit: &dyn Fn() -> Result<TimelinePoint>) -> Result<TimelinePoint> {
        self.begun.fetch_add(1, SeqCst);
        if !self.expected.load(SeqCst) {
            let _lock = self.lock.lock();
            self.expected.store(true, SeqCst);
            self.launched.notify_all();
        }
        let point = submit();
        self.submitted.fetch_add(1, SeqCst);
        point
    }
}
