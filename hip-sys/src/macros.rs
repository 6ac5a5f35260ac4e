//! The shapes that C declarations take in Rust.

macro_rules! zeroed_default {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: C structs hold integers, floats, raw pointers and optional functions only.
                unsafe { core::mem::zeroed() }
            }
        }
    };
}
