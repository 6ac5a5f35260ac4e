//! The seam between HIP's rules and a driver.
//!
//! # Contract
//!
//! The core validates and the back end trusts it. When a call arrives here:
//!
//! - Sizes are not zero, nothing overflows, and every range lies inside one live allocation.
//! - Every address is one that the device can reach. The core stages pageable memory itself.
//! - Every `dyn` object came from this back end, so [`downcast`] succeeds. Device memory,
//!   kernels, arrays and recorded markers belong to the queue's device. Pinned memory, an awaited
//!   marker, and device memory under peer access may be another device's.
//! - Memory, arrays, textures, modules and queues are released only after the work that uses them
//!   has retired. A [`Marker`] may be dropped at any time, and a queue with only marks to record.
//!
//! In return, a back end:
//!
//! - Takes calls from any thread, at any time, static destructors included. The one exception is
//!   [`Queue::submit`], which the core never calls on one queue from two threads at once.
//! - Runs each queue's commands in order, each seeing the writes of those before it, unless a
//!   launch asks for any order. It knows nothing of the null stream: all order between queues comes from markers.
//! - Makes the writes of retired work visible to the host and to every device.
//! - Allocates nothing and takes no global lock to submit a launch that is not cooperative.
//! - Ends every wait with an error once the device has faulted, and keeps no other error.

mod batch;
mod command;
#[cfg(feature = "cuda")]
mod cuda;
mod doorbell;
mod info;
mod kernarg;
mod mapper;
mod memory;
mod queue;
mod rocr;
mod select;
mod sharer;
mod texture;
mod transfer;

use std::any::Any;
use std::sync::Arc;

pub(crate) use batch::{Batch, Batches, Entry};
pub(crate) use command::{Command, Dispatch, GridSync, Manner, Team};
pub(crate) use doorbell::Doorbell;
pub use info::NativeDevice;
pub(crate) use info::{DeviceInfo, ImageLimits, Link, Usage};
pub(crate) use kernarg::{Addresses, Implicit, Signature};
pub(crate) use mapper::{Mapper, Physical, PhysicalDesc};
pub(crate) use memory::{Allocator, Backing, MemoryKind, Owner, PinMode, Prefetch, Site};
pub(crate) use queue::{Marker, Priority, Queue, Queues, TimelinePoint};
pub use select::BackendKind;
pub(crate) use select::open;
pub(crate) use sharer::{Sharer, SharingKey};
pub(crate) use texture::{SAMPLER_OFFSET, Texels, Texture, Window};
pub(crate) use transfer::{Fill, Place, Rows, Transfer};

use crate::Result;
use crate::texture::{ArrayDesc, Sampler};

/// One GPU. It lives until the process ends.
pub(crate) trait Device:
    Any + Allocator + Batches + Mapper + Queues + Sharer + Send + Sync
{
    /// What the driver reports.
    fn info(&self) -> &DeviceInfo;

    /// The driver's own handles for it.
    fn native(&self) -> Result<NativeDevice>;

    /// How it reaches the memory of `owner`, which is another device.
    fn link(&self, owner: &dyn Device) -> Result<Link>;

    /// The scratch that a queue may keep between launches, and the most that this can be set to.
    /// `None` if the driver has no such limit.
    fn scratch_limits(&self) -> Option<[usize; 2]> {
        None
    }

    /// Sets the first of [`Device::scratch_limits`].
    fn set_scratch_limit(&self, bytes: usize) -> Result<()> {
        crate::error::fail!(UnsupportedLimit, "the driver has no scratch limit to set to {bytes}")
    }

    /// The fault that has put the device out of action, if any. Every command asks, so this must
    /// cost about one load.
    fn check(&self) -> Result<()>;

    /// Puts it out of action, because its work waits for some that will never start. CUDA's
    /// driver offers no way to.
    fn stop(&self, _cause: crate::Error) {}

    /// Ends the work of a device that has faulted, without waiting. Returns whether none of it can
    /// touch memory any more.
    fn halt(&self) -> bool {
        false
    }

    /// Clears the fault, after which all earlier work counts as retired. `while_stopped` runs when
    /// none of that is left, and before there can be any more.
    fn recover(&self, while_stopped: &dyn Fn()) -> Result<()>;

    /// Makes the doorbell of kernels' calls to the host. The core asks until its listener runs.
    fn doorbell(&self) -> Result<&'static dyn Doorbell>;

    /// Loads a module. Work on its kernels' code should wait for [`Module::kernel`].
    fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>>;

    /// Links inputs in NVIDIA's formats into an image for [`Image::Nvidia`].
    fn link_images(&self, _inputs: &[(hip_sys::JitInputType, Vec<u8>)]) -> Result<Vec<u8>> {
        crate::error::fail!(NotSupported, "only an NVIDIA GPU links PTX and cubins")
    }

    /// Makes an array, within [`DeviceInfo::images`].
    fn create_array(&self, desc: &ArrayDesc) -> Result<Box<dyn Array>>;

    /// Makes a texture object. Settings of `sampler` that mean nothing for `texels` are at their
    /// defaults, and its level clamps lie within the window.
    fn create_texture(&self, texels: Texels<'_>, sampler: &Sampler) -> Result<Box<dyn Texture>>;

    /// Makes a surface object over one level of an array that was made from `desc`.
    fn create_surface(
        &self,
        array: &dyn Array,
        desc: &ArrayDesc,
        level: usize,
    ) -> Result<Box<dyn Texture>>;
}

/// What a module is loaded from. The core has already chosen from any bundle.
#[derive(Clone, Copy)]
pub(crate) enum Image<'a> {
    /// A code object that suits [`DeviceInfo::target`]. Its file may be read only while it is being
    /// loaded: a fat binary's goes when its library is closed.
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

    /// The names of the kernels in an [`Image::Nvidia`]. The core reads a code object's itself.
    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The device address and size of a variable, or `None` if the module has no such name.
    fn global(&self, name: &str) -> Result<Option<(usize, usize)>>;
}

/// A kernel that is ready to run. It is dropped before its module.
pub(crate) trait Kernel: Any + Send + Sync {
    /// What it takes of the device.
    fn usage(&self) -> Result<Usage>;

    /// How many blocks a multiprocessor holds at once. `threads` is not zero, and both figures are
    /// within the device's limits for a block.
    fn resident_blocks(&self, threads: u32, dynamic_shared: u32) -> Result<u32>;

    /// Does now whatever loading would make a launch, with this `stack`, wait for running kernels.
    fn preload(&self, _stack: u32) -> Result<()> {
        Ok(())
    }

    /// The arguments of a kernel that has no metadata, if the driver can tell.
    fn parameters(&self) -> Option<Vec<crate::Parameter>> {
        None
    }
}

/// Texels in a layout of the back end's choosing.
pub(crate) trait Array: Any + Send + Sync {
    /// How it is cut into tiles. The core asks only a sparse array.
    fn tiling(&self) -> Result<crate::Tiling>;

    /// Whether a copy of this `level` works only with pinned host memory on its other side. The
    /// core asks only a sparse array, and then sends its other copies by way of the host.
    fn copies_only_with_host(&self, _level: &crate::Array) -> bool {
        false
    }
}

/// A back end's own type behind one of the seam's objects.
pub(crate) fn downcast<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("a process uses one back end")
}
