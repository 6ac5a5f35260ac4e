//! Describes a code object's kernels, and finds out where each can run.

use std::cell::LazyCell;
use std::{fmt, panic};

use code_object::{ArgKind, CodeObject, Target};
use hip::BackendKind;
use rdna::{Shape, Source};
use serde::Serialize;

use crate::info::BACKENDS;

/// Far from the small numbers in an image, which would otherwise pass for addresses.
const BASE: u64 = 0x7f00_0000_0000;

#[derive(Serialize)]
pub(super) struct Kernel {
    name: String,
    symbol: String,
    arguments: Vec<Argument>,
    vector_registers: u32,
    scalar_registers: u32,
    shared_bytes: u32,
    private_bytes: u32,
    dynamic_stack: bool,
    wave_size: u32,
    max_block_threads: u32,
    runs_on: Vec<&'static str>,
    /// Why some back end is not among those.
    pub(super) reason: Option<String>,
}

#[derive(Serialize)]
struct Argument {
    kind: &'static str,
    offset: u32,
    size: u32,
}

/// Why code for `target` runs only on AMD's hardware, if that is so.
pub(super) fn foreign(target: &Target) -> Option<String> {
    let reason = || format!("cuda and soft need code for gfx1100, not {target}");
    target.fit(&Target::gfx1100()).is_none().then(reason)
}

/// The kernels with `wanted` in either of their names. `tick` is told how many have been passed.
pub(super) fn describe(
    object: &CodeObject,
    wanted: &str,
    mut tick: impl FnMut(usize),
) -> Vec<Kernel> {
    let loaded = LazyCell::new(|| (object.load(BASE), object.function_offsets()));
    let obstacle = |descriptor| {
        let (image, functions) = &*loaded;
        let image = image.as_ref().map_err(ToString::to_string)?;
        let source = Source { image, base: BASE, descriptor, functions };
        match panic::catch_unwind(|| rdna::translate(source, Shape::default())) {
            Ok(translated) => translated.map(drop).map_err(|error| error.to_string()),
            Err(_) => Err("the translator failed, which is a bug in it".into()),
        }
    };
    let kernels = object.kernels().iter().enumerate().filter_map(|(index, kernel)| {
        tick(index);
        let name = demangled(&kernel.name).unwrap_or_else(|| kernel.name.clone());
        if !name.contains(wanted) && !kernel.name.contains(wanted) {
            return None;
        }
        let reason = foreign(object.target()).or_else(|| obstacle(kernel.descriptor).err());
        Some(Kernel {
            name,
            symbol: kernel.name.clone(),
            arguments: kernel.explicit_args().map(Argument::of).collect(),
            vector_registers: kernel.vgpr_count,
            scalar_registers: kernel.sgpr_count,
            shared_bytes: kernel.group_segment_size,
            private_bytes: kernel.private_segment_size,
            dynamic_stack: kernel.uses_dynamic_stack,
            wave_size: kernel.wavefront_size,
            max_block_threads: kernel.max_workgroup_size,
            runs_on: if reason.is_some() {
                vec![BackendKind::Rocr.name()]
            } else {
                BACKENDS.into()
            },
            reason,
        })
    });
    kernels.collect()
}

fn demangled(symbol: &str) -> Option<String> {
    // Without this test, a C kernel called `f` would become the type `float`.
    symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok())?
}

impl Argument {
    fn of(argument: &code_object::Arg) -> Self {
        let kind = match argument.kind {
            ArgKind::ByValue => "value",
            ArgKind::GlobalBuffer => "pointer",
            ArgKind::Opaque | ArgKind::Hidden(_) => "opaque",
        };
        Self { kind, offset: argument.offset, size: argument.size }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self.arguments.iter().map(|Argument { kind, size, .. }| match *kind {
            "pointer" => (*kind).into(),
            _ => format!("{size}-byte {kind}"),
        });
        let arguments = arguments.reduce(|list, next| list + ", " + &next);
        writeln!(f, "{}\n  Arguments: {}", self.name, arguments.as_deref().unwrap_or("none"))?;
        let Self { vector_registers, scalar_registers, shared_bytes, private_bytes, .. } = self;
        write!(f, "  Resources: {vector_registers} VGPRs, {scalar_registers} SGPRs, ")?;
        let stack = if self.dynamic_stack { " and a stack" } else { "" };
        write!(f, "{shared_bytes} B shared, {private_bytes} B private{stack}, ")?;
        writeln!(f, "waves of {}, blocks up to {}", self.wave_size, self.max_block_threads)?;
        write!(f, "  Runs on:   {}", self.runs_on.join(", "))?;
        self.reason.iter().try_for_each(|reason| write!(f, " only: {reason}"))
    }
}
