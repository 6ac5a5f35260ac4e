//! Samples a 16384 x 16384 RGBA texture that has memory for 1% of its tiles, and says what that
//! costs: `cargo run --release --example sparse`.

#[cfg(test)]
mod tests;
mod usage;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use hip::{Array, Device, Grid, TilePool, Tiles};
use usage::{MEGABYTE, Usage};

static KERNELS: &[u8] = include_bytes!("../../kernels/sparse.hipfb");

/// Texels along each side of the map.
const SIDE: usize = 16384;
/// The overview reads every so many texels.
const OVERVIEW_STEP: usize = 32;

/// What the map holds where it has memory. No two texels are alike, and none is zero.
fn colour(x: usize, y: usize) -> [u8; 4] {
    [x as u8, y as u8, (x >> 8) as u8 | 0x80, (y >> 8) as u8]
}

/// The first `count` tiles that a spiral crosses, outwards from the middle of `side` x `side`.
fn spiral(side: usize, count: usize) -> BTreeSet<[usize; 2]> {
    let (mut tiles, mut angle) = (BTreeSet::new(), 0.0_f64);
    while tiles.len() < count {
        let (sin, cos) = angle.sin_cos();
        tiles.insert([cos, sin].map(|along| (side as f64 / 2.0 + 4.0 * angle * along) as usize));
        angle += 0.01;
    }
    tiles
}

/// Returns the memory in use beyond an idle context's, while everything is still alive.
fn run(device: Device) -> Result<Usage> {
    let stream = device.stream()?;
    let idle = Usage::now(device)?;

    let mut map = Array::<[u8; 4]>::sparse(device, [SIDE, SIDE])?;
    // A tile of four-byte texels is square.
    let [tile, ..] = map.tiling()?.tile;
    let all = (SIDE / tile).pow(2);
    let places = spiral(SIDE / tile, all.div_ceil(100));
    let tiles = places.iter().map(|&[x, y]| map.tiles([x, y, 0], [1; 3]));
    let tiles = tiles.collect::<hip::Result<Tiles>>()?;
    stream.map_tiles(&tiles, &TilePool::new(device, tiles.len())?, 0)?;

    let corners = || places.iter().map(|place| place.map(|index| index * tile));
    for [left, top] in corners() {
        let texels = (0..tile * tile).map(|i| colour(left + i % tile, top + i / tile));
        stream.copy_box(&mut map, [left, top], &Vec::from_iter(texels), [0, 0], [tile, tile])?;
    }

    let (texture, look) = (map.texture().build()?, device.load(KERNELS)?.kernel("look")?);
    let mut checked = 0;
    let mut check = |[left, top]: [usize; 2], step: usize, side: usize| -> Result<()> {
        let mut out = stream.zeros::<[u8; 4]>(side * side)?;
        let arguments = (&texture, &mut out, left as u32, top as u32, step as u32, side as u32);
        // SAFETY: `look` writes one texel of `out` per thread, inside `side` x `side`.
        unsafe { stream.launch(&look, Grid::covering([side, side]), arguments)? };
        for (i, seen) in stream.download(&out)?.into_iter().enumerate() {
            let (x, y) = (left + i % side * step, top + i / side * step);
            let due = if places.contains(&[x / tile, y / tile]) { colour(x, y) } else { [0; 4] };
            ensure!(seen == due, "texel ({x}, {y}) reads {seen:?}, not {due:?}");
        }
        checked += side * side;
        Ok(())
    };
    check([5, 9], OVERVIEW_STEP, SIDE / OVERVIEW_STEP)?;
    // Each mapped tile in full, with a rim of its neighbours.
    corners().try_for_each(|[left, top]| check([left - 1, top - 1], 1, tile + 2))?;

    let (mapped, dense) = (tiles.len(), (SIDE * SIDE * 4) as f64 / MEGABYTE);
    println!("{SIDE} x {SIDE} RGBA texels on {}, which would be {dense:.0} MB", device.name());
    println!("{mapped} of {all} tiles are mapped, and {checked} samples read what they should");
    Ok(Usage::now(device)?.beyond(idle))
}

#[cfg(test)]
use tests::main;

#[cfg(not(test))]
fn main() -> Result<()> {
    println!("Memory beyond an idle context: {}", run(Device::open(0)?)?);
    Ok(())
}
