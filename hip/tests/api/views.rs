//! Views: parts of memory, as elements of any type.

use std::ops::Bound;

use hip::{ErrorCode, Growable, Result, Stream, ViewMut};

use crate::{assert_fails, setup, slow_result, slow_step};

/// Gives `test` a view of `[1, 2, 3, 4]` in each kind of memory that has views.
fn in_every_memory(stream: &Stream, test: impl Fn(ViewMut<u32>) -> Result<()>) -> Result<()> {
    let (device, values) = (stream.device(), [1, 2, 3, 4]);
    let mut growable = Growable::new(device, 100)?;
    growable.resize(stream, 4)?;
    let run = |mut view: ViewMut<u32>| stream.copy(&mut view, &values).and_then(|()| test(view));
    run(stream.zeros(4)?.slice_mut(..)?)?;
    run(stream.zeros::<u8>(20)?.slice_mut(4..)?.cast()?)?;
    run(growable.slice_mut(..)?)?;
    run(device.pool()?.zeros(stream, 4)?.slice_mut(..)?)?;
    run(device.load(crate::SAMPLES)?.global::<i32>("table")?.cast_mut()?)?;
    run(device.pinned(6)?.slice_mut(1..5)?)?;
    run(device.pin(&mut vec![0; 5])?.split_at_mut(1)?.1)?;
    run(device.managed(4)?.slice_mut(..)?)
}

#[test]
fn copies_and_fills_keep_to_a_view() -> Result<()> {
    let (stream, _) = setup()?;
    in_every_memory(&stream, |mut all| {
        let (mut front, back) = all.reborrow().split_at(2)?;
        stream.copy(&mut front, &back)?;
        stream.fill(&mut all.reborrow().slice(1..=2)?, 7)?;
        stream.fill_box(&mut all.reborrow().slice(2..)?, [0], [1], 8)?;
        assert_eq!(stream.download(&all)?, [3, 7, 8, 4]);
        assert_eq!(stream.download(&all.as_view().slice(1..)?.slice(1..)?)?, [8, 4]);
        let overrun = stream.fill_box(&mut all.slice(..2)?, [1], [2], 0);
        assert_fails(overrun, ErrorCode::InvalidValue, &["overruns", "2 elements"]);
        Ok(())
    })
}

#[test]
fn a_kernel_gets_the_first_element_of_a_view() -> Result<()> {
    let (stream, module) = setup()?;
    in_every_memory(&stream, |mut all| {
        slow_step(&stream, &module, all.reborrow().slice(2..)?)?;
        assert_eq!(stream.download(&all)?, [1, 2, slow_result(3), 4]);
        assert_eq!(all.as_view().slice(3..)?.address(), all.address() + 12);
        Ok(())
    })
}

#[test]
fn a_fill_needs_only_the_alignment_of_its_element() -> Result<()> {
    let (stream, _) = setup()?;
    in_every_memory(&stream, |all| {
        let mut bytes = all.cast::<u8>()?;
        stream.fill(&mut bytes.reborrow().slice(1..9)?.cast()?, [5u8, 6, 7, 8])?;
        stream.fill(&mut bytes.reborrow().slice(10..14)?.cast()?, [9u8; 4])?;
        assert_eq!(stream.download(&bytes)?, [1, 5, 6, 7, 8, 5, 6, 7, 8, 0, 9, 9, 9, 9, 0, 0]);
        Ok(())
    })
}

#[test]
fn an_empty_view_may_lie_at_either_end() -> Result<()> {
    let (stream, _) = setup()?;
    in_every_memory(&stream, |all| {
        let (mut start, rest) = all.split_at(0)?;
        let end = rest.slice(4..)?;
        stream.copy(&mut start, &end)?;
        stream.fill(&mut start, 1)?;
        assert!(end.is_empty() && stream.download(&end)?.is_empty());
        Ok(())
    })?;
    assert_eq!(stream.zeros::<u8>(0)?.cast::<u64>()?.len(), 0);
    Ok(())
}

#[test]
fn a_bad_range_or_cast_is_named() -> Result<()> {
    let (stream, _) = setup()?;
    let (mut buffer, code) = (stream.zeros::<u16>(5)?, ErrorCode::InvalidValue);
    assert_fails(buffer.slice(2..6), code, &["2..6", "5 elements"]);
    assert_fails(buffer.slice(6..), code, &["6..5"]);
    assert_fails(buffer.slice_mut((Bound::Excluded(3), Bound::Excluded(2))), code, &["4..2"]);
    assert_fails(buffer.slice(..=usize::MAX), code, &["5 elements"]);
    assert_fails(buffer.slice(1..3)?.slice(..3), code, &["0..3", "2 elements"]);
    assert_fails(buffer.split_at_mut(6), code, &["5 elements", "at 6"]);
    assert_fails(buffer.cast::<u32>(), code, &["10 bytes", "`u32`"]);
    assert_fails(buffer.slice(1..)?.cast::<u32>(), code, &["aligned", "4 bytes of `u32`"]);
    Ok(())
}

#[test]
fn a_view_of_a_pooled_buffer_belongs_to_its_stream() -> Result<()> {
    let ((owner, module), (other, _)) = (setup()?, setup()?);
    let mut pooled = owner.device().pool()?.zeros::<u32>(&owner, 2)?;
    let mut view = pooled.slice_mut(1..)?;
    let refused = |result| assert_fails(result, ErrorCode::InvalidValue, &["pooled"]);
    refused(other.download(&view).map(drop));
    refused(slow_step(&other, &module, &mut view));
    refused(owner.device().capture(|capture| capture.fill(&mut view, 1)).map(drop));
    Ok(())
}

#[test]
fn a_graph_that_captured_a_view_must_be_lent_its_host_memory() -> Result<()> {
    let (stream, _) = setup()?;
    let (device, source) = (stream.device(), stream.upload(&[1u32, 2, 3])?);
    let mut pinned = device.pinned::<u32>(3)?;
    let graph =
        device.capture(|capture| capture.copy(&mut pinned.slice_mut(..2)?, &source.slice(1..)?))?;
    let executable = graph.instantiate()?;
    drop(source);
    let refused = |launch| assert_fails(launch, ErrorCode::InvalidValue, &["&mut"]);
    refused(stream.launch_graph(&executable, ()));
    refused(stream.launch_graph(&executable, (pinned.slice(..2)?,)));
    refused(stream.launch_graph(&executable, (&pinned.slice_mut(..2)?,)));
    stream.launch_graph(&executable, (pinned.slice_mut(..2)?,))?;
    assert_eq!(pinned.read()?, [2, 3, 0]);
    Ok(())
}
