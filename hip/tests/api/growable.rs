use hip::{ErrorCode, Grid, Growable, Result};

use crate::{assert_fails, setup, slow_result, slow_step};

#[test]
fn growing_keeps_the_address_and_the_elements_and_a_kernel_sees_them_all() -> Result<()> {
    let (stream, module) = setup()?;
    let mut values = Growable::<f32>::new(stream.device(), 1 << 33)?;
    let (address, mut model) = (values.address(), Vec::new());
    assert_eq!((stream.download(&values)?, values.capacity()), (vec![], 0));
    for count in [1, 1023, 1, 700_001, 0, 600_000] {
        let more = Vec::from_iter((0..count).map(|index| (index % 251) as f32));
        values.extend(&stream, &more)?;
        model.extend(more);
    }
    let (ones, len) = (stream.upload(&vec![1.0f32; model.len()])?, model.len() as u32);
    let arguments = (len, 2.0f32, &ones, &mut values);
    // SAFETY: `saxpy` touches the first `len` elements of both, and each has that many.
    unsafe { stream.launch(&module.kernel("saxpy")?, Grid::covering(model.len()), arguments) }?;
    assert!(stream.download(&values)?.into_iter().eq(model.iter().map(|value| value + 2.0)));
    assert_eq!(values.address(), address);
    Ok(())
}

#[test]
fn elements_that_were_cut_off_come_back_as_zeros() -> Result<()> {
    let (stream, _) = setup()?;
    let mut values = Growable::<[u8; 3]>::new(stream.device(), 4)?;
    values.extend(&stream, &stream.upload(&[[7; 3]; 3])?)?;
    values.resize(&stream, 1)?;
    values.resize(&stream, 4)?;
    assert_fails(values.extend(&stream, &[[1; 3]]), ErrorCode::OutOfMemory, &["limit of 4"]);
    assert_fails(values.resize(&stream, usize::MAX), ErrorCode::OutOfMemory, &["limit of 4"]);
    assert_eq!(stream.download(&values)?, [[7; 3], [0; 3], [0; 3], [0; 3]]);
    Ok(())
}

#[test]
fn shrinking_gives_back_only_what_holds_no_element() -> Result<()> {
    let (stream, module) = setup()?;
    let mut values = Growable::<u32>::new(stream.device(), 1 << 24)?;
    values.extend(&stream, &[5])?;
    let first = values.capacity();
    values.resize(&stream, 3 * first)?;
    slow_step(&stream, &module, &mut values)?;
    for (len, capacity) in [(first + 1, 3 * first), (first, first), (1, first)] {
        values.resize(&stream, len)?;
        values.shrink_to_fit()?;
        assert_eq!(values.capacity(), capacity);
    }
    assert_eq!(stream.download(&values)?, [slow_result(5)]);
    values.resize(&stream, 0)?;
    values.shrink_to_fit()?;
    assert_eq!(values.capacity(), 0);
    Ok(())
}

#[test]
fn more_than_the_device_has_is_refused_and_loses_nothing() -> Result<()> {
    let (stream, _) = setup()?;
    let too_much = 2 * stream.device().total_memory();
    let mut bytes = Growable::<u8>::new(stream.device(), too_much)?;
    bytes.extend(&stream, &[9])?;
    assert_fails(bytes.resize(&stream, too_much), ErrorCode::OutOfMemory, &[]);
    assert_eq!(stream.download(&bytes)?, [9]);
    for limit in [1 << 60, usize::MAX] {
        assert_fails(Growable::<u8>::new(stream.device(), limit), ErrorCode::OutOfMemory, &[]);
    }
    Ok(())
}
