//! A software HSA agent behind ROCr's function table.
