//! `libamdhip64.so.7` as the dynamic linker sees it, and how it chooses a back end.
//!
//! A process chooses once, so each case runs this program again as a client of the library.

use std::env;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use hip_sys::{hipError_t, hsa};
use hip_tests::{lib_folder, test};
use libloading::Library;
use xtask::debian::rocr_folder;
use xtask::dist::SOFT_ROCR;
use xtask::exports::{self, Interface, SONAME};
use xtask::process::time_limited;
use xtask::sdk::Sdk;

const CUDA: &str = "libcuda.so.1";
const CLIENT_FLAG: &str = "--count-devices-with";

fn main() -> Result<ExitCode> {
    if let [_, flag, library] = &env::args_os().collect::<Vec<_>>()[..]
        && flag == CLIENT_FLAG
    {
        return count_devices(library).map(|()| ExitCode::SUCCESS);
    }

    // SAFETY: these are the drivers' own libraries, which any program may load.
    let is_installed = |name| unsafe { Library::new(name) }.is_ok();
    let no_rocr = is_installed(hsa::LIBRARY).then_some("a machine without ROCr");
    let no_cuda = is_installed(CUDA).then_some("a machine without CUDA");
    let idle_rocr = (!rocr_folder().exists())
        .then_some("`cargo xtask sdk --with-rocr`")
        .or(Path::new("/dev/kfd").exists().then_some("a machine without an AMD GPU"));

    let sdk = Sdk::find()?;
    let no_sdk = sdk.is_none().then_some("`cargo xtask sdk`");

    Ok(hip_tests::run(vec![
        test("has_amds_soname_and_versions_and_exports_nothing_else", None, || {
            let interface = Interface::of(&lib_folder()?.join("libamdhip64.so"))?;
            assert_eq!(interface.faults(), [""; 0]);
            assert_eq!(interface.exports["hipMalloc"], "hip_4.2");
            assert_eq!(interface.exports["hipGetDevicePropertiesR0600"], "hip_6.0");
            Ok(())
        }),
        test("a_missing_export_or_a_wrong_version_is_a_fault", None, || {
            let mut interface = Interface::of(&lib_folder()?.join(SONAME))?;
            interface.exports.remove("hipFree");
            interface.exports.insert("hipMalloc".into(), "hip_6.0".into());
            let expected =
                ["hipMalloc has the version \"hip_6.0\", not hip_4.2", "hipFree is not exported"];
            assert_eq!(interface.faults(), expected);
            Ok(())
        }),
        test("every_export_is_found_by_name_for_each_form_of_version", None, every_export_is_found),
        test("naming_the_software_gpu_prints_nothing", None, || {
            let reply = ask(client("soft")?.env("HIP_SOFT_DEVICES", "3"))?;
            assert_eq!((&*reply.result, &*reply.stderr), ("hipSuccess 3", ""));
            Ok(())
        }),
        test("the_trace_shows_a_c_calls_arguments_and_result", None, || {
            let Reply { stderr, .. } = ask(client("soft")?.env("HIP_TRACE_API", "1"))?;
            assert!(
                stderr.contains("hipGetDeviceCount(count=0x") && stderr.contains(") -> hipSuccess"),
                "{stderr}"
            );
            Ok(())
        }),
        test("a_function_that_is_not_implemented_says_so", None, || {
            // SAFETY: the signatures are those of the headers, and the message is a C string.
            unsafe {
                let hip = Library::new(lib_folder()?.join(SONAME))?;
                let destroy = hip.get::<unsafe extern "C" fn(usize) -> hipError_t>(
                    b"hipDestroyExternalMemory",
                )?;
                assert_eq!(destroy(0), hipError_t::hipErrorNotSupported);
                let message = hip
                    .get::<unsafe extern "C" fn() -> *const c_char>(b"hipExtGetLastErrorMessage")?;
                assert!(
                    CStr::from_ptr(message())
                        .to_str()?
                        .contains("hipDestroyExternalMemory is not implemented")
                );
            }
            Ok(())
        }),
        test("an_unknown_back_end_is_named_in_the_error", None, || {
            let reply = ask(&mut client("vulkan")?)?;
            assert!(reply.result.starts_with("hipError"), "{reply:?}");
            assert!(reply.message.contains("vulkan"), "{reply:?}");
            Ok(())
        }),
        test("auto_falls_back_with_one_line_when_there_is_no_driver", no_rocr.or(no_cuda), || {
            falls_back(&mut client("auto")?, &[hsa::LIBRARY, CUDA])
        }),
        test("auto_falls_back_with_one_line_when_rocr_has_no_gpu", idle_rocr.or(no_cuda), || {
            falls_back(client("auto")?.env("LD_LIBRARY_PATH", rocr_folder()), &["/dev/kfd", CUDA])
        }),
        test("naming_rocr_without_it_says_what_was_tried", no_rocr, || {
            has_no_device(&mut client("rocr")?, hsa::LIBRARY)
        }),
        test("naming_rocr_without_a_gpu_says_what_was_tried", idle_rocr, || {
            has_no_device(client("rocr")?.env("LD_LIBRARY_PATH", rocr_folder()), "/dev/kfd")
        }),
        test("the_software_gpu_serves_as_the_systems_rocr", None, || {
            let reply = ask(on_soft_rocr()?.env("HIP_SOFT_DEVICES", "3"))?;
            assert_eq!((&*reply.result, &*reply.stderr), ("hipSuccess 3", ""));
            Ok(())
        }),
        test("the_software_rocr_names_a_bad_setting_and_goes_on", None, || {
            let reply = ask(on_soft_rocr()?.env("HIP_SOFT_DEVICES", "65"))?;
            assert_eq!(reply.result, "hipSuccess 1");
            assert!(reply.stderr.contains("software GPU: ignoring HIP_SOFT_DEVICES"), "{reply:?}");
            Ok(())
        }),
        test("the_software_rocr_has_all_that_amds_runtime_imports", no_sdk, move || {
            let sdk = sdk.context("there is no SDK")?;
            let ours = Interface::of(&lib_folder()?.join(SOFT_ROCR))?;
            assert_eq!(ours.soname, hsa::LIBRARY);
            let mut wanted = Interface::of(&sdk.runtime()?)?.imports;
            wanted.retain(|name| name.starts_with("hsa_"));
            assert!(wanted.contains("hsa_init"));
            wanted.retain(|name| ours.exports.get(name).is_none_or(|version| version != "ROCR_1"));
            assert!(wanted.is_empty(), "it lacks {wanted:?}");
            Ok(())
        }),
        test("naming_cuda_without_it_says_what_was_tried", no_cuda, || {
            has_no_device(&mut client("cuda")?, CUDA)
        }),
    ]))
}

fn every_export_is_found() -> Result<()> {
    type Find = unsafe extern "C" fn(*const c_char, &mut usize, c_int, u64, &mut u32) -> hipError_t;
    // SAFETY: the library is ours.
    let hip = unsafe { Library::new(lib_folder()?.join(SONAME)) }?;
    // SAFETY: the address is only compared.
    let exported = |name: &str| unsafe { hip.get::<usize>(name.as_bytes()) }.ok().map(|it| *it);
    let mut driver = 0;
    // SAFETY: the signatures are those of the headers.
    let find = unsafe {
        hip.get::<unsafe extern "C" fn(&mut c_int) -> hipError_t>(b"hipDriverGetVersion")?(
            &mut driver,
        );
        hip.get::<Find>(b"hipGetProcAddress")?
    };
    assert_eq!(driver / 100_000, 702);

    let versions = [(507, false), (50_731_921, false), (600, true), (702, true), (driver, true)];
    for name in exports::allowed().keys() {
        let is_renamed = ["hipGetDeviceProperties", "hipChooseDevice"].contains(&&**name);
        for (version, is_new) in versions {
            let plain = if is_renamed && is_new { format!("{name}R0600") } else { name.clone() };
            let twin = exported(&format!("{name}_spt")).or(exported(&plain));
            for (flags, expected) in [(0, exported(&plain)), (1, exported(&plain)), (2, twin)] {
                let (name, mut found, mut status) = (CString::new(&**name)?, 0, 9);
                // SAFETY: the name is a C string.
                let code = unsafe { find(name.as_ptr(), &mut found, version, flags, &mut status) };
                let (got, want) =
                    ((code, status, Some(found)), (hipError_t::hipSuccess, 0, expected));
                assert_eq!(got, want, "{name:?} for {version}, with the flags {flags}");
            }
        }
    }
    Ok(())
}

fn falls_back(client: &mut Command, reasons: &[&str]) -> Result<()> {
    let reply = ask(client)?;
    assert_eq!(reply.result, "hipSuccess 1");
    assert_eq!(reply.stderr.lines().count(), 1, "{reply:?}");
    assert!(reasons.iter().all(|reason| reply.stderr.contains(reason)), "{reply:?}");
    Ok(())
}

fn has_no_device(client: &mut Command, tried: &str) -> Result<()> {
    let reply = ask(client)?;
    assert_eq!(reply.result, "hipErrorNoDevice 0");
    assert!(reply.message.contains(tried) && reply.stderr.contains(tried), "{reply:?}");
    Ok(())
}

#[derive(Debug)]
struct Reply {
    /// The error code's name, and the number of devices.
    result: String,
    message: String,
    stderr: String,
}

fn client(backend: &str) -> Result<Command> {
    let mut command = time_limited(&env::current_exe()?);
    command.arg(CLIENT_FLAG).arg(lib_folder()?.join(SONAME));
    command.env("HIP_BACKEND", backend).env_remove("HIP_SOFT_DEVICES");
    Ok(command)
}

fn on_soft_rocr() -> Result<Command> {
    let mut command = client("rocr")?;
    command.env("LD_LIBRARY_PATH", lib_folder()?.join("soft"));
    Ok(command)
}

fn ask(client: &mut Command) -> Result<Reply> {
    let output = client.output()?;
    ensure!(output.status.success(), "the client failed: {output:?}");
    let stdout = String::from_utf8(output.stdout)?;
    let (result, message) = stdout.split_once('\n').unwrap_or_default();
    Ok(Reply {
        result: result.into(),
        message: message.into(),
        stderr: String::from_utf8(output.stderr)?,
    })
}

fn count_devices(library: &OsStr) -> Result<()> {
    // SAFETY: the signatures are those of the headers, and the message is a C string.
    unsafe {
        let hip = Library::new(library)?;
        let get_count =
            hip.get::<unsafe extern "C" fn(&mut c_int) -> hipError_t>(b"hipGetDeviceCount")?;
        let message =
            hip.get::<unsafe extern "C" fn() -> *const c_char>(b"hipExtGetLastErrorMessage")?;
        let mut count = -1;
        let code = get_count(&mut count);
        println!("{code:?} {count}\n{}", CStr::from_ptr(message()).to_string_lossy());
    }
    Ok(())
}
