//! The C ABI of libamdhip64.so.7.
