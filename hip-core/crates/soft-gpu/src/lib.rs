//! A software HSA agent behind ROCr's function table.

mod clock;
mod image;
mod memory;
