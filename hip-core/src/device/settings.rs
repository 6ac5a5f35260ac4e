//! What a program can set on a device, and resetting it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use hip_sys::{DeviceFlags, Limit, hipDeviceScheduleMask, hipLimit_t};

use crate::Device;
use crate::error::{Result, fail};

const DEFAULT_FLAGS: DeviceFlags = DeviceFlags::SCHEDULE_SPIN;

pub(super) struct Settings {
    flags: AtomicU32,
    stack: AtomicU32,
    heap: AtomicUsize,
    used: AtomicBool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            flags: DEFAULT_FLAGS.bits().into(),
            stack: 1024.into(),
            heap: (8 << 20).into(),
            used: false.into(),
        }
    }
}

impl Settings {
    pub(super) fn keep_flags(&self, flags: u32) {
        self.flags.store(flags, Relaxed);
    }

    /// Undoes what a reset undoes. Limits stay.
    pub(super) fn restore(&self) {
        self.keep_flags(DEFAULT_FLAGS.bits());
        self.used.store(false, Relaxed);
    }
}

/// A value below the end of the enum is a limit that HIP may have one day. C compares it as an `int`.
fn known(limit: hipLimit_t) -> Result<Limit> {
    if limit.name().is_none() && limit.0.cast_signed() < hipLimit_t::hipLimitRange.0.cast_signed() {
        fail!(UnsupportedLimit, "there is no limit {}", limit.0.cast_signed());
    }
    Ok(limit.try_into()?)
}

impl Device {
    /// How the program has asked to wait for it.
    pub fn flags(self) -> DeviceFlags {
        DeviceFlags::from_bits_truncate(self.0.settings.flags.load(Relaxed))
    }

    /// Sets its flags. Only the way of waiting is kept, because the others always hold.
    pub fn set_flags(self, flags: u32) -> Result<()> {
        let schedule = flags & hipDeviceScheduleMask;
        if DeviceFlags::from_bits(flags).is_none() || schedule.count_ones() > 1 {
            fail!(InvalidValue, "the flags {flags:#x} have unknown bits, or two ways of waiting");
        }
        self.0.settings.keep_flags(schedule);
        Ok(())
    }

    pub(crate) fn note_use(self) {
        if !self.0.settings.used.load(Relaxed) {
            self.0.settings.used.store(true, Relaxed);
        }
    }

    /// Whether it has had memory allocated since it was last reset, or has work.
    pub fn is_active(self) -> bool {
        self.0.settings.used.load(Relaxed) || self.pending().next().is_some()
    }

    /// Bytes of stack for each thread of a kernel whose needs the compiler could not bound.
    #[inline]
    pub fn stack_size(self) -> u32 {
        self.0.settings.stack.load(Relaxed)
    }

    /// The bytes to reserve for kernels' `malloc`.
    pub fn heap_size(self) -> usize {
        self.0.settings.heap.load(Relaxed)
    }

    /// One of its limits, in bytes.
    pub fn limit(self, limit: hipLimit_t) -> Result<usize> {
        Ok(match (known(limit)?, self.0.driver.scratch_limits()) {
            (Limit::StackSize, _) => self.stack_size() as usize,
            (Limit::MallocHeapSize, _) => self.heap_size(),
            (Limit::ScratchMin, Some(_)) => 0,
            (Limit::ScratchCurrent, Some([current, _])) => current,
            (Limit::ScratchMax, Some([_, most])) => most,
            _ => fail!(UnsupportedLimit, "{self:?} has no {limit:?}"),
        })
    }

    /// Sets a limit for the launches that follow.
    pub fn set_limit(self, limit: hipLimit_t, bytes: usize) -> Result<()> {
        let (settings, info) = (&self.0.settings, self.info());
        let at_most = |most: usize| {
            if bytes > most {
                fail!(InvalidValue, "{limit:?} can be {most} bytes at most, not {bytes}");
            }
            Ok(bytes)
        };
        match known(limit)? {
            Limit::StackSize => {
                let stack = at_most(info.max_stack as usize)?.next_multiple_of(16);
                settings.stack.store(stack as u32, Relaxed);
            }
            Limit::MallocHeapSize => settings.heap.store(at_most(info.memory - 1)?, Relaxed),
            Limit::ScratchCurrent => self.0.driver.set_scratch_limit(bytes)?,
            _ => fail!(UnsupportedLimit, "{limit:?} cannot be set"),
        }
        Ok(())
    }
}
