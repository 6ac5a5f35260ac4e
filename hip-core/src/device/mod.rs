//! Devices, and each thread's current one.

mod context;
mod identity;
mod peer;
mod properties;
mod reset;
mod settings;
pub(crate) mod visible;

use std::cell::Cell;
use std::fmt;

use crate::backend::{self, DeviceInfo, MemoryKind};
use crate::copy::StagingPool;
use crate::error::{Result, fail};
use crate::memory::Heap;
use crate::stream::Streams;
use crate::{BackendKind, NativeDevice, Progress, retire, runtime};

/// What the runtime keeps for one device.
pub(crate) struct DeviceState {
    ordinal: usize,
    settings: settings::Settings,
    recovering: parking_lot::Mutex<()>,
    pub(crate) driver: Box<dyn backend::Device>,
    pub(crate) streams: Streams,
    pub(crate) pools: crate::memory::Pools,
    pub(crate) services: crate::services::Services,
    pub(crate) spans: crate::trace::Spans,
    pub(crate) staging: StagingPool,
    device_heap: Heap,
    pinned_heap: Heap,
}

impl DeviceState {
    pub(crate) fn new(ordinal: usize, driver: Box<dyn backend::Device>) -> Self {
        Self {
            ordinal,
            settings: Default::default(),
            recovering: Default::default(),
            driver,
            streams: Streams::default(),
            pools: Default::default(),
            services: Default::default(),
            spans: Default::default(),
            staging: StagingPool::default(),
            device_heap: Heap::new(MemoryKind::Device),
            pinned_heap: Heap::new(MemoryKind::Pinned),
        }
    }
}

/// One GPU.
#[derive(Clone, Copy)]
pub struct Device(pub(crate) &'static DeviceState);

/// How much memory a device has, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryInfo {
    /// What can still be allocated.
    pub free: usize,
    /// All of it.
    pub total: usize,
}

thread_local! {
    /// Whether the thread has chosen a device for itself.
    static CHOSEN: Cell<bool> = const { Cell::new(false) };
    /// It has no destructor, so it still works while the thread ends.
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

impl Device {
    /// How many devices there are. Having none is `hipErrorNoDevice`.
    pub fn count() -> Result<usize> {
        Ok(runtime::get()?.devices.len())
    }

    /// The device with this ordinal, of any integer type.
    pub fn get(ordinal: impl TryInto<usize> + fmt::Display + Copy) -> Result<Self> {
        let devices = &runtime::get()?.devices;
        match ordinal.try_into().ok().and_then(|index| devices.get(index)) {
            Some(state) => Ok(Self(state)),
            None => fail!(InvalidDevice, "there is no device {ordinal}, of {}", devices.len()),
        }
    }

    /// This thread's current device: the first, until [`Device::make_current`] changes it.
    #[inline]
    pub fn current() -> Result<Self> {
        Ok(Self(&runtime::get()?.devices[CURRENT.get()]))
    }

    /// Makes it this thread's current device.
    pub fn make_current(self) {
        CURRENT.set(self.ordinal());
        CHOSEN.set(true);
    }

    /// Makes the first of these devices current, unless this thread has chosen one.
    pub fn prefer(ordinals: &[i32]) -> Result<()> {
        let devices: Vec<_> = ordinals.iter().map(|&n| Self::get(n)).collect::<Result<_>>()?;
        if let Some(first) = devices.first().filter(|_| !CHOSEN.get()) {
            CURRENT.set(first.ordinal());
        }
        Ok(())
    }

    /// Its place among the devices.
    pub fn ordinal(self) -> usize {
        self.0.ordinal
    }

    /// The product's name.
    pub fn name(self) -> &'static str {
        &self.info().name
    }

    /// The code that it runs, such as `gfx1100` or `gfx942:sramecc+:xnack-`.
    pub fn architecture(self) -> String {
        self.info().target.to_string()
    }

    /// What runs its kernels.
    pub fn backend(self) -> BackendKind {
        runtime::backend().expect("a device exists, so the runtime has started")
    }

    /// The driver's own handles for it.
    pub fn native(self) -> Result<NativeDevice> {
        self.check()?;
        self.0.driver.native()
    }

    /// How much memory it has.
    pub fn memory_info(self) -> Result<MemoryInfo> {
        self.check()?;
        retire::sweep();
        let total = self.info().memory;
        let free = self.0.driver.available_memory()?
            + self.0.device_heap.cached()
            + crate::memory::quarantined(self);
        Ok(MemoryInfo { free: free.min(total), total })
    }

    /// Waits for all the work that has been submitted to it.
    ///
    /// It reports, once, a failure that [`Stream::synchronize`](crate::Stream::synchronize) would.
    pub fn synchronize(self) -> Result<()> {
        self.wait_until_idle()?;
        self.0.streams.take_failure()
    }

    /// [`Device::synchronize`] for the runtime's own waits, which leave failures to the program's.
    pub(crate) fn wait_until_idle(self) -> Result<()> {
        runtime::check_process()?;
        self.pending().try_for_each(|progress| progress.wait())?;
        retire::sweep();
        self.settle_pools();
        self.check()
    }

    /// The fault that has put it out of action, if any. It lasts until [`Device::recover`].
    #[inline]
    pub fn check(self) -> Result<()> {
        runtime::check_process()?;
        self.0.driver.check()
    }

    pub(crate) fn info(self) -> &'static DeviceInfo {
        self.0.driver.info()
    }

    pub(crate) fn heap(self, kind: MemoryKind) -> &'static Heap {
        match kind {
            MemoryKind::Device => &self.0.device_heap,
            MemoryKind::Pinned => &self.0.pinned_heap,
        }
    }

    /// The work so far of each stream that is not known to be idle.
    pub(crate) fn pending(self) -> impl Iterator<Item = Progress> {
        self.0.streams.busy().into_iter().map(|stream| stream.progress())
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {} ({})", self.ordinal(), self.name())
    }
}
