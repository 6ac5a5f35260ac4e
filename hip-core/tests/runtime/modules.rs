//! Modules, fat binaries and their variables.

use std::ffi::c_void;

use hip_core::sys::MemcpyKind;
use hip_core::*;

use crate::support::*;

fn sum_table(stream: &Stream, function: &Function) -> u32 {
    let out = upload(stream, &[0_u32]);
    run(stream, function, &[arg(&out.as_ptr())]);
    read(stream, out.as_ptr(), 1)[0]
}

/// What clang registers: a magic number and a version, then the image.
fn wrapper(image: &[u8]) -> [usize; 2] {
    [0x1_4849_5046, image.as_ptr().expose_provenance()]
}

#[test]
fn a_variable_is_initialised_and_can_be_copied_to() {
    let (stream, module) = (stream(), Module::load(device(), SAMPLES).unwrap());
    let table = module.global("table").unwrap();
    assert_eq!(read::<u32>(&stream, table.as_ptr(), table.size() / 4), [10, 20, 30, 40]);

    let value = 1000_u32;
    let copy = |offset, kind| Copy3d::to_symbol(&table, offset, arg(&value), 4, kind);
    // SAFETY: the source holds four bytes.
    unsafe { stream.copy(&copy(12, MemcpyKind::HostToDevice).unwrap(), Completion::Async) }
        .unwrap();
    assert_eq!(sum_table(&stream, &module.function("sum_table").unwrap()), 1060);
    assert_fails(copy(13, MemcpyKind::HostToDevice), Code::InvalidValue, "symbol of 16");
    assert_fails(copy(0, MemcpyKind::DeviceToHost), Code::InvalidMemcpyDirection, "DeviceToHost");
}

#[test]
fn constructors_run_once_at_the_first_launch_and_not_on_a_safe_load() {
    let module = Module::load(device(), include_bytes!("../kernels/constructor.hipfb")).unwrap();
    let (stream, counter) = (stream(), module.global("counter").unwrap());
    assert_eq!(read::<u32>(&stream, counter.as_ptr(), 1), [0]);
    for name in ["twice", "thrice"] {
        run(&stream, &module.function(name).unwrap(), &[]);
    }
    assert_eq!(read::<u32>(&stream, counter.as_ptr(), 1), [42]);
}

#[test]
fn a_missing_name_or_file_is_named() {
    let module = Module::load(device(), SAMPLES).unwrap();
    assert_fails(module.function("table"), Code::NotFound, "no kernel `table`");
    assert_fails(module.global("step"), Code::NotFound, "no variable `step`");
    // SAFETY: there is no such file.
    let missing = unsafe { Module::load_file(device(), "no/such.hipfb".as_ref()) };
    assert_fails(missing, Code::FileNotFound, "no/such.hipfb");
}

#[test]
fn an_unusable_image_is_refused_with_the_targets_that_it_holds() {
    let target = |name: &str| name.parse().unwrap();
    let other = if device().architecture().starts_with("gfx90a") { "gfx1030" } else { "gfx90a" };
    let foreign = code_object::select(SAMPLES, &target(other)).unwrap();
    assert_fails(Module::load(device(), foreign.bytes()), Code::NoBinaryForGpu, other);
    assert_fails(Module::load(device(), &SAMPLES[..4200]), Code::InvalidImage, "gfx1100");
    assert_fails(Module::load(device(), b"\x89PNG\r\n"), Code::InvalidImage, "PNG");

    let own = code_object::select(SAMPLES, &target(&device().architecture())).unwrap();
    for length in (0..own.bytes().len()).step_by(97) {
        assert_fails(Module::load(device(), &own.bytes()[..length]), Code::InvalidImage, "");
    }
}

#[test]
fn unloading_a_module_ends_its_functions_handles() {
    let module = Module::load(device(), SAMPLES).unwrap();
    let function = module.function("step").unwrap().handle();
    assert_eq!(module.function("step").unwrap().handle(), function);
    assert_eq!(Function::from_handle(function).unwrap().name(), "step");
    Module::destroy(module.into_handle()).unwrap();
    assert_fails(Function::from_handle(function), Code::InvalidHandle, "not a function");
}

#[test]
fn a_host_address_stands_for_its_kernel_until_it_is_unregistered() {
    static HOST: [u8; 2] = [0; 2];
    let [stub, shadow]: [*const c_void; 2] = [arg(&HOST[0]), arg(&HOST[1])];
    let image = SAMPLES.to_vec();
    // SAFETY: the wrapper has clang's layout, and its image outlives the registration.
    let handle = unsafe { FatBinary::register(arg(&wrapper(&image))) }.unwrap();
    let binary = FatBinary::from_handle(handle).unwrap();
    binary.add_function(stub, c"sum_table");
    binary.add_variable(shadow, c"table");

    let stream = stream();
    write(&stream, Global::from_host(device(), shadow).unwrap().as_ptr(), &[1_u32]);
    assert_eq!(sum_table(&stream, &Function::from_host(device(), stub).unwrap()), 91);

    FatBinary::unregister(handle);
    assert_fails(Function::from_host(device(), stub), Code::InvalidDeviceFunction, "registered");
    assert_fails(Global::from_host(device(), shadow), Code::InvalidSymbol, "registered");
}

#[test]
fn a_fat_binary_is_not_read_before_its_first_use() {
    static STUB: u8 = 0;
    // SAFETY: the wrapper has clang's layout, and its image is static.
    let handle = unsafe { FatBinary::register(arg(&wrapper(b"junk"))) }.unwrap();
    FatBinary::from_handle(handle).unwrap().add_function(arg(&STUB), c"kernel");
    assert_fails(Function::from_host(device(), arg(&STUB)), Code::InvalidImage, "junk");
}

#[test]
fn the_programs_own_kernels_outlive_their_unregistration_at_exit() {
    static STUB: u8 = 0;
    // SAFETY: the wrapper has clang's layout, and its image is static.
    let handle = unsafe { FatBinary::register(arg(&wrapper(SAMPLES))) }.unwrap();
    FatBinary::from_handle(handle).unwrap().add_function(arg(&STUB), c"sum_table");
    FatBinary::unregister(handle);
    assert_eq!(sum_table(&stream(), &Function::from_host(device(), arg(&STUB)).unwrap()), 100);
}
