//! Two software GPUs. Settings are read once, so these tests have a process to themselves.

use std::sync::{Once, mpsc};

use hip::{Array, Comparison, Device, ErrorCode, Grid, Result, Stream};

/// A stream on each device.
fn streams() -> Result<(Stream, Stream)> {
    static SETTINGS: Once = Once::new();
    // SAFETY: every test here starts with this call, so the runtime has not started its threads.
    SETTINGS.call_once(|| unsafe {
        std::env::set_var("HIP_BACKEND", "soft");
        std::env::set_var("HIP_SOFT_DEVICES", "2");
    });
    Ok((Device::open(0)?.stream()?, Device::open(1)?.stream()?))
}

#[test]
fn a_value_is_written_to_another_devices_buffer_that_has_been_dropped() -> Result<()> {
    let (waiter, writer) = streams()?;
    let word = waiter.zeros::<u64>(1)?;
    waiter.synchronize()?;
    let (release, held) = mpsc::channel::<()>();
    waiter.wait_value(&word, 0, Comparison::Equal, 1 << 40)?;
    writer.on_host(move || _ = held.recv())?;
    writer.write_value(&word, 0, 1 << 40)?;
    drop((word, release));
    writer.synchronize()?;
    waiter.synchronize()
}

#[test]
fn memory_is_copied_between_devices_but_not_launched_on_the_wrong_one() -> Result<()> {
    let (first, second) = streams()?;
    let (near, mut far) = (first.upload(&[1, 2, 3])?, second.zeros::<i32>(3)?);
    second.wait(&first.record()?)?;
    second.copy(&mut far, &near)?;

    let kernel =
        second.device().load(include_bytes!("../kernels/samples.hipfb"))?.kernel("reverse")?;
    let grid = Grid::new(1, 3).shared_memory(12);
    let mut pinned = first.device().pinned(3)?;
    second.copy(&mut pinned, &far)?;
    // SAFETY: each of three threads touches one element.
    unsafe { second.launch(&kernel, grid, (&mut pinned,))? };
    assert_eq!(pinned.read()?, [3, 2, 1]);

    let texture = Array::<f32>::zeros(&first, [1, 1])?.texture().build()?;
    // SAFETY: each launch is refused, so no code runs.
    let launches = unsafe {
        [second.launch(&kernel, grid, (&near,)), second.launch(&kernel, grid, (&texture,))]
    };
    for error in launches.map(Result::unwrap_err) {
        assert_eq!(error.code(), ErrorCode::InvalidValue);
        assert!(
            ["device 0", "device 1"].iter().all(|name| error.message().contains(name)),
            "{error}"
        );
    }
    assert_eq!(second.download(&far)?, [1, 2, 3]);

    // Any stream can copy and fill any device's memory.
    first.fill_box(&mut far, [0], [1], 7)?;
    first.copy_box(&mut far, [2], &near, [0], [1])?;
    first.copy(&mut pinned, &far)?;
    assert_eq!(pinned.read()?, [7, 2, 1]);

    let graph = second.device().capture(|capture| capture.fill(&mut far, 9))?;
    let error = first.launch_graph(&graph.instantiate()?, ()).unwrap_err();
    assert_eq!((error.code(), second.download(&far)?), (ErrorCode::InvalidDevice, vec![7, 2, 1]));

    assert!(second.device().can_access(first.device())?);
    second.device().enable_peer_access(first.device())?;
    // SAFETY: each of three threads touches one element.
    unsafe { second.launch(&kernel, grid, (&near,))? };
    second.device().disable_peer_access(first.device())?;
    assert_eq!(first.download(&near)?, [3, 2, 1]);
    Ok(())
}
