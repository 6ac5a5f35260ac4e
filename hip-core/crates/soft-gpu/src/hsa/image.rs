//! Images and samplers.

use std::ffi::c_void;
use std::sync::Arc;

use hip_sys::hsa::*;
use soft_image::{ImageExtension, TextureInfo};

use super::copy::copy;
use super::entry::{Array, In, Out, entry, require};
use super::sparse::{bind_tiles, free_tiles, reserve_tiles};
use crate::Result;
use crate::image::{self, Descriptor, ImageObject, Shape};
use crate::runtime::{Agent, Device, Runtime};
use crate::transfer::{Engine, Extent, Mover, Place};

/// The table of HSA's image extension.
pub const IMAGE_API: hsa_ext_images_1_pfn_t = hsa_ext_images_1_pfn_t {
    hsa_ext_image_get_capability: Some(hsa_ext_image_get_capability),
    hsa_ext_image_data_get_info: Some(hsa_ext_image_data_get_info),
    hsa_ext_image_create: Some(hsa_ext_image_create),
    hsa_ext_image_destroy: Some(hsa_ext_image_destroy),
    hsa_ext_image_copy: Some(hsa_ext_image_copy),
    hsa_ext_image_import: Some(hsa_ext_image_import),
    hsa_ext_image_export: Some(hsa_ext_image_export),
    hsa_ext_image_clear: Some(hsa_ext_image_clear),
    hsa_ext_sampler_create: Some(hsa_ext_sampler_create),
    hsa_ext_sampler_destroy: Some(hsa_ext_sampler_destroy),
    hsa_ext_image_get_capability_with_layout: Some(hsa_ext_image_get_capability_with_layout),
    hsa_ext_image_data_get_info_with_layout: Some(hsa_ext_image_data_get_info_with_layout),
    hsa_ext_image_create_with_layout: Some(hsa_ext_image_create_with_layout),
    hsa_ext_sampler_create_v2: Some(hsa_ext_sampler_create_v2),
};

pub(super) const EXTENSION: ImageExtension =
    ImageExtension { describe, reserve_tiles, free_tiles, bind_tiles };

type Description = In<hsa_ext_image_descriptor_t>;

fn opaque(description: &Description, access: u32) -> Result<Shape> {
    require((HSA_ACCESS_PERMISSION_RO..=HSA_ACCESS_PERMISSION_RW).contains(&access))?;
    Shape::new(&description.0)
}

fn linear(description: &Description, access: u32, layout: u32, pitch: [usize; 2]) -> Result<Shape> {
    require(layout == HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR)?;
    let shape = opaque(description, access)?;
    // On gfx11, ROCr 6.3 gives this for a volume whatever its pitches, and 7.2 fails an assertion.
    if description.0.geometry == HSA_EXT_IMAGE_GEOMETRY_3D {
        return Err(HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED);
    }
    shape.with_pitches(pitch[0], pitch[1])
}

fn capability(agent: Agent, geometry: u32, format: hsa_ext_image_format_t) -> Result<u32> {
    require(geometry <= HSA_EXT_IMAGE_GEOMETRY_2DADEPTH)?;
    Ok(agent.device().map_or(0, |_| image::capability(format, geometry)))
}

fn create_image(
    runtime: &'static Runtime,
    device: &'static Device,
    shape: Shape,
    data: *const c_void,
) -> Result<hsa_ext_image_t> {
    let image = ImageObject::new(&runtime.memory, device, shape, data as u64)?;
    Ok(hsa_ext_image_t { handle: runtime.images.insert(image.descriptor.handle(), image) })
}

fn create_sampler(
    runtime: &'static Runtime,
    device: &'static Device,
    description: &hsa_ext_sampler_descriptor_v2_t,
) -> Result<hsa_ext_sampler_t> {
    let sampler = Descriptor::sampler(&runtime.memory, device, description)?;
    Ok(hsa_ext_sampler_t { handle: runtime.samplers.insert(sampler.handle(), sampler) })
}

fn find(runtime: &Runtime, image: hsa_ext_image_t) -> Result<Arc<ImageObject>> {
    runtime.images.get(image.handle).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)
}

/// The program's memory for a box of an image. A pitch that is too small means no padding.
fn rows(image: &ImageObject, address: u64, [row, slice]: [usize; 2], extent: Extent) -> Place {
    let row = if image.has_layers_as_rows() { row.max(slice) } else { row };
    let row_pitch = extent[0].max(row as u64);
    Place { address, row_pitch, slice_pitch: row_pitch.saturating_mul(extent[1]).max(slice as u64) }
}

fn transfer(runtime: &'static Runtime, to: Place, from: Place, extent: Extent) -> Result<()> {
    Engine::run(runtime, copy(runtime, Mover::Runtime, to, from, extent)?)
}

entry! {
    fn describe(_, _device: &'static Device, texture: In<TextureInfo>, out: Out<[u32; 20]>) {
        out.set(image::describe(&texture.0)?)
    }

    fn hsa_ext_image_get_capability(
        _, agent: Agent, geometry: u32, format: In<hsa_ext_image_format_t>, out: Out<u32>,
    ) {
        out.set(capability(agent, geometry, format.0)?)
    }

    fn hsa_ext_image_get_capability_with_layout(
        _, agent: Agent, geometry: u32, format: In<hsa_ext_image_format_t>, layout: u32,
        out: Out<u32>,
    ) {
        require(layout == HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR)?;
        out.set(capability(agent, geometry, format.0)?)
    }

    fn hsa_ext_image_data_get_info(
        _, _device: &'static Device, description: Description, access: u32,
        out: Out<hsa_ext_image_data_info_t>,
    ) {
        out.set(opaque(&description, access)?.info())
    }

    fn hsa_ext_image_data_get_info_with_layout(
        _, _device: &'static Device, description: Description, access: u32, layout: u32,
        row_pitch: usize, slice_pitch: usize, out: Out<hsa_ext_image_data_info_t>,
    ) {
        out.set(linear(&description, access, layout, [row_pitch, slice_pitch])?.info())
    }

    fn hsa_ext_image_create(
        runtime, device: &'static Device, description: Description, data: *const c_void,
        access: u32, out: Out<hsa_ext_image_t>,
    ) {
        out.set(create_image(runtime, device, opaque(&description, access)?, data)?)
    }

    fn hsa_ext_image_create_with_layout(
        runtime, device: &'static Device, description: Description, data: *const c_void,
        access: u32, layout: u32, row_pitch: usize, slice_pitch: usize, out: Out<hsa_ext_image_t>,
    ) {
        let shape = linear(&description, access, layout, [row_pitch, slice_pitch])?;
        out.set(create_image(runtime, device, shape, data)?)
    }

    fn hsa_ext_image_destroy(runtime, device: &'static Device, image: hsa_ext_image_t) {
        require(runtime.images.get(image.handle).is_some_and(|i| i.descriptor.device == device))?;
        require(runtime.images.remove(image.handle).is_some())
    }

    fn hsa_ext_image_import(
        runtime, _device: &'static Device, from: *const c_void, row_pitch: usize,
        slice_pitch: usize, image: hsa_ext_image_t, region: In<hsa_ext_image_region_t>,
    ) {
        let image = find(runtime, image)?;
        let (to, extent) = image.locate(&region.0)?;
        transfer(runtime, to, rows(&image, from as u64, [row_pitch, slice_pitch], extent), extent)
    }

    fn hsa_ext_image_export(
        runtime, _device: &'static Device, image: hsa_ext_image_t, to: *mut c_void,
        row_pitch: usize, slice_pitch: usize, region: In<hsa_ext_image_region_t>,
    ) {
        let image = find(runtime, image)?;
        let (from, extent) = image.locate(&region.0)?;
        transfer(runtime, rows(&image, to as u64, [row_pitch, slice_pitch], extent), from, extent)
    }

    fn hsa_ext_image_copy(
        runtime, _device: &'static Device, source: hsa_ext_image_t, source_offset: In<hsa_dim3_t>,
        target: hsa_ext_image_t, target_offset: In<hsa_dim3_t>, range: In<hsa_dim3_t>,
    ) {
        let (source, target) = (find(runtime, source)?, find(runtime, target)?);
        require(source.descriptor.device == target.descriptor.device)?;
        let region = |offset| hsa_ext_image_region_t { offset, range: range.0 };
        let (from, extent) = source.locate(&region(source_offset.0))?;
        let (to, _) = target.locate(&region(target_offset.0))?;
        let Some(convert) = source.conversion(&target)? else {
            return transfer(runtime, to, from, extent);
        };
        let mut texels = vec![[0u8; 4]; extent.iter().product::<u64>() as usize / 4];
        transfer(runtime, rows(&source, texels.as_mut_ptr() as u64, [0; 2], extent), from, extent)?;
        let table: [u8; 256] = std::array::from_fn(|byte| convert(byte as u8));
        for byte in texels.iter_mut().flat_map(|texel| &mut texel[..3]) {
            *byte = table[usize::from(*byte)];
        }
        transfer(runtime, to, rows(&source, texels.as_ptr() as u64, [0; 2], extent), extent)
    }

    fn hsa_ext_image_clear(
        runtime, _device: &'static Device, image: hsa_ext_image_t, data: *const c_void,
        region: In<hsa_ext_image_region_t>,
    ) {
        let image = find(runtime, image)?;
        let (to, extent) = image.locate(&region.0)?;
        let given = Array::from(data.cast::<u32>().cast_mut());
        let given = given.get(if image.is_depth() { 1 } else { 4 })?;
        let texel = image.texel(std::array::from_fn(|index| given[index % given.len()]));
        // With no pitch, this one row is the source of them all.
        let row = texel.repeat(region.0.range.x as usize);
        transfer(runtime, to, Place::at(row.as_ptr() as u64), extent)
    }

    fn hsa_ext_sampler_create(
        runtime, device: &'static Device, description: In<hsa_ext_sampler_descriptor_t>,
        out: Out<hsa_ext_sampler_t>,
    ) {
        let hsa_ext_sampler_descriptor_t { coordinate_mode, filter_mode, address_mode } = description.0;
        let address_modes = [address_mode; 3];
        let description = hsa_ext_sampler_descriptor_v2_t { coordinate_mode, filter_mode, address_modes };
        out.set(create_sampler(runtime, device, &description)?)
    }

    fn hsa_ext_sampler_create_v2(
        runtime, device: &'static Device, description: In<hsa_ext_sampler_descriptor_v2_t>,
        out: Out<hsa_ext_sampler_t>,
    ) {
        out.set(create_sampler(runtime, device, &description.0)?)
    }

    fn hsa_ext_sampler_destroy(runtime, device: &'static Device, sampler: hsa_ext_sampler_t) {
        require(runtime.samplers.get(sampler.handle).is_some_and(|s| s.device == device))?;
        require(runtime.samplers.remove(sampler.handle).is_some())
    }
}
