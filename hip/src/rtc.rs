//! Compiles HIP C++ while the program runs, with AMD's comgr library or a clang on `PATH`.
//!
//! ```no_run
//! use hip::{Device, Grid, rtc::Program};
//!
//! let device = Device::open(0)?;
//! let source = "template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= FACTOR; }";
//! let code = Program::new(source).option("-DFACTOR=3").instantiate("scale<int>").compile(device)?;
//! let scale = device.load(code.bytes())?.kernel(code.lowered_name("scale<int>")?)?;
//!
//! let stream = device.stream()?;
//! let mut x = stream.upload(&[1, 2])?;
//! // SAFETY: each of the two threads updates its own element.
//! unsafe { stream.launch(&scale, Grid::new(1, 2), (&mut x,))? };
//! assert_eq!(stream.download(&x)?, [3, 6]);
//! # Ok::<(), hip::Error>(())
//! ```
//!
//! | Error | Cause |
//! | --- | --- |
//! | `InvalidSource` | The compiler or the linker refused. The message is its log. |
//! | `NotSupported` | No compiler here builds for the target. The message says what to install. |
//! | `InvalidValue` | A target, a header's name or a name expression is malformed. |
//! | `OperatingSystem` | A temporary file could not be written. |

use std::fmt;
use std::path::PathBuf;

use crate::trace::traced;
use crate::{Device, Error, ErrorCode, Result};

fn convert(error: rtc::Error) -> Error {
    let code = match error {
        rtc::Error::Invalid(_) => ErrorCode::InvalidValue,
        rtc::Error::NoCompiler(_) => ErrorCode::NotSupported,
        rtc::Error::Rejected(_) => ErrorCode::InvalidSource,
        rtc::Error::System(_) => ErrorCode::OperatingSystem,
    };
    Error::new(code, error.to_string())
}

/// The compilers on this machine, in the order that they are tried. If there is none, the error
/// says what to install.
pub fn compilers() -> Result<Vec<String>> {
    rtc::compilers().map_err(convert)
}

/// A source file, with its headers and options. It needs no `#include` to use HIP.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Program {
    name: String,
    source: String,
    headers: Vec<(PathBuf, String)>,
    expressions: Vec<String>,
    options: Vec<String>,
}

impl Program {
    /// A program of this source.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    /// Sets what the log calls the source.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Adds a header that the source can include as `name`, a relative path.
    pub fn header(mut self, name: impl Into<PathBuf>, contents: impl Into<String>) -> Self {
        self.headers.push((name.into(), contents.into()));
        self
    }

    /// Adds one of clang's options, such as `-DN=4`. With `-fgpu-rdc`, the result is for [`link`].
    ///
    /// Options are trusted as a command line is: clang has some that write files and load plug-ins.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Names a kernel or a variable for [`Code::lowered_name`], and instantiates it if it is a
    /// template.
    pub fn instantiate(mut self, expression: impl Into<String>) -> Self {
        self.expressions.push(expression.into());
        self
    }

    /// Compiles it for `device`.
    pub fn compile(&self, device: Device) -> Result<Code> {
        self.compile_for(&device.architecture())
    }

    /// Compiles it for a target such as `gfx90a:xnack-`, which needs no device.
    pub fn compile_for(&self, target: &str) -> Result<Code> {
        traced("Program::compile", &[("name", &self.name), ("target", &target)], || {
            let mut program = rtc::Program::new(&self.name, &*self.source);
            for (name, contents) in &self.headers {
                program.add_header(name, &**contents).map_err(convert)?;
            }
            for expression in &self.expressions {
                program.add_name_expression(expression).map_err(convert)?;
            }
            program.compile(self.options.clone(), || Ok(target.into())).map(Code).map_err(convert)
        })
    }
}

/// A compiled program.
#[derive(Clone)]
pub struct Code(rtc::Compiled);

impl Code {
    /// A code object for [`Device::load`], or under `-fgpu-rdc` bitcode for [`link`].
    pub fn bytes(&self) -> &[u8] {
        &self.0.code
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.0.log
    }

    /// The symbol of an expression that was given to [`Program::instantiate`].
    pub fn lowered_name(&self, expression: &str) -> Result<&str> {
        match self.0.lowered_name(expression) {
            Some(symbol) => Ok(symbol),
            None => fail!(NotFound, "the program was not asked to instantiate `{expression}`"),
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code")
            .field("bytes", &self.bytes().len())
            .field("log", &self.log())
            .finish()
    }
}

/// Links LLVM bitcode, bundles of it, or archives of those, into a code object for `device`.
pub fn link(device: Device, inputs: &[&[u8]]) -> Result<Vec<u8>> {
    traced("rtc::link", &[("device", &device), ("inputs", &inputs.len())], || {
        let input = |(index, bytes): (usize, &&[u8])| rtc::Input {
            name: format!("input {index}"),
            bytes: bytes.to_vec(),
        };
        let inputs = inputs.iter().enumerate().map(input).collect();
        rtc::Linker { inputs, flags: Vec::new() }.link(&device.architecture()).map_err(convert)
    })
}
