//! Sparse arrays.

use hip::{Array, Geometry, MipmappedArray, Result, Stream, TilePool, Tiles};

use crate::{counting, reds};

tests! {
    basic: [],
    extended: [
        tiles_take_the_pool_in_order_across_layers_and_ragged_edges,
        a_mip_tail_covers_the_small_levels_of_every_layer,
        tiles_outside_the_array_or_the_pool_are_refused,
    ],
}

fn tiles_take_the_pool_in_order_across_layers_and_ragged_edges(stream: &Stream) -> Result<()> {
    let device = stream.device();
    let geometry = Geometry::Layered2d { width: 130, height: 128, layers: 3 };
    let (mut layers, row) = (Array::sparse(device, geometry)?, Array::sparse(device, [512, 128])?);
    let (pool, tiles) = (TilePool::new(device, 5)?, layers.tiles([0, 0, 1], [2, 1, 2])?);
    stream.map_tiles(&tiles, &pool, 1)?;
    stream.map_tiles(&row.tiles([0; 3], [4, 1, 1])?, &pool, 1)?;
    drop(pool);
    stream.copy(&mut layers, &counting(geometry))?;

    let (top, layer): (Vec<f32>, _) = (stream.download(&row)?, 130.0 * 128.0);
    let firsts = [layer + 1.0, layer + 129.0, 2.0 * layer + 1.0, 2.0 * layer + 129.0];
    assert_eq!([0, 128, 256, 384].map(|x| top[x]), firsts);
    assert_eq!(stream.download(&layers)?[..130 * 128], [0.0; 130 * 128]);
    stream.unmap_tiles(&tiles)?;
    assert!(stream.download(&layers)?.iter().all(|&texel| texel == 0.0));
    Ok(())
}

fn a_mip_tail_covers_the_small_levels_of_every_layer(stream: &Stream) -> Result<()> {
    let (device, geometry) =
        (stream.device(), Geometry::Layered2d { width: 256, height: 256, layers: 2 });
    let (layered, flat) = (
        MipmappedArray::<f32>::sparse(device, geometry, 9)?,
        MipmappedArray::<f32>::sparse(device, [256, 256], 9)?,
    );
    assert_eq!(layered.tiling()?.tail.map(|tail| tail.first_level), Some(2));
    let tails = Tiles::from_iter([layered.mip_tail()?, flat.mip_tail()?]);
    stream.map_tiles(&tails, &TilePool::new(device, tails.len())?, 0)?;

    stream.copy(&mut layered.level(8)?, &[3.0, 4.0])?;
    (0..9).try_for_each(|n| stream.fill(&mut flat.level(n)?, n as f32 + 1.0))?;
    assert_eq!(stream.download(&layered.level(8)?)?, [3.0, 4.0]);
    let points = [0.0, 1.0, 2.0, 8.0].map(|level| [0.5, 0.5, level]);
    assert_eq!(reds(stream, "sample_level", flat.texture(), &points)?, [0.0, 0.0, 3.0, 9.0]);
    Ok(())
}

fn tiles_outside_the_array_or_the_pool_are_refused(stream: &Stream) -> Result<()> {
    let array = Array::<f32>::sparse(stream.device(), [300, 200])?;
    let (all, pool) = (array.tiles([0; 3], [3, 2, 1])?, TilePool::new(stream.device(), 6)?);
    for (outcome, words) in [
        (array.tiles([3, 0, 0], [1; 3]).map(drop), "overrun an array of [3, 2, 1] tiles"),
        (array.tiles([1, 0, 0], [usize::MAX, 1, 1]).map(drop), "overrun"),
        (stream.map_tiles(&all, &pool, 1), "6 tiles from 1 overrun a pool of 6"),
        (Array::<f32>::zeros(stream, [128, 128])?.mip_tail().map(drop), "not sparse"),
        (Array::<f32>::sparse(stream.device(), [4096]).map(drop), "a 1D array"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
    assert!(array.mip_tail()?.is_empty() && array.tiles([1; 3], [0; 3])?.is_empty());
    Ok(())
}
