//! `mem::forget` of everything that might be taken for a guard. No rule may need its destructor.

use std::mem::forget;
use std::pin::Pin;
use std::task::{Context, Waker};

use hip::{ErrorCode, Growable, Result};

use crate::{close_gate, delay, stream};

#[test]
fn the_host_waits_for_work_whose_stream_event_and_source_are_forgotten() -> Result<()> {
    let stream = stream()?;
    let (device, source) = (stream.device(), stream.upload(&[1u32])?);
    let (mut pinned, mut managed) = (device.pinned(1)?, device.managed(1)?);
    delay(&stream)?;
    stream.copy(&mut pinned, &source)?;
    delay(&stream)?;
    stream.copy(&mut managed, &source)?;
    forget((stream.record()?, stream, source));
    assert_eq!([pinned.read()?, managed.read()?], [[1]; 2]);
    Ok(())
}

#[test]
fn the_host_waits_for_work_whose_views_are_forgotten() -> Result<()> {
    let stream = stream()?;
    let (mut pinned, mut buffer) = (stream.device().pin(&mut vec![1u32, 2])?, stream.zeros(1)?);
    let (front, back) = pinned.split_at_mut(1)?;
    delay(&stream)?;
    stream.copy(&mut buffer, &back)?;
    // The box stands in for the destructor that a view does not have.
    forget(Box::new((front, back)));
    pinned.write()?.fill(0);
    assert_eq!(stream.download(&buffer)?, [2]);
    Ok(())
}

#[test]
fn the_host_waits_for_work_whose_pending_future_is_forgotten() -> Result<()> {
    let stream = stream()?;
    let mut pinned = stream.device().pinned::<u32>(1)?;
    let gate = close_gate(&stream)?;
    delay(&stream)?;
    stream.fill(&mut pinned, 1)?;
    let mut future = stream.record()?.into_future();
    assert!(Pin::new(&mut future).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    forget(future);
    drop(gate);
    assert_eq!(pinned.read()?, [1]);
    Ok(())
}

#[test]
fn forgotten_pinned_memory_stays_out_of_reach_of_a_graph() -> Result<()> {
    let stream = stream()?;
    let mut pinned = stream.device().pinned::<u32>(1)?;
    let graph = stream.device().capture(|capture| capture.fill(&mut pinned, 1))?;
    forget(pinned);
    let error = stream.launch_graph(&graph.instantiate()?, ()).unwrap_err();
    assert!(error.message().contains("not passed as `&mut`"), "{error}");
    Ok(())
}

#[test]
fn a_forgotten_graph_keeps_a_growable_mapped() -> Result<()> {
    let stream = stream()?;
    let mut log = Growable::<u32>::new(stream.device(), 8)?;
    log.resize(&stream, 8)?;
    forget(stream.device().capture(|capture| capture.fill(&mut log.slice_mut(4..)?, 1))?);
    log.resize(&stream, 0)?;
    assert_eq!(log.shrink_to_fit().unwrap_err().code(), ErrorCode::IllegalState);
    Ok(())
}

#[test]
fn a_forgotten_branch_leaves_no_capture_open() -> Result<()> {
    let stream = stream()?;
    let (device, mut pinned) = (stream.device(), stream.device().pinned::<u32>(1)?);
    let graph = device.capture(|capture| {
        let branch = capture.fork()?;
        branch.fill(&mut pinned, 1).map(|()| forget(branch))
    });
    assert_eq!(graph.unwrap_err().code(), ErrorCode::StreamCaptureUnjoined);
    assert_eq!(pinned.read()?, [0]);
    stream.fill(&mut pinned, 2)?;
    assert_eq!(pinned.read()?, [2]);
    Ok(())
}

#[test]
fn a_forgotten_pooled_buffer_is_not_handed_out_again() -> Result<()> {
    let stream = stream()?;
    let (pool, _gate) = (stream.device().pool()?, close_gate(&stream)?);
    let first = pool.zeros::<u32>(&stream, 64)?;
    let address = first.address();
    forget(first);
    assert_ne!(pool.zeros::<u32>(&stream, 64)?.address(), address);
    Ok(())
}
