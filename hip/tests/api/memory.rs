use std::fmt::Debug;

use hip::{Array, ErrorCode, Grid, Pitched, Pod, Result};

use crate::{assert_fails, setup};

fn counting(len: usize) -> Vec<u32> {
    (1..=len as u32).map(|i| i.wrapping_mul(0x9e37_79b9)).collect()
}

#[test]
fn data_survives_a_trip_through_every_kind_of_memory() -> Result<()> {
    let (stream, _) = setup()?;
    for (width, height) in [(1, 1), (37, 11), (64, 3), (1031, 1200)] {
        let data = counting(width * height);
        let mut pinned = stream.device().pinned(data.len())?;
        let mut buffer = stream.zeros(data.len())?;
        let mut pitched = Pitched::zeros(&stream, width, height)?;
        let mut array = Array::zeros(&stream, [width, height])?;
        stream.copy(&mut pinned, &data)?;
        stream.copy(&mut pitched, &pinned)?;
        stream.copy(&mut array, &pitched)?;
        stream.copy(&mut buffer, &array)?;
        assert!(stream.download(&buffer)? == data, "{width} x {height}");
        assert!(stream.download(&array)? == data, "{width} x {height}");
    }
    Ok(())
}

#[test]
fn new_memory_is_zero_even_where_it_is_reused() -> Result<()> {
    let (stream, _) = setup()?;
    for _ in 0..3 {
        let (mut buffer, mut pinned) = (stream.zeros::<u8>(999)?, stream.device().pinned(999)?);
        let mut pitched = Pitched::zeros(&stream, 333, 3)?;
        let mut array = Array::zeros(&stream, [333, 3])?;
        assert_eq!(stream.download(&buffer)?, [0; 999]);
        assert_eq!(pinned.read()?, [0u8; 999]);
        assert_eq!(stream.download(&pitched)?, [0u8; 999]);
        assert_eq!(stream.download(&array)?, [0u8; 999]);
        stream.fill(&mut buffer, 7)?;
        stream.fill(&mut pinned, 7)?;
        stream.fill(&mut pitched, 7)?;
        stream.fill(&mut array, 7)?;
        assert_eq!(pinned.read()?, stream.download(&array)?);
    }
    Ok(())
}

#[test]
fn a_fill_takes_an_element_of_any_size() -> Result<()> {
    fn check<T: Pod + PartialEq + Debug>(value: T) -> Result<()> {
        let (stream, _) = setup()?;
        let (mut buffer, mut pitched) = (stream.zeros(35)?, Pitched::zeros(&stream, 7, 5)?);
        stream.fill(&mut buffer, value)?;
        stream.fill(&mut pitched, value)?;
        assert_eq!(stream.download(&buffer)?, [value; 35]);
        assert_eq!(stream.download(&pitched)?, [value; 35]);
        Ok(())
    }
    check(9u8)?;
    check(0x1234u16)?;
    check([1u8, 2, 3])?;
    check([1u8, 2, 1])?;
    check(1.5f32)?;
    check([7u16; 3])?;
    check([2.5f32; 4])?;
    check(-0.1f64)
}

#[test]
fn empty_memory_works_like_any_other() -> Result<()> {
    let (stream, _) = setup()?;
    let (mut buffer, mut pinned) = (stream.upload::<u64>(&[])?, stream.device().pinned(0)?);
    stream.fill(&mut buffer, 1)?;
    stream.copy(&mut pinned, &buffer)?;
    assert!(buffer.is_empty() && pinned.write()?.is_empty());
    assert_eq!(stream.download(&buffer)?, []);
    assert_eq!(stream.download(&Pitched::<u8>::zeros(&stream, 0, 4)?)?, []);
    Ok(())
}

#[test]
fn a_copy_between_different_sizes_changes_nothing() -> Result<()> {
    let (stream, _) = setup()?;
    let mut buffer = stream.upload(&[1u32, 2, 3])?;
    assert_fails(stream.copy(&mut buffer, &[0; 4]), ErrorCode::InvalidValue, &["3", "4"]);
    assert_fails(stream.copy(&mut [0; 2], &buffer), ErrorCode::InvalidValue, &["2", "3"]);
    assert_eq!(stream.download(&buffer)?, [1, 2, 3]);

    let wide = Pitched::from_rows(&stream, &counting(6), 3)?;
    let mut tall = Pitched::zeros(&stream, 2, 3)?;
    assert_fails(stream.copy(&mut tall, &wide), ErrorCode::InvalidValue, &["2 x 3", "3 x 2"]);
    for width in [0, 4] {
        assert_fails(
            Array::from_rows(&stream, &counting(6), width),
            ErrorCode::InvalidValue,
            &["6"],
        );
    }
    Ok(())
}

#[test]
fn an_impossible_size_is_an_error() -> Result<()> {
    let (stream, _) = setup()?;
    for len in [1 << 50, usize::MAX / 8 + 2] {
        assert_fails(stream.zeros::<u64>(len), ErrorCode::OutOfMemory, &[]);
        assert_fails(stream.device().pinned::<u64>(len), ErrorCode::OutOfMemory, &[]);
        assert!(Pitched::<u64>::zeros(&stream, len, len).is_err());
        assert!(Array::<u32>::zeros(&stream, [len, len]).is_err());
    }
    Ok(())
}

#[test]
fn a_kernel_steps_through_pitched_memory_by_its_pitch() -> Result<()> {
    let (stream, module) = setup()?;
    let mut rows = Pitched::<u32>::zeros(&stream, 70, 9)?;
    let pitch = rows.pitch();
    assert!(pitch > 70 * 4);
    let (kernel, grid) = (module.kernel("coordinates")?, Grid::covering([70, 9]));
    // SAFETY: the kernel writes inside 70 x 9.
    unsafe { stream.launch(&kernel, grid, (&mut rows, pitch, 70u32, 9u32))? };
    let want: Vec<u32> = (0..9).flat_map(|y| (0..70).map(move |x| 1000 * y + x)).collect();
    assert_eq!(stream.download(&rows)?, want);
    Ok(())
}
