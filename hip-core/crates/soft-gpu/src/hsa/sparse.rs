//! Sparse ranges, which are part of this agent's image extension.

use hip_sys::hsa::*;
use soft_image::{TILE_BYTES, TileBinding};

use super::entry::{Array, Out, entry, require};
use crate::memory::Span;
use crate::memory::sparse::{Binding, Range};
use crate::runtime::{Agent, Device, Runtime};
use crate::signal::{Condition, Signal};
use crate::{Result, events};

fn check(runtime: &Runtime, device: &'static Device, change: &TileBinding) -> Result<Binding> {
    let TileBinding { address: start, size: len, memory, offset } = *change;
    if memory.handle == 0 {
        return Ok(Binding::unmap(start, len));
    }
    let (pool, _) = runtime.memory.vmem.get(memory.handle)?;
    require(pool.pool.owner == Agent::Gpu(device) && offset.is_multiple_of(TILE_BYTES))?;
    let host = pool.span.pointer(pool.span.start.wrapping_add(offset), len);
    let host = host.ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
    // SAFETY: the bytes lie in the allocation, a whole number of pages from its start.
    Ok(unsafe { Binding::map(Span { start, len, host, writable: true }, pool) })
}

entry! {
    fn reserve_tiles(_, device: &'static Device, size: u64, address: Out<u64>) {
        require(size != 0 && size.is_multiple_of(TILE_BYTES))?;
        let range = Range::new(size)?;
        address.set(device.table.change_sparse(|ranges| ranges.insert(range)))
    }

    fn free_tiles(_, device: &'static Device, address: u64) {
        let range = device.table.change_sparse(|ranges| ranges.remove(address));
        range.map(drop).ok_or(HSA_STATUS_ERROR_INVALID_ALLOCATION)
    }

    fn bind_tiles(
        runtime, device: &'static Device, list: Array<TileBinding>, count: usize,
        after: hsa_signal_t, completion: &'static Signal,
    ) {
        let after = runtime.signals.optional(after)?;
        let bindings = list.get(count)?.iter().map(|change| check(runtime, device, change));
        let mut bindings = bindings.collect::<Result<Vec<_>>>()?;
        let view = device.table.view();
        require(bindings.iter().all(|binding| view.sparse().fits(binding)))?;
        drop(view);

        let mut bind = move || {
            let mut replaced = Vec::new();
            device.table.change_sparse(|ranges| {
                bindings.iter().for_each(|binding| ranges.bind(binding, &mut replaced));
            });
            // Whoever sees the completion finds a pool that is no longer needed already freed.
            drop((replaced, std::mem::take(&mut bindings)));
            completion.complete(None);
        };
        // The caller never waits for running waves to pause.
        match after {
            Some(after) => events::on_signal(after, Condition::ZERO, Box::new(move |_| {
                bind();
                false
            })),
            None => events::run(bind),
        }
    }
}
