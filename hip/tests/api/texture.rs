use hip::AddressMode::{Border, Clamp, Mirror, Wrap};
use hip::{Array, ErrorCode, Grid, Pitched, Result, Stream, TextureBuilder};

use crate::{assert_fails, setup};

/// Three texels wide and two high.
const TEXELS: [f32; 6] = [1.0, 2.0, 3.0, 10.0, 20.0, 30.0];

fn sample(stream: &Stream, texture: TextureBuilder, points: &[[f32; 2]]) -> Result<Vec<[f32; 4]>> {
    let (kernel, texture) = (setup()?.1.kernel("sample")?, texture.build()?);
    let (at, mut out) = (stream.upload(points)?, stream.zeros(points.len())?);
    // SAFETY: there is one thread, one point and one result for each point.
    unsafe { stream.launch(&kernel, Grid::new(1, points.len()), (&texture, &at, &mut out))? };
    drop((kernel, texture, at));
    stream.download(&out)
}

fn reds(stream: &Stream, texture: TextureBuilder, points: &[[f32; 2]]) -> Result<Vec<f32>> {
    Ok(sample(stream, texture, points)?.iter().map(|texel| texel[0]).collect())
}

#[test]
fn a_texture_picks_or_blends_texels_and_keeps_its_memory() -> Result<()> {
    let (stream, _) = setup()?;
    let over_array = Array::from_rows(&stream, &TEXELS, 3)?.texture();
    let over_pitched = Pitched::from_rows(&stream, &TEXELS, 3)?.texture();
    let points = [[0.5, 0.5], [1.25, 0.5], [2.5, 1.25]];
    for texture in [over_array, over_pitched] {
        assert_eq!(reds(&stream, texture.clone(), &points)?, [1.0, 2.0, 30.0]);
        assert_eq!(reds(&stream, texture.linear(), &points)?, [1.0, 1.75, 23.25]);
    }
    Ok(())
}

#[test]
fn each_address_mode_reads_its_own_texel_outside() -> Result<()> {
    let (stream, _) = setup()?;
    let texture = Array::from_rows(&stream, &TEXELS, 3)?.texture().normalized_coordinates();
    let points = [[-0.5, 0.25], [1.17, 0.25], [0.5, 1.25]];
    for (modes, want) in [
        ([Clamp; 2], [1.0, 3.0, 20.0]),
        ([Wrap; 2], [2.0, 1.0, 2.0]),
        ([Mirror; 2], [2.0, 3.0, 20.0]),
        ([Border; 2], [0.0; 3]),
        ([Wrap, Border], [2.0, 1.0, 0.0]),
    ] {
        assert_eq!(reds(&stream, texture.clone().address_axes(modes), &points)?, want, "{modes:?}");
    }
    Ok(())
}

#[test]
fn normalized_bytes_read_from_zero_to_one_and_follow_a_later_copy() -> Result<()> {
    let (stream, _) = setup()?;
    let mut array = Array::<[u8; 4]>::zeros(&stream, 1, 1)?;
    let texture = array.texture().normalized_values();
    stream.copy(&mut array, &[[0, 51, 204, 255]])?;
    let got = sample(&stream, texture, &[[0.5, 0.5]])?[0];
    assert!(got.iter().zip([0.0, 0.2, 0.8, 1.0]).all(|(a, b)| (a - b).abs() < 1e-6), "{got:?}");
    Ok(())
}

#[test]
fn a_pairing_that_cannot_work_says_what_to_change() -> Result<()> {
    let (stream, _) = setup()?;
    let bytes = Array::<u8>::zeros(&stream, 2, 2)?.texture();
    let words = Array::<u32>::zeros(&stream, 2, 2)?.texture();
    assert_fails(bytes.clone().linear().build(), ErrorCode::InvalidValue, &["normalized_values"]);
    assert_fails(
        bytes.address(Mirror).build(),
        ErrorCode::InvalidValue,
        &["normalized_coordinates"],
    );
    assert_fails(words.linear().normalized().build(), ErrorCode::InvalidValue, &["32-bit"]);
    Ok(())
}
