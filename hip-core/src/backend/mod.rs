//! The seam between HIP's rules and a driver.
//!
//! # Contract
//!
//! The core validates and the back end trusts it. When a call arrives here:
//!
//! - Sizes are not zero, nothing overflows, and every range lies inside one live allocation.
//! - Every address is one that the device can reach. The core stages pageable memory itself.
//! - Every `dyn` object came from this back end, so [`downcast`] succeeds. Device memory,
//!   kernels, arrays and recorded markers belong to the queue's device. Pinned memory and an
//!   awaited marker may be another device's.
//! - Memory, arrays, textures, modules and queues are released only after the work that uses them
//!   has retired. A [`Marker`] may be dropped at any time, and a queue with only marks to record.
//!
//! In return, a back end:
//!
//! - Takes calls from any thread, at any time, static destructors included. The one exception is
//!   [`Queue::submit`], which the core never calls on one queue from two threads at once.
//! - Runs each queue's commands in order, each seeing the writes of those before it. It knows
//!   nothing of the null stream: all order between queues comes from markers.
//! - Makes the writes of retired work visible to the host and to every device.
//! - Allocates nothing and takes no global lock to submit a launch.
//! - Ends every wait with an error once the device has faulted.

mod command;
#[cfg(feature = "cuda")]
mod cuda;
mod info;
mod kernarg;
mod rocr;
mod select;

use std::any::Any;
use std::sync::Arc;

pub(crate) use command::{Command, Dispatch, Fill, Place, Rows, Transfer};
pub(crate) use info::{DeviceInfo, ImageLimits};
pub(crate) use kernarg::{Implicit, Signature};
pub use select::BackendKind;
pub(crate) use select::open;

use crate::Result;
use crate::texture::{ArrayDesc, Format, Sampler};

/// One GPU. It lives until the process ends.
pub(crate) trait Device: Send + Sync {
    /// What the driver reports.
    fn info(&self) -> &DeviceInfo;

    /// The fault that has put the device out of action, if any. Every command asks, so this must
    /// cost about one load.
    fn check(&self) -> Result<()>;

    /// Bytes of device memory that the driver could still hand out.
    fn available_memory(&self) -> Result<usize>;

    /// Returns the address of `size` new bytes, aligned to 256. The core caches and sub-allocates.
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<usize>;

    /// Gives memory back to the driver.
    ///
    /// # Safety
    /// `address` came from [`Device::allocate`] with this `kind`, and nothing uses it any more.
    unsafe fn free(&self, kind: MemoryKind, address: usize);

    /// Makes the queue of one stream. Queues may share the hardware's.
    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>>;

    /// Makes a marker, which keeps the device's time if `timed`.
    fn create_marker(&self, timed: bool) -> Result<Box<dyn Marker>>;

    /// Loads a module. Work on its kernels' code should wait for [`Module::kernel`].
    fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>>;

    /// Makes an array, within [`DeviceInfo::images`].
    fn create_array(&self, desc: &ArrayDesc) -> Result<Box<dyn Array>>;

    /// Makes a texture object.
    fn create_texture(&self, texels: Texels<'_>, sampler: &Sampler) -> Result<Box<dyn Texture>>;
}

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MemoryKind {
    /// The device's own memory. The host must not dereference it.
    Device,
    /// Coherent page-locked host memory, at one address for the host and every device.
    Pinned,
}

/// How a queue ranks against others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    High,
    Normal,
    Low,
}

/// A place in one queue's work. Later commands never get smaller points, and may get equal ones.
///
/// A point costs nothing until someone asks about it: a count of submissions will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimelinePoint(pub(crate) u64);

/// An in-order stream of commands.
pub(crate) trait Queue: Send + Sync {
    /// Starts `command` after those before it, and returns the point at which it has retired.
    ///
    /// # Safety
    /// The command obeys the module's contract, and no other thread is submitting to this queue.
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint>;

    /// Whether the queue has passed `point`. It may say no until later commands have retired too.
    fn reached(&self, point: TimelinePoint) -> Result<bool>;

    /// Spins briefly, then sleeps, until the queue has passed `point`. It may also wait for later
    /// commands that are already submitted. Where that matters, the core uses a [`Marker`].
    fn wait(&self, point: TimelinePoint) -> Result<()>;
}

/// An exact place in a queue, set by [`Command::Record`].
///
/// Recording it again moves it, and leaves alone the [`Command::Wait`]s already submitted. The core
/// never asks about, or awaits, a marker that it has not recorded.
pub(crate) trait Marker: Any + Send + Sync {
    /// Whether the work before the marker has retired.
    fn reached(&self) -> Result<bool>;

    /// Spins briefly, then sleeps, until the work before the marker has retired.
    fn wait(&self) -> Result<()>;

    /// Milliseconds on the device's clock since `start`. Both are timed, reached, and of one device.
    fn since(&self, start: &dyn Marker) -> Result<f32>;
}

/// What a module is loaded from. The core has already chosen from any bundle.
#[derive(Clone, Copy)]
pub(crate) enum Image<'a> {
    /// A code object that suits [`DeviceInfo::target`].
    Amdgpu(&'a Arc<code_object::CodeObject<'static>>),
    /// Bytes in one of NVIDIA's formats: PTX text with a closing NUL, a cubin or a fat binary.
    Nvidia(&'a [u8]),
}

/// Loaded code and its variables.
pub(crate) trait Module: Send + Sync {
    /// Makes a kernel ready to run, or says why it cannot. The core asks at the kernel's first
    /// launch and keeps the answer. `metadata` is `None` for an [`Image::Nvidia`], where the core
    /// asks at once and a missing name is `hipErrorNotFound`.
    fn kernel(&self, name: &str, metadata: Option<&code_object::Kernel>)
    -> Result<Box<dyn Kernel>>;

    /// The device address and size of a variable, or `None` if the module has no such name.
    fn global(&self, name: &str) -> Result<Option<(usize, usize)>>;
}

/// A kernel that is ready to run. It is dropped before its module.
pub(crate) trait Kernel: Any + Send + Sync {}

/// Texels in a layout of the back end's choosing.
pub(crate) trait Array: Any + Send + Sync {}

/// What a texture samples.
#[derive(Clone, Copy)]
pub(crate) enum Texels<'a> {
    /// A whole array, and what it was made from.
    Array(&'a dyn Array, &'a ArrayDesc),
    /// `height` rows of `width` texels. The address and the pitch are multiples of
    /// [`ImageLimits::ALIGNMENT`].
    Pitched { address: usize, pitch: usize, format: Format, width: usize, height: usize },
}

/// A texture object. It is dropped before its array.
pub(crate) trait Texture: Send + Sync {
    /// What a kernel takes as its `hipTextureObject_t`: device-readable memory with the image
    /// descriptor at 0 and the sampler at [`SAMPLER_OFFSET`].
    fn address(&self) -> usize;
}

/// Where a texture object holds its sampler descriptor.
pub(crate) const SAMPLER_OFFSET: usize = 0x30;

/// A back end's own type behind one of the seam's objects.
pub(crate) fn downcast<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("a process uses one back end")
}
