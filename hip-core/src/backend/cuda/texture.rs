//! Arrays and texture objects, on the GPU's texture units.

use std::ptr::null;

use hip_sys::cuda::*;
use parking_lot::Mutex;

use super::array::{CudaArray, channel_format};
use super::driver::Gpu;
use crate::backend::{Texels, Texture, downcast};
use crate::error::{Result, fail};
use crate::texture::{AddressMode, Channel, Filter, Format, Sampler};

/// What the address of textured memory must be a multiple of. HIP asks for only half as much.
const BASE_ALIGNMENT: usize = 512;

/// Free places for descriptors in device memory. They are never given back, because the driver
/// waits for the whole device before it frees anything.
#[derive(Default)]
pub(super) struct Slots(Mutex<Vec<CUdeviceptr>>);

impl Slots {
    /// AMD's texture objects are 80 bytes, and its library may load all of one.
    const SIZE: usize = 128;
    const PER_ALLOCATION: usize = 256;

    fn take(&self, gpu: &Gpu) -> Result<CUdeviceptr> {
        let mut free = self.0.lock();
        if let Some(slot) = free.pop() {
            return Ok(slot);
        }
        let first = gpu.allocate(Self::SIZE * Self::PER_ALLOCATION)?;
        free.extend((1..Self::PER_ALLOCATION).map(|index| first + (index * Self::SIZE) as u64));
        Ok(first)
    }
}

pub(super) struct CudaTexture {
    gpu: &'static Gpu,
    object: CUtexObject,
    slots: &'static Slots,
    slot: Option<CUdeviceptr>,
}

impl CudaTexture {
    pub(super) fn new(
        gpu: &'static Gpu,
        slots: &'static Slots,
        texels: Texels<'_>,
        sampler: &Sampler,
    ) -> Result<Self> {
        let mut resource = CUDA_RESOURCE_DESC::default();
        let (format, size) = match texels {
            Texels::Linear { .. } => fail!(NotSupported, "linear memory cannot be sampled"),
            Texels::Array { array, desc, .. } => {
                resource.resType = CU_RESOURCE_TYPE_ARRAY;
                resource.res.array.hArray = downcast::<CudaArray>(array).level(0);
                (desc.format, [desc.width, desc.height.max(1)])
            }
            Texels::Pitched { address, pitch, format, width, height } => {
                if !address.is_multiple_of(BASE_ALIGNMENT) {
                    fail!(
                        NotSupported,
                        "this GPU samples from multiples of {BASE_ALIGNMENT} bytes, not {address:#x}"
                    );
                }
                resource.resType = CU_RESOURCE_TYPE_PITCH2D;
                resource.res.pitch2D = CUDA_RESOURCE_DESC_res_pitch2D {
                    devPtr: address as u64,
                    format: channel_format(format),
                    numChannels: format.channels as u32,
                    width,
                    height,
                    pitchInBytes: pitch,
                };
                (format, [width, height])
            }
        };
        let (mut object, desc) = (0, texture_desc(sampler, format));
        // SAFETY: the resource is alive, and it writes one handle.
        unsafe { call!(gpu, cuTexObjectCreate(&mut object, &resource, &desc, null())) }?;
        let mut texture = Self { gpu, object, slots, slot: None };
        let Ok(handle) = u32::try_from(object) else {
            fail!(NotSupported, "the driver's texture handle {object:#x} has more than 32 bits");
        };
        let size = size.map(|texels| texels as u32);
        let words = ptx::texture_descriptor(handle, size, sampler.normalized_coordinates);
        let slot = *texture.slot.insert(slots.take(gpu)?);
        // SAFETY: the slot is free, and larger than the words.
        unsafe { gpu.upload(slot, &words) }?;
        Ok(texture)
    }
}

fn texture_desc(sampler: &Sampler, format: Format) -> CUDA_TEXTURE_DESC {
    let is_float = matches!(format.channel, Channel::F16 | Channel::F32);
    let normalized = sampler.normalized_values && !is_float && format.channel.size() < 4;
    let integers = !is_float && !normalized;
    let srgb = sampler.srgb && normalized && format.channel == Channel::U8 && format.channels == 4;
    let flag = |on: bool, flag| if on { flag } else { 0 };
    CUDA_TEXTURE_DESC {
        addressMode: sampler.address.map(|mode| match mode {
            AddressMode::Wrap if sampler.normalized_coordinates => CU_TR_ADDRESS_MODE_WRAP,
            AddressMode::Mirror if sampler.normalized_coordinates => CU_TR_ADDRESS_MODE_MIRROR,
            AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
            _ => CU_TR_ADDRESS_MODE_CLAMP,
        }),
        filterMode: match sampler.filter {
            Filter::Linear if !integers => CU_TR_FILTER_MODE_LINEAR,
            _ => CU_TR_FILTER_MODE_POINT,
        },
        flags: flag(integers, CU_TRSF_READ_AS_INTEGER)
            | flag(sampler.normalized_coordinates, CU_TRSF_NORMALIZED_COORDINATES)
            | flag(srgb, CU_TRSF_SRGB),
        ..Default::default()
    }
}

impl Texture for CudaTexture {
    fn address(&self) -> usize {
        self.slot.expect("a texture that was made has a slot") as usize
    }
}

impl Drop for CudaTexture {
    fn drop(&mut self) {
        self.slots.0.lock().extend(self.slot);
        // SAFETY: the work that used the texture has retired.
        let _ = unsafe { call!(self.gpu, cuTexObjectDestroy(self.object)) };
    }
}
