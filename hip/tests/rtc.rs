//! Compiles kernels with this machine's compiler, and runs them.

use hip::rtc::{self, Program};
use hip::{Device, ErrorCode, Grid, Result};
use libtest_mimic::{Arguments, Trial};

/// Runs a kernel of two threads on `[2, 3]`.
fn run(device: Device, image: &[u8], name: &str) -> Result<Vec<i32>> {
    let (kernel, stream) = (device.load(image)?.kernel(name)?, device.stream()?);
    let mut data = stream.upload(&[2, 3])?;
    // SAFETY: each thread of these kernels updates its own element.
    unsafe { stream.launch(&kernel, Grid::new(1, 2), (&mut data,)) }?;
    stream.download(&data)
}

fn a_template_runs_with_its_header_and_options(device: Device) -> Result<()> {
    let source = "#include <a.h>\ntemplate <int C> __global__ void f(int* x) { (x[threadIdx.x] *= A) += B + C; }";
    let program = Program::new(source).header("a.h", "#define A 10").option("-DB=4");
    let code = program.instantiate("f<1>").compile(device)?;
    assert_eq!(run(device, code.bytes(), code.lowered_name("f<1>")?)?, [25, 35]);
    assert_eq!(code.lowered_name("f<2>").unwrap_err().code(), ErrorCode::NotFound);
    Ok(())
}

fn an_error_holds_the_log(device: Device) -> Result<()> {
    let error = Program::new("\nint x = absent;").name("mine.hip").compile(device).unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidSource);
    assert!(error.message().contains("mine.hip:2:9: error"), "{error}");
    assert_eq!(Program::new("").compile_for("sm_90").unwrap_err().code(), ErrorCode::InvalidValue);
    Ok(())
}

fn bitcode_links_once_every_function_is_defined(device: Device) -> Result<()> {
    let bitcode = |source| Program::new(source).option("-fgpu-rdc").compile(device);
    let caller = bitcode(
        "__device__ void g(int&); extern \"C\" __global__ void f(int* x) { g(x[threadIdx.x]); }",
    )?;
    let callee = bitcode("__device__ void g(int& x) { x *= x; }")?;
    let error = rtc::link(device, &[caller.bytes()]).unwrap_err();
    assert!(error.message().contains("undefined"), "{error}");
    assert_eq!(run(device, &rtc::link(device, &[caller.bytes(), callee.bytes()])?, "f")?, [4, 9]);
    Ok(())
}

fn main() {
    // A compiler that is too old for the prelude counts as none.
    let probe = Program::new("").compile_for("gfx1100");
    let lacks_compiler = probe.is_err_and(|error| error.code() == ErrorCode::NotSupported);
    let trial = |name: &str, test: fn(Device) -> Result<()>| {
        Trial::test(name, move || Ok(test(Device::open(0)?)?))
            .with_ignored_flag(lacks_compiler)
            .with_kind(if lacks_compiler { "needs clang or comgr" } else { "" })
    };
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(trial(stringify!($test), $test)),*] };
    }
    let trials = trials![
        a_template_runs_with_its_header_and_options,
        an_error_holds_the_log,
        bitcode_links_once_every_function_is_defined
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
