//! Arrays and textures.
//!
//! An array is plain rows, so the ordinary copy serves it in stream order. ROCr encodes the
//! descriptors, since their bits differ from one processor to the next.

use std::ptr;

use hip_sys::hsa::*;

use super::agent::Agent;
use super::memory::Allocation;
use super::system::call;
use crate::backend::{
    Array, ImageLimits, MemoryKind, Rows, SAMPLER_OFFSET, Texels, Texture, downcast,
};
use crate::error::{Result, fail};
use crate::texture::{AddressMode, ArrayDesc, Channel, Filter, Format, Sampler};

/// The bytes that ROCr keeps at the handle of an image, and of a sampler, for kernels to read.
const IMAGE_BYTES: usize = SAMPLER_OFFSET;
const SAMPLER_BYTES: usize = 32;

pub(super) struct LinearArray {
    memory: Allocation,
    pitch: usize,
    slice: usize,
}

impl Array for LinearArray {}

impl LinearArray {
    pub(super) fn new(agent: Agent, desc: &ArrayDesc) -> Result<Self> {
        let pitch = (desc.width * desc.format.size()).next_multiple_of(ImageLimits::ALIGNMENT);
        let slice = pitch * desc.height.max(1);
        Ok(Self { memory: agent.allocate(MemoryKind::Device, slice)?, pitch, slice })
    }

    /// Its rows, from an origin in bytes, rows and slices.
    pub(super) fn rows(&self, [x, y, z]: [usize; 3]) -> Rows {
        let Self { pitch, slice, .. } = *self;
        let address = self.memory.address() + x + y * pitch + z * slice;
        Rows { kind: MemoryKind::Device, address, pitch, slice }
    }
}

/// A texture object: the two descriptors, which stand alone once they are copied.
pub(super) struct Descriptors(Allocation);

impl Texture for Descriptors {
    fn address(&self) -> usize {
        self.0.address()
    }
}

impl Descriptors {
    pub(super) fn new(agent: Agent, texels: Texels, sampler: &Sampler) -> Result<Self> {
        let (address, pitch, format, width, height) = match texels {
            Texels::Linear { .. } => fail!(NotSupported, "linear memory cannot be sampled"),
            Texels::Array { array, desc, .. } => {
                let rows = downcast::<LinearArray>(array).rows([0; 3]);
                (rows.address, rows.pitch, desc.format, desc.width, desc.height)
            }
            Texels::Pitched { address, pitch, format, width, height } => {
                (address, pitch, format, width, height)
            }
        };
        let (geometry, axes, pitch) = match height {
            0 => (HSA_EXT_IMAGE_GEOMETRY_1D, 1, 0),
            _ => (HSA_EXT_IMAGE_GEOMETRY_2D, 2, pitch),
        };
        let format = image_format(format, sampler);
        let desc =
            hsa_ext_image_descriptor_t { geometry, width, height, format, ..Default::default() };

        let memory = agent.allocate(MemoryKind::Pinned, IMAGE_BYTES + SAMPLER_BYTES)?;
        let (system, gpu) = (agent.system, agent.handle);
        // SAFETY: the core has checked the texels. A handle is the host address of its descriptor,
        // and each of the two has its own part of `memory`.
        unsafe {
            let copy = |handle: u64, offset, size| {
                let descriptor = ptr::with_exposed_provenance(handle as usize);
                memory.as_ptr::<u8>().add(offset).copy_from_nonoverlapping(descriptor, size);
            };
            let (data, mut image) = (ptr::with_exposed_provenance(address), Default::default());
            let (access, linear) = (HSA_ACCESS_PERMISSION_RO, HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR);
            call!(
                system,
                hsa_ext_image_create_with_layout(
                    gpu, &desc, data, access, linear, pitch, 0, &mut image
                )
            )?;
            copy(image.handle, 0, IMAGE_BYTES);
            call!(system, hsa_ext_image_destroy(gpu, image))?;

            let sampler = create_sampler(agent, sampler, axes)?;
            copy(sampler.handle, SAMPLER_OFFSET, SAMPLER_BYTES);
            call!(system, hsa_ext_sampler_destroy(gpu, sampler))?;
        }
        Ok(Self(memory))
    }
}

fn image_format(format: Format, sampler: &Sampler) -> hsa_ext_image_format_t {
    let channel_type = match (format.channel, sampler.normalized_values) {
        (Channel::U8, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8,
        (Channel::U16, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16,
        (Channel::I8, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8,
        (Channel::I16, true) => HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT16,
        (Channel::U8, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8,
        (Channel::U16, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16,
        (Channel::U32, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32,
        (Channel::I8, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT8,
        (Channel::I16, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16,
        (Channel::I32, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
        (Channel::F16, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT,
        (Channel::F32, _) => HSA_EXT_IMAGE_CHANNEL_TYPE_FLOAT,
    };
    let channel_order = match format.channels {
        1 => HSA_EXT_IMAGE_CHANNEL_ORDER_R,
        2 => HSA_EXT_IMAGE_CHANNEL_ORDER_RG,
        _ if sampler.srgb => HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA,
        _ => HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA,
    };
    hsa_ext_image_format_t { channel_type, channel_order }
}

fn create_sampler(agent: Agent, sampler: &Sampler, axes: usize) -> Result<hsa_ext_sampler_t> {
    let coordinate_mode = match sampler.normalized_coordinates {
        true => HSA_EXT_SAMPLER_COORDINATE_MODE_NORMALIZED,
        false => HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED,
    };
    let filter_mode = match sampler.filter {
        Filter::Point => HSA_EXT_SAMPLER_FILTER_MODE_NEAREST,
        Filter::Linear => HSA_EXT_SAMPLER_FILTER_MODE_LINEAR,
    };
    let address_modes = sampler.address.map(|mode| match mode {
        AddressMode::Wrap => HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT,
        AddressMode::Clamp => HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
        AddressMode::Mirror => HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT,
        AddressMode::Border => HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_BORDER,
    });
    let (system, address_mode, mut handle) = (agent.system, address_modes[0], Default::default());
    if address_modes[..axes].iter().all(|&mode| mode == address_mode) {
        let desc = hsa_ext_sampler_descriptor_t { coordinate_mode, filter_mode, address_mode };
        // SAFETY: the pointers are valid for the call.
        unsafe { call!(system, hsa_ext_sampler_create(agent.handle, &desc, &mut handle)) }?;
    } else {
        let Some(create) = system.api.hsa_ext_sampler_create_v2 else {
            let modes = &sampler.address[..axes];
            fail!(
                NotSupported,
                "this ROCr is too old for an address mode for each axis: {modes:?}"
            );
        };
        let desc = hsa_ext_sampler_descriptor_v2_t { coordinate_mode, filter_mode, address_modes };
        // SAFETY: the pointers are valid for the call.
        let status = unsafe { create(agent.handle, &desc, &mut handle) };
        system.result("hsa_ext_sampler_create_v2", status)?;
    }
    Ok(handle)
}
