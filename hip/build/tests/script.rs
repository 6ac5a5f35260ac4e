//! Runs this program again as a build script, and checks what it tells Cargo and what it makes.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use hip::{Device, Grid};
use hip_build::Build;
use libtest_mimic::{Arguments, Failed, Trial};

/// Holds the script's targets. Its arguments are the options.
const TARGETS: &str = "SCRIPT_TARGETS";
const SOURCE: &str = "my kernels/scale.hip";

fn script(targets: &str) -> Result<(), hip_build::Error> {
    let build = Build::new().targets(targets.split_whitespace());
    env::args().skip(1).fold(build, Build::option).compile(SOURCE, "scale.hipfb")
}

/// The script, in a package that holds `files`.
fn command(package: &Path, targets: &str, files: &[(&str, &str)]) -> Result<Command, Failed> {
    for (name, text) in files {
        let path = package.join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, text)?;
    }
    let mut command = Command::new(env::current_exe()?);
    command.current_dir(package).env(TARGETS, targets).env("OUT_DIR", package.join("out"));
    Ok(command)
}

fn failure(command: &mut Command) -> Result<String, Failed> {
    let output = command.output()?;
    assert_eq!(output.status.code(), Some(1));
    Ok(String::from_utf8(output.stderr)?)
}

fn a_bundle_runs_and_cargo_hears_of_its_headers_and_warnings(package: &Path) -> Result<(), Failed> {
    let source = "#include <hip/hip_runtime.h>\n#include \"a.h\"\n#warning mind the gap\n\
                  extern \"C\" __global__ void scale(int* x) { (x[threadIdx.x] *= A) += B + C; }";
    let files = [
        (SOURCE, source),
        ("my kernels/a.h", "#include <b.h>\n#define A 10"),
        ("include/b.h", "#define B 4"),
    ];
    let mut script = command(package, "gfx90a:xnack- gfx1100 gfx1100", &files)?;
    let output = script.args(["-Iinclude", "-DC=1"]).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let said = String::from_utf8(output.stdout)?;
    let watched = said.lines().filter_map(|line| line.strip_prefix("cargo::rerun-if-changed="));
    let watched: Vec<_> = watched.map(|file| package.join(file)).collect();
    assert!(files.iter().all(|(name, _)| watched.contains(&package.join(name))), "{said}");
    assert!(watched.iter().all(|file| file.exists()), "{said}");
    let warning = "cargo::warning=my kernels/scale.hip:3:2: warning: mind the gap";
    assert_eq!(said.matches(warning).count(), 1, "{said}");

    let bundle = fs::read(package.join("out/scale.hipfb"))?;
    assert_eq!(code_object::targets(&bundle)?, ["gfx90a:xnack-", "gfx1100"]);
    let device = Device::open(0)?;
    let (scale, stream) = (device.load(&bundle)?.kernel("scale")?, device.stream()?);
    let mut data = stream.upload(&[2, 3])?;
    // SAFETY: each of the two threads updates its own element.
    unsafe { stream.launch(&scale, Grid::new(1, 2), (&mut data,))? };
    assert_eq!(stream.download(&data)?, [25, 35]);
    Ok(())
}

fn the_compilers_errors_are_shown_as_it_wrote_them(package: &Path) -> Result<(), Failed> {
    let error = failure(&mut command(package, "gfx1100", &[(SOURCE, "\nint x = absent;")])?)?;
    assert!(error.contains("\nmy kernels/scale.hip:2:9: error: use of undeclared"), "{error}");
    assert!(!package.join("out/scale.hipfb").exists());
    Ok(())
}

fn without_a_compiler_the_error_says_what_to_install(package: &Path) -> Result<(), Failed> {
    let mut script = command(package, "gfx1100", &[(SOURCE, "")])?;
    script.env("HIP_RTC_COMPILER", "clang").env("PATH", package).env("ROCM_PATH", package);
    let error = failure(&mut script)?;
    assert!(error.contains("apt install clang-19 lld-19"), "{error}");
    Ok(())
}

fn each_mistake_in_a_script_is_named(package: &Path) -> Result<(), Failed> {
    assert!(failure(&mut command(package, "gfx1100", &[])?)?.contains(SOURCE));
    let script = |targets| command(package, targets, &[(SOURCE, "")]);
    assert!(failure(&mut script("sm_90")?)?.contains("`sm_90` is not a target"));
    assert!(failure(&mut script("")?)?.contains("no target"));
    assert!(failure(script("gfx1100")?.arg("--offload-arch=gfx942"))?.contains("Build::targets"));
    assert!(failure(script("gfx1100")?.arg("-fgpu-rdc"))?.contains("-fgpu-rdc"));
    assert!(failure(script("gfx1100")?.env_remove("OUT_DIR"))?.contains("OUT_DIR"));
    Ok(())
}

fn main() -> Result<ExitCode, hip_build::Error> {
    if let Ok(targets) = env::var(TARGETS) {
        return script(&targets).map(|()| ExitCode::SUCCESS);
    }
    let probe = rtc::Program::new("", "").compile([], || Ok("gfx1100".into()));
    let lacks_compiler = matches!(probe, Err(rtc::Error::NoCompiler(_)));
    let trial = |name: &str, test: fn(&Path) -> Result<(), Failed>, compiles: bool| {
        let ignored = compiles && lacks_compiler;
        Trial::test(name, move || test(tempfile::tempdir()?.path()))
            .with_ignored_flag(ignored)
            .with_kind(if ignored { "needs clang or comgr" } else { "" })
    };
    macro_rules! trial {
        ($test:ident, compiles: $compiles:expr) => {
            trial(stringify!($test), $test, $compiles)
        };
    }
    let trials = vec![
        trial!(a_bundle_runs_and_cargo_hears_of_its_headers_and_warnings, compiles: true),
        trial!(the_compilers_errors_are_shown_as_it_wrote_them, compiles: true),
        trial!(without_a_compiler_the_error_says_what_to_install, compiles: false),
        trial!(each_mistake_in_a_script_is_named, compiles: false),
    ];
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
