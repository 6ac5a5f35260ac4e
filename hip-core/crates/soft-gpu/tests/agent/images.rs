//! The expected words follow the register fields of AMD's RDNA3 instruction set reference.

use std::ptr::null;

use hip_sys::hsa::*;

use crate::client::*;

const RW: u32 = HSA_ACCESS_PERMISSION_RW;
const LINEAR: u32 = HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR;

fn rgba8(width: usize, height: usize) -> hsa_ext_image_descriptor_t {
    let format = hsa_ext_image_format_t {
        channel_type: HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8,
        channel_order: HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA,
    };
    let geometry = HSA_EXT_IMAGE_GEOMETRY_2D;
    hsa_ext_image_descriptor_t { geometry, width, height, format, ..Default::default() }
}

#[test]
fn an_image_handle_points_to_a_gfx11_descriptor() {
    let data = 0x7f12_3456_7800_usize as _;
    let image = get!(hsa_ext_image_create_with_layout(gpu(), &rgba8(100, 50), data, RW, LINEAR, 512, 0) -> u64);
    let words = unsafe { (image as *const [u32; 11]).read() };
    assert_eq!(
        words,
        [0x1234_5678, 0xc2a0_007f, 0x000c_4018, 0x9000_0fac, 127, 0, 0, 0, 2, 8, 100]
    );
}

#[test]
fn a_sampler_handle_points_to_a_gfx11_descriptor() {
    let description = hsa_ext_sampler_descriptor_t {
        coordinate_mode: HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED,
        filter_mode: HSA_EXT_SAMPLER_FILTER_MODE_LINEAR,
        address_mode: HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
    };
    let sampler = get!(hsa_ext_sampler_create(gpu(), &description) -> u64);
    assert_eq!(
        unsafe { (sampler as *const [u32; 4]).read() },
        [0x8092, 0x00ff_f000, 0x0050_0000, 0]
    );
}

#[test]
fn sizes_and_pitches_that_the_hardware_cannot_describe_are_refused() {
    let status = |width, pitch| {
        let info = &mut Default::default();
        call!(hsa_ext_image_data_get_info_with_layout(
            gpu(),
            &rgba8(width, 2),
            RW,
            LINEAR,
            pitch,
            0,
            info
        ))
    };
    assert_eq!(
        [status(100, 400), status(100, 256)],
        [HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED; 2]
    );
    assert_eq!(
        [status(16384, 0), status(16385, 0)],
        [0, HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED]
    );
}

#[test]
fn an_imported_region_lands_in_its_place() {
    let info =
        get!(hsa_ext_image_data_get_info(gpu(), &rgba8(3, 3), RW) -> hsa_ext_image_data_info_t);
    let data = allocate(gpu(), info.size);
    let image = get!(hsa_ext_image_create(gpu(), &rgba8(3, 3), data, RW) -> hsa_ext_image_t);
    let region = |x, y, width, height| hsa_ext_image_region_t {
        offset: hsa_dim3_t { x, y, z: 0 },
        range: hsa_dim3_t { x: width, y: height, z: 1 },
    };
    let (texels, mut all) = ([1u32, 2, 9, 3, 4], [9u32; 9]);
    ok!(hsa_ext_image_import(gpu(), texels.as_ptr().cast(), 12, 0, image, &region(1, 1, 2, 2)));
    ok!(hsa_ext_image_export(gpu(), image, all.as_mut_ptr().cast(), 0, 0, &region(0, 0, 3, 3)));
    assert_eq!(all, [0, 0, 0, 0, 1, 2, 0, 3, 4]);
    let status = call!(hsa_ext_image_import(gpu(), null(), 0, 0, image, &region(0, 0, 1, 1)));
    assert_eq!(status, HSA_STATUS_ERROR_INVALID_ARGUMENT);
}
