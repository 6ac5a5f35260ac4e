//! The project's build and check tasks, shared by `cargo xtask` and the tests that cross layers.

pub mod debian;
pub mod process;
pub mod sdk;
pub mod workspace;
