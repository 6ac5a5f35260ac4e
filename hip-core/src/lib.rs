//! The HIP runtime: every rule of HIP, written once, over a private seam to the drivers.
//!
//! Objects here are owned values that may be shared between threads. Dropping one never waits: what
//! the device may still use is released once the work submitted before the drop has retired. For C,
//! `into_handle` gives an object a checked handle, `from_handle` finds it, and `destroy` ends it.
//!
//! # Lock order
//!
//! A thread takes these only downwards: an executable graph; the registry of fat binaries, or a library; a module's tables; an event;
//! the null stream; any other stream; a device's list of busy streams; a back end's own. The handle tables,
//! the allocation map, the heaps, the staging pools and the list of deferred releases call nothing
//! above a back end while they are locked. Nor do the records of advice, of peer access and of
//! texture references. The list of registered ranges, and the reserved address space, are taken
//! before the allocation map, and so is the table of imports. The locks of a device's services come
//! after a stream's, and before a back end's. A pool's lock calls nothing above a back end, and a
//! graph allocation's comes before a stream's.

mod backend;
pub mod capture;
mod check;
mod config;
mod copy;
mod device;
mod error;
mod event;
mod graph;
mod handle;
mod ipc;
mod launch;
mod memory;
mod module;
mod numa;
mod once;
mod retire;
mod runtime;
mod services;
mod stream;
mod sync;
mod texture;
pub mod trace;

pub use backend::{BackendKind, NativeDevice};
pub use copy::{Batch, BatchError, Copy3d, Fill3d, Operand, Pattern, Pitched, RowEnd};
pub use device::{Device, MemoryInfo};
pub use error::{Code, Error, Result, error_description, error_name};
pub use event::Event;
pub use graph::{AllocWork, CopyChange, Executable, FreeWork, UpdateError};
pub use graph::{
    CopyWork, FillWork, Graph, HostWork, Item, KernelWork, MemOpsWork, Node, Snapshot, UserObject,
    Work,
};
/// HIP's C types.
pub use hip_sys as sys;
pub use ipc::{Import, IpcHandle, export_memory, export_range};
pub use launch::{Arguments, DeviceLaunch, LaunchConfig, LaunchMode, Parameter};
pub use memory::{
    Location, Memory, PhysicalMemory, PointerValue, Pool, Reservation, access, address_range,
    advise, allocation_size, device_pointer, pinned_flags, pointer_attribute, pointer_attributes,
    range_attribute, register_host, set_access, set_pointer_attribute, unmap, unregister_host,
};
pub use module::{FatBinary, Function, Global, Library, Link, Module, Occupancy};
pub use runtime::{VERSION, check_process, init};
pub use stream::{Comparison, Completion, NativeQueue, Progress, Stream, ValueOp, Word};
pub use texture::{
    AddressMode, Array, ArrayDesc, Bindable, Channel, Compression, Filter, Format, Geometry,
    MipmappedArray, Resource, Sampler, Surface, Texture, TextureDescription, TextureReference,
    View, ViewFormat,
};
pub use texture::{MipTail, TILE_BYTES, TileMapping, TileRegion, Tiling};
