//! Allocations under `HIP_CHECK`. Each has pages of its own, so that an overrun reaches no
//! neighbour, and keeps its addresses for a while once it is freed.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::{Block, Origin};
use crate::backend::{Backing, MemoryKind};
use crate::check::Bounds;
use crate::{Device, Result};

/// Untouched bytes after host memory. The software GPU leaves as many after its own.
const GUARD: usize = 64 << 10;
/// The most that stays in quarantine besides the allocation that was freed last.
const MOST_BYTES: usize = 256 << 20;
const MOST_BLOCKS: usize = 4096;

/// The bounds go first, so that they are forgotten before the addresses can be reused.
type Held = (Bounds, Block);

/// Oldest first, and their size in all.
static QUARANTINE: Mutex<(VecDeque<Held>, usize)> = Mutex::new((VecDeque::new(), 0));

/// A block that may be checked. If so, it goes into quarantine when it is dropped.
pub(super) struct Guarded {
    pub(super) address: usize,
    pub(super) bounds: Option<Bounds>,
    block: Option<Block>,
}

impl Guarded {
    pub(super) fn new(
        device: Device,
        origin: Origin,
        backing: Backing,
        size: usize,
    ) -> Result<Self> {
        let guard = if backing.kind() == MemoryKind::Device { 0 } else { GUARD };
        let block = match crate::check::is_on() {
            true => Block::apart(device, backing, size.saturating_add(guard))?,
            false => Block::new(device, backing, size)?,
        };
        let address = block.address;
        Ok(Self { address, bounds: Bounds::new(origin, address, size, guard), block: Some(block) })
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        let (Some(bounds), Some(block)) = (self.bounds.take(), self.block.take()) else { return };
        bounds.free();
        let (blocks, bytes) = &mut *QUARANTINE.lock();
        while let is_full = (*bytes > MOST_BYTES || blocks.len() > MOST_BLOCKS)
            && let Some(oldest) = blocks.pop_front_if(|_| is_full)
        {
            *bytes -= oldest.1.size;
        }
        *bytes += block.size;
        blocks.push_back((bounds, block));
    }
}

/// Bytes of a device's own memory that wait in quarantine, and that it can have back at any time.
pub(crate) fn quarantined(device: Device) -> usize {
    let is_own =
        |block: &&Block| block.device == device && block.backing.kind() == MemoryKind::Device;
    QUARANTINE.lock().0.iter().map(|(_, block)| block).filter(is_own).map(|block| block.size).sum()
}

pub(super) fn end_quarantine() {
    *QUARANTINE.lock() = Default::default();
}
