//! AMD GPUs and the software GPU, through ROCr's function table.
//!
//! Nothing here depends on which of the two is behind the table.

mod agent;
mod array;
mod batch;
mod blit;
mod cooperative;
mod doorbell;
mod executable;
mod hardware;
mod health;
mod image;
mod link;
mod managed;
mod mapper;
mod memory;
mod occupancy;
mod packet;
mod queue;
mod recovery;
mod ring;
mod rings;
mod sharer;
mod signal;
mod sparse;
mod system;

use std::fs::File;

use agent::Agent;
use hip_sys::hsa::{self, Api};
use parking_lot::Mutex;
use system::System;

use super::{Array, Device, DeviceInfo, Doorbell, Image, Module};
use super::{Link, NativeDevice, Texels, Texture, downcast};
use crate::error::{Code, Error, Result, fail};
use crate::once::OnceOk;
use crate::texture::{ArrayDesc, Sampler};

/// Opens the GPUs of the system's ROCr.
pub(super) fn open_system() -> Result<Vec<Box<dyn Device>>> {
    // SAFETY: this is ROCr's own library name, and ROCr is made to be loaded at run time.
    let api = unsafe { Api::load(hsa::LIBRARY) };
    let api = api.map_err(|error| Error::new(Code::NoDevice, error.to_string()))?;
    // ROCr reports a missing or forbidden kernel driver only as a lack of resources.
    let devices = open(api).map_err(|error| match File::open("/dev/kfd") {
        Err(cause) if error.message().starts_with("hsa_init") => {
            Error::new(Code::NoDevice, format!("ROCr cannot open /dev/kfd: {cause}"))
        }
        _ => error,
    })?;
    // ROCr starts only where the kernel has a GPU driver, so here the variable hides real GPUs.
    if devices.is_empty() && std::env::var_os("ROCR_VISIBLE_DEVICES").is_none() {
        fail!(NoDevice, "ROCr reports no GPU");
    }
    Ok(devices)
}

/// Opens the GPUs behind a function table.
pub(super) fn open(api: Api) -> Result<Vec<Box<dyn Device>>> {
    let open = |system: &'static System| -> Result<Box<dyn Device>> {
        let agent = Agent::new(system, system.gpu)?;
        let gpu: &'static Gpu = Box::leak(Box::new(Gpu {
            info: agent.describe()?,
            agent,
            sharing: Mutex::default(),
            rings: Default::default(),
            blitter: OnceOk::default(),
            cooperative: Mutex::default(),
            halt: Mutex::default(),
        }));
        Ok(Box::new(gpu))
    };
    System::start(api)?.into_iter().map(open).collect()
}

/// One GPU agent and what its queues share.
struct Gpu {
    agent: Agent,
    info: DeviceInfo,
    sharing: Mutex<memory::Sharing>,
    rings: rings::Rings,
    /// Loaded by the first copy or fill that needs it.
    blitter: OnceOk<blit::Blitter>,
    /// Made by the first cooperative launch.
    cooperative: Mutex<Option<ring::Ring>>,
    /// Held while the GPU is halted or recovered. Locked before any ring.
    halt: Mutex<Option<recovery::Halt>>,
}

impl Device for &'static Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn native(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::Hsa { agent: self.agent.handle.handle })
    }

    fn link(&self, owner: &dyn Device) -> Result<Link> {
        self.agent.link(downcast::<Self>(owner).agent.pools.device)
    }

    fn scratch_limits(&self) -> Option<[usize; 2]> {
        let names = [
            hsa::HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT,
            hsa::HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX,
        ];
        Some(names.map(|name| self.agent.get(name).unwrap_or(0)))
    }

    fn set_scratch_limit(&self, bytes: usize) -> Result<()> {
        let set = self.agent.system.api.hsa_amd_agent_set_async_scratch_limit;
        // SAFETY: the agent is ROCr's.
        if set.is_none_or(|set| unsafe { set(self.agent.handle, bytes) } != hsa::HSA_STATUS_SUCCESS)
        {
            fail!(InvalidValue, "the device does not take a scratch limit of {bytes} bytes");
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        self.agent.system.check()
    }

    fn halt(&self) -> bool {
        let mut halt = self.halt.lock();
        self.check().is_err() && self.end_work(&mut halt)
    }

    fn stop(&self, cause: Error) {
        self.agent.system.stop(cause, true);
    }

    fn recover(&self, while_stopped: &dyn Fn()) -> Result<()> {
        self.restart(while_stopped)
    }

    fn doorbell(&self) -> Result<&'static dyn Doorbell> {
        Ok(Box::leak(Box::new(doorbell::SignalDoorbell::new(self)?)))
    }

    fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        match image {
            Image::Amdgpu(object) => {
                Ok(Box::new(executable::Executable::load(self.agent, object)?))
            }
            Image::Nvidia(bytes) => {
                fail!(InvalidImage, "ROCr cannot load {} bytes of NVIDIA code", bytes.len())
            }
        }
    }

    fn create_array(&self, desc: &ArrayDesc) -> Result<Box<dyn Array>> {
        Ok(Box::new(array::LinearArray::new(self, desc)?))
    }

    fn create_texture(&self, texels: Texels<'_>, sampler: &Sampler) -> Result<Box<dyn Texture>> {
        Ok(Box::new(image::Descriptors::texture(self.agent, texels, sampler)?))
    }

    fn create_surface(
        &self,
        array: &dyn Array,
        desc: &ArrayDesc,
        level: usize,
    ) -> Result<Box<dyn Texture>> {
        Ok(Box::new(image::Descriptors::surface(self.agent, array, desc, level)?))
    }
}
