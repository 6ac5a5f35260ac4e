//! Occupancy: how many of a kernel's blocks run at once.

use std::ffi::{c_int, c_uint, c_void};

use hip::raw::sys::{OccupancyFlags, hipFunction_t};
use hip::raw::{Function, Result};

use crate::entry::{Out, known_flags, null};
use crate::function::kernel;

/// A negative count means what zero does.
fn count(value: c_int) -> u32 {
    value.max(0) as u32
}

fn module_kernel(function: hipFunction_t) -> Result<Function> {
    if function.is_null() { Err(null("function")) } else { Function::from_handle(function) }
}

fn resident(blocks: Out<c_int>, function: Function, threads: c_int, shared: usize) -> Result<()> {
    blocks.set(function.resident_blocks(count(threads), shared)? as c_int)
}

fn best(out: [Out<c_int>; 2], function: Function, shared: usize, limit: c_int) -> Result<()> {
    let ([grid, block], best) = (out, function.best_occupancy(shared, count(limit))?);
    grid.set(best.grid as c_int)?;
    block.set(best.block as c_int)
}

entry! {
    /// Gives how many blocks of a kernel a multiprocessor holds.
    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, stub: *const c_void,
                                                    threads: c_int, shared: usize) {
        resident(out!(blocks), kernel(stub)?, threads, shared)
    }

    /// [`hipOccupancyMaxActiveBlocksPerMultiprocessor`], with flags that have no effect.
    fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks: *mut c_int, stub: *const c_void,
                                                             threads: c_int, shared: usize, flags: c_uint) {
        known_flags(flags, OccupancyFlags::all().bits())?;
        resident(out!(blocks), kernel(stub)?, threads, shared)
    }

    /// [`hipOccupancyMaxActiveBlocksPerMultiprocessor`], for a module's kernel.
    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: hipFunction_t,
                                                          threads: c_int, shared: usize) {
        resident(out!(blocks), module_kernel(function)?, threads, shared)
    }

    /// [`hipModuleOccupancyMaxActiveBlocksPerMultiprocessor`], with flags that have no effect.
    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: *mut c_int, function: hipFunction_t, threads: c_int, shared: usize, flags: c_uint) {
        known_flags(flags, OccupancyFlags::all().bits())?;
        resident(out!(blocks), module_kernel(function)?, threads, shared)
    }

    /// Gives a kernel's largest block, and the grid of them that fills the device.
    fn hipOccupancyMaxPotentialBlockSize(grid: *mut c_int, block: *mut c_int, stub: *const c_void,
                                         shared: usize, limit: c_int) {
        best([out!(grid), out!(block)], kernel(stub)?, shared, limit)
    }

    /// [`hipOccupancyMaxPotentialBlockSize`], for a module's kernel.
    fn hipModuleOccupancyMaxPotentialBlockSize(grid: *mut c_int, block: *mut c_int,
                                               function: hipFunction_t, shared: usize, limit: c_int) {
        best([out!(grid), out!(block)], module_kernel(function)?, shared, limit)
    }

    /// [`hipModuleOccupancyMaxPotentialBlockSize`], with flags that have no effect.
    fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
        grid: *mut c_int, block: *mut c_int, function: hipFunction_t, shared: usize, limit: c_int,
        flags: c_uint) {
        known_flags(flags, OccupancyFlags::all().bits())?;
        best([out!(grid), out!(block)], module_kernel(function)?, shared, limit)
    }

    /// Gives the most dynamic shared memory with which a multiprocessor holds `blocks` blocks.
    fn hipOccupancyAvailableDynamicSMemPerBlock(shared: *mut usize, stub: *const c_void,
                                                blocks: c_int, threads: c_int) {
        out!(shared).set(kernel(stub)?.available_shared_memory(count(blocks), count(threads))?)
    }
}
