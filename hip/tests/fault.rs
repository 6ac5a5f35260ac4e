//! A fault puts the device out of action, so this test has a process to itself.

use hip::{BackendKind, Device, ErrorCode, Grid, Pointer, Result};

#[test]
fn a_wild_access_is_an_error_until_the_device_recovers() -> Result<()> {
    let device = Device::open(0)?;
    let stream = device.stream()?;
    let kernel = device.load(include_bytes!("../kernels/samples.hipfb"))?.kernel("xorshift")?;
    let (buffer, mut pinned) = (stream.upload(&[7_u32])?, device.pinned::<u32>(1)?);
    stream.synchronize()?;

    // SAFETY: nothing is mapped at this address, so the access faults and changes no memory.
    unsafe { stream.launch(&kernel, Grid::new(1, 1), (Pointer(0x1_2345_0000), 1u32))? };

    // The fault may surface in either call, but the memory must not be lent as if the copy ran.
    let read = stream.copy(&mut pinned, &buffer).and_then(|()| pinned.read().map(drop));
    for result in [read, stream.synchronize(), stream.download(&buffer).map(drop)] {
        assert_eq!(result.unwrap_err().code(), ErrorCode::IllegalAddress);
    }

    // SAFETY: no kernel follows.
    let recovery = unsafe { device.recover() };
    if device.backend() != BackendKind::Soft {
        assert!(recovery.unwrap_err().message().contains("the process must be restarted"));
        assert_eq!(stream.synchronize().unwrap_err().code(), ErrorCode::IllegalAddress);
        return Ok(());
    }
    recovery?;
    stream.copy(&mut pinned, &buffer)?;
    assert_eq!(*pinned.read()?, [7]);
    Ok(())
}
