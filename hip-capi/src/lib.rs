//! The C ABI of `libamdhip64.so.7` and `libamdhip64.so.6`: pointers in, error codes out.
//!
//! Each function converts its arguments and forwards to [`hip::raw`], where HIP's rules are.
//! `cargo xtask dist` links the library, and `cargo xtask abi` checks it against AMD's headers.
#![allow(non_snake_case, reason = "every function keeps its C name")]

#[macro_use]
mod entry;

mod array;
mod capture;
mod context;
mod cooperative;
mod copy;
mod copy_array;
mod copy_batch;
mod device;
mod error;
mod event;
mod fill;
mod function;
mod graph;
mod graph_exec;
mod graph_memory;
mod graph_nodes;
mod ipc;
mod last_error;
mod launch;
mod launch_ext;
mod library;
mod lookup;
mod managed;
mod memory;
mod module;
mod occupancy;
mod peer;
mod pointer;
mod pool;
mod registration;
mod release;
mod settings;
mod sparse;
mod stream;
mod stream_ops;
mod symbol;
mod texture;
mod texture_reference;
mod tools;
mod unsupported;
mod virtual_memory;

pub use array::*;
pub use capture::*;
pub use context::*;
pub use cooperative::*;
pub use copy::*;
pub use copy_array::*;
pub use copy_batch::*;
pub use device::*;
pub use error::*;
pub use event::*;
pub use fill::*;
pub use function::*;
pub use graph::*;
pub use graph_exec::*;
pub use graph_memory::*;
pub use graph_nodes::*;
pub use ipc::*;
pub use launch::*;
pub use launch_ext::*;
pub use library::*;
pub use lookup::*;
pub use managed::*;
pub use memory::*;
pub use module::*;
pub use occupancy::*;
pub use peer::*;
pub use pointer::*;
pub use pool::*;
pub use registration::*;
pub use settings::*;
pub use sparse::*;
pub use stream::*;
pub use stream_ops::*;
pub use symbol::*;
pub use texture::*;
pub use texture_reference::*;
pub use tools::*;
pub use unsupported::*;
pub use virtual_memory::*;
