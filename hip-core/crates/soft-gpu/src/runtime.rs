//! The state of the whole process: its agents, and the objects that handles name.
//!
//! It is made by the first `hsa_init` and never torn down, so late destructors may still call in.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use hip_sys::hsa::*;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::memory::{Memory, PageTable};
use crate::queue::Queue;
use crate::{Result, image, loader, os, signal, transfer};

/// The most devices. Sets of them are bit masks.
pub const MAX_DEVICES: usize = 64;
/// The most work-items in a workgroup.
pub(crate) const MAX_WORKGROUP_SIZE: u32 = 1024;
/// Bytes of LDS that a workgroup may have.
pub(crate) const LDS_SIZE: u32 = 64 << 10;
/// Each host core stands for one workgroup processor, which is two compute units.
pub(crate) const COMPUTE_UNITS_PER_CORE: u32 = 2;
pub(crate) const WAVES_PER_COMPUTE_UNIT: u32 = 32;

/// The software GPUs that a process has.
#[derive(Clone, Copy, Debug)]
pub struct Devices {
    /// How many there are, up to [`MAX_DEVICES`].
    pub count: usize,
    /// The memory of each. By default they divide half of the host's.
    pub memory_mib: Option<usize>,
}

impl Default for Devices {
    fn default() -> Self {
        Self { count: 1, memory_mib: None }
    }
}

pub(crate) struct Runtime {
    /// The host cores, which all devices share.
    pub(crate) cores: u32,
    pub(crate) devices: &'static [Device],
    pub(crate) memory: Memory,
    pub(crate) signals: signal::Slab,
    pub(crate) transfers: Arc<transfer::Engine>,
    pub(crate) loader: loader::Loader,
    /// By the address of their `hsa_queue_t`.
    pub(crate) queues: Handles<Queue>,
    pub(crate) images: Handles<image::ImageObject>,
    pub(crate) samplers: Handles<image::Descriptor>,
}

static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();

impl Runtime {
    pub(crate) fn start(devices: Devices) -> Result<&'static Self> {
        RUNTIME.get_or_init(|| Self::new(devices)).as_ref().map_err(|status| *status)
    }

    pub(crate) fn get() -> Option<&'static Self> {
        RUNTIME.get()?.as_ref().ok()
    }

    fn new(Devices { count, memory_mib }: Devices) -> Result<Self> {
        let count = count.min(MAX_DEVICES);
        let host_memory = os::sysconf(libc::_SC_PHYS_PAGES) * os::PAGE;
        let share = (host_memory / 2 / count.max(1) as u64).next_multiple_of(2 << 20);
        let capacity = memory_mib.map_or(share, |mib| (mib as u64) << 20);
        let devices = (0..count).map(|index| Device {
            index,
            capacity,
            used: AtomicU64::new(0),
            table: PageTable::default(),
        });
        let devices = &*Vec::from_iter(devices).leak();
        Ok(Self {
            cores: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
            devices,
            memory: Memory::new(devices, host_memory)?,
            signals: signal::Slab::new(devices)?,
            transfers: Arc::default(),
            loader: loader::Loader::default(),
            queues: Handles::default(),
            images: Handles::default(),
            samplers: Handles::default(),
        })
    }

    pub(crate) fn agents(&self) -> impl Iterator<Item = Agent> {
        std::iter::once(Agent::Cpu).chain(self.devices.iter().map(Agent::Gpu))
    }

    pub(crate) fn agent(&self, handle: hsa_agent_t) -> Result<Agent> {
        let agent = self.agents().find(|agent| agent.handle().handle == handle.handle);
        agent.ok_or(HSA_STATUS_ERROR_INVALID_AGENT)
    }
}

/// One software GPU.
pub(crate) struct Device {
    pub(crate) index: usize,
    /// Bytes of device memory.
    pub(crate) capacity: u64,
    pub(crate) used: AtomicU64,
    pub(crate) table: PageTable,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Agent {
    Cpu,
    Gpu(&'static Device),
}

impl Agent {
    /// Its place in the topology: the CPU is node 0.
    pub(crate) fn node(self) -> u32 {
        self.device().map_or(0, |device| device.index as u32 + 1)
    }

    pub(crate) fn device(self) -> Option<&'static Device> {
        if let Self::Gpu(device) = self { Some(device) } else { None }
    }

    /// Its bit in a set of devices. The CPU has none.
    pub(crate) fn bit(self) -> u64 {
        self.device().map_or(0, |device| 1 << device.index)
    }

    /// The low byte is left for the things that belong to an agent, such as its pools.
    pub(crate) fn handle(self) -> hsa_agent_t {
        hsa_agent_t { handle: 0xa6e7_0000 + (u64::from(self.node()) << 8) }
    }
}

/// Live objects by handle, so that a stale or foreign handle is an error.
pub(crate) struct Handles<T>(RwLock<FxHashMap<u64, Arc<T>>>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

/// A handle that no object has had before.
pub(crate) fn fresh_handle() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0x4a5d << 32);
    NEXT.fetch_add(8, Ordering::Relaxed)
}

impl<T> Handles<T> {
    pub(crate) fn insert(&self, handle: u64, object: impl Into<Arc<T>>) -> u64 {
        self.0.write().insert(handle, object.into());
        handle
    }

    pub(crate) fn get(&self, handle: u64) -> Option<Arc<T>> {
        self.0.read().get(&handle).cloned()
    }

    pub(crate) fn remove(&self, handle: u64) -> Option<Arc<T>> {
        self.0.write().remove(&handle)
    }

    pub(crate) fn all(&self) -> Vec<Arc<T>> {
        self.0.read().values().cloned().collect()
    }
}
