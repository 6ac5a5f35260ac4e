//! How much memory is in use, according to the device and to Linux.

use std::{fmt, fs};

use anyhow::{Context, Result};
use hip::Device;

pub(crate) const MEGABYTE: f64 = 1e6;

/// Bytes of memory.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    /// Of the device's, as `hipMemGetInfo` counts. On a GPU, that includes other processes'.
    pub(crate) device: usize,
    /// Of the host's, that this process has resident.
    resident: usize,
    /// The most that has been resident so far.
    pub(crate) peak: usize,
}

impl Usage {
    pub(crate) fn now(device: Device) -> Result<Self> {
        let status = fs::read_to_string("/proc/self/status")?;
        let bytes = |name: &str| -> Result<usize> {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            let value = value.with_context(|| format!("Linux reports no {name}"))?;
            Ok(value.trim_end_matches("kB").trim().parse::<usize>()? << 10)
        };
        let device = device.total_memory() - device.free_memory()?;
        Ok(Self { device, resident: bytes("VmRSS:")?, peak: bytes("VmHWM:")? })
    }

    pub(crate) fn beyond(self, earlier: Self) -> Self {
        Self {
            device: self.device.saturating_sub(earlier.device),
            resident: self.resident.saturating_sub(earlier.resident),
            peak: self.peak.saturating_sub(earlier.resident),
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [device, peak] = [self.device, self.peak].map(|bytes| bytes as f64 / MEGABYTE);
        write!(f, "{device:.1} MB on the device, and a peak of {peak:.1} MB resident on the host")
    }
}
