//! Resets, forks, and hidden devices.

use hip_core::*;

use crate::support::*;

#[test]
fn objects_that_rust_owns_outlive_a_reset() {
    alone(&[], || {
        let (stream, module) = (stream(), Module::load(device(), SAMPLES).unwrap());
        let (memory, handle) = (upload(&stream, &[1, 2, 3]), module.clone().into_handle());
        drop(Gate::close(&stream));
        // SAFETY: no work has failed, and C owns no memory.
        unsafe { device().reset() }.unwrap();
        assert_fails(Module::from_handle(handle), Code::InvalidHandle, "not a loaded module");
        let _neighbour = upload(&stream, &[9, 9, 9]);
        run(&stream, &module.function("wait_for").unwrap(), &[arg(&memory.as_ptr())]);
        assert_eq!(read::<i32>(&stream, memory.as_ptr(), 3), [1, 2, 3]);
    });
}

#[test]
fn a_forked_child_gets_errors_from_its_parents_objects() {
    alone(&[], || {
        let (own, stream) = (device(), stream());
        let (memory, gate) = (upload(&stream, &[1]), Gate::close(&stream));
        // SAFETY: the child makes only calls that are documented to fail at once, and never returns.
        unsafe {
            let (child, mut status) = (libc::fork(), -1);
            if child == 0 {
                libc::alarm(30);
                let results =
                    [stream.synchronize(), own.synchronize(), Memory::device(own, 4).map(drop)];
                let refused = results.map(|it| it.map_err(|error| error.code()));
                drop((memory, stream));
                libc::_exit((refused != [Err(Code::NotInitialized); 3]).into());
            }
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 0);
        }
        drop(gate);
        assert_eq!(read::<i32>(&stream, memory.as_ptr(), 1), [1]);
    });
}

#[test]
fn an_unreadable_entry_ends_the_visible_devices_with_one_line() {
    let variables =
        [("HIP_BACKEND", "soft"), ("HIP_SOFT_DEVICES", "2"), ("HIP_VISIBLE_DEVICES", "1,all,0")];
    let printed = alone(&variables, || {
        assert_eq!((Device::count(), &*device().pci_bus_id()), (Ok(1), "0000:02:00.0"));
    });
    let line =
        r#"hip: HIP_VISIBLE_DEVICES="1,all,0" ends early: "all" is neither an ordinal nor a UUID"#;
    assert!(printed.is_none_or(|printed| printed.trim() == line));
}

#[test]
fn hiding_every_device_causes_no_fallback() {
    alone(&[("HIP_VISIBLE_DEVICES", "-1")], || {
        assert_fails(Device::count(), Code::NoDevice, "HIP_VISIBLE_DEVICES");
    });
}
