//! A safe Rust API for HIP.
