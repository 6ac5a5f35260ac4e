//! A safe Rust API for HIP. The same program and the same kernels run on an AMD GPU, on an NVIDIA
//! GPU, or on the software GPU that is built in.
//!
//! ```
//! use hip::{Device, Grid};
//!
//! let device = Device::open(0)?;
//! let stream = device.stream()?;
//! let saxpy = device.load(include_bytes!("../kernels/samples.hipfb"))?.kernel("saxpy")?;
//!
//! let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = stream.upload(&[0.5f32; 3])?;
//! // SAFETY: `saxpy` reads `x[i]` and updates `y[i]` for each `i` below 3.
//! unsafe { stream.launch(&saxpy, Grid::covering(3), (3u32, 10.0f32, &x, &mut y))? };
//! assert_eq!(stream.download(&y)?, [10.5, 20.5, 30.5]);
//! # Ok::<(), hip::Error>(())
//! ```
//!
//! # Safety
//!
//! Launching or capturing a kernel is `unsafe`, because it is foreign code. So is importing from another
//! process, and recovering from a fault. Nothing else can cause undefined behaviour, even with `mem::forget`, a panic, or several
//! streams and threads:
//!
//! - Device memory holds only [`Pod`] values and never lends references, so a race between streams
//!   gives stale values at worst.
//! - [`Pinned`] and [`Managed`] memory lends a slice only after waiting for the work that uses it.
//! - A [`View`] or a [`ViewMut`] borrows the whole of its memory, and lends no references either.
//! - A [`Pooled`] buffer, whose bytes its stream reuses, is refused by every other stream.
//! - A [`Texture`] or a [`Surface`] shares the ownership of its texels.
//! - A [`Graph`] shares the ownership of all that it captured, and each launch borrows the host
//!   memory among that.
//! - A copy has finished with a slice or a `Vec` when it returns, even with an error.
//! - Dropping anything is allowed at any time, and never waits. What the device may still use is
//!   freed after the work that was queued before the drop.

/// Returns an error with one of [`ErrorCode`]'s variants and a formatted message.
macro_rules! fail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorCode::$code, format!($($message)+)))
    };
}

mod device;
mod event;
mod future;
mod graph;
mod ipc;
mod launch;
mod memory;
mod module;
mod order;
pub mod rtc;
mod stream;
mod texture;
mod trace;

pub use bytemuck::Pod;
pub use device::Device;
pub use event::Event;
pub use future::EventFuture;
pub use graph::{Capturable, Capture, Executable, Graph};
pub use half::{bf16, f16};
/// The runtime under this API, with HIP's own rules, raw pointers and C's types.
pub use hip_core as raw;
pub use hip_core::{
    AddressMode, BackendKind, Code as ErrorCode, Comparison, Compression, Error, MipTail,
    NativeDevice, NativeQueue, Occupancy, Result, Tiling,
};
pub use ipc::{Imported, IpcHandle, SharedEvent};
pub use launch::{Argument, Arguments, Extent, Grid, Pointer};
pub use memory::{Advice, Buffer, Growable, Location, Managed, Memory, Pinned, Pitched, Volume};
pub use memory::{MemoryMut, Pool, PoolUsage, Pooled, View, ViewMut};
pub use module::{Global, Kernel, Module};
pub use stream::Stream;
pub use texture::{Array, Geometry, MipmappedArray, Surface, Texel, Texture, TextureBuilder};
pub use texture::{TilePool, Tiles};

const _: () = {
    const fn shared_between_threads<T: Send + Sync>() {}
    shared_between_threads::<(Device, Stream, Event, Module, Kernel, Texture, TextureBuilder)>();
    shared_between_threads::<(Graph, Executable, Capture<'static>)>();
    shared_between_threads::<(Imported<u8>, SharedEvent, EventFuture)>();
    shared_between_threads::<(TilePool, Tiles)>();
    shared_between_threads::<(Buffer<u8>, Pinned<u8>, Pitched<u8>, Array<u8>, Global<u8>)>();
    shared_between_threads::<(Growable<u8>, Managed<u8>, Volume<u8>, Pool, Pooled<u8>)>();
    shared_between_threads::<(MipmappedArray<u8>, Surface)>();
    shared_between_threads::<(View<'static, u8>, ViewMut<'static, u8>)>();
};

#[cfg(doctest)]
#[doc = include_str!("../tests/soundness/rejected.md")]
struct Rejected;
