//! Decodes RDNA3 machine code, lifts it to a small [IR](ir), and analyses it.
//!
//! [`translate`] is the whole path. What it returns has passed the verifier, so consumers trust it.

#![forbid(unsafe_code)]

mod build;
mod decode;
mod descriptor;
mod facts;
pub mod ir;
mod lift;
mod optimize;
mod wave;

pub use decode::identify;
pub use descriptor::Descriptor;
pub use facts::{Class, Facts};
pub use lift::{LDS_APERTURE, SCRATCH_APERTURE};
pub use optimize::bdd;
pub use optimize::cfg::{Dominators, dominator_tree};
pub use wave::WaveSize;

/// A kernel in a loaded image.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The code object's segments, each at the offset that is its virtual address.
    pub image: &'a [u8],
    /// The address for which the image was relocated.
    pub base: u64,
    /// The offset of the kernel's descriptor.
    pub descriptor: u64,
    /// The offsets of the image's function symbols, kernels aside.
    pub functions: &'a [u64],
}

/// What a launch's block size lets the translation assume. The default assumes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Every lane of every wave holds a work-item.
    pub whole_waves: bool,
    /// Also, each wave lies in one row of its workgroup.
    pub rows_are_waves: bool,
}

impl Shape {
    /// The shape of a launch in which every workgroup has this size.
    pub fn of_block([x, y, z]: [u32; 3]) -> Self {
        let fills_waves = |count: u32| count.is_multiple_of(ir::LANES as u32);
        Self {
            whole_waves: fills_waves(x.wrapping_mul(y).wrapping_mul(z)),
            rows_are_waves: fills_waves(x),
        }
    }
}

/// A translated kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// What it declares.
    pub descriptor: Descriptor,
    /// What each of its waves does.
    pub function: ir::Function,
    /// What is known about that function's values.
    pub facts: Facts,
}

/// Why a kernel can't be translated. Offsets count from the start of the image.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The descriptor is damaged, or asks for what is not implemented.
    #[error("the kernel descriptor at offset {offset:#x} can't be used: {problem}")]
    Descriptor {
        /// Where it is.
        offset: u64,
        /// What is wrong.
        problem: &'static str,
    },
    /// The bytes are no gfx11 instruction.
    #[error("the word {word:#010x} at offset {offset:#x} is not a gfx11 instruction")]
    Undecodable {
        /// Where they are.
        offset: u32,
        /// The first four of them.
        word: u32,
    },
    /// The instruction, or this form of it, is not implemented.
    #[error("the instruction {name} at offset {offset:#x} is not supported: {problem}")]
    Unsupported {
        /// Its mnemonic.
        name: String,
        /// Where it is.
        offset: u32,
        /// What is missing.
        problem: &'static str,
    },
    /// The translator broke one of the IR's rules.
    #[error("the translator made invalid code, which is a bug in it: {0}")]
    Invalid(String),
}

/// Translates a kernel, with all that it calls, for launches of one shape.
pub fn translate(source: Source<'_>, shape: Shape) -> Result<Kernel, Error> {
    let descriptor = Descriptor::read(source.image, source.descriptor)?;
    let lifted = lift::lift(source, &descriptor, shape);
    let shape = descriptor.wave_size().shape(shape);
    let mut function = optimize::optimize(lifted.function, &descriptor, shape);
    let reachable = optimize::cfg::link(&mut function);
    if let Some((_, error)) = lifted.failures.into_iter().find(|(id, _)| reachable.contains(id)) {
        return Err(error);
    }
    let function = optimize::finish(function, &lifted.sites, shape);
    function.verify().map_err(Error::Invalid)?;
    Ok(Kernel { descriptor, facts: Facts::of(&function, shape), function })
}
