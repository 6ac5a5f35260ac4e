//! HIP's C types, and the function tables of ROCr and CUDA.
