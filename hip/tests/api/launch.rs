use hip::{Arguments, Device, ErrorCode, Grid, Pointer, Result};

use crate::{SAMPLES, assert_fails, setup};

#[test]
fn a_covering_grid_reaches_every_element() -> Result<()> {
    let (stream, module) = setup()?;
    let saxpy = module.kernel("saxpy")?;
    for n in [0, 1, 255, 256, 257, 10_000] {
        let x = stream.upload(&(0..n).map(|i| i as f32).collect::<Vec<_>>())?;
        let mut y = stream.zeros::<f32>(n)?;
        for grid in [Grid::covering(n), Grid::covering(n).block(48)] {
            // SAFETY: both buffers hold `n` floats.
            unsafe { stream.launch(&saxpy, grid, (n as u32, 1.5f32, &x, &mut y))? };
        }
        assert!(stream.download(&y)?.iter().enumerate().all(|(i, &y)| y == 3.0 * i as f32));
    }
    Ok(())
}

#[test]
fn a_cooperative_grid_may_fill_the_device_and_no_more() -> Result<()> {
    let (stream, _) = setup()?;
    let module = stream.device().load(include_bytes!("../../kernels/cooperative.hipfb"))?;
    let mirror = module.kernel("mirror")?;
    let blocks = mirror.resident_grid(64, 0)? as usize;
    let values = Vec::from_iter(0..blocks as i32 * 64);
    let mut data = stream.upload(&values)?;
    // SAFETY: the first grid has one thread for each element, and the second is refused.
    let refused = unsafe {
        stream.launch(&mirror, Grid::new(blocks, 64).cooperative(), (&mut data,))?;
        stream.launch(&mirror, Grid::new(blocks + 1, 64).cooperative(), (&mut data,))
    };
    assert_fails(refused, ErrorCode::CooperativeLaunchTooLarge, &["mirror", &blocks.to_string()]);
    assert!(stream.download(&data)?.iter().eq(values.iter().rev()));
    Ok(())
}

#[test]
fn arguments_of_every_size_arrive() -> Result<()> {
    let (stream, module) = setup()?;
    let out = stream.zeros::<i64>(7)?;
    let arguments = (-3i8, 1i64 << 40, -300i16, [11i32, 12], true, Pointer(out.address() + 8));
    // SAFETY: the kernel writes six values, from the second of seven.
    unsafe { stream.launch(&module.kernel("echo")?, Grid::new(1, 1), arguments)? };
    assert_eq!(stream.download(&out)?, [0, -3, 1 << 40, -300, 11, 12, 1]);
    Ok(())
}

#[test]
fn arguments_that_do_not_fit_the_kernel_are_refused() -> Result<()> {
    fn refused(name: &str, arguments: impl Arguments, mentions: &[&str]) -> Result<()> {
        let (stream, module) = setup()?;
        // SAFETY: the launch is refused, so no code runs.
        let result = unsafe { stream.launch(&module.kernel(name)?, Grid::new(1, 1), arguments) };
        assert_fails(result, ErrorCode::InvalidValue, &[&[name], mentions].concat());
        Ok(())
    }
    let x = setup()?.0.zeros::<f32>(6)?;
    refused("saxpy", (0u32, 1f32, &x), &["4 arguments", "3"])?;
    refused("square_table", (0u32,), &["0 arguments", "1"])?;
    refused("saxpy", (0u32, 1f64, &x, &x), &["argument 2", "4 bytes", "f64"])?;
    refused("saxpy", (0u32, 1f32, &x, 0usize), &["argument 4", "pointer", "usize"])?;
    refused("echo", (0i8, &x, 0i16, [0i32; 2], false, &x), &["argument 2", "Buffer<f32>"])
}

#[test]
fn an_impossible_grid_is_refused() -> Result<()> {
    let (stream, module) = setup()?;
    let kernel = module.kernel("square_table")?;
    for grid in [
        Grid::new(0, 4),
        Grid::new(1, 2048),
        Grid::new((1 << 32) + 1, 4),
        Grid::covering(4).block(0),
        Grid::covering(usize::MAX),
    ] {
        // SAFETY: the launch is refused, so no code runs.
        assert_fails(
            unsafe { stream.launch(&kernel, grid, ()) },
            ErrorCode::InvalidConfiguration,
            &[],
        );
    }
    Ok(())
}

#[test]
fn dynamic_shared_memory_is_shared_by_a_block() -> Result<()> {
    let (stream, module) = setup()?;
    let mut data = stream.upload(&(0..200).collect::<Vec<i32>>())?;
    let grid = Grid::new(1, 200).shared_memory(800);
    // SAFETY: each of 200 threads touches one element of `data` and two of the 200 shared ones.
    unsafe { stream.launch(&module.kernel("reverse")?, grid, (&mut data,))? };
    assert!(stream.download(&data)?.into_iter().eq((0..200).rev()));
    Ok(())
}

#[test]
fn kernels_and_globals_keep_their_module_loaded() -> Result<()> {
    let (stream, module) = setup()?;
    let (kernel, mut table) = (module.kernel("square_table")?, module.global::<i32>("table")?);
    drop(module);
    assert_eq!(stream.download(&table)?, [2, 3, 5, 7]);
    stream.copy(&mut table, &[1, -2, 3, 10])?;
    // SAFETY: four threads touch the table's four elements.
    unsafe { stream.launch(&kernel, Grid::new(1, 4), ())? };
    drop(kernel);
    assert_eq!(stream.download(&table)?, [1, 4, 9, 100]);
    Ok(())
}

#[test]
fn a_wrong_name_or_type_is_named() -> Result<()> {
    let (_, module) = setup()?;
    assert_fails(module.kernel("daxpy"), ErrorCode::NotFound, &["daxpy"]);
    assert_fails(module.kernel("saxpy\0"), ErrorCode::NotFound, &[]);
    assert_fails(module.global::<i32>("chair"), ErrorCode::NotFound, &["chair"]);
    assert_fails(module.global::<[i32; 3]>("table"), ErrorCode::InvalidValue, &["16", "12"]);
    Ok(())
}

#[test]
fn a_module_loads_from_any_alignment_and_not_from_damaged_bytes() -> Result<()> {
    let device = Device::open(0)?;
    let shifted = [&[0], SAMPLES].concat();
    assert_eq!(device.load(&shifted[1..])?.kernel("saxpy")?.name(), "saxpy");
    for image in [&[], &SAMPLES[..30], &SAMPLES[..5000], b"neither a bundle nor a code object"] {
        assert_fails(device.load(image), ErrorCode::InvalidImage, &[]);
    }
    Ok(())
}
