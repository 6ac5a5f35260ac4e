//! NVIDIA GPUs, through the CUDA driver. Their kernels are gfx1100 code, translated to PTX.

/// Calls a driver function in a [`Gpu`]'s context, and turns its status into a `Result`.
macro_rules! call {
    ($gpu:expr, $function:ident($($arg:expr),* $(,)?)) => {
        $gpu.call(stringify!($function), |api| (api.$function)($($arg),*))
    };
}

mod array;
mod batch;
mod cache;
mod cooperative;
mod copy;
mod doorbell;
mod driver;
mod info;
mod kernel;
mod link;
mod mapper;
mod memory;
mod module;
mod queue;
mod release;
mod sampler;
mod sharer;
mod sparse;
mod texture;
mod translated;

use driver::Gpu;
use hip_sys::cuda::*;

use super::{
    Array, Device, DeviceInfo, Doorbell, Image, Link, Module, NativeDevice, Texels, Texture,
    downcast,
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
            devices.push(Box::new(CudaDevice { gpu: Box::leak(Box::new(gpu)), info }));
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
}

impl Device for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn native(&self) -> Result<NativeDevice> {
        Ok(NativeDevice::Cuda { device: self.gpu.device, context: self.gpu.context()?.cast() })
    }

    fn link(&self, owner: &dyn Device) -> Result<Link> {
        info::link(self.gpu, downcast::<Self>(owner).gpu)
    }

    fn check(&self) -> Result<()> {
        self.gpu.check()
    }

    /// NVIDIA documents each of the errors that stick as lasting until the process ends.
    fn recover(&self, _: &dyn Fn()) -> Result<()> {
        self.check().map_err(|fault| fault.for_good("the CUDA driver"))
    }

    fn doorbell(&self) -> Result<&'static dyn Doorbell> {
        Ok(doorbell::PolledDoorbell::start(self)?)
    }

    fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        Ok(match image {
            Image::Amdgpu(object) => Box::new(module::AmdModule::load(self.gpu, object)?),
            Image::Nvidia(bytes) => Box::new(module::NativeModule::load(self.gpu, bytes)?),
        })
    }

    fn link_images(&self, inputs: &[(hip_sys::JitInputType, Vec<u8>)]) -> Result<Vec<u8>> {
        link::link(self.gpu, inputs)
    }

    fn create_array(&self, desc: &ArrayDesc) -> Result<Box<dyn Array>> {
        Ok(Box::new(array::CudaArray::new(self.gpu, desc)?))
    }

    fn create_texture(&self, texels: Texels<'_>, sampler: &Sampler) -> Result<Box<dyn Texture>> {
        Ok(Box::new(texture::CudaObject::texture(self.gpu, texels, sampler)?))
    }

    fn create_surface(
        &self,
        array: &dyn Array,
        desc: &ArrayDesc,
        level: usize,
    ) -> Result<Box<dyn Texture>> {
        Ok(Box::new(texture::CudaObject::surface(self.gpu, downcast(array), desc, level as u32)?))
    }
}
