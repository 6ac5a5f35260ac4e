//! Addressing, filtering and the choice of level.

use super::*;

const WRAP: u32 = HSA_EXT_SAMPLER_ADDRESSING_MODE_REPEAT;

#[test]
fn each_address_mode_continues_the_row_its_own_way() {
    let mut rig = Rig::ramp(Dimension::D1, [3, 1, 1], 1);
    (rig.info.sampler.coordinate_mode, rig.info.border) = (1, [9.0; 4]);
    for (mode, expected) in [
        (WRAP, [2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0]),
        (HSA_EXT_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT, [2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0]),
        (HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE, [0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2]),
        (BORDER, [9, 9, 9, 9, 0, 1, 2, 9, 9, 9, 9]),
    ] {
        rig.info.sampler.address_modes[0] = mode;
        let row = std::array::from_fn(|index| rig.sample(&[(index as f32 - 3.5) / 3.0]) as i32);
        assert_eq!(row, expected, "{mode}");
    }
    rig.info.sampler.address_modes[0] = WRAP;
    assert_eq!([rig.sample(&[1e6 + 0.5]), rig.sample(&[-1e6 - 0.25])], [1.0, 2.0]);
}

#[test]
fn linear_filtering_blends_between_texel_centres_with_eight_fractional_bits() {
    let mut rig = Rig::ramp(Dimension::D3, [4, 3, 2], 1);
    rig.info.sampler.filter_mode = LINEAR;
    assert_eq!(rig.sample(&[1.75, 2.0, 1.25]), 1.25 + 15.0 + 75.0);
    assert_eq!(rig.sample(&[0.8, 0.5, 0.5]), 77.0 / 256.0);
    (rig.info.sampler.address_modes, rig.info.border) = ([WRAP, BORDER, WRAP], [7.0; 4]);
    assert_eq!([rig.sample(&[0.0, 0.5, 0.5]), rig.sample(&[1.5, 3.0, 0.5])], [1.5, 14.0]);
}

#[test]
fn a_neighbour_with_no_share_does_not_spread_its_infinity() {
    let mut rig = Rig::ramp(Dimension::D1, [3, 1, 1], 1);
    rig.info.sampler.filter_mode = LINEAR;
    rig.put(8, &f32::INFINITY.to_le_bytes());
    assert_eq!(rig.sample(&[1.5]), 1.0);
}

#[test]
fn only_a_coordinate_that_the_device_library_snapped_is_rounded_before_the_pick() {
    let mut rig = Rig::ramp(Dimension::D1, [3, 1, 1], 1);
    assert_eq!(rig.sample(&[1.9999]), 1.0);
    let (mut words, x) = (describe(&rig.info).unwrap(), 1.9999f32.to_bits());
    words[14] &= !(1 << 20);
    let mut pick =
        |level, args: &[u32]| rig.run_with(words, Action::Sample(level), args).unwrap()[0];
    let picked = [pick(Level::First, &[x]), pick(Level::Given, &[x, 0])];
    assert_eq!(picked.map(f32::from_bits), [2.0, 1.0]);
}

#[test]
fn coordinates_that_are_not_finite_stay_inside() {
    let mut rig = Rig::ramp(Dimension::D2, [4, 2, 1], 1);
    assert_eq!(rig.sample(&[f32::INFINITY, f32::NEG_INFINITY]), 3.0);
    assert_eq!(rig.sample(&[f32::NAN, f32::MAX]), 10.0);
}

#[test]
fn a_layer_is_clamped_to_the_view_and_never_blended() {
    let mut rig = Rig::ramp(Dimension::D1Layered, [4, 1, 5], 1);
    (rig.info.sampler.filter_mode, rig.info.view_layers) = (LINEAR, [1, 4]);
    let layers = [-2.0, 1.25, 9.0].map(|layer| rig.sample(&[2.0, layer]));
    assert_eq!(layers, [101.5, 201.5, 301.5]);
}

#[test]
fn a_cube_takes_its_face_and_its_mirrored_coordinates_from_the_device_library() {
    let mut rig = Rig::ramp(Dimension::Cube, [4, 4, 12], 1);
    let faces = [2.0, 3.0, 8.0 + 4.0, 40.0 + 2.0].map(|face| rig.sample(&[0.1, 0.4, face]));
    assert_eq!(faces, [210.0, 323.0, 1010.0, 810.0]);
}

#[test]
fn a_gather_goes_round_the_four_texels_from_the_lower_left() {
    let mut rig = Rig::ramp(Dimension::D2, [4, 3, 1], 1);
    assert_eq!(rig.floats(Action::Gather(0), &[2.25, 0.75]), [11.0, 12.0, 2.0, 1.0]);
    (rig.info.sampler.address_modes[0], rig.info.border[0]) = (BORDER, 7.0);
    assert_eq!(rig.floats(Action::Gather(0), &[4.0, 1.0]), [13.0, 7.0, 7.0, 3.0]);
    assert_eq!(rig.floats(Action::Gather(3), &[1.0, 1.0]), [1.0; 4]);
}

#[test]
fn a_level_is_biased_then_clamped_then_rounded_or_blended() {
    let mut rig = Rig::new(Dimension::D2, [21, 10, 1]).filled(5, |level, _| level);
    let at = |rig: &mut Rig| [-1.0, 0.25, 1.75, 9.0, f32::NAN].map(|n| rig.sample(&[0.5, 0.5, n]));
    assert_eq!(at(&mut rig), [0.0, 0.0, 2.0, 4.0, 0.0]);
    (rig.info.flags, rig.info.level_bias) = (TextureInfo::MIP_LINEAR, 1.0);
    rig.info.level_clamp = [0.5, 3.25];
    assert_eq!(at(&mut rig), [0.5, 1.25, 2.75, 3.25, 0.5]);
    assert_eq!(rig.sample(&[0.5, 0.5]), 0.5);
}

#[test]
fn a_view_counts_levels_and_layers_from_its_own_first() {
    let mut rig = Rig::ramp(Dimension::D2Layered, [21, 10, 3], 4);
    (rig.info.view_levels, rig.info.view_layers) = ([1, 3], [1, 3]);
    assert_eq!([0.0, 5.0].map(|level| rig.sample(&[0.99, 0.99, 1.0, level])), [1249.0, 2214.0]);
    assert_eq!(describe(&rig.info).unwrap()[10], 10);
}

#[test]
fn the_levels_of_a_volume_shrink_in_depth() {
    let mut rig = Rig::ramp(Dimension::D3, [5, 3, 9], 4);
    assert_eq!([1.0, 3.0].map(|level| rig.sample(&[0.99, 0.99, 0.99, level])), [1301.0, 3000.0]);
}

#[test]
fn the_longer_gradient_sets_the_level() {
    let mut rig = Rig::new(Dimension::D2, [64, 32, 1]).filled(7, |level, _| level);
    rig.info.flags = TextureInfo::MIP_LINEAR;
    assert_eq!(rig.sample(&[0.5, 0.5, 1.0 / 16.0, 0.0, 0.0, 0.25]), 3.0);
    assert_eq!(rig.sample(&[0.5, 0.5, 1.0 / 32.0, 1.0 / 16.0, 0.0, 0.0]), 1.5);
    assert_eq!(rig.sample(&[0.5, 0.5, 0.0, 0.0, 0.0, 0.0]), 0.0);
}

#[test]
fn anisotropy_averages_taps_along_the_longer_gradient_in_a_finer_level() {
    let mut rig = Rig::new(Dimension::D2, [16, 16, 1]).filled(5, |n, [x, ..]| x * x + 1000 * n);
    let mut with = |anisotropy| {
        rig.info.anisotropy = anisotropy;
        rig.sample(&[0.25, 0.5, 0.25, 0.0, 0.0, 1.0 / 16.0])
    };
    assert_eq!([1, 2, 16].map(&mut with), [2001.0, 1002.5, (4.0 + 9.0 + 16.0 + 25.0) / 4.0]);
    // Gradients that differ by a rounding error are a single tap.
    assert_eq!(rig.sample(&[0.25, 0.5, 0.250_000_1, 0.0, 0.0, 0.25]), 2001.0);
}
