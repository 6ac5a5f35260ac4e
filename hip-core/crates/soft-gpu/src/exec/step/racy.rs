//! Reads and writes of memory that other threads may be writing.
//!
//! Kernels race, with any size and alignment. Rust's plain and volatile accesses make that
//! undefined, and its atomics forbid mixed sizes. In assembly it is what the processor says: each
//! byte is some value that was written to it, and an aligned access is never torn.

use std::arch::asm;
use std::arch::x86_64::__m128i;
use std::mem::transmute;

/// Reads 1, 2, 4 or 8 bytes at `pointer + offset`.
///
/// # Safety
/// Those bytes are valid for reading.
#[inline(always)]
pub(crate) unsafe fn read(pointer: *const u8, offset: usize, bytes: u32) -> u64 {
    let bits;
    macro_rules! by {
        ($instruction:literal) => {
            // SAFETY: the caller's promise.
            unsafe {
                asm!($instruction, lateout(reg) bits, in(reg) pointer, in(reg) offset,
                    options(nostack, preserves_flags, readonly))
            }
        };
    }
    match bytes {
        1 => by!("movzx {:e}, byte ptr [{} + {}]"),
        2 => by!("movzx {:e}, word ptr [{} + {}]"),
        4 => by!("mov {:e}, [{} + {}]"),
        _ => by!("mov {}, [{} + {}]"),
    }
    bits
}

/// Writes the low 1, 2, 4 or 8 bytes of `bits` at `pointer + offset`.
///
/// # Safety
/// Those bytes are valid for writing.
#[inline(always)]
pub(crate) unsafe fn write(pointer: *mut u8, offset: usize, bytes: u32, bits: u64) {
    macro_rules! by {
        ($instruction:literal) => {
            // SAFETY: the caller's promise.
            unsafe {
                asm!($instruction, in(reg) pointer, in(reg) offset, in(reg) bits,
                    options(nostack, preserves_flags))
            }
        };
    }
    match bytes {
        1 => by!("mov [{} + {}], {:l}"),
        2 => by!("mov [{} + {}], {:x}"),
        4 => by!("mov [{} + {}], {:e}"),
        _ => by!("mov [{} + {}], {}"),
    }
}

/// Reads 16 bytes. Processors that have AVX promise not to tear them if they are aligned.
///
/// # Safety
/// Those bytes are valid for reading.
#[inline(always)]
pub(crate) unsafe fn read_quad(pointer: *const u8) -> [u64; 2] {
    let quad: __m128i;
    // SAFETY: the caller's promise. Both types are 16 plain bytes.
    unsafe {
        asm!("movups {}, [{}]", out(xmm_reg) quad, in(reg) pointer,
            options(nostack, preserves_flags, readonly));
        transmute(quad)
    }
}

/// Writes 16 bytes, as [`read_quad`] reads them.
///
/// # Safety
/// Those bytes are valid for writing.
#[inline(always)]
pub(crate) unsafe fn write_quad(pointer: *mut u8, words: [u32; 4]) {
    // SAFETY: the caller's promise. Both types are 16 plain bytes.
    unsafe {
        let quad: __m128i = transmute(words);
        asm!("movups [{}], {}", in(reg) pointer, in(xmm_reg) quad,
            options(nostack, preserves_flags));
    }
}
