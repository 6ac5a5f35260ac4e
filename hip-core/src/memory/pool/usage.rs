//! The counters of a pool, and of a device's graph memory.

use hip_sys::MemPoolAttr;

use crate::error::{Result, fail};

/// A number of bytes, and the most that it has been.
#[derive(Clone, Copy, Default)]
pub(super) struct Level {
    pub(super) now: usize,
    high: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// What is allocated.
    pub(super) used: Level,
    /// What has been taken from the device.
    pub(super) reserved: Level,
}

impl Usage {
    /// Raises the high marks. Only an allocation that has succeeded does.
    pub(super) fn note_peak(&mut self) {
        self.used.high = self.used.high.max(self.used.now);
        self.reserved.high = self.reserved.high.max(self.reserved_now());
    }

    pub(super) fn forget_peak(&mut self) {
        (self.used.high, self.reserved.high) = (0, 0);
    }

    /// Under `HIP_CHECK` a pool has no chunks, and holds only what is allocated.
    fn reserved_now(&self) -> usize {
        self.reserved.now.max(self.used.now)
    }

    pub(super) fn get(&self, counter: MemPoolAttr) -> Result<u64> {
        Ok(match counter {
            MemPoolAttr::UsedMemCurrent => self.used.now,
            MemPoolAttr::UsedMemHigh => self.used.high,
            MemPoolAttr::ReservedMemCurrent => self.reserved_now(),
            MemPoolAttr::ReservedMemHigh => self.reserved.high,
            _ => fail!(InvalidValue, "{counter:?} is not a counter of memory"),
        } as u64)
    }

    pub(super) fn set(&mut self, counter: MemPoolAttr, value: u64) -> Result<()> {
        let level = match counter {
            MemPoolAttr::UsedMemHigh => &mut self.used,
            MemPoolAttr::ReservedMemHigh => &mut self.reserved,
            _ => fail!(InvalidValue, "{counter:?} can only be read"),
        };
        if value != 0 {
            fail!(InvalidValue, "{counter:?} can be set only to 0, not to {value}");
        }
        level.high = 0;
        Ok(())
    }
}
