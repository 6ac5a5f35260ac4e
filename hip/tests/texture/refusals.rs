//! What cannot work is an error that says what to change.

use std::fmt::Debug;

use hip::AddressMode::{Border, Mirror};
use hip::Compression::{Bc1, Bc4, Bc7};
use hip::Geometry::{Cube, Layered1d, Layered2d, LayeredCube};
use hip::{Array, ErrorCode, MipmappedArray, Pitched, Result, Stream, Texel, TextureBuilder};

tests! {
    basic: [
        a_setting_that_the_format_cannot_have_is_refused,
        a_setting_that_the_memory_has_no_use_for_is_refused,
        an_array_that_is_empty_too_large_or_short_of_texels_is_refused,
    ],
    extended: [a_view_that_does_not_fit_is_refused, levels_that_cannot_be_are_refused],
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, mention: &str) {
    let error = result.expect_err(mention);
    assert_eq!(error.code(), ErrorCode::InvalidValue, "{error}");
    assert!(error.message().contains(mention), "{error} does not mention {mention}");
}

#[track_caller]
fn assert_all_refused<const N: usize>(cases: [(TextureBuilder, &str); N]) {
    for (texture, mention) in cases {
        assert_refused(texture.build(), mention);
    }
}

fn over<T: Texel>(stream: &Stream) -> Result<TextureBuilder> {
    Ok(Array::<T>::zeros(stream, [2, 2])?.texture())
}

fn a_setting_that_the_format_cannot_have_is_refused(stream: &Stream) -> Result<()> {
    assert_all_refused([
        (over::<u8>(stream)?.linear(), "U8 texels needs `normalized_values`"),
        (over::<f32>(stream)?.reinterpret::<[i16; 2]>().linear(), "I16 texels needs"),
        (over::<u32>(stream)?.linear().normalized(), "32-bit"),
        (over::<i32>(stream)?.normalized_values(), "32-bit"),
        (over::<[f32; 4]>(stream)?.srgb(), "not 4 of F32"),
        (over::<[u8; 2]>(stream)?.srgb(), "not 2 of U8"),
        (over::<[u32; 2]>(stream)?.compressed(Bc4).srgb(), "not Bc4"),
        (over::<u8>(stream)?.address(Mirror), "`normalized_coordinates`"),
        (over::<f32>(stream)?.border([1.0; 4]), "the address mode Border"),
    ]);
    Ok(())
}

fn a_setting_that_the_memory_has_no_use_for_is_refused(stream: &Stream) -> Result<()> {
    let buffer = || stream.zeros::<f32>(4).map(|buffer| buffer.texture());
    let rows = || Pitched::<[u32; 2]>::zeros(stream, 2, 2).map(|rows| rows.texture());
    let array = || over::<f32>(stream);
    assert_all_refused([
        (buffer()?.linear(), "`linear` needs a texture over an array or a `Pitched`"),
        (buffer()?.address(Border), "`address`"),
        (buffer()?.normalized(), "`normalized_coordinates`"),
        (rows()?.compressed(Bc1), "`compressed` needs a texture over an `Array`"),
        (rows()?.reinterpret::<[f32; 2]>(), "`reinterpret`"),
        (rows()?.layers(0..1), "`layers`"),
        (array()?.blend_levels(), "`blend_levels` needs a texture over a `MipmappedArray`"),
        (array()?.level_bias(1.0), "`level_bias`"),
        (array()?.level_clamp(0.0..=1.0), "`level_clamp`"),
        (array()?.anisotropy(2), "`anisotropy`"),
        (array()?.levels(0..1), "`levels`"),
        (stream.zeros::<f32>(0)?.texture(), "empty"),
    ]);
    Ok(())
}

fn an_array_that_is_empty_too_large_or_short_of_texels_is_refused(stream: &Stream) -> Result<()> {
    for empty in [[4, 0].into(), [4, 4, 0].into(), Layered1d { width: 4, layers: 0 }] {
        assert_refused(Array::<u8>::zeros(stream, empty), &format!("{empty} is empty"));
    }
    let [widest, _] = stream.device().max_texture_size().unwrap();
    assert_refused(Array::<u8>::zeros(stream, [widest + 1, 1]), &widest.to_string());
    assert!(Array::<u8>::zeros(stream, LayeredCube { side: 1, layers: usize::MAX }).is_err());
    assert_refused(Array::from_texels(stream, &[0u8; 23], [4, 3, 2]), "4 x 3 x 2");
    Ok(())
}

fn a_view_that_does_not_fit_is_refused(stream: &Stream) -> Result<()> {
    let geometry = Layered2d { width: 4, height: 4, layers: 3 };
    let mipmaps = MipmappedArray::<u8>::zeros(stream, geometry, 2)?.texture();
    assert_all_refused([
        (over::<[u32; 2]>(stream)?.compressed(Bc7), "Bc7"),
        (over::<[f32; 2]>(stream)?.compressed(Bc1), "Bc1"),
        (over::<u16>(stream)?.reinterpret::<f32>(), "bytes"),
        (over::<u16>(stream)?.layers(1..2), "Layer"),
        (mipmaps.clone().layers(2..4), "Layer"),
        (mipmaps.clone().layers(1..1), "Layer"),
        (mipmaps.clone().levels(1..3), "Level"),
        (mipmaps.levels(0..0), "Level"),
    ]);
    Ok(())
}

fn levels_that_cannot_be_are_refused(stream: &Stream) -> Result<()> {
    for levels in [0, 4, 1 << 32] {
        let mipmaps = MipmappedArray::<u8>::zeros(stream, Cube { side: 7 }, levels);
        assert_refused(mipmaps, &format!("from 1 to 3 levels, not {levels}"));
    }
    let short = MipmappedArray::from_levels(stream, &[vec![0u8; 16], vec![0; 3]], [4, 4]);
    assert_refused(short, "level 1 has 2 x 2 texels, but 3");

    let mipmaps = MipmappedArray::<u8>::zeros(stream, [4, 4], 2)?;
    assert_refused(mipmaps.level(2), "level");
    assert_refused(mipmaps.level(1 << 32), "4294967296");
    assert_all_refused([
        (mipmaps.texture().blend_levels(), "`normalized_values`"),
        (mipmaps.texture().level_bias(f32::NAN), "finite"),
        (mipmaps.texture().level_clamp(1.0..=0.5), "1..=0.5"),
        (mipmaps.texture().anisotropy(17), "1 to 16"),
    ]);
    Ok(())
}
