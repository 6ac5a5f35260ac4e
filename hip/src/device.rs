//! Devices.

use std::fmt;

use crate::trace::traced;
use crate::{BackendKind, NativeDevice, Result, raw};

/// One GPU. It is cheap to copy, and there is no current device to keep track of.
///
/// ```
/// for ordinal in 0..hip::Device::count()? {
///     let device = hip::Device::open(ordinal)?;
///     println!("{device} has {} MiB", device.total_memory() >> 20);
/// }
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Device(pub(crate) raw::Device);

impl Device {
    /// How many devices there are. With none, the error says what was tried.
    pub fn count() -> Result<usize> {
        raw::Device::count()
    }

    /// The device with this ordinal, on the back end that `HIP_BACKEND` chooses.
    pub fn open(ordinal: usize) -> Result<Self> {
        traced("Device::open", &[("ordinal", &ordinal)], || raw::Device::get(ordinal).map(Self))
    }

    /// Its place among the devices.
    pub fn ordinal(self) -> usize {
        self.0.ordinal()
    }

    /// The product's name.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// The machine code that it runs, such as `gfx1100`.
    pub fn architecture(self) -> String {
        self.0.architecture()
    }

    /// What runs its kernels.
    pub fn backend(self) -> BackendKind {
        self.0.backend()
    }

    /// Its PCI address, such as `0000:e3:00.0`.
    pub fn pci_bus_id(self) -> String {
        self.0.pci_bus_id()
    }

    /// Everything that HIP reports about it, as C's `hipDeviceProp_t`.
    pub fn properties(self) -> raw::sys::hipDeviceProp_t {
        self.0.properties()
    }

    /// The driver's own handles for it, for code that calls ROCr or CUDA itself.
    pub fn native(self) -> Result<NativeDevice> {
        self.0.native()
    }

    /// How many threads run in lockstep: 32 or 64.
    pub fn wave_size(self) -> usize {
        self.0.properties().warpSize as usize
    }

    /// How many multiprocessors share out the blocks of a grid.
    pub fn multiprocessors(self) -> usize {
        self.0.properties().multiProcessorCount as usize
    }

    /// The width and height of its largest texture, or `None` if it has no textures.
    pub fn max_texture_size(self) -> Option<[usize; 2]> {
        let size = self.0.properties().maxTexture2D;
        (size[0] > 0).then(|| size.map(|texels| texels as usize))
    }

    /// Whether it has mipmaps, cubes, border colours and compressed formats. ROCr has none of them.
    pub fn has_mipmaps(self) -> bool {
        self.0.properties().maxTexture2DMipmap[0] > 0
    }

    /// Whether it has sparse arrays. ROCr has none.
    pub fn has_sparse_arrays(self) -> bool {
        self.0.properties().sparseHipArraySupported != 0
    }

    /// The size of its memory in bytes.
    pub fn total_memory(self) -> usize {
        self.0.properties().totalGlobalMem
    }

    /// Puts it back in action after a kernel's fault, or says why the driver cannot go on.
    ///
    /// The work that it had not finished is dropped, and from then on counts as done. Buffers, streams
    /// and modules live on, and memory holds whatever that work left in it.
    ///
    /// # Safety
    /// No later kernel relies, for its own safety, on what the dropped work would have written. If
    /// that work copied between another device and a [`Pinned`](crate::Pinned) or a
    /// [`Managed`](crate::Managed), the host leaves that alone until it has waited for that device.
    pub unsafe fn recover(self) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        traced("Device::recover", &[("device", &self.0)], || unsafe { self.0.recover() })
    }

    /// How many bytes can still be allocated.
    pub fn free_memory(self) -> Result<usize> {
        Ok(self.0.memory_info()?.free)
    }

    /// Bytes of stack for each thread of a kernel with recursion or indirect calls.
    pub fn stack_size(self) -> usize {
        self.0.stack_size() as usize
    }

    /// Sets [`Device::stack_size`] for the launches that follow. It starts at 1024.
    pub fn set_stack_size(self, bytes: usize) -> Result<()> {
        self.0.set_limit(raw::sys::hipLimit_t::hipLimitStackSize, bytes)
    }

    /// Bytes that are reserved for kernels' `malloc`. Their heap grows beyond this when it must.
    pub fn heap_size(self) -> usize {
        self.0.heap_size()
    }

    /// Sets [`Device::heap_size`], which starts at 8 MiB. It is read at the first launch of a kernel
    /// that may allocate.
    pub fn set_heap_size(self, bytes: usize) -> Result<()> {
        self.0.set_limit(raw::sys::hipLimit_t::hipLimitMallocHeapSize, bytes)
    }

    /// Whether it can be given access to `owner`'s memory. No device is its own peer.
    pub fn can_access(self, owner: Self) -> Result<bool> {
        self.0.can_access(owner.0)
    }

    /// Lets its kernels take `owner`'s buffers as arguments. A second call is an error.
    pub fn enable_peer_access(self, owner: Self) -> Result<()> {
        traced("Device::enable_peer_access", &[("device", &self.0), ("owner", &owner)], || {
            self.0.enable_peer_access(owner.0)
        })
    }

    /// Waits for its work, and ends its access to `owner`'s memory.
    pub fn disable_peer_access(self, owner: Self) -> Result<()> {
        traced("Device::disable_peer_access", &[("device", &self.0), ("owner", &owner)], || {
            self.0.disable_peer_access(owner.0)
        })
    }

    /// Waits for the work of all its streams.
    pub fn synchronize(self) -> Result<()> {
        traced("Device::synchronize", &[("device", &self.0)], || self.0.synchronize())
    }
}

/// Its name and its back end.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on the {} back end", self.name(), self.backend())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
