//! Textures. These tests show as ignored on a device that has none.

use hip::AddressMode::{Border, Clamp, Mirror, Wrap};
use hip::{Array, Device, ErrorCode, Grid, Pitched, Result, Stream, TextureBuilder};
use libtest_mimic::{Arguments, Trial};

/// Three texels wide and two high.
const TEXELS: [f32; 6] = [1.0, 2.0, 3.0, 10.0, 20.0, 30.0];

fn sample(stream: &Stream, texture: TextureBuilder, points: &[[f32; 2]]) -> Result<Vec<[f32; 4]>> {
    let kernel =
        stream.device().load(include_bytes!("../kernels/samples.hipfb"))?.kernel("sample")?;
    let texture = texture.build()?;
    let (at, mut out) = (stream.upload(points)?, stream.zeros(points.len())?);
    // SAFETY: there is one thread, one point and one result for each point.
    unsafe { stream.launch(&kernel, Grid::new(1, points.len()), (&texture, &at, &mut out))? };
    drop((kernel, texture, at));
    stream.download(&out)
}

fn reds(stream: &Stream, texture: TextureBuilder, points: &[[f32; 2]]) -> Result<Vec<f32>> {
    Ok(sample(stream, texture, points)?.iter().map(|texel| texel[0]).collect())
}

fn a_texture_picks_or_blends_texels_and_keeps_its_memory(stream: &Stream) -> Result<()> {
    let over_array = Array::from_rows(stream, &TEXELS, 3)?.texture();
    let over_pitched = Pitched::from_rows(stream, &TEXELS, 3)?.texture();
    let points = [[0.5, 0.5], [1.25, 0.5], [2.5, 1.25]];
    for texture in [over_array, over_pitched] {
        assert_eq!(reds(stream, texture.clone(), &points)?, [1.0, 2.0, 30.0]);
        assert_eq!(reds(stream, texture.linear(), &points)?, [1.0, 1.75, 23.25]);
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
        assert_eq!(reds(stream, texture.clone().address_axes(modes), &points)?, want, "{modes:?}");
    }
    Ok(())
}

fn normalized_bytes_read_from_zero_to_one_and_follow_a_later_copy(stream: &Stream) -> Result<()> {
    let mut array = Array::<[u8; 4]>::zeros(stream, 1, 1)?;
    let texture = array.texture().normalized_values();
    stream.copy(&mut array, &[[0, 51, 204, 255]])?;
    let got = sample(stream, texture, &[[0.5, 0.5]])?[0];
    assert!(got.iter().zip([0.0, 0.2, 0.8, 1.0]).all(|(a, b)| (a - b).abs() < 1e-6), "{got:?}");
    Ok(())
}

fn a_pairing_that_cannot_work_says_what_to_change(stream: &Stream) -> Result<()> {
    let bytes = Array::<u8>::zeros(stream, 2, 2)?.texture();
    let words = Array::<u32>::zeros(stream, 2, 2)?.texture();
    for (texture, advice) in [
        (bytes.clone().linear(), "normalized_values"),
        (bytes.address(Mirror), "normalized_coordinates"),
        (words.linear().normalized(), "32-bit"),
    ] {
        let error = texture.build().unwrap_err();
        assert!(
            error.code() == ErrorCode::InvalidValue && error.message().contains(advice),
            "{error}"
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::open(0)?;
    macro_rules! trials {
        ($($test:ident,)*) => {
            [$(Trial::test(stringify!($test), move || Ok($test(&device.stream()?)?))),*]
        };
    }
    let trials = trials![
        a_texture_picks_or_blends_texels_and_keeps_its_memory,
        each_address_mode_reads_its_own_texel_outside,
        normalized_bytes_read_from_zero_to_one_and_follow_a_later_copy,
        a_pairing_that_cannot_work_says_what_to_change,
    ];
    let trials = trials.map(|trial| trial.with_ignored_flag(device.max_texture_size().is_none()));
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit()
}
