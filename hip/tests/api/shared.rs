//! Managed memory, pinned vectors and volumes.

use hip::raw::sys::MemRangeAttribute;
use hip::{Advice, ErrorCode, Grid, Location, Result, Volume};

use crate::{assert_fails, setup, slow_result, slow_step};

#[test]
fn reading_managed_memory_waits_for_the_kernel_that_writes_it() -> Result<()> {
    let (stream, module) = setup()?;
    let mut state = stream.device().managed::<u32>(2000)?;
    assert!(state.read()?.iter().all(|&value| value == 0));
    state.write()?[0] = 7;
    stream.prefetch(&state, .., Location::Device(stream.device()))?;
    slow_step(&stream, &module, &mut state)?;
    stream.prefetch(&state, ..1, Location::CurrentNode)?;
    assert_eq!(state.read()?[0], slow_result(7));
    Ok(())
}

#[test]
fn advice_covers_the_pages_of_its_elements_until_it_is_taken_back() -> Result<()> {
    let (stream, _) = setup()?;
    let table = stream.device().managed::<u32>(3 * 1024)?;
    let read_mostly = || -> Result<Vec<i32>> {
        let attribute = MemRangeAttribute::ReadMostly;
        let ask = |page: &[u32]| hip::raw::range_attribute(page.as_ptr().cast(), 4, attribute, 4);
        table.read()?.chunks(1024).map(|page| Ok(ask(page)?.sum())).collect()
    };
    table.advise(1024..=2048, Advice::ReadMostly)?;
    assert_eq!(read_mostly()?, [0, 1, 1]);
    table.unadvise(..2048, Advice::ReadMostly)?;
    table.advise(5..5, Advice::ReadMostly)?;
    assert_eq!(read_mostly()?, [0, 0, 1]);
    assert_fails(table.advise(..3073, Advice::ReadMostly), ErrorCode::InvalidValue, &["3072"]);
    let nowhere = Advice::PreferredLocation(Location::Node(5000));
    assert_fails(table.advise(.., nowhere), ErrorCode::InvalidValue, &["node 5000"]);
    Ok(())
}

#[test]
fn a_vector_is_pinned_where_it_lies_and_outlives_its_work() -> Result<()> {
    let (stream, module) = setup()?;
    let mut elements = vec![7_u32, 8, 9];
    let address = elements.as_ptr();
    let mut pinned = stream.device().pin(&mut elements)?;
    assert!(elements.is_empty());
    slow_step(&stream, &module, &mut pinned)?;
    assert_eq!(pinned.read()?, [slow_result(7), 8, 9]);
    assert_eq!(pinned.read()?.as_ptr(), address);

    let mut copy = stream.zeros::<u32>(3)?;
    slow_step(&stream, &module, &mut pinned)?;
    stream.copy(&mut copy, &pinned)?;
    drop(pinned);
    assert_eq!(stream.download(&copy)?, [slow_result(slow_result(7)), 8, 9]);
    assert!(stream.device().pin(&mut elements)?.is_empty());
    Ok(())
}

#[test]
fn a_kernel_finds_the_rows_of_a_volume_at_its_pitches() -> Result<()> {
    let (stream, module) = setup()?;
    let (mut volume, mut rows) =
        (Volume::<u32>::zeros(&stream, [70, 3, 2])?, hip::Pitched::<u32>::zeros(&stream, 70, 6)?);
    assert_eq!((volume.pitch(), volume.slice_pitch()), (512, 1536));
    let (kernel, grid) = (module.kernel("coordinates")?, Grid::covering([70, 6]));
    // SAFETY: the kernel writes one `u32` for each of 70 x 6 places, at a pitch that both have.
    unsafe {
        stream.launch(&kernel, grid, (&mut volume, 512_usize, 70_u32, 6_u32))?;
        stream.launch(&kernel, grid, (&mut rows, 512_usize, 70_u32, 6_u32))?;
    }
    let elements = stream.download(&volume)?;
    assert!(elements == stream.download(&rows)? && elements[70 * 5] != 0);
    let ragged = Volume::from_slices(&stream, &elements, [70, 4]);
    assert_fails(ragged, ErrorCode::InvalidValue, &["6 rows", "slices of 4"]);
    Ok(())
}
