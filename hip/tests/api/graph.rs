//! Graphs: what they replay, what they keep alive, and how they borrow the host's memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};

use hip::{Argument, Array, Capture, ErrorCode, Graph, Grid, Growable, Module, Result, Stream};

use crate::{SLOW_STEPS, assert_fails, setup, slow_result};

/// Records the kernel of [`crate::slow_step`].
fn slow_step(capture: &Capture, module: &Module, state: impl Argument) -> Result<()> {
    // SAFETY: the kernel touches one `u32`, and every caller passes at least one.
    unsafe { capture.launch(&module.kernel("xorshift")?, Grid::new(1, 1), (state, SLOW_STEPS)) }
}

/// Keeps `stream`'s later work from starting until the result is dropped.
fn hold(stream: &Stream) -> Result<mpsc::Sender<()>> {
    let (release, held) = mpsc::channel();
    stream.on_host(move || _ = held.recv()).map(|()| release)
}

#[test]
fn captured_work_runs_only_when_launched_and_each_time() -> Result<()> {
    let (stream, module) = setup()?;
    let (mut state, calls) = (stream.upload(&[7_u32, 0])?, Arc::new(AtomicU32::new(0)));
    let counter = calls.clone();
    let graph = stream.device().capture(|capture| {
        slow_step(capture, &module, &mut state)?;
        capture.fill_box(&mut state, [1], [1], 5)?;
        capture.on_host(move || _ = counter.fetch_add(1, Ordering::Relaxed))
    })?;
    let executable = graph.instantiate()?;
    assert_eq!((graph.len(), stream.download(&state)?), (3, vec![7, 0]));
    stream.launch_graph(&executable, ())?;
    stream.launch_graph(&executable, ())?;
    assert_eq!(stream.download(&state)?, [slow_result(slow_result(7)), 5]);
    assert_eq!(calls.load(Ordering::Relaxed), 2);
    Ok(())
}

#[test]
fn work_after_a_join_follows_both_branches() -> Result<()> {
    let (stream, module) = setup()?;
    let (mut left, mut right) = (stream.zeros::<u32>(1)?, stream.zeros::<u32>(1)?);
    let mut both = stream.zeros::<u32>(2)?;
    let graph = stream.device().capture(|capture| {
        capture.fill(&mut right, 9)?;
        let branch = capture.fork()?;
        slow_step(&branch, &module, &mut right)?;
        capture.fill(&mut left, 3)?;
        capture.join(branch)?;
        capture.copy_box(&mut both, [1], &right, [0], [1])?;
        capture.copy_box(&mut both, [0], &left, [0], [1])
    })?;
    stream.launch_graph(&graph.instantiate()?, ())?;
    assert_eq!(stream.download(&both)?, [3, slow_result(9)]);
    let dot = graph.to_dot();
    assert!(dot.starts_with("digraph") && dot.contains("xorshift"), "{dot}");
    assert_eq!(dot.lines().filter(|line| line.contains(" -> graph_")).count(), 5, "{dot}");
    Ok(())
}

#[test]
fn a_graph_keeps_its_memory_textures_and_module() -> Result<()> {
    let (stream, _) = setup()?;
    let device = stream.device();
    let mut out = stream.zeros::<[f32; 4]>(1)?;
    let graph = device.capture(|capture| {
        let module = device.load(crate::SAMPLES)?;
        let texture =
            Array::from_rows(&stream, &[10.0_f32, 20.0], 2)?.texture().linear().build()?;
        let point = device.pin(&mut vec![[1.0_f32, 0.5]])?;
        let mut points = stream.zeros(1)?;
        capture.copy(&mut points, &point)?;
        let arguments = (&texture, &points, &mut out);
        // SAFETY: the one thread reads one point and writes one result.
        unsafe { capture.launch(&module.kernel("sample")?, Grid::new(1, 1), arguments) }
    })?;
    let executable = graph.instantiate()?;
    drop(graph);
    // Whatever was freed would be reused by these.
    stream.synchronize()?;
    let others = [(); 8].map(|()| stream.upload(&[u32::MAX; 2]));
    let release = hold(&stream)?;
    stream.launch_graph(&executable, ())?;
    drop((executable, release));
    assert_eq!(stream.download(&out)?[0][0], 15.0);
    for other in others {
        assert_eq!(stream.download(&other?)?, [u32::MAX; 2]);
    }
    Ok(())
}

#[test]
fn a_growable_cannot_give_back_memory_that_a_graph_uses() -> Result<()> {
    let (stream, _) = setup()?;
    let mut log = Growable::<u32>::new(stream.device(), 1000)?;
    log.resize(&stream, 2)?;
    let graph = stream.device().capture(|capture| capture.fill(&mut log, 4))?;
    stream.launch_graph(&graph.instantiate()?, ())?;
    assert_eq!(stream.download(&log)?, [4, 4]);
    log.resize(&stream, 0)?;
    assert_fails(log.shrink_to_fit(), ErrorCode::IllegalState, &["graph"]);
    drop(graph);
    log.shrink_to_fit()?;
    assert_eq!(log.capacity(), 0);
    Ok(())
}

#[test]
fn the_host_waits_for_a_launch_even_if_the_graph_is_forgotten() -> Result<()> {
    let (stream, module) = setup()?;
    let device = stream.device();
    let (mut input, mut state) = (device.pinned::<u32>(1)?, device.managed::<u32>(1)?);
    let (mut slow, mut seen) = (stream.upload(&[1_u32])?, stream.zeros::<u32>(1)?);
    let graph = device.capture(|capture| {
        slow_step(capture, &module, &mut slow)?;
        capture.copy(&mut seen, &input)?;
        slow_step(capture, &module, &mut state)
    })?;
    let executable = graph.instantiate()?;
    (input.write()?[0], state.write()?[0]) = (5, 7);
    stream.launch_graph(&executable, (&input, &mut state))?;
    input.write()?[0] = 6;
    assert_eq!(stream.download(&seen)?, [5]);
    stream.launch_graph(&executable, (&mut state, &mut input))?;
    std::mem::forget((graph, executable));
    assert_eq!(state.read()?, [slow_result(slow_result(7))]);
    Ok(())
}

#[test]
fn a_launch_must_borrow_the_host_memory_that_anyone_can_still_reach() -> Result<()> {
    let (stream, _) = setup()?;
    let device = stream.device();
    let (mut pinned, mut other) = (device.pinned::<u32>(1)?, device.pinned::<u32>(1)?);
    let executable = device.capture(|capture| capture.fill(&mut pinned, 3))?.instantiate()?;
    let refused = |launch| assert_fails(launch, ErrorCode::InvalidValue, &["Pinned<u32>", "&mut"]);
    refused(stream.launch_graph(&executable, ()));
    refused(stream.launch_graph(&executable, (&pinned, &mut other)));
    // A slice of leaked memory lasts for ever.
    let values = Box::leak(Box::new(pinned)).read()?;
    refused(stream.launch_graph(&executable, ()));
    stream.synchronize()?;
    assert_eq!(values, [0]);
    Ok(())
}

#[test]
fn an_update_changes_only_later_launches() -> Result<()> {
    let (stream, _) = setup()?;
    let device = stream.device();
    let (mut first, mut second) = (device.pinned::<u32>(1)?, device.pinned::<u32>(1)?);
    let copy_of = |value: u32, to: &mut hip::Pinned<u32>| -> Result<Graph> {
        device.capture(|capture| capture.copy(to, &stream.upload(&[value])?))
    };
    let mut executable = copy_of(1, &mut first)?.instantiate()?;
    let (same, mut buffer) = (copy_of(2, &mut second)?, stream.zeros::<u32>(1)?);
    let different = device.capture(|capture| capture.fill(&mut buffer, 3))?;
    assert_fails(executable.update(&different), ErrorCode::GraphExecUpdateFailure, &[]);

    let release = hold(&stream)?;
    stream.launch_graph(&executable, (&mut first,))?;
    executable.update(&same)?;
    drop((same, release));
    assert_eq!((first.read()?[0], second.read()?[0]), (1, 0));
    assert_fails(stream.launch_graph(&executable, (&mut first,)), ErrorCode::InvalidValue, &[]);
    stream.launch_graph(&executable, (&mut second,))?;
    assert_eq!(second.read()?, [2]);
    Ok(())
}

#[test]
fn what_the_host_would_have_to_do_is_refused() -> Result<()> {
    let (stream, _) = setup()?;
    let device = stream.device();
    let (mut to, from) = (device.pinned::<u64>(1)?, device.pinned::<u64>(1)?);
    let mut buffer = stream.zeros::<u64>(1)?;
    let code = ErrorCode::StreamCaptureUnsupported;
    assert_fails(device.capture(|capture| capture.copy(&mut to, &from)), code, &["host memory"]);
    assert_fails(device.capture(|capture| capture.fill(&mut buffer, 1)), code, &["repeat"]);
    Ok(())
}

#[test]
fn a_pooled_buffer_is_not_captured() -> Result<()> {
    let (stream, module) = setup()?;
    let mut pooled = stream.device().pool()?.zeros::<u32>(&stream, 1)?;
    let graph = stream.device().capture(|capture| slow_step(capture, &module, &mut pooled));
    assert_fails(graph, ErrorCode::InvalidValue, &["pooled"]);
    Ok(())
}

#[test]
fn a_capture_that_fails_or_panics_runs_nothing_and_keeps_nothing() -> Result<()> {
    let (stream, _) = setup()?;
    let (device, token) = (stream.device(), Arc::new(()));
    let mut buffer = stream.zeros::<u32>(1)?;
    let mut after_some_work = |end: &dyn Fn(&Capture) -> Result<()>| {
        let token = token.clone();
        device.capture(|capture| {
            capture.fill(&mut buffer, 1)?;
            capture.on_host(move || _ = token.clone())?;
            end(capture)
        })
    };
    let failed = after_some_work(&|_| hip::Device::open(usize::MAX).map(drop));
    assert_fails(failed, ErrorCode::InvalidDevice, &[]);
    let unjoined = after_some_work(&|capture| {
        let branch = capture.fork()?;
        branch.on_host(|| ()).map(|()| std::mem::forget(branch))
    });
    assert_fails(unjoined, ErrorCode::StreamCaptureUnjoined, &[]);
    assert!(catch_unwind(AssertUnwindSafe(|| after_some_work(&|_| panic!("on purpose")))).is_err());
    assert_eq!((stream.download(&buffer)?, Arc::strong_count(&token)), (vec![0], 1));
    Ok(())
}
