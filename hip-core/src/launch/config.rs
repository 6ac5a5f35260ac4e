//! The shape of a launch, and how it runs beside other work.

use hip_sys::{ExtLaunchFlags, hipLaunchAttribute, hipLaunchAttributeID};

use crate::backend::DeviceInfo;
use crate::error::{Result, fail};

/// The most blocks along each axis of a grid.
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 1 << 16, 1 << 16];

/// How a launch runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LaunchMode {
    /// After its stream's earlier work.
    #[default]
    InOrder,
    /// It may start before the kernels, copies and fills ahead of it in its stream have ended.
    AnyOrder,
    /// In order, and with all its blocks resident at once, so that they can wait for each other.
    Cooperative,
}

impl LaunchMode {
    /// Reads the flags of AMD's extended launch calls, which ignore unknown bits.
    pub fn from_flags(flags: u32) -> Self {
        if flags & ExtLaunchFlags::ANY_ORDER.bits() == 0 { Self::InOrder } else { Self::AnyOrder }
    }

    /// Reads a launch's attributes. As in AMD's runtime, if there are any then one must ask for a
    /// cooperative launch, and the others are ignored.
    ///
    /// # Safety
    /// `attributes` is null or has `count` items.
    pub unsafe fn from_attributes(
        attributes: *const hipLaunchAttribute,
        count: u32,
    ) -> Result<Self> {
        if count == 0 {
            return Ok(Self::InOrder);
        }
        if attributes.is_null() {
            fail!(InvalidValue, "the list of {count} launch attributes is a null pointer");
        }
        // SAFETY: the caller vouches for the list, and an item's id says which member is set.
        let asks = |index| unsafe {
            let item = attributes.add(index);
            (*item).id == hipLaunchAttributeID::hipLaunchAttributeCooperative
                && (*item).val.cooperative != 0
        };
        if !(0..count as usize).any(asks) {
            fail!(
                InvalidConfiguration,
                "none of the {count} launch attributes asks for a cooperative launch, which is \
                 all that they can do"
            );
        }
        Ok(Self::Cooperative)
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchConfig {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory for each block.
    pub shared_memory: usize,
    /// How it runs.
    pub mode: LaunchMode,
    /// Threads in the last block along each axis, or zero where that block is whole.
    pub(super) remainder: [u32; 3],
}

impl LaunchConfig {
    /// A launch of `grid` blocks of `block` threads, with `shared_memory` dynamic bytes each.
    pub const fn new(grid: [u32; 3], block: [u32; 3], shared_memory: usize) -> Self {
        Self { grid, block, shared_memory, mode: LaunchMode::InOrder, remainder: [0; 3] }
    }

    /// A launch of exactly `threads` threads. Where `block` does not divide them the last block is
    /// partial, which a kernel allows only if it was compiled for that.
    pub fn of_threads(threads: [u32; 3], block: [u32; 3], shared_memory: usize) -> Self {
        // An empty block is refused at the launch.
        let side = block.map(|side| side.max(1));
        let grid = [0, 1, 2].map(|axis| threads[axis].div_ceil(side[axis]));
        let remainder = [0, 1, 2].map(|axis| threads[axis] % side[axis]);
        Self { remainder, ..Self::new(grid, block, shared_memory) }
    }

    /// The same launch, run in another way.
    #[must_use]
    pub const fn with_mode(self, mode: LaunchMode) -> Self {
        Self { mode, ..self }
    }

    /// Checks it against the device, and returns the threads in a block.
    #[inline(always)]
    pub(super) fn check(&self, device: &DeviceInfo) -> Result<u32> {
        let fits = |axis: usize| {
            let threads = u64::from(self.grid[axis]) * u64::from(self.block[axis]);
            (1..1 << 32).contains(&threads) && self.block[axis] <= device.max_block[axis]
        };
        if fits(0) && fits(1) && fits(2) {
            let threads = self.block[0].saturating_mul(self.block[1]).saturating_mul(self.block[2]);
            let has_room = self.shared_memory <= device.shared_memory_per_block as usize;
            if has_room && threads <= device.max_threads_per_block {
                return Ok(threads);
            }
        }
        self.check_each_limit(device)
    }

    #[cold]
    fn check_each_limit(&self, device: &DeviceInfo) -> Result<u32> {
        let Self { grid, block, shared_memory, remainder, .. } = *self;
        if grid.contains(&0) || block.contains(&0) {
            fail!(InvalidConfiguration, "a grid of {grid:?} blocks of {block:?} threads is empty");
        }
        let threads_along = |axis: usize| {
            let whole = grid[axis] - u32::from(remainder[axis] != 0);
            whole.checked_mul(block[axis])?.checked_add(remainder[axis])
        };
        if (0..3).any(|axis| threads_along(axis).is_none()) {
            fail!(
                InvalidConfiguration,
                "a grid of {grid:?} blocks of {block:?} has 2^32 threads or more along an axis"
            );
        }
        if shared_memory > device.shared_memory_per_block as usize {
            let limit = device.shared_memory_per_block;
            fail!(InvalidValue, "{shared_memory} bytes of shared memory are more than {limit}");
        }
        let threads = block.into_iter().fold(1, u32::saturating_mul);
        let (most, along) = (device.max_threads_per_block, device.max_block);
        if threads > most || (0..3).any(|axis| block[axis] > along[axis]) {
            fail!(
                InvalidConfiguration,
                "a block of {block:?} threads exceeds the device's {along:?}, or {most} in all"
            );
        }
        Ok(threads)
    }

    /// Its block and remainder, where a partial block that is alone on its axis counts as whole.
    #[cold]
    pub(super) fn trimmed(&self) -> [[u32; 3]; 2] {
        let (mut block, mut remainder) = (self.block, self.remainder);
        for axis in 0..3 {
            if self.grid[axis] == 1 && remainder[axis] != 0 {
                block[axis] = block[axis].min(remainder[axis]);
            }
            remainder[axis] %= block[axis];
        }
        [block, remainder]
    }
}
