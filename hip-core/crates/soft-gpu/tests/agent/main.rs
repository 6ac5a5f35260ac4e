//! The software GPU, seen through ROCr's function table.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each is an HSA call with its own locals")]

mod client;
mod images;
mod memory;
mod queues;
mod signals;
mod sparse;
mod strict;
mod svm;
mod vmem;
