//! Views of some levels or layers, and in other formats.

use hip::Compression::{Bc1, Bc5};
use hip::Geometry::Layered2d;
use hip::{Array, Result, Stream};

use crate::mipmaps::tens;
use crate::{assert_near, read, reds};

tests! {
    basic: [],
    extended: [
        a_view_counts_from_its_first_level_and_ends_at_its_last,
        a_view_counts_from_its_first_layer_and_ends_at_its_last,
        a_word_is_reinterpreted_as_bytes_or_as_a_float,
        a_block_is_four_by_four_texels,
    ],
}

fn a_view_counts_from_its_first_level_and_ends_at_its_last(stream: &Stream) -> Result<()> {
    let texture = tens(stream)?.texture().levels(1..3);
    let points = [0.0, 1.0, 2.0].map(|level| [0.4, 0.4, level]);
    assert_eq!(reds(stream, "sample_level", texture, &points)?, [10.0, 20.0, 20.0]);
    Ok(())
}

fn a_view_counts_from_its_first_layer_and_ends_at_its_last(stream: &Stream) -> Result<()> {
    let geometry = Layered2d { width: 1, height: 1, layers: 4 };
    let array = Array::from_texels(stream, &[5.0f32, 6.0, 7.0, 8.0], geometry)?;
    let points = [0.0, 1.0, 2.0].map(|layer| [0.5, 0.5, layer]);
    let got = reds(stream, "sample_layered_2d", array.texture().layers(1..3), &points)?;
    assert_eq!(got, [6.0, 7.0, 7.0]);
    Ok(())
}

fn a_word_is_reinterpreted_as_bytes_or_as_a_float(stream: &Stream) -> Result<()> {
    let words = Array::from_rows(stream, &[0x3f80_0000u32, 0x4040_0000], 2)?.texture();
    let floats = words.clone().reinterpret::<f32>().linear();
    assert_eq!(reds(stream, "sample_2d", floats, &[[1.0, 0.5]])?, [2.0]);
    let bytes = words.reinterpret::<[u8; 4]>().normalized_values();
    let got = read(stream, "sample_2d", bytes, &[[0.5, 0.5]])?[0];
    assert_near(&got, &[0.0, 0.0, 128.0 / 255.0, 63.0 / 255.0], 1e-6);
    Ok(())
}

fn a_block_is_four_by_four_texels(stream: &Stream) -> Result<()> {
    // Two 5:6:5 colours, then two bits for each texel. The last texel takes the second colour.
    let (green, red_and_blue) = ([0x0000_07e0u32, 0], [0x001f_f800, 1 << 30]);
    let texture = Array::from_rows(stream, &[green, red_and_blue], 2)?.texture().compressed(Bc1);
    let got = read(stream, "sample_2d", texture, &[[3.5, 3.5], [6.5, 3.5], [7.5, 3.5]])?;
    assert_eq!(got, [[0.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]);

    // Each channel has two 8-bit values, and every texel takes the first.
    let texture = Array::from_rows(stream, &[[51u32, 0, 204, 0]], 1)?.texture().compressed(Bc5);
    assert_near(&read(stream, "sample_2d", texture, &[[2.5, 1.5]])?[0][..2], &[0.2, 0.8], 1e-3);
    Ok(())
}
