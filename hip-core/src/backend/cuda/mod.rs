//! NVIDIA GPUs, through the CUDA driver. Their kernels are gfx1100 code, translated to PTX.

/// Calls a driver function in a [`Gpu`]'s context, and turns its status into a `Result`.
macro_rules! call {
    ($gpu:expr, $function:ident($($arg:expr),* $(,)?)) => {
        $gpu.call(stringify!($function), |api| (api.$function)($($arg),*))
    };
}

mod driver;
mod info;
mod kernel;
mod module;
mod queue;
mod release;
mod texture;

use std::ptr::null_mut;

use driver::Gpu;
use hip_sys::cuda::*;
use release::Resource;

use super::{
    Array, Device, DeviceInfo, Image, Marker, MemoryKind, Module, Priority, Queue, Texels, Texture,
};
use crate::error::{Code, Error, Result, fail};
use crate::texture::{ArrayDesc, Sampler};

/// The oldest architecture whose threads can wait for each other within a warp: Volta.
const OLDEST: u32 = 7;

/// Finds the GPUs. None gets a context before it is used.
pub(super) fn open() -> Result<Vec<Box<dyn Device>>> {
    // SAFETY: the library of this name is NVIDIA's driver, whose signatures the table has.
    let api = unsafe { Api::load(LIBRARY) };
    let api = Box::leak(Box::new(api.map_err(|e| Error::new(Code::NoDevice, e.to_string()))?));
    // SAFETY: it takes no pointers.
    let status = unsafe { (api.cuInit)(0) };
    if status == CUDA_ERROR_NO_DEVICE && std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() {
        return Ok(Vec::new());
    }
    driver::check(api, "cuInit", status)?;
    let mut count = 0;
    // SAFETY: it writes one integer.
    driver::check(api, "cuDeviceGetCount", unsafe { (api.cuDeviceGetCount)(&mut count) })?;

    let mut devices: Vec<Box<dyn Device>> = Vec::new();
    for ordinal in 0..count {
        let gpu = Gpu::new(api, ordinal)?;
        if gpu.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? >= OLDEST {
            let info = info::describe(&gpu)?;
            let (gpu, slots) = (Box::leak(Box::new(gpu)), Box::leak(Box::default()));
            devices.push(Box::new(CudaDevice { gpu, info, slots }));
        }
    }
    if devices.is_empty() {
        fail!(
            NoDevice,
            "none of the driver's {count} GPUs has compute capability {OLDEST} or more"
        );
    }
    Ok(devices)
}

struct CudaDevice {
    gpu: &'static Gpu,
    info: DeviceInfo,
    slots: &'static texture::Slots,
}

impl Device for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn check(&self) -> Result<()> {
        self.gpu.check()
    }

    fn available_memory(&self) -> Result<usize> {
        self.gpu.release_if_idle();
        let (mut free, mut total) = (0, 0);
        // SAFETY: it writes the two sizes.
        unsafe { call!(self.gpu, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free)
    }

    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<usize> {
        if kind == MemoryKind::Device {
            return Ok(self.gpu.allocate(size)? as usize);
        }
        let (mut address, flags) =
            (null_mut(), CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
        // SAFETY: it writes one pointer.
        let allocate = || unsafe { call!(self.gpu, cuMemHostAlloc(&mut address, size, flags)) };
        self.gpu.reclaiming(allocate)?;
        Ok(address.expose_provenance())
    }

    unsafe fn free(&self, kind: MemoryKind, address: usize) {
        let resource = match kind {
            MemoryKind::Device => Resource::Memory(address as u64),
            MemoryKind::Pinned => Resource::Pinned(address),
        };
        // SAFETY: the caller vouches that this is an unused allocation of this kind.
        unsafe { self.gpu.release(resource) };
    }

    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(queue::CudaQueue::new(self.gpu, priority)?))
    }

    fn create_marker(&self, timed: bool) -> Result<Box<dyn Marker>> {
        Ok(Box::new(queue::Event::new(self.gpu, timed)?))
    }

    fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        Ok(match image {
            Image::Amdgpu(object) => Box::new(module::AmdModule::load(self.gpu, object)?),
            Image::Nvidia(bytes) => Box::new(module::NativeModule::load(self.gpu, bytes)?),
        })
    }

    fn create_array(&self, desc: &ArrayDesc) -> Result<Box<dyn Array>> {
        Ok(Box::new(texture::CudaArray::new(self.gpu, desc)?))
    }

    fn create_texture(&self, texels: Texels<'_>, sampler: &Sampler) -> Result<Box<dyn Texture>> {
        Ok(Box::new(texture::CudaTexture::new(self.gpu, self.slots, texels, sampler)?))
    }
}
