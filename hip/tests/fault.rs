//! A fault puts the device out of action, so this test has a process to itself.

use hip::{Device, ErrorCode, Grid, Pointer, Result};

#[test]
fn a_wild_access_is_an_error_and_the_process_lives() -> Result<()> {
    let device = Device::open(0)?;
    let stream = device.stream()?;
    let kernel = device.load(include_bytes!("../kernels/samples.hipfb"))?.kernel("xorshift")?;
    let (buffer, mut pinned) = (stream.zeros::<u32>(1)?, device.pinned::<u32>(1)?);

    // SAFETY: nothing is mapped at this address, so the access faults and changes no memory.
    unsafe { stream.launch(&kernel, Grid::new(1, 1), (Pointer(0x1_2345_0000), 1u32))? };

    // The fault may surface in either call, but the memory must not be lent as if the copy ran.
    let read = stream.copy(&mut pinned, &buffer).and_then(|()| pinned.read().map(drop));
    for result in [read, stream.synchronize(), stream.download(&buffer).map(drop)] {
        assert_eq!(result.unwrap_err().code(), ErrorCode::IllegalAddress);
    }
    Ok(())
}
