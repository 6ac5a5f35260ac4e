//! A software HSA agent behind ROCr's function table.

mod clock;
mod exec;
mod image;
mod memory;
