//! Compiles and links HIP device code with a compiler that is found at run time.
//!
//! It knows no device, and takes targets by name, so that `libhiprtc` holds no second runtime.

mod compiler;
mod link;
mod names;
mod options;
mod prelude;
mod program;
mod scratch;

pub use compiler::find as compilers;
pub use link::{Input, Linker};
pub use program::{Compiled, Program};

/// Why there is no code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An argument was refused before a compiler saw it.
    #[error("{0}")]
    Invalid(String),
    /// No compiler could be run. The text says what to install.
    #[error("{0}")]
    NoCompiler(String),
    /// The compiler or the linker refused its input. The text is its log.
    #[error("{0}")]
    Rejected(String),
    /// A temporary file could not be made or read.
    #[error("{0}")]
    System(String),
}

/// The result of a step of compilation.
pub type Result<T, E = Error> = std::result::Result<T, E>;
