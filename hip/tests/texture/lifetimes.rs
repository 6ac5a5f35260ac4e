//! A texture never outlives its texels, whatever is dropped or forgotten, and on whichever stream.

use std::sync::mpsc;

use hip::{Array, Buffer, Grid, MipmappedArray, Pitched, Result, Stream, TextureBuilder};

use crate::kernel;

tests! {
    basic: [queued_work_keeps_a_dropped_texture_and_its_memory, a_forgotten_texture_keeps_its_memory],
    extended: [queued_work_keeps_dropped_mipmaps],
}

const SIDE: usize = 64;

/// Makes memory that is all one value, and a texture that is its only owner.
type Make = fn(&Stream, f32) -> Result<TextureBuilder>;

/// Each with the kernel that reads it.
const KINDS: [(&str, Make); 3] = [
    ("fetch", |stream, value| Ok(stream.upload(&[value; SIDE * SIDE])?.texture())),
    ("sample_2d", |stream, value| {
        Ok(Pitched::from_rows(stream, &[value; SIDE * SIDE], SIDE)?.texture())
    }),
    ("sample_2d", |stream, value| {
        Ok(Array::from_rows(stream, &[value; SIDE * SIDE], SIDE)?.texture())
    }),
];

/// Gives memory that was freed too early every chance to be used again.
fn churn(stream: &Stream, make: Make) -> Result<()> {
    let others: Result<Vec<_>> = (0..4).map(|_| make(stream, -1.0)?.build()).collect();
    stream.synchronize()?;
    others.map(drop)
}

fn point_and_result(stream: &Stream) -> Result<[Buffer<[f32; 4]>; 2]> {
    Ok([stream.upload(&[[0.5; 4]])?, stream.zeros(1)?])
}

/// Holds a second stream, queues a read on it, and drops everything before that can start.
fn read_after_the_drop(stream: &Stream, (reader, make): (&str, Make)) -> Result<()> {
    let (reader, texture) = (kernel(stream, reader)?, make(stream, 7.0)?.build()?);
    let ([at, mut out], late) = (point_and_result(stream)?, stream.device().stream()?);
    let (release, held) = mpsc::channel::<()>();
    late.wait(&stream.record()?)?;
    late.on_host(move || _ = held.recv())?;
    // SAFETY: the one thread reads one point and writes one result.
    unsafe { late.launch(&reader, Grid::new(1, 1), (&texture, &at, &mut out))? };
    drop(texture);
    churn(stream, make)?;
    drop(release);
    assert_eq!(late.download(&out)?[0][0], 7.0);
    Ok(())
}

fn queued_work_keeps_a_dropped_texture_and_its_memory(stream: &Stream) -> Result<()> {
    KINDS.into_iter().try_for_each(|kind| read_after_the_drop(stream, kind))
}

fn queued_work_keeps_dropped_mipmaps(stream: &Stream) -> Result<()> {
    let make: Make = |stream, value| {
        Ok(MipmappedArray::from_levels(stream, &[&[value; 4][..], &[value]], [2, 2])?.texture())
    };
    read_after_the_drop(stream, ("sample_level", make))
}

fn a_forgotten_texture_keeps_its_memory(stream: &Stream) -> Result<()> {
    for (reader, make) in KINDS {
        let texture = make(stream, 7.0)?.build()?;
        let handle = hip::Pointer(texture.address());
        std::mem::forget(texture);
        stream.synchronize()?;
        churn(stream, make)?;
        let (reader, [at, mut out]) = (kernel(stream, reader)?, point_and_result(stream)?);
        // SAFETY: the texture was leaked, and the one thread reads one point and writes one result.
        unsafe { stream.launch(&reader, Grid::new(1, 1), (handle, &at, &mut out))? };
        assert_eq!(stream.download(&out)?[0][0], 7.0);
    }
    Ok(())
}
