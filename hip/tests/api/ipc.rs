//! Sharing with another process, which is this test run again.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use hip::{ErrorCode, IpcHandle, Result};

use crate::{assert_fails, setup, slow_result, slow_step};

const NAME: &str = "ipc::two_processes_take_turns_on_one_buffer";
const ROLE: &str = "HIP_TEST_IMPORTER";

#[test]
fn two_processes_take_turns_on_one_buffer() -> Result<()> {
    if std::env::var_os(ROLE).is_some() {
        return importer();
    }
    let (stream, module) = setup()?;
    let (mut state, event) = (stream.upload(&[1u32, 2, 3])?, stream.device().shared_event()?);
    let handles = [state.export()?.0, event.export()?.0];
    slow_step(&stream, &module, &mut state)?;
    event.record(&stream)?;

    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", NAME]).env(ROLE, "1").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = child.spawn().unwrap();
    child.stdin.take().unwrap().write_all(handles.as_flattened()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(stream.download(&state)?, [slow_result(slow_result(1)), 2, 3]);
    Ok(())
}

fn importer() -> Result<()> {
    let (stream, module) = setup()?;
    let (device, mut handles) = (stream.device(), [[0; 64]; 2]);
    std::io::stdin().read_exact(handles.as_flattened_mut()).unwrap();
    let [memory, event] = handles.map(IpcHandle);
    // SAFETY: the parent keeps both until this process has ended.
    let (mut state, event) = unsafe {
        assert_fails(device.import::<u64>(memory), ErrorCode::InvalidValue, &["12", "u64"]);
        assert_fails(device.import::<u32>(event), ErrorCode::InvalidValue, &["not a handle"]);
        assert_fails(device.import_event(memory), ErrorCode::InvalidValue, &["not an event"]);
        (device.import::<u32>(memory)?, device.import_event(event)?)
    };
    stream.wait(&event)?;
    slow_step(&stream, &module, &mut state)?;
    event.record(&stream)?;
    event.synchronize()?;
    assert_eq!(stream.download(&state)?[1..], [2, 3]);
    Ok(())
}
