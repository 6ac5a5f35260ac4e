//! A back end's batch, with all that a stream needs to replay it.

use std::sync::Arc;

use crate::backend::{Batch, Command, Entry};
use crate::config::CONFIG;
use crate::retire::Deferred;
use crate::services::Attendance;
use crate::{Device, LaunchMode, Result, trace};

/// Commands of one device that are ready to run as one.
pub(crate) struct Prepared {
    device: Device,
    batch: Deferred<Box<dyn Batch>>,
    /// The device's stack size, which is built into its launches.
    stack: u32,
    pub(super) services: Attendance,
    /// What keeps its kernels and arrays from release.
    owners: Box<dyn Send + Sync>,
}

impl Prepared {
    /// Whether `command` can be among them. The timeline and the switches that make the host wait
    /// need to see each command.
    pub(crate) fn can_hold(device: Device, command: &Command) -> bool {
        let is_plain = match command {
            Command::Launch(launch) => {
                launch.manner.mode == LaunchMode::InOrder
                    && launch.signature.is_none_or(|it| it.needs().printf.is_none())
            }
            Command::Copy(_) | Command::Fill(_) => true,
            _ => false,
        };
        let is_watched =
            trace::has_timeline() || CONFIG.host_kernel_dependency || CONFIG.host_copy_dependency;
        is_plain && !is_watched && device.0.driver.can_batch(command)
    }

    /// Puts `entries` in `slot`, and returns whether that took a new batch. Replays that a stream
    /// already has are not affected.
    ///
    /// # Safety
    /// Each command obeys the back ends' contract, and [`Prepared::can_hold`] accepts it. There is
    /// at least one, and `owners` keeps what they name.
    pub(crate) unsafe fn set(
        slot: &mut Option<Arc<Self>>,
        device: Device,
        entries: &mut [Entry],
        owners: Box<dyn Send + Sync>,
    ) -> Result<bool> {
        let (stack, mut services) = (device.stack_size(), Attendance::default());
        for entry in &mut *entries {
            if let Some(Command::Launch(launch)) = &mut entry.command {
                services.provide(device, launch)?;
            }
        }
        // A parked replay holds a reference, and has yet to reach the driver.
        if let Some(old) = slot.as_mut().and_then(Arc::get_mut)
            && old.device == device
            // SAFETY: the caller vouches for the commands.
            && unsafe { old.batch.update(entries) }?
        {
            (old.stack, old.services, old.owners) = (stack, services, owners);
            return Ok(false);
        }
        // SAFETY: the caller vouches for the commands.
        let batch = Deferred::new(unsafe { device.0.driver.prepare(entries) }?);
        *slot = Some(Arc::new(Self { device, batch, stack, services, owners }));
        Ok(true)
    }

    pub(crate) fn device(&self) -> Device {
        self.device
    }

    pub(crate) fn batch(&self) -> &dyn Batch {
        &**self.batch
    }

    /// Whether it still does what its commands would if they were submitted now.
    pub(crate) fn is_current(&self) -> bool {
        self.stack == self.device.stack_size()
            && self.services.is_current(self.device)
            && self.batch.is_current()
    }
}
