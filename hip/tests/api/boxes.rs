//! Copies and fills of boxes within memory.

use hip::{Array, ErrorCode, MemoryMut, Pitched, Result, Stream, Volume};

use crate::{assert_fails, setup};

/// Copies a box in and out of `memory`, of 5 x 4 x `depth` zeros, and fills another.
fn boxes_match_a_model(
    stream: &Stream,
    memory: &mut impl MemoryMut<u32>,
    depth: usize,
) -> Result<()> {
    let (z, mut model) = (depth / 2, vec![0; 20 * depth]);
    let extent = [3, 2, depth - z];
    let numbers: Vec<u32> = (1..=6 * extent[2] as u32).collect();
    stream.copy_box(memory, [2, 1, z], &numbers, [0; 3], extent)?;
    for (i, &number) in numbers.iter().enumerate() {
        model[2 + i % 3 + (1 + i / 3 % 2) * 5 + (z + i / 6) * 20] = number;
    }
    stream.fill_box(memory, [0, 2], [2, 2], 0x0102_0304)?;
    [10, 11, 15, 16].into_iter().for_each(|i| model[i] = 0x0102_0304);
    assert_eq!(stream.download(memory)?, model);

    let mut back = stream.zeros(numbers.len() + 1)?;
    stream.copy_box(&mut back, [1, 0, 0], memory, [2, 1, z], extent)?;
    assert_eq!(stream.download(&back)?[1..], numbers);

    for origin in [[3, 0, 0], [0, 3, 0], [0, 0, z + 1], [usize::MAX, 0, 0]] {
        let copied = stream.copy_box(memory, origin, &numbers, [0; 3], extent);
        assert_fails(copied, ErrorCode::InvalidValue, &["overruns the destination's 5 x 4"]);
        assert_fails(stream.fill_box(memory, origin, extent, 9), ErrorCode::InvalidValue, &[]);
    }
    assert_eq!(stream.download(memory)?, model);
    Ok(())
}

#[test]
fn a_box_is_copied_and_filled_within_rows_and_slices() -> Result<()> {
    let (stream, _) = setup()?;
    boxes_match_a_model(&stream, &mut Pitched::zeros(&stream, 5, 4)?, 1)?;
    boxes_match_a_model(&stream, &mut Array::zeros(&stream, [5, 4])?, 1)?;
    boxes_match_a_model(&stream, &mut Volume::zeros(&stream, [5, 4, 3])?, 3)
}

#[test]
fn a_box_never_leaves_a_slice() -> Result<()> {
    let (stream, _) = setup()?;
    let (numbers, mut host) = (stream.upload(&[1_u64, 2, 3, 4])?, [0_u64; 3]);
    for (at, extent) in
        [([2, 0], [2, 1]), ([0, 0], [2, 2]), ([0, 1], [1, 1]), ([0, 0], [1 << 32; 2])]
    {
        let copied = stream.copy_box(&mut host, at, &numbers, [0, 0], extent);
        assert_fails(copied, ErrorCode::InvalidValue, &["3 elements"]);
    }
    stream.copy_box(&mut host, [1], &numbers, [2], [2])?;
    stream.fill_box(&mut host, [0], [1], 1 << 40)?;
    assert_eq!(host, [1 << 40, 3, 4]);
    Ok(())
}
