//! Formats, layouts, loads and stores.

use soft_image::TILE_BYTES;

use super::*;

const LOAD: Action = Action::Load(Level::First);
const STORE: Action = Action::Store(Level::First);
const UNORM8: u32 = HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8;

fn bits(values: [f32; 4]) -> [u32; 4] {
    values.map(f32::to_bits)
}

#[test]
fn formats_convert_to_register_values_and_back() {
    let (rgb, rg) = (HSA_EXT_IMAGE_CHANNEL_ORDER_RGB, HSA_EXT_IMAGE_CHANNEL_ORDER_RG);
    let cases: [(_, _, &[u8], _); 9] = [
        (UNORM8, RGBA, &[0, 51, 255, 102], bits([0.0, 0.2, 1.0, 0.4])),
        (UNORM8, HSA_EXT_IMAGE_CHANNEL_ORDER_ARGB, &[0, 51, 255, 102], bits([0.2, 1.0, 0.4, 0.0])),
        (UNORM8, HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA, &[0, 255, 0, 51], bits([0.0, 1.0, 0.0, 0.2])),
        (HSA_EXT_IMAGE_CHANNEL_TYPE_SNORM_INT8, rg, &[0x81, 0x7f], bits([-1.0, 1.0, 0.0, 1.0])),
        (HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT16, R, &[255, 255], bits([1.0, 0.0, 0.0, 1.0])),
        (HSA_EXT_IMAGE_CHANNEL_TYPE_HALF_FLOAT, R, &[0, 0xc1], bits([-2.5, 0.0, 0.0, 1.0])),
        (HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_SHORT_565, rgb, &[0, 0xf8], bits([1.0, 0.0, 0.0, 1.0])),
        (HSA_EXT_IMAGE_CHANNEL_TYPE_SIGNED_INT16, rg, &[0xfe, 0xff, 3, 0], [-2i32 as u32, 3, 0, 1]),
        (HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8, RGBA, &[1, 2, 3, 255], [1, 2, 3, 255]),
    ];
    for (channel_type, order, bytes, values) in cases {
        let mut rig = Rig::new(Dimension::D1, [3, 1, 1]).format(channel_type, order);
        rig.put(0, bytes);
        assert_eq!(rig.run(Action::Sample(Level::First), &[0]), Ok(values), "{bytes:?}");
        rig.run(STORE, &[&[1], &values[..]].concat()).unwrap();
        assert_eq!(rig.memory[..=2 * bytes.len()], [bytes, bytes, &[0]].concat());
    }
}

#[test]
fn every_half_widens_exactly() {
    let format = super::super::format::Format::from_code(13).unwrap();
    for first in (0..1 << 16).step_by(32) {
        let (halves, mut floats) = (std::array::from_fn(|lane| first + lane as u32), [0; 32]);
        format.expand(0, &[halves; 4], &mut floats);
        for (half, float) in halves.into_iter().zip(floats.map(f32::from_bits)) {
            let expected = half::f16::from_bits(half as u16).to_f32();
            assert!(float.to_bits() == expected.to_bits() || float.is_nan() && expected.is_nan());
        }
    }
}

#[test]
fn srgb_leaves_the_second_of_two_channels_alone() {
    let mut rig = Rig::new(Dimension::D1, [1, 1, 1]).format(UNORM8, HSA_EXT_IMAGE_CHANNEL_ORDER_RG);
    rig.info.flags = TextureInfo::SRGB;
    rig.put(0, &[188, 51]);
    let [red, green, ..] = rig.floats(Action::Sample(Level::First), &[0.0]);
    assert!((red - 0.502_886).abs() < 1e-6 && green == 0.2, "{red} {green}");
}

#[test]
fn a_border_is_rounded_for_normalized_texels_and_raw_for_integers() {
    let mut rig = Rig::new(Dimension::D1, [1, 1, 1]).format(UNORM8, RGBA);
    (rig.info.sampler.address_modes[0], rig.info.border) = (BORDER, [-1.0, 0.201, 3.0, 0.4]);
    assert_eq!(rig.floats(Action::Sample(Level::First), &[2.0]), [0.0, 0.2, 1.0, 0.4]);
    rig = rig.format(HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32, RGBA);
    assert_eq!(rig.floats(Action::Sample(Level::First), &[2.0]), rig.info.border);
}

#[test]
fn a_compressed_view_reads_each_stored_texel_as_a_block() {
    let two_words = (HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32, HSA_EXT_IMAGE_CHANNEL_ORDER_RG);
    let mut rig = Rig::new(Dimension::D2, [3, 2, 1]).format(two_words.0, two_words.1);
    // Red and blue, with blue at (1, 2) alone.
    rig.put(256 + 16, &[0x00, 0xf8, 0x1f, 0x00, 0, 0, 0b0100, 0]);
    rig.info.compression = 1;
    let mut at = |x| rig.floats(Action::Sample(Level::First), &[x, 6.5]);
    assert_eq!([at(8.5), at(9.5)], [[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]);
    // The ends 127 and -127, with the second at (1, 0) alone.
    rig.put(0, &[0x7f, 0x81, 0b1000, 0, 0, 0, 0, 0]);
    (rig.info.compression, rig.info.flags) = (4, TextureInfo::SIGNED_BLOCKS);
    rig.info.sampler.filter_mode = LINEAR;
    assert_eq!(rig.sample(&[0.75, 0.5]), 0.5);
    assert!(matches!(rig.run(STORE, &[0; 6]), Err(Error::Unsupported(_))));
}

#[test]
fn loads_outside_the_image_read_zeros_and_stores_there_are_dropped() {
    let mut rig = Rig::ramp(Dimension::D3, [3, 2, 2], 1);
    assert_eq!(rig.run(LOAD, &[2, 1, 1]), Ok(bits([112.0, 0.0, 0.0, 1.0])));
    let before = rig.memory.clone();
    for place in [[3, 0, 0], [u32::MAX, 1, 0], [0, 2, 0], [0, 0, 2]] {
        assert_eq!(rig.run(LOAD, &place), Ok([0; 4]));
        rig.run(STORE, &[&place[..], &[7; 4]].concat()).unwrap();
    }
    assert!(rig.memory == before);
}

#[test]
fn the_level_of_a_load_is_the_layer_of_a_layered_surface() {
    let load = |mut rig: Rig, dimension, args: &[u32]| {
        rig.dimension = dimension;
        f32::from_bits(rig.run(Action::Load(Level::Given), args).unwrap()[0])
    };
    assert_eq!(load(Rig::ramp(Dimension::D2, [4, 4, 1], 2), Dimension::D2, &[1, 1, 1]), 1011.0);
    assert_eq!(
        load(Rig::ramp(Dimension::D2Layered, [4, 4, 3], 1), Dimension::D2, &[1, 1, 2]),
        211.0
    );
    assert_eq!(
        load(Rig::ramp(Dimension::Cube, [4, 4, 12], 1), Dimension::Cube, &[1, 0, 2, 1]),
        801.0
    );
}

#[test]
fn a_buffer_may_be_longer_than_any_row() {
    let mut rig = Rig::new(Dimension::Buffer, [100_000, 1, 1]);
    rig.run(STORE, &[99_999, 7, 0, 0, 0]).unwrap();
    assert_eq!((rig.memory[399_996], rig.run(LOAD, &[99_999]).unwrap()[0]), (7, 7));
}

#[test]
fn a_sparse_layout_has_standard_tiles_and_a_tail_in_each_layer() {
    let layout = Layout::new(4, [300, 260, 2], false, 4, true);
    assert_eq!((layout.tile(), layout.tiled_levels), ([128, 128, 1], 2));
    assert_eq!(layout.tail(), 13 * TILE_BYTES..14 * TILE_BYTES);
    assert_eq!(layout.locate([129, 258, 1]), (14 + 7) * TILE_BYTES + 2 * 512 + 4);
    assert_eq!(layout.level(3).locate([0; 3]), 13 * TILE_BYTES + 65 * 512);
    assert_eq!(Layout::new(16, [17, 1, 33], true, 1, true).bytes(), 6 * TILE_BYTES);
}

#[test]
fn filtering_crosses_tiles_and_reaches_the_tail() {
    let mut rig = Rig::new(Dimension::D2, [256, 256, 1]);
    (rig.info.flags, rig.info.sampler.filter_mode) = (TextureInfo::SPARSE, LINEAR);
    let mut rig = rig.filled(4, |level, [x, y, _]| x + 10 * y + 1000 * level);
    let centres = [0.0, 1.0, 3.0].map(|level| rig.sample(&[0.5, 0.5, level]));
    assert_eq!(centres, [11.0 * 127.5, 1000.0 + 11.0 * 63.5, 3000.0 + 11.0 * 15.5]);
}

#[test]
fn a_texel_outside_mapped_memory_is_a_fault() {
    let mut rig = Rig::ramp(Dimension::D2, [4, 3, 1], 1);
    rig.memory.truncate(512);
    assert_eq!(rig.sample(&[1.0, 1.0]), 11.0);
    assert_eq!(rig.run(LOAD, &[1, 2]), Err(Error::Unmapped { address: BASE + 516, write: false }));
    let stored = rig.run(STORE, &[1, 2, 0, 0, 0, 0]);
    assert_eq!(stored, Err(Error::Unmapped { address: BASE + 516, write: true }));
}

#[test]
fn a_descriptor_of_zeros_reads_zeros() {
    let mut rig = Rig::ramp(Dimension::D1, [4, 1, 1], 1);
    assert_eq!(rig.run_with([0; 20], Action::Sample(Level::First), &[0]), Ok([0; 4]));
}

#[test]
fn a_corrupt_descriptor_gives_values_or_a_fault() {
    let mut state = 1u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 32) as u32
    };
    let (mut rig, mut outcomes) = (Rig::ramp(Dimension::D2Layered, [21, 10, 3], 4), [0; 2]);
    let actions =
        [Action::Sample(Level::Gradients), Action::Gather(0), Action::Store(Level::Given)];
    for round in 0..30_000 {
        let mut words = describe(&rig.info).unwrap();
        for _ in 0..round % 40 {
            words[1 + random() as usize % 15] ^= 1 << (random() % 32);
        }
        let mut args = [0; 8].map(|_| random() >> (random() % 32));
        args[3] %= 4;
        outcomes[usize::from(rig.run_with(words, actions[round % 3], &args).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}
