//! Host memory under a copy, the order of copies, and what a graph outlives.

use std::sync::mpsc;

use hip::{ErrorCode, Result};

use crate::{close_gate, delay, stream};

#[test]
fn a_vector_may_be_changed_and_freed_before_its_copy_has_started() -> Result<()> {
    let stream = stream()?;
    let (mut values, mut buffer) = (vec![1u32; 1 << 16], stream.zeros(1 << 16)?);
    let gate = close_gate(&stream)?;
    stream.copy(&mut buffer, &values)?;
    values.fill(2);
    drop((values, gate));
    assert!(stream.download(&buffer)?.iter().all(|&value| value == 1));
    Ok(())
}

#[test]
fn pinned_memory_that_is_freed_under_a_copy_is_not_reused_before_it_ends() -> Result<()> {
    let stream = stream()?;
    let (device, mut buffer) = (stream.device(), stream.zeros::<u32>(64)?);
    let (source, mut target) = (device.pin(&mut vec![1; 64])?, device.pinned(64)?);
    let gate = close_gate(&stream)?;
    stream.copy(&mut buffer, &source)?;
    stream.copy(&mut target, &buffer)?;
    drop((source, target));
    let (vector, pinned) = (vec![2u32; 64], device.pinned::<u32>(64)?);
    drop(gate);
    assert_eq!(stream.download(&buffer)?, [1; 64]);
    assert_eq!((&vector[..], pinned.read()?), (&[2; 64][..], &[0; 64][..]));
    Ok(())
}

#[test]
fn the_host_waits_for_work_on_any_part_of_pinned_memory() -> Result<()> {
    let (slow, fast) = (stream()?, stream()?);
    let mut pinned = slow.device().pinned::<u32>(2)?;
    let (mut front, mut back) = pinned.split_at_mut(1)?;
    delay(&slow)?;
    slow.fill(&mut front, 1)?;
    fast.fill(&mut back, 2)?;
    assert_eq!(pinned.read()?, [1, 2]);
    Ok(())
}

#[test]
fn copies_of_slices_keep_their_place_in_a_stream() -> Result<()> {
    let stream = stream()?;
    let (mut buffer, mut before) = (stream.zeros::<u32>(1)?, stream.zeros(1)?);
    delay(&stream)?;
    stream.fill(&mut buffer, 1)?;
    stream.copy(&mut before, &buffer)?;
    stream.copy(&mut buffer, &[2])?;
    assert_eq!([stream.download(&before)?, stream.download(&buffer)?], [[1], [2]]);
    Ok(())
}

#[test]
fn a_download_that_fails_writes_nothing_later() -> Result<()> {
    let stream = stream()?;
    let (buffer, own) = (stream.upload(&[1u32])?, stream.clone());
    let (sender, receiver) = mpsc::channel();
    // A host function cannot wait for its own stream, so the copy is queued and its wait fails.
    stream.on_host(move || {
        let mut values = vec![0];
        let result = own.copy(&mut values, &buffer);
        sender.send((result, values)).unwrap();
    })?;
    let (result, values) = receiver.recv().unwrap();
    stream.synchronize()?;
    assert_eq!((result.unwrap_err().code(), values), (ErrorCode::IllegalState, vec![0]));
    Ok(())
}

#[test]
fn a_graph_outlives_the_memory_of_the_views_that_it_captured() -> Result<()> {
    let stream = stream()?;
    let (device, mut out) = (stream.device(), stream.zeros::<u32>(2)?);
    let graph = device.capture(|capture| {
        let (pinned, mut buffer) = (device.pin(&mut vec![1, 2, 3])?, stream.zeros::<u32>(3)?);
        capture.copy(&mut buffer.slice_mut(1..)?, &pinned.slice(1..)?)?;
        capture.copy(&mut out, &buffer.slice(1..)?)
    })?;
    stream.synchronize()?;
    let (vector, neighbour) = (vec![9u32; 3], stream.upload(&[9u32; 3])?);
    stream.launch_graph(&graph.instantiate()?, ())?;
    assert_eq!(stream.download(&out)?, [2, 3]);
    assert_eq!(stream.download(&neighbour)?, vector);
    Ok(())
}

#[test]
fn memory_that_other_streams_are_still_using_can_be_captured() -> Result<()> {
    let (busy, stream) = (stream()?, stream()?);
    let device = stream.device();
    let (mut input, mut buffer) = (device.pinned::<u32>(1)?, busy.zeros::<u32>(1)?);
    let (mut output, spare) = (device.pinned::<u32>(1)?, busy.zeros::<u32>(1)?);
    let gate = close_gate(&busy)?;
    busy.fill(&mut input, 5)?;
    busy.copy(&mut buffer, &spare)?;
    let graph = device.capture(|capture| {
        capture.copy(&mut buffer, &input)?;
        capture.copy(&mut output, &buffer)?;
        // Neither a drop nor a wait for the host disturbs the capture.
        drop((spare, gate));
        assert_eq!((input.read()?, output.read()?), (&[5][..], &[0][..]));
        busy.synchronize()
    })?;
    assert_eq!(graph.len(), 2);
    stream.launch_graph(&graph.instantiate()?, (&input, &mut output))?;
    assert_eq!(output.read()?, [5]);
    Ok(())
}

#[test]
fn a_graph_cannot_take_over_a_branch_whose_memory_another_keeps() -> Result<()> {
    let stream = stream()?;
    let (device, mut buffer) = (stream.device(), stream.zeros::<u32>(1)?);
    let graph = device.capture(|outer| {
        let branch = outer.fork()?;
        branch.fill(&mut buffer, 1)?;
        device.capture(|inner| inner.join(branch)).map(drop)
    });
    assert_eq!(graph.unwrap_err().code(), ErrorCode::StreamCaptureMerge);
    Ok(())
}
