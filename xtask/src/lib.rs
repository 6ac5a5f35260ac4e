//! The project's build and check tasks, shared by `cargo xtask` and the tests that cross layers.

pub mod amd_runtime;
pub mod bench;
pub mod cargo;
pub mod clients;
pub mod consumers;
pub mod coverage;
pub mod debian;
pub mod differential;
pub mod dist;
pub mod exports;
pub mod hipcc;
pub mod kernels;
pub mod pack;
pub mod package;
pub mod process;
pub mod programs;
pub mod rtc;
pub mod sdk;
pub mod workspace;
