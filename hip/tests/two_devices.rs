//! Two software GPUs. Settings are read once, so this test has a process to itself.

use hip::{Array, Device, ErrorCode, Grid, Result};

#[test]
fn memory_is_copied_between_devices_but_not_launched_on_the_wrong_one() -> Result<()> {
    // SAFETY: this is the only test here, and the runtime has not started its threads.
    unsafe {
        std::env::set_var("HIP_BACKEND", "soft");
        std::env::set_var("HIP_SOFT_DEVICES", "2");
    }
    let (first, second) = (Device::open(0)?.stream()?, Device::open(1)?.stream()?);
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
