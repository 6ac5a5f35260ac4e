//! Images and samplers.

use std::ffi::c_void;

use hip_sys::hsa::*;

use super::copy::copy;
use super::entry::{In, Out, entry, require};
use crate::Result;
use crate::image::{Descriptor, ImageObject, Layout};
use crate::runtime::{Device, Runtime};
use crate::transfer::{Engine, Extent, Mover, Place};

type Description = In<hsa_ext_image_descriptor_t>;

fn layout(description: &Description, access: u32, kind: u32, row_pitch: usize) -> Result<Layout> {
    require((HSA_ACCESS_PERMISSION_RO..=HSA_ACCESS_PERMISSION_RW).contains(&access))?;
    require(kind == HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR)?;
    Layout::new(&description.0, row_pitch)
}

fn create_image(
    runtime: &'static Runtime,
    device: &'static Device,
    layout: Layout,
    data: *const c_void,
) -> Result<hsa_ext_image_t> {
    let image = ImageObject::new(&runtime.memory, device, layout, data as u64)?;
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

/// Where a region lies in an image and in the program's rows, and its extent.
fn region_and_rows(
    runtime: &Runtime,
    image: hsa_ext_image_t,
    region: &hsa_ext_image_region_t,
    address: u64,
    row_pitch: usize,
) -> Result<(Place, Place, Extent)> {
    let image = runtime.images.get(image.handle).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)?;
    let (texels, extent) = image.locate(region)?;
    let rows = Place { address, row_pitch: extent[0].max(row_pitch as u64), slice_pitch: 0 };
    Ok((texels, rows, extent))
}

entry! {
    fn hsa_ext_image_data_get_info(
        _, _device: &'static Device, description: Description, access: u32,
        out: Out<hsa_ext_image_data_info_t>,
    ) {
        out.set(layout(&description, access, HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, 0)?.info())
    }

    fn hsa_ext_image_data_get_info_with_layout(
        _, _device: &'static Device, description: Description, access: u32, kind: u32,
        row_pitch: usize, _slice_pitch: usize, out: Out<hsa_ext_image_data_info_t>,
    ) {
        out.set(layout(&description, access, kind, row_pitch)?.info())
    }

    fn hsa_ext_image_create(
        runtime, device: &'static Device, description: Description, data: *const c_void,
        access: u32, out: Out<hsa_ext_image_t>,
    ) {
        let layout = layout(&description, access, HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, 0)?;
        out.set(create_image(runtime, device, layout, data)?)
    }

    fn hsa_ext_image_create_with_layout(
        runtime, device: &'static Device, description: Description, data: *const c_void,
        access: u32, kind: u32, row_pitch: usize, _slice_pitch: usize, out: Out<hsa_ext_image_t>,
    ) {
        out.set(create_image(runtime, device, layout(&description, access, kind, row_pitch)?, data)?)
    }

    fn hsa_ext_image_destroy(runtime, device: &'static Device, image: hsa_ext_image_t) {
        require(runtime.images.get(image.handle).is_some_and(|i| i.descriptor.device == device))?;
        require(runtime.images.remove(image.handle).is_some())
    }

    fn hsa_ext_image_import(
        runtime, _device: &'static Device, from: *const c_void, row_pitch: usize,
        _slice_pitch: usize, image: hsa_ext_image_t, region: In<hsa_ext_image_region_t>,
    ) {
        let (to, from, extent) = region_and_rows(runtime, image, &region.0, from as u64, row_pitch)?;
        Engine::run(runtime, copy(runtime, Mover::Runtime, to, from, extent)?)
    }

    fn hsa_ext_image_export(
        runtime, _device: &'static Device, image: hsa_ext_image_t, to: *mut c_void,
        row_pitch: usize, _slice_pitch: usize, region: In<hsa_ext_image_region_t>,
    ) {
        let (from, to, extent) = region_and_rows(runtime, image, &region.0, to as u64, row_pitch)?;
        Engine::run(runtime, copy(runtime, Mover::Runtime, to, from, extent)?)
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
