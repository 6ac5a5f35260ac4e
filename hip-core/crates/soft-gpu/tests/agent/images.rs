//! The expected words follow the register fields of AMD's RDNA3 instruction set reference.

use std::mem::MaybeUninit;
use std::ptr::null;

use hip_sys::hsa::*;
use soft_image::{IMAGE_EXTENSION, ImageExtension, TextureInfo};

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
        [status(16384, 0), status(100, 0), status(16385, 0)],
        [
            0,
            HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED,
            HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED
        ]
    );
}

#[test]
fn layers_can_be_linear_but_a_volume_cannot() {
    let statuses = |geometry, depth, array_size, pitch| {
        let shape = &hsa_ext_image_descriptor_t { geometry, depth, array_size, ..rgba8(64, 4) };
        let (info, image) = (&mut Default::default(), &mut Default::default());
        let data = 0x7f00_0000_0000_usize as _;
        [
            call!(hsa_ext_image_data_get_info_with_layout(
                gpu(),
                shape,
                RW,
                LINEAR,
                pitch,
                0,
                info
            )),
            call!(hsa_ext_image_create_with_layout(
                gpu(),
                shape,
                data,
                RW,
                LINEAR,
                pitch,
                0,
                image
            )),
        ]
    };
    for (count, pitch) in [(1, 0), (4, 0), (4, 256)] {
        assert_eq!(statuses(HSA_EXT_IMAGE_GEOMETRY_2DA, 0, count, pitch), [HSA_STATUS_SUCCESS; 2]);
        assert_eq!(
            statuses(HSA_EXT_IMAGE_GEOMETRY_3D, count, 0, pitch),
            [HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED; 2]
        );
    }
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

pub(crate) fn table<T>(extension: u16) -> T {
    let mut table = MaybeUninit::<T>::uninit();
    ok!(hsa_system_get_major_extension_table(
        extension,
        1,
        size_of::<T>(),
        table.as_mut_ptr().cast()
    ));
    unsafe { table.assume_init() }
}

fn functions() -> hsa_ext_images_1_pfn_t {
    table(HSA_EXTENSION_IMAGES as u16)
}

fn create(description: &hsa_ext_image_descriptor_t) -> hsa_ext_image_t {
    let info =
        get!(hsa_ext_image_data_get_info(gpu(), description, RW) -> hsa_ext_image_data_info_t);
    get!(hsa_ext_image_create(gpu(), description, allocate(gpu(), info.size), RW) -> hsa_ext_image_t)
}

fn dim([x, y, z]: [u32; 3]) -> hsa_dim3_t {
    hsa_dim3_t { x, y, z }
}

fn block(offset: [u32; 3], range: [u32; 3]) -> hsa_ext_image_region_t {
    hsa_ext_image_region_t { offset: dim(offset), range: dim(range) }
}

fn export(image: hsa_ext_image_t, range: [u32; 3]) -> Vec<u32> {
    let mut texels = vec![9; range.iter().product::<u32>() as usize];
    ok!(hsa_ext_image_export(
        gpu(),
        image,
        texels.as_mut_ptr().cast(),
        0,
        0,
        &block([0; 3], range)
    ));
    texels
}

#[test]
fn every_geometry_has_its_type_and_its_depth_in_the_descriptor() {
    let words = |geometry, height, depth, array_size| {
        let description =
            hsa_ext_image_descriptor_t { geometry, depth, array_size, ..rgba8(100, height) };
        unsafe { (create(&description).handle as *const [u32; 8]).read() }
    };
    let fields = |words: [u32; 8]| (words[3] >> 28, words[4]);
    assert_eq!(fields(words(HSA_EXT_IMAGE_GEOMETRY_1D, 0, 0, 0)), (8, 127));
    assert_eq!(fields(words(HSA_EXT_IMAGE_GEOMETRY_3D, 3, 5, 0)), (10, 4));
    assert_eq!(fields(words(HSA_EXT_IMAGE_GEOMETRY_1DA, 0, 0, 6)), (12, 5));
    assert_eq!(fields(words(HSA_EXT_IMAGE_GEOMETRY_2DA, 3, 0, 7)), (13, 6));
    let buffer = words(HSA_EXT_IMAGE_GEOMETRY_1DB, 0, 0, 0);
    assert_eq!([buffer[1] >> 16, buffer[2], buffer[3]], [4, 400, 42 << 12 | 0xfac]);
}

#[test]
fn capabilities_depend_on_the_format_the_geometry_and_the_agent() {
    let ask = |agent, geometry, channel_order| {
        let (format, mut mask) =
            (hsa_ext_image_format_t { channel_order, ..rgba8(1, 1).format }, 9);
        let get = functions().hsa_ext_image_get_capability.unwrap();
        assert_eq!(unsafe { get(agent, geometry, &format, &mut mask) }, 0);
        mask
    };
    let (plain, srgb) = (HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA, HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA);
    let (volume, buffer) = (HSA_EXT_IMAGE_GEOMETRY_3D, HSA_EXT_IMAGE_GEOMETRY_1DB);
    assert_eq!([ask(gpu(), volume, plain), ask(gpu(), volume, srgb)], [7, 1]);
    assert_eq!([ask(gpu(), buffer, srgb), ask(agents()[0], volume, plain)], [0, 0]);
    assert_eq!(ask(gpu(), HSA_EXT_IMAGE_GEOMETRY_2DDEPTH, plain), 0);
}

#[test]
fn a_box_of_a_volume_is_imported_cleared_and_copied() {
    let volume =
        hsa_ext_image_descriptor_t { geometry: HSA_EXT_IMAGE_GEOMETRY_3D, depth: 3, ..rgba8(2, 2) };
    let (first, second, texels) = (create(&volume), create(&volume), [1u32, 2, 9, 3, 4]);
    let column = block([1, 0, 1], [1, 2, 2]);
    ok!(hsa_ext_image_import(gpu(), texels.as_ptr().cast(), 0, 12, first, &column));
    let (clear, copy) = (functions().hsa_ext_image_clear, functions().hsa_ext_image_copy);
    let (colour, row) = ([0.2f32, 0.0, -1.0, 7.0], block([0, 1, 0], [2, 1, 1]));
    assert_eq!(unsafe { clear.unwrap()(gpu(), first, colour.as_ptr().cast(), &row) }, 0);
    assert_eq!(export(first, [2, 2, 3]), [0, 0, 0xff00_0033, 0xff00_0033, 0, 1, 0, 2, 0, 3, 0, 4]);
    let copy = |to| unsafe {
        copy.unwrap()(gpu(), first, &column.offset, second, &dim(to), &column.range)
    };
    assert_eq!([copy([0, 0, 0]), copy([0, 0, 2])], [0, HSA_STATUS_ERROR_INVALID_ARGUMENT]);
    assert_eq!(export(second, [2, 2, 2]), [1, 0, 2, 0, 3, 0, 4, 0]);
}

#[test]
fn the_region_of_a_1d_array_counts_layers_along_y() {
    let geometry = HSA_EXT_IMAGE_GEOMETRY_1DA;
    let image = create(&hsa_ext_image_descriptor_t { geometry, array_size: 3, ..rgba8(2, 0) });
    ok!(hsa_ext_image_import(
        gpu(),
        [5u32, 6].as_ptr().cast(),
        0,
        0,
        image,
        &block([1, 1, 0], [1, 2, 1])
    ));
    assert_eq!(export(image, [2, 3, 1]), [0, 0, 0, 5, 0, 6]);
}

#[test]
fn a_copy_converts_between_srgb_and_linear_and_no_other_formats() {
    let [plain, srgb, bgra] = [
        HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA,
        HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA,
        HSA_EXT_IMAGE_CHANNEL_ORDER_BGRA,
    ]
    .map(|order| {
        let mut description = rgba8(1, 1);
        description.format.channel_order = order;
        create(&description)
    });
    let all = block([0; 3], [1; 3]);
    ok!(hsa_ext_image_import(gpu(), [128u8, 0, 255, 128].as_ptr().cast(), 0, 0, plain, &all));
    let copy = functions().hsa_ext_image_copy.unwrap();
    let copy = |to| unsafe { copy(gpu(), plain, &all.offset, to, &all.offset, &all.range) };
    assert_eq!([copy(srgb), copy(bgra)], [0, HSA_STATUS_ERROR_INVALID_ARGUMENT]);
    assert_eq!(export(srgb, [1; 3]), [u32::from_le_bytes([188, 0, 255, 128])]);
}

#[test]
fn the_extension_refuses_a_view_that_does_not_fit_its_storage() {
    let status = |change: fn(&mut TextureInfo)| {
        let (storage, view_levels, view_layers) = (rgba8(20, 9), [1, 5], [0, 1]);
        let mut info = TextureInfo {
            storage,
            address: 0x1000,
            levels: 5,
            view_levels,
            view_layers,
            ..Default::default()
        };
        change(&mut info);
        unsafe { (table::<ImageExtension>(IMAGE_EXTENSION).describe)(gpu(), &info, &mut [0; 20]) }
    };
    assert_eq!(status(|_| {}), 0);
    assert_eq!(status(|info| info.compression = 1), HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED);
    let invalid: [fn(&mut TextureInfo); 6] = [
        |info| info.levels = 6,
        |info| info.view_levels = [2, 2],
        |info| info.view_layers = [0, 2],
        |info| info.address += 16,
        |info| info.row_pitch = 512,
        |info| info.flags = TextureInfo::CUBE,
    ];
    assert_eq!(invalid.map(status), [HSA_STATUS_ERROR_INVALID_ARGUMENT; 6]);
}
