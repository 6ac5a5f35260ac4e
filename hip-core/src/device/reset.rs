//! `hipDeviceReset`, and the recovery from a fault that it brings.

use crate::backend::MemoryKind;
use crate::{Device, Result, memory, module, retire, stream, texture};

impl Device {
    /// Waits for its work, ends everything on it that C owns, and restores its flags. The program's
    /// own device variables start again from their first values. Objects that Rust owns live on.
    ///
    /// It first calls [`Device::recover`]. If that fails, it releases what it can and reports why.
    ///
    /// # Safety
    /// As for [`Device::recover`], and nothing uses the memory that C owned, or that kernels had from
    /// `malloc`, any more.
    pub unsafe fn reset(self) -> Result<()> {
        crate::check_process()?;
        let finished = match self.wait_until_idle() {
            // SAFETY: the caller's promise covers it.
            Err(_) if self.check().is_err() => unsafe { self.recover() },
            finished => finished,
        };
        self.0.streams.forget_failures();
        stream::release_all(self);
        texture::release_all(self);
        memory::release_all(self);
        module::release_all(self);
        if finished.is_ok() {
            self.0.services.reset();
        }
        self.0.staging.release_idle();
        retire::sweep();
        for kind in [MemoryKind::Device, MemoryKind::Pinned] {
            self.heap(kind).release_unused(self);
        }
        self.0.settings.restore();
        finished
    }

    /// Clears its fault, if it has one and the driver can go on.
    ///
    /// The work that it had not finished is dropped, and from then on counts as done. Every object
    /// lives on, and memory holds whatever that work left in it.
    ///
    /// # Safety
    /// No later kernel relies, for its own safety, on what the dropped work would have written. If
    /// that work copied between host memory and another device, the host leaves that memory alone
    /// until it has waited for that device.
    pub unsafe fn recover(self) -> Result<()> {
        crate::check_process()?;
        let _alone = self.0.recovering.lock();
        if self.check().is_ok() {
            return Ok(());
        }
        // A parked command is dropped only for as long as the fault lasts.
        self.0.streams.busy().iter().try_for_each(|stream| stream.wait_for_backlog())?;
        self.0.driver.recover(&|| self.0.services.rewind())?;
        self.0.streams.forget_failures();
        self.wait_until_idle()
    }
}
