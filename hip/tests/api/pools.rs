//! Buffers that are allocated and freed in stream order.

use hip::{ErrorCode, Grid, Result};

use crate::{assert_fails, setup, slow_result, slow_step};

#[test]
fn a_dropped_buffer_is_reused_behind_the_kernel_that_still_uses_it() -> Result<()> {
    let (stream, module) = setup()?;
    let (pool, mut result) = (stream.device().pool()?, stream.zeros::<u32>(1)?);
    let mut first = pool.upload(&stream, &[7u32])?;
    slow_step(&stream, &module, &mut first)?;
    stream.copy(&mut result, &first)?;
    let address = first.address();
    drop(first);
    let second = pool.zeros::<u32>(&stream, 1)?;
    assert_eq!(second.address(), address);
    assert_eq!([stream.download(&result)?, stream.download(&second)?], [[slow_result(7)], [0]]);
    Ok(())
}

#[test]
fn another_stream_is_refused_until_the_buffer_moves_and_then_sees_the_first_ones_work() -> Result<()>
{
    let (first, module) = setup()?;
    let second = first.device().stream()?;
    let mut state = first.device().pool()?.upload(&first, &[7u32])?;
    slow_step(&first, &module, &mut state)?;
    let refused =
        |result| assert_fails(result, ErrorCode::InvalidValue, &["belongs to", "move it"]);
    refused(slow_step(&second, &module, &mut state));
    refused(second.fill(&mut state, 1));
    refused(second.copy(&mut state, &[1]));
    refused(second.copy(&mut [1], &state));
    state.move_to(&second)?;
    refused(first.fill(&mut state, 1));
    assert_eq!(second.download(&state)?, [slow_result(7)]);
    Ok(())
}

#[test]
fn a_forgotten_buffer_is_never_handed_out_again_and_outlives_its_pool() -> Result<()> {
    let (stream, module) = setup()?;
    let pool = stream.device().pool()?;
    let forgotten = pool.upload(&stream, &[1, 2])?;
    let address = forgotten.address();
    std::mem::forget(forgotten);
    stream.synchronize()?;
    pool.trim(0);
    let next = pool.upload(&stream, &[3, 4])?;
    assert!(next.address() != address && pool.usage()?.used == 16);
    drop(pool);
    let grid = Grid::new(1, 2).shared_memory(8);
    // SAFETY: each thread touches one of two elements, which were never freed.
    unsafe { stream.launch(&module.kernel("reverse")?, grid, (hip::Pointer(address),)) }?;
    assert_eq!(stream.download(&next)?, [3, 4]);
    Ok(())
}

#[test]
fn a_pool_keeps_to_its_limit_and_gives_memory_back_when_trimmed() -> Result<()> {
    let (stream, _) = setup()?;
    let pool = stream.device().limited_pool(1000)?;
    let held = pool.zeros::<u8>(&stream, 600)?;
    assert_fails(pool.zeros::<u8>(&stream, 401), ErrorCode::OutOfMemory, &["401", "1000", "600"]);
    assert!(pool.zeros::<u8>(&stream, 0)?.is_empty());
    drop(held);
    stream.synchronize()?;
    assert!(pool.usage()?.reserved >= 600);
    pool.trim(0);
    let usage = pool.usage()?;
    assert_eq!([usage.used, usage.most_used, usage.reserved], [0, 600, 0]);
    Ok(())
}
