//! Mipmapped arrays, and the level of detail.

use hip::Geometry::{self, Layered2d, LayeredCube};
use hip::{Grid, MipmappedArray, Result, Stream};

use crate::{assert_near, counting, kernel, reds};

tests! {
    basic: [],
    extended: [
        levels_halve_each_axis_but_layers_and_hold_their_own_texels,
        levels_are_picked_blended_biased_and_clamped,
        gradients_choose_the_level,
        a_level_is_an_array_of_its_own_to_textures_and_surfaces,
    ],
}

/// Four levels from 12 x 8, of which level `n` is all `10 * n`.
pub(crate) fn tens(stream: &Stream) -> Result<MipmappedArray<f32>> {
    let levels = [vec![0.0; 96], vec![10.0; 24], vec![20.0; 6], vec![30.0]];
    MipmappedArray::from_levels(stream, &levels, [12, 8])
}

fn levels_halve_each_axis_but_layers_and_hold_their_own_texels(stream: &Stream) -> Result<()> {
    let layers = |width, height| Layered2d { width, height, layers: 9 };
    let chains: [[Geometry; 3]; 4] = [
        [[7], [3], [1]].map(Into::into),
        [[2, 3, 5], [1, 1, 2], [1, 1, 1]].map(Into::into),
        [layers(2, 5), layers(1, 2), layers(1, 1)],
        [6, 3, 1].map(|side| LayeredCube { side, layers: 2 }),
    ];
    for chain in chains {
        let mipmaps = MipmappedArray::<f32>::zeros(stream, chain[0], chain[0].most_levels())?;
        assert_eq!((mipmaps.geometry(), mipmaps.levels()), (chain[0], 3));
        stream.copy(&mut mipmaps.level(1)?, &counting(chain[1]))?;
        for (n, geometry) in chain.into_iter().enumerate() {
            let (level, mut want) = (mipmaps.level(n)?, counting(geometry));
            if n != 1 {
                want.fill(0.0);
            }
            assert_eq!((level.geometry(), stream.download(&level)?), (geometry, want));
        }
    }
    Ok(())
}

fn levels_are_picked_blended_biased_and_clamped(stream: &Stream) -> Result<()> {
    let (nearest, points) = (tens(stream)?.texture(), [0.25, 1.75, 9.0].map(|at| [0.4, 0.4, at]));
    let blended = nearest.clone().blend_levels();
    for (texture, want) in [
        (nearest, [0.0, 20.0, 30.0]),
        (blended.clone(), [2.5, 17.5, 30.0]),
        (blended.clone().level_bias(0.5), [7.5, 22.5, 30.0]),
        (blended.level_clamp(1.0..=2.5), [10.0, 17.5, 25.0]),
    ] {
        assert_near(&reds(stream, "sample_level", texture, &points)?, &want, 0.1);
    }
    Ok(())
}

fn gradients_choose_the_level(stream: &Stream) -> Result<()> {
    let texture = tens(stream)?.texture().linear().blend_levels();
    // Footprints of 1 x 1, 2 x 1 and 1 x 4 texels.
    let points = [[1.0, 1.0], [2.0, 1.0], [1.0, 4.0]].map(|[x, y]| [0.4, 0.4, x / 12.0, y / 8.0]);
    let got = reds(stream, "sample_gradients", texture.clone(), &points)?;
    assert_near(&got, &[0.0, 10.0, 20.0], 1.5);
    // How many samples to take is the device's choice, but a square needs only one.
    let square = [[0.4, 0.4, 4.0 / 12.0, 4.0 / 8.0]];
    assert_near(&reds(stream, "sample_gradients", texture.anisotropy(8), &square)?, &[20.0], 1.5);
    Ok(())
}

fn a_level_is_an_array_of_its_own_to_textures_and_surfaces(stream: &Stream) -> Result<()> {
    let mipmaps = tens(stream)?;
    let (level, add) = (mipmaps.level(2)?, kernel(stream, "add_to_surface")?);
    // SAFETY: each thread reads and writes one texel of the first row, which is three wide.
    unsafe { stream.launch(&add, Grid::new(1, 3), (&level.surface()?, 1.0f32))? };
    assert_eq!(stream.download(&mipmaps.level(1)?)?, [10.0; 24]);
    drop(mipmaps);
    let points = [[2.5, 0.5], [2.5, 1.5]];
    assert_eq!(reds(stream, "sample_2d", level.texture(), &points)?, [21.0, 20.0]);
    Ok(())
}
