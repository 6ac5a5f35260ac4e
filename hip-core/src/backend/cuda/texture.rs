//! Texture and surface objects, on the GPU's texture units.

use std::ptr::{from_ref, null};
use std::sync::atomic::{AtomicUsize, Ordering};

use hip_sys::cuda::*;
use parking_lot::Mutex;
use ptx::texture::{Kind, Numbers, Object};

use super::array::{CudaArray, channel_format};
use super::driver::Gpu;
use super::sampler::{self, texture_desc, view_format};
use crate::backend::{Texels, Texture, Window, downcast};
use crate::error::{Result, fail};
use crate::texture::{
    AddressMode, ArrayDesc, Channel, Compression, Format, Geometry, Sampler, ViewFormat,
};

/// What the address of textured memory must be a multiple of. HIP asks for only half as much.
const BASE_ALIGNMENT: usize = 512;

/// What a GPU's objects share.
#[derive(Default)]
pub(super) struct Textures {
    /// Free places for descriptors in device memory. They are never given back, because the driver
    /// waits for the whole device before it frees anything.
    slots: Mutex<Vec<CUdeviceptr>>,
    /// How many objects need detours.
    detours: AtomicUsize,
}

impl Textures {
    /// AMD's texture objects are 80 bytes, and its library may load all of one.
    const SLOT_BYTES: usize = 128;
    const SLOTS_PER_ALLOCATION: usize = 256;

    /// Whether a kernel that is launched now may meet an object that needs detours.
    pub(super) fn need_detours(&self) -> bool {
        self.detours.load(Ordering::Relaxed) != 0
    }

    fn take_slot(&self, gpu: &Gpu) -> Result<CUdeviceptr> {
        let mut free = self.slots.lock();
        if let Some(slot) = free.pop() {
            return Ok(slot);
        }
        let first = gpu.allocate(Self::SLOT_BYTES * Self::SLOTS_PER_ALLOCATION)?;
        let others = 1..Self::SLOTS_PER_ALLOCATION;
        free.extend(others.map(|index| first + (index * Self::SLOT_BYTES) as u64));
        Ok(first)
    }
}

/// What the driver makes an object from, and what kernels are told about it, but for its handle.
struct Source {
    resource: CUDA_RESOURCE_DESC,
    view: Option<CUDA_RESOURCE_VIEW_DESC>,
    object: Object,
}

impl Source {
    fn new(kind: Kind, size: [usize; 3]) -> Self {
        let size = size.map(|texels| texels.max(1) as u32);
        let object = Object {
            handle: 0,
            kind,
            size,
            levels: 1,
            is_volume: false,
            normalized_coordinates: false,
        };
        Self { resource: Default::default(), view: None, object }
    }

    fn level(kind: Kind, array: &CudaArray, desc: &ArrayDesc, level: u32) -> Self {
        let mut source = Self::new(kind, desc.level(level).size());
        source.resource.resType = CU_RESOURCE_TYPE_ARRAY;
        source.resource.res.array.hArray = array.level(level);
        source.object.is_volume = desc.geometry() == Geometry::D3;
        source
    }

    fn window(array: &CudaArray, desc: &ArrayDesc, window: &Window) -> Self {
        let (first, count) = (window.levels.start as u32, window.levels.len() as u32);
        let mut source = Self::level(Kind::Sampled, array, desc, first);
        // One level is sampled as a plain array, because a chain has only normalized coordinates.
        // A level of cubes reads wrongly that way, but their coordinates are always normalized.
        let (whole, first) = match array.mipmapped() {
            Some(chain) if count > 1 || desc.geometry().is_cube() => {
                source.resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
                source.resource.res.mipmap.hMipmappedArray = chain;
                (*desc, first)
            }
            _ => (desc.level(first), 0),
        };
        let block = match window.format {
            ViewFormat::Plain(_) => 1,
            ViewFormat::Compressed(_) => Compression::BLOCK,
        };
        let faces = if desc.geometry().is_cube() { 6 } else { 1 };
        let layers = [window.layers.start, window.layers.end].map(|layer| (faces * layer) as u32);
        let object = &mut source.object;
        object.levels = count;
        object.size[..2].iter_mut().for_each(|side| *side *= block as u32);
        let all_layers = object.is_volume || layers == [0, object.size[2]];
        if !object.is_volume {
            object.size[2] = layers[1] - layers[0];
        }
        let is_whole =
            window.format == ViewFormat::Plain(desc.format) && count == whole.levels && all_layers;
        source.view = (!is_whole).then(|| CUDA_RESOURCE_VIEW_DESC {
            format: view_format(window.format),
            width: whole.width * block,
            height: whole.height.max(1) * block,
            depth: whole.depth,
            firstMipmapLevel: first,
            lastMipmapLevel: first + count - 1,
            firstLayer: layers[0],
            // For cubes the driver starts at a face, and counts whole cubes from there.
            lastLayer: layers[0] + window.layers.len() as u32 - 1,
            ..Default::default()
        });
        source
    }

    /// Linear memory from the last aligned address on. `kind` gets the index of the first texel.
    fn buffer(
        address: usize,
        format: Format,
        bytes: usize,
        size: [usize; 3],
        kind: impl FnOnce(u32) -> Kind,
    ) -> Self {
        let skipped = address % BASE_ALIGNMENT;
        let mut source = Self::new(kind((skipped / format.size()) as u32), size);
        source.resource.resType = CU_RESOURCE_TYPE_LINEAR;
        source.resource.res.linear = CUDA_RESOURCE_DESC_res_linear {
            devPtr: (address - skipped) as u64,
            format: channel_format(format),
            numChannels: format.channels as u32,
            sizeInBytes: skipped + bytes,
        };
        source
    }

    fn texture(texels: Texels<'_>, sampler: &Sampler) -> (Self, CUDA_TEXTURE_DESC) {
        let mut sampler = *sampler;
        let (mut source, format) = match texels {
            Texels::Array { array, desc, view } => {
                if desc.geometry().axes() == 1 {
                    // Its one row has no border above and below.
                    sampler.address[1] = AddressMode::Clamp;
                }
                (Self::window(downcast(array), desc, view), view.format)
            }
            Texels::Linear { address, format, texels } => {
                let (bytes, kind) = (texels * format.size(), |first| Kind::Buffer { first });
                let source = Self::buffer(address, format, bytes, [texels, 1, 1], kind);
                (source, ViewFormat::Plain(format))
            }
            Texels::Pitched { address, pitch, format, width, height } => {
                let size = [width, height, 1];
                let source = if address.is_multiple_of(BASE_ALIGNMENT) {
                    let mut source = Self::new(Kind::Sampled, size);
                    source.resource.resType = CU_RESOURCE_TYPE_PITCH2D;
                    source.resource.res.pitch2D = CUDA_RESOURCE_DESC_res_pitch2D {
                        devPtr: address as u64,
                        format: channel_format(format),
                        numChannels: format.channels as u32,
                        width,
                        height,
                        pitchInBytes: pitch,
                    };
                    source
                } else {
                    let bytes = pitch * (height - 1) + width * format.size();
                    let pitch = (pitch / format.size()) as u32;
                    let rows = |first| Kind::Rows(sampler::rows(&sampler, format, first, pitch));
                    Self::buffer(address, format, bytes, size, rows)
                };
                (source, ViewFormat::Plain(format))
            }
        };
        source.object.normalized_coordinates = sampler.normalized_coordinates;
        if source.resource.resType == CU_RESOURCE_TYPE_LINEAR {
            let Sampler { normalized_values, srgb, .. } = sampler;
            sampler =
                Sampler { normalized_values, srgb, level_clamp: [0.0; 2], ..Sampler::default() };
        }
        (source, texture_desc(&sampler, format))
    }
}

/// The driver's texture or surface object, and the descriptors that hold it.
pub(super) struct CudaObject {
    gpu: &'static Gpu,
    handle: u64,
    object: Object,
    slot: Option<CUdeviceptr>,
}

impl CudaObject {
    pub(super) fn texture(
        gpu: &'static Gpu,
        texels: Texels<'_>,
        sampler: &Sampler,
    ) -> Result<Self> {
        let (Source { resource, view, object }, desc) = Source::texture(texels, sampler);
        let (mut handle, view) = (0, view.as_ref().map_or(null(), from_ref));
        // SAFETY: the resource is alive. It reads the descriptions, and writes one handle.
        unsafe { call!(gpu, cuTexObjectCreate(&mut handle, &resource, &desc, view)) }?;
        Self::publish(gpu, handle, object)
    }

    pub(super) fn surface(
        gpu: &'static Gpu,
        array: &CudaArray,
        desc: &ArrayDesc,
        level: u32,
    ) -> Result<Self> {
        let Format { channel, channels } = desc.format;
        let numbers = match channel {
            Channel::U8 | Channel::U16 | Channel::U32 => Numbers::Unsigned,
            Channel::I8 | Channel::I16 | Channel::I32 => Numbers::Signed,
            Channel::F16 | Channel::F32 => Numbers::Float,
        };
        let kind =
            Kind::Surface { numbers, bytes: channel.size() as u32, channels: channels as u32 };
        let (Source { resource, object, .. }, mut handle) =
            (Source::level(kind, array, desc, level), 0);
        // SAFETY: the array is alive. It reads the description, and writes one handle.
        unsafe { call!(gpu, cuSurfObjectCreate(&mut handle, &resource)) }?;
        Self::publish(gpu, handle, object)
    }

    /// Takes over a new handle, and writes its descriptors to the device.
    fn publish(gpu: &'static Gpu, handle: u64, object: Object) -> Result<Self> {
        gpu.textures.detours.fetch_add(object.needs_detours().into(), Ordering::Relaxed);
        let mut made = Self { gpu, handle, object, slot: None };
        let Ok(handle) = u32::try_from(handle) else {
            fail!(NotSupported, "the driver's handle {handle:#x} has more than 32 bits");
        };
        let slot = *made.slot.insert(gpu.textures.take_slot(gpu)?);
        // SAFETY: the slot is free, and larger than the words.
        unsafe { gpu.upload(slot, &Object { handle, ..object }.words()) }?;
        Ok(made)
    }
}

impl Texture for CudaObject {
    fn address(&self) -> usize {
        self.slot.expect("an object that was made has a slot") as usize
    }
}

impl Drop for CudaObject {
    fn drop(&mut self) {
        let Textures { slots, detours } = &self.gpu.textures;
        slots.lock().extend(self.slot);
        detours.fetch_sub(self.object.needs_detours().into(), Ordering::Relaxed);
        // SAFETY: the work that used the object has retired.
        let _ = unsafe {
            match self.object.kind {
                Kind::Surface { .. } => call!(self.gpu, cuSurfObjectDestroy(self.handle)),
                _ => call!(self.gpu, cuTexObjectDestroy(self.handle)),
            }
        };
    }
}
