//! Finding a device by its place on the bus, or by what it offers.

use hip_sys::{hipDeviceProp_tR0000, hipDeviceProp_tR0600};

use crate::error::{Result, fail};
use crate::{Device, runtime};

/// The properties that a choice considers. Both layouts have them.
macro_rules! figures {
    ($properties:expr) => {
        figures!($properties; major minor totalGlobalMem sharedMemPerBlock maxThreadsPerBlock
            totalConstMem multiProcessorCount maxThreadsPerMultiProcessor memoryClockRate
            memoryBusWidth l2CacheSize regsPerBlock maxSharedMemoryPerMultiProcessor warpSize)
    };
    ($properties:expr; $($field:ident)*) => {{
        let properties = $properties;
        [$(properties.$field as i128),*]
    }};
}

/// The four numbers of `domain:bus:device.function`.
fn parse_bus_id(text: &str) -> Option<[u32; 4]> {
    let (domain, rest) = text.trim().split_once(':')?;
    let (bus, rest) = rest.split_once(':')?;
    let (device, function) = rest.split_once('.')?;
    let hex = |digits| u32::from_str_radix(digits, 16).ok();
    Some([hex(domain)?, hex(bus)?, hex(device)?, hex(function)?])
}

impl Device {
    /// Its PCI address, such as `0000:e3:00.0`.
    pub fn pci_bus_id(self) -> String {
        let [domain, bus, device, function] = self.info().pci;
        format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
    }

    /// The device at a PCI address.
    pub fn from_pci_bus_id(text: &str) -> Result<Self> {
        let Some(address) = parse_bus_id(text) else {
            fail!(InvalidValue, "{text:?} is not of the form domain:bus:device.function");
        };
        match runtime::get()?.devices.iter().map(Self).find(|it| it.info().pci == address) {
            Some(device) => Ok(device),
            None => fail!(InvalidValue, "no device is at {text}"),
        }
    }

    /// The first device that has at least what `wanted` has, or else device 0.
    pub fn choose(wanted: &hipDeviceProp_tR0600) -> Result<Self> {
        Self::first_with(&figures!(wanted))
    }

    /// [`Device::choose`], for the layout before HIP 6.
    pub fn choose_r0000(wanted: &hipDeviceProp_tR0000) -> Result<Self> {
        Self::first_with(&figures!(wanted))
    }

    fn first_with(wanted: &[i128]) -> Result<Self> {
        let suits = |device: &Self| {
            figures!(device.properties()).iter().zip(wanted).all(|(has, wanted)| has >= wanted)
        };
        runtime::get()?.devices.iter().map(Self).find(suits).map_or_else(|| Self::get(0), Ok)
    }
}
