//! The checks. Each holds the device's result against the host's.

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use hip::{Array, Grid, Pitched, Stream};

use super::{Lacking, SAMPLES, kernel, load};

type Check = fn(&Stream) -> Result<()>;

/// The simplest come first, so the first failure is the most telling.
pub(super) const ALL: &[(&str, Check)] = &[
    ("copies", copies),
    ("fills", fills),
    ("launch", launch),
    ("arguments", arguments),
    ("shared_memory", shared_memory),
    ("variables", variables),
    ("pitched_memory", pitched_memory),
    ("pinned_memory", pinned_memory),
    ("managed_memory", managed_memory),
    ("memory_pools", memory_pools),
    ("events", events),
    ("graphs", graphs),
    ("textures", textures),
    ("cooperative_launch", cooperative_launch),
];

fn same<T: PartialEq + Debug>(got: &[T], expected: impl IntoIterator<Item = T>) -> Result<()> {
    let expected = Vec::from_iter(expected);
    ensure!(got.len() == expected.len(), "got {} elements, not {}", got.len(), expected.len());
    match got.iter().zip(&expected).position(|(got, expected)| got != expected) {
        Some(at) => bail!("element {at} is {:?}, not {:?}", got[at], expected[at]),
        None => Ok(()),
    }
}

fn require(feature: &str, is_there: bool) -> Result<()> {
    ensure!(is_there, Lacking(format!("the device has no {feature}")));
    Ok(())
}

/// Whole numbers, whose sums below are exact however they are rounded.
fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|index| index as f32).collect()
}

/// The sizes are odd, and the last needs several staging buffers.
fn copies(stream: &Stream) -> Result<()> {
    for len in [1, 4099, (5 << 20) + 3] {
        let bytes: Vec<_> = (0..len).map(|index| (index % 251) as u8).collect();
        let mut copy = stream.zeros(len)?;
        stream.copy(&mut copy, &stream.upload(&bytes)?)?;
        same(&stream.download(&copy)?, bytes)?;
    }
    Ok(())
}

fn fills(stream: &Stream) -> Result<()> {
    let (mut bytes, mut words) = (stream.zeros(1001)?, stream.zeros(100_003)?);
    same(&stream.download(&bytes)?, [0_u8; 1001])?;
    stream.fill(&mut bytes, 0xa5)?;
    stream.fill(&mut words, 0x0102_0304_u32)?;
    same(&stream.download(&bytes)?, [0xa5; 1001])?;
    same(&stream.download(&words)?, vec![0x0102_0304; 100_003])
}

fn launch(stream: &Stream) -> Result<()> {
    let (saxpy, len) = (kernel(stream, "saxpy")?, 100_003);
    let (x, mut y) = (stream.upload(&ramp(len))?, stream.upload(&vec![0.5_f32; len])?);
    // SAFETY: `saxpy` reads `x[i]` and updates `y[i]` for each `i` below `len`.
    unsafe { stream.launch(&saxpy, Grid::covering(len), (len as u32, 3.0_f32, &x, &mut y)) }?;
    same(&stream.download(&y)?, ramp(len).iter().map(|x| 3.0 * x + 0.5))
}

fn arguments(stream: &Stream) -> Result<()> {
    let (echo, mut out) = (kernel(stream, "echo")?, stream.zeros::<i64>(6)?);
    let arguments = (-3_i8, 1_i64 << 40, -300_i16, [11_i32, 12], true, &mut out);
    // SAFETY: `echo` writes six values.
    unsafe { stream.launch(&echo, Grid::new(1, 1), arguments) }?;
    same(&stream.download(&out)?, [-3, 1 << 40, -300, 11, 12, 1])
}

fn shared_memory(stream: &Stream) -> Result<()> {
    let reverse = kernel(stream, "reverse")?;
    let mut data = stream.upload(&Vec::from_iter(0..1000_i32))?;
    // SAFETY: there is one thread, and one word of shared memory, for each element.
    unsafe { stream.launch(&reverse, Grid::new(1, 1000).shared_memory(4000), (&mut data,)) }?;
    same(&stream.download(&data)?, (0..1000).rev())
}

fn variables(stream: &Stream) -> Result<()> {
    let module = load(SAMPLES, stream)?;
    // SAFETY: there is one thread for each element of the table.
    unsafe { stream.launch(&module.kernel("square_table")?, Grid::new(1, 4), ()) }?;
    same(&stream.download(&module.global::<i32>("table")?)?, [4, 9, 25, 49])
}

fn pitched_memory(stream: &Stream) -> Result<()> {
    let coordinates = kernel(stream, "coordinates")?;
    let mut rows = Pitched::<u32>::zeros(stream, 70, 9)?;
    let (grid, pitch) = (Grid::covering([70, 9]), rows.pitch());
    // SAFETY: `coordinates` writes inside 70 x 9.
    unsafe { stream.launch(&coordinates, grid, (&mut rows, pitch, 70_u32, 9_u32)) }?;
    same(&stream.download(&rows)?, (0..9).flat_map(|y| (0..70).map(move |x| 1000 * y + x)))
}

fn pinned_memory(stream: &Stream) -> Result<()> {
    let saxpy = kernel(stream, "saxpy")?;
    let (x, mut y) = (stream.device().pin(&mut ramp(5000))?, stream.device().pinned(5000)?);
    y.write()?.fill(1.0_f32);
    // SAFETY: `saxpy` stays within the 5000 elements of each.
    unsafe { stream.launch(&saxpy, Grid::covering(5000), (5000_u32, 2.0_f32, &x, &mut y)) }?;
    same(y.read()?, ramp(5000).iter().map(|x| 2.0 * x + 1.0))
}

fn managed_memory(stream: &Stream) -> Result<()> {
    require("managed memory", stream.device().properties().managedMemory != 0)?;
    let (reverse, mut data) = (kernel(stream, "reverse")?, stream.device().managed(256)?);
    data.write()?.copy_from_slice(&Vec::from_iter(0..256_i32));
    // SAFETY: there is one thread, and one word of shared memory, for each element.
    unsafe { stream.launch(&reverse, Grid::new(1, 256).shared_memory(1024), (&mut data,)) }?;
    same(data.read()?, (0..256).rev())
}

/// Each round gets the bytes that the last one freed.
fn memory_pools(stream: &Stream) -> Result<()> {
    require("memory pools", stream.device().properties().memoryPoolsSupported != 0)?;
    let pool = stream.device().pool()?;
    for round in 1..4_u32 {
        let mut words = pool.zeros::<u32>(stream, 5000)?;
        same(&stream.download(&words)?, [0; 5000])?;
        stream.fill(&mut words, round)?;
        same(&stream.download(&words)?, [round; 5000])?;
    }
    Ok(())
}

/// Two streams take turns, and a kernel that started early would lose the other's steps.
fn events(stream: &Stream) -> Result<()> {
    let (xorshift, other) = (kernel(stream, "xorshift")?, stream.device().stream()?);
    let mut state = stream.upload(&[1_u32])?;
    for (before, after) in [(stream, &other), (&other, stream)].repeat(4) {
        after.wait(&before.record()?)?;
        // SAFETY: the one thread updates the one word.
        unsafe { after.launch(&xorshift, Grid::new(1, 1), (&mut state, 20_000_u32)) }?;
    }
    let step = |x: u32, _| {
        let x = x ^ x << 13;
        let x = x ^ x >> 17;
        x ^ x << 5
    };
    same(&stream.download(&state)?, [(0..8 * 20_000).fold(1, step)])
}

fn graphs(stream: &Stream) -> Result<()> {
    let saxpy = kernel(stream, "saxpy")?;
    let (x, mut y) = (stream.upload(&ramp(5000))?, stream.zeros::<f32>(5000)?);
    let mut out = stream.zeros::<f32>(5000)?;
    let graph = stream.device().capture(|capture| {
        // SAFETY: `saxpy` stays within the 5000 elements of each.
        unsafe { capture.launch(&saxpy, Grid::covering(5000), (5000_u32, 2.0_f32, &x, &mut y)) }?;
        capture.copy(&mut out, &y)
    })?;
    let executable = graph.instantiate()?;
    (0..3).try_for_each(|_| stream.launch_graph(&executable, ()))?;
    same(&stream.download(&out)?, ramp(5000).iter().map(|x| 6.0 * x))
}

fn textures(stream: &Stream) -> Result<()> {
    require("textures", stream.device().max_texture_size().is_some())?;
    let sample = kernel(stream, "sample")?;
    let texels = Array::from_rows(stream, &[8.0_f32, 16.0, 32.0, 64.0], 2)?;
    let texture = texels.texture().linear().build()?;
    // On a texel, between two, between all four, and beyond the edge.
    let points = stream.upload(&[[0.5_f32, 0.5], [1.0, 0.5], [1.0, 1.0], [9.0, 9.0]])?;
    let mut out = stream.zeros::<[f32; 4]>(4)?;
    // SAFETY: each thread reads one point and writes one result.
    unsafe { stream.launch(&sample, Grid::new(1, 4), (&texture, &points, &mut out)) }?;
    let reds: Vec<_> = stream.download(&out)?.iter().map(|colour| colour[0]).collect();
    same(&reds, [8.0, 12.0, 30.0, 64.0])
}

fn cooperative_launch(stream: &Stream) -> Result<()> {
    require("cooperative launches", stream.device().properties().cooperativeLaunch != 0)?;
    let mirror =
        load(include_bytes!("../../../kernels/cooperative.hipfb"), stream)?.kernel("mirror")?;
    let blocks = mirror.resident_grid(64, 0)?.min(16) as usize;
    let values = 0..64 * blocks as i32;
    let mut data = stream.upload(&Vec::from_iter(values.clone()))?;
    // SAFETY: there is one thread for each element.
    unsafe { stream.launch(&mirror, Grid::new(blocks, 64).cooperative(), (&mut data,)) }?;
    same(&stream.download(&data)?, values.rev())
}
