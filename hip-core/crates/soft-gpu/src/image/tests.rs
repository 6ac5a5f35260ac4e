//! The expected values follow the formulas of "Texture Fetching" in the CUDA programming guide.

use super::descriptor::select::{ONE, W, X, Y, Z, ZERO};
use super::descriptor::{Address, Image, Sampler};
use super::format::{Format, Number};
use super::{Error, sample};
use crate::memory::{PageTable, Span};

const BASE: u64 = 0x7f12_3456_7800;
const UNTOUCHED: u32 = 0xdead;

/// Samples two rows that are 256 bytes apart, in lane 1 alone.
fn fetch(
    image: Image,
    sampler: Sampler,
    rows: [&[u8]; 2],
    [x, y]: [f32; 2],
) -> Result<[u32; 4], Error> {
    let mut memory = [0u128; 32];
    let host = memory.as_mut_ptr().cast::<u8>();
    let table = PageTable::default();
    // SAFETY: `memory` has 512 aligned bytes, and outlives the table.
    unsafe {
        host.copy_from(rows[0].as_ptr(), rows[0].len());
        host.add(256).copy_from(rows[1].as_ptr(), rows[1].len());
        table.map(Span { start: BASE, len: 512, host, writable: false });
    }
    let mut out = [[UNTOUCHED; 32]; 4];
    sample(&table.view(), &image.encode(), &sampler.encode(), &[x; 32], &[y; 32], 2, &mut out)?;
    assert!(out.iter().all(|lanes| lanes[0] == UNTOUCHED && lanes[2] == UNTOUCHED));
    Ok(out.map(|lanes| lanes[1]))
}

fn image(number: Number, width: u32, channels: u32) -> Image {
    let format = Format { number, width, channels };
    let swizzle = if channels == 4 { [X, Y, Z, W] } else { [X, ZERO, ZERO, ONE] };
    Image { base: BASE, format, width: 4, height: Some(2), pitch: 256 / format.size(), swizzle }
}

fn sampler(address: Address, normalized: bool, linear: bool) -> Sampler {
    Sampler { address: [address; 3], normalized, linear }
}

/// Samples the rows 1 2 3 4 and 10 20 30 40.
fn ramp(sampler: Sampler, at: [f32; 2]) -> f32 {
    let row = |scale: f32| [1.0, 2.0, 3.0, 4.0].map(|v: f32| (v * scale).to_le_bytes()).concat();
    let texel = fetch(image(Number::Float, 4, 1), sampler, [&row(1.0), &row(10.0)], at);
    f32::from_bits(texel.unwrap()[0])
}

#[test]
fn each_address_mode_continues_the_row_its_own_way() {
    for (mode, expected) in [
        (Address::Wrap, [3, 4, 1, 2, 3, 4, 1, 2]),
        (Address::Mirror, [2, 1, 1, 2, 3, 4, 4, 3]),
        (Address::Clamp, [1, 1, 1, 2, 3, 4, 4, 4]),
        (Address::Border, [0, 0, 1, 2, 3, 4, 0, 0]),
    ] {
        let at = |index: usize| [(index as f32 - 1.5) / 4.0, 0.25];
        let row = std::array::from_fn(|index| ramp(sampler(mode, true, false), at(index)) as i32);
        assert_eq!(row, expected, "{mode:?}");
    }
}

#[test]
fn linear_filtering_blends_between_texel_centres() {
    let clamp = sampler(Address::Clamp, false, true);
    assert_eq!(ramp(clamp, [1.5, 1.5]), 20.0);
    assert_eq!(ramp(clamp, [1.75, 0.5]), 2.25);
    assert_eq!(ramp(clamp, [1.0, 1.0]), (1.0 + 2.0 + 10.0 + 20.0) / 4.0);
    assert_eq!(ramp(sampler(Address::Wrap, true, true), [0.0, 0.25]), 2.5);
    assert_eq!(ramp(sampler(Address::Border, false, true), [4.0, 0.5]), 2.0);
}

#[test]
fn weights_have_eight_fractional_bits() {
    assert_eq!(ramp(sampler(Address::Clamp, false, true), [0.8, 0.5]), 1.0 + 77.0 / 256.0);
}

#[test]
fn coordinates_that_are_not_finite_stay_inside() {
    let clamp = sampler(Address::Clamp, true, true);
    assert_eq!(ramp(clamp, [f32::INFINITY, f32::NEG_INFINITY]), 4.0);
    assert_eq!(ramp(clamp, [f32::NAN, f32::MAX]), 10.0);
}

#[test]
fn formats_convert_to_register_values() {
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    let point = sampler(Address::Clamp, false, false);
    let cases: [(_, &[u8], _); 7] = [
        (image(Number::Unorm, 1, 4), &[0, 51, 255, 102], floats([0.0, 0.2, 1.0, 0.4])),
        (image(Number::Snorm, 1, 4), &[0x80, 0x81, 0, 0x7f], floats([-1.0, -1.0, 0.0, 1.0])),
        (image(Number::Srgb, 1, 4), &[0, 255, 0, 51], floats([0.0, 1.0, 0.0, 0.2])),
        (image(Number::Unorm, 2, 1), &[255, 255], floats([1.0, 0.0, 0.0, 1.0])),
        (image(Number::Float, 2, 1), &[0, 0xc1], floats([-2.5, 0.0, 0.0, 1.0])),
        (image(Number::Sint, 2, 1), &[0xfe, 0xff], [-2i32 as u32, 0, 0, 1]),
        (image(Number::Uint, 1, 4), &[1, 2, 3, 255], [1, 2, 3, 255]),
    ];
    for (image, bytes, expected) in cases {
        assert_eq!(fetch(image, point, [bytes, &[]], [0.5; 2]), Ok(expected), "{:?}", image.format);
    }
}

#[test]
fn a_texel_outside_mapped_memory_is_a_fault() {
    let tall = Image { height: Some(3), ..image(Number::Uint, 4, 1) };
    let texel = fetch(tall, sampler(Address::Clamp, false, false), [&[]; 2], [1.0, 2.0]);
    assert_eq!(texel, Err(Error::Unmapped(BASE + 516)));
}
