//! Each kind of memory, and each setting of the sampler.

use hip::AddressMode::{Border, Clamp, Mirror, Wrap};
use hip::{Array, Pitched, Result, Stream, f16};

use crate::{assert_near, read, reds};

tests! {
    basic: [
        a_texture_picks_or_blends_texels_and_keeps_its_memory,
        each_address_mode_reads_its_own_texel_outside,
        normalized_bytes_read_from_zero_to_one_and_follow_a_later_copy,
        a_buffer_is_fetched_by_index,
        halves_are_blended,
        srgb_decodes_the_colours_and_not_alpha,
        the_third_axis_has_its_own_address_mode,
    ],
    extended: [the_border_has_the_colour_that_was_set, the_border_of_raw_integers_is_a_number],
}

/// Three texels wide and two high.
const TEXELS: [f32; 6] = [1.0, 2.0, 3.0, 10.0, 20.0, 30.0];

fn a_texture_picks_or_blends_texels_and_keeps_its_memory(stream: &Stream) -> Result<()> {
    let over_array = Array::from_rows(stream, &TEXELS, 3)?.texture();
    let over_pitched = Pitched::from_rows(stream, &TEXELS, 3)?.texture();
    let points = [[0.5, 0.5], [1.25, 0.5], [2.5, 1.25]];
    for texture in [over_array, over_pitched] {
        assert_eq!(reds(stream, "sample_2d", texture.clone(), &points)?, [1.0, 2.0, 30.0]);
        assert_eq!(reds(stream, "sample_2d", texture.linear(), &points)?, [1.0, 1.75, 23.25]);
    }
    Ok(())
}

fn each_address_mode_reads_its_own_texel_outside(stream: &Stream) -> Result<()> {
    let texture = Array::from_rows(stream, &TEXELS, 3)?.texture().normalized_coordinates();
    let points = [[-0.5, 0.25], [1.17, 0.25], [0.5, 1.25]];
    for (modes, want) in [
        ([Clamp; 2], [1.0, 3.0, 20.0]),
        ([Wrap; 2], [2.0, 1.0, 2.0]),
        ([Mirror; 2], [2.0, 3.0, 20.0]),
        ([Border; 2], [0.0; 3]),
        ([Wrap, Border], [2.0, 1.0, 0.0]),
    ] {
        assert_eq!(
            reds(stream, "sample_2d", texture.clone().address_axes(modes), &points)?,
            want,
            "{modes:?}"
        );
    }
    Ok(())
}

fn normalized_bytes_read_from_zero_to_one_and_follow_a_later_copy(stream: &Stream) -> Result<()> {
    let mut array = Array::<[u8; 4]>::zeros(stream, [1, 1])?;
    let texture = array.texture().normalized_values();
    stream.copy(&mut array, &[[0, 51, 204, 255]])?;
    let got = read(stream, "sample_2d", texture, &[[0.5, 0.5]])?[0];
    assert_near(&got, &[0.0, 0.2, 0.8, 1.0], 1e-6);
    Ok(())
}

fn a_buffer_is_fetched_by_index(stream: &Stream) -> Result<()> {
    let floats = stream.upload(&TEXELS)?.texture();
    assert_eq!(reds(stream, "fetch", floats, &[[4.0], [0.0], [6.0]])?, [20.0, 1.0, 0.0]);
    let shorts = stream.upload(&[[0i16; 2], [-32767, 32767]])?.texture().normalized_values();
    assert_eq!(read(stream, "fetch", shorts, &[[1.0]])?[0][..2], [-1.0, 1.0]);
    Ok(())
}

fn halves_are_blended(stream: &Stream) -> Result<()> {
    let texture = Array::from_rows(stream, &TEXELS.map(f16::from_f32), 3)?.texture().linear();
    assert_eq!(reds(stream, "sample_2d", texture, &[[1.25, 0.5], [2.5, 1.25]])?, [1.75, 23.25]);
    Ok(())
}

fn srgb_decodes_the_colours_and_not_alpha(stream: &Stream) -> Result<()> {
    let texture = Array::from_rows(stream, &[[0u8, 188, 255, 51]], 1)?.texture().srgb();
    let got = read(stream, "sample_2d", texture, &[[0.5, 0.5]])?[0];
    assert_near(&got, &[0.0, 0.503, 1.0, 0.2], 0.004);
    Ok(())
}

fn the_third_axis_has_its_own_address_mode(stream: &Stream) -> Result<()> {
    let texture =
        Array::from_texels(stream, &TEXELS, [1, 2, 3])?.texture().normalized_coordinates();
    for (along_z, want) in [(Clamp, 30.0), (Wrap, 2.0), (Border, 0.0)] {
        let texture = texture.clone().address_axes([Clamp, Clamp, along_z]);
        assert_eq!(reds(stream, "sample_3d", texture, &[[0.5, 1.25, 1.17]])?, [want]);
    }
    Ok(())
}

fn the_border_of_raw_integers_is_a_number(stream: &Stream) -> Result<()> {
    let texture = Array::from_rows(stream, &[[0i8; 4]], 1)?.texture();
    let texture = texture.address(Border).border([7.0, -3.0, 500.0, 0.0]);
    let bits = read(stream, "sample_2d", texture, &[[1.5, 0.5]])?[0].map(f32::to_bits);
    assert_eq!(bits.map(u32::cast_signed), [7, -3, 127, 0]);
    Ok(())
}

fn the_border_has_the_colour_that_was_set(stream: &Stream) -> Result<()> {
    let colour = [0.25, 0.5, 0.75, 1.0];
    let texture = Array::from_rows(stream, &[[2.0f32; 4]], 1)?.texture();
    let texture = texture.address(Border).border(colour);
    assert_eq!(read(stream, "sample_2d", texture, &[[0.5, 0.5], [1.5, 0.5]])?, [[2.0; 4], colour]);
    Ok(())
}
