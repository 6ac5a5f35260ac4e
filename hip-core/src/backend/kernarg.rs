//! Lays out a kernel's argument block: the caller's arguments, then the hidden ones.
//!
//! The metadata gives every field's offset, so one routine serves code object versions 4 to 6.

use std::ops::Range;
use std::sync::Arc;

use code_object::{ArgKind, Formats, Hidden};

use super::Dispatch;
use crate::launch::{Arguments, Parameter};

/// The hidden values that only a back end knows. What it does not provide is zero.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Implicit {
    /// The address of the `amd_queue_t`.
    pub(crate) queue: u64,
    /// The high half of the LDS aperture.
    pub(crate) shared_base: u32,
    /// The high half of the scratch aperture.
    pub(crate) private_base: u32,
    /// The address of a cooperative launch's [`GridSync`](super::GridSync).
    pub(crate) grid_sync: u64,
}

/// The hidden arguments of the host's services. Those that a kernel does not need are zero.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Addresses {
    pub(crate) hostcalls: usize,
    pub(crate) heap: usize,
    pub(crate) printf: usize,
}

/// The services that a kernel has hidden arguments for.
#[derive(Debug)]
pub(crate) struct Needs {
    pub(crate) hostcalls: bool,
    pub(crate) heap: bool,
    /// The formats of a buffered `printf`.
    pub(crate) printf: Option<Arc<Formats>>,
}

impl Needs {
    fn new(kernel: &code_object::Kernel) -> Self {
        let has = |hidden| kernel.args.iter().any(|arg| arg.kind == ArgKind::Hidden(hidden));
        Self {
            hostcalls: has(Hidden::HostcallBuffer),
            heap: has(Hidden::Heap),
            printf: has(Hidden::PrintfBuffer).then(|| kernel.formats.clone()),
        }
    }

    pub(crate) fn any(&self) -> bool {
        self.hostcalls | self.heap | self.printf.is_some()
    }
}

/// Where a kernel expects each argument.
#[derive(Debug)]
pub(crate) struct Signature {
    parameters: Vec<Parameter>,
    /// Only those that can be other than zero.
    hidden: Vec<(Range<usize>, Hidden)>,
    size: usize,
    needs: Needs,
}

impl Signature {
    pub(crate) fn new(kernel: &code_object::Kernel) -> Self {
        let (mut parameters, mut hidden) = (Vec::new(), Vec::new());
        for arg in &kernel.args {
            let (offset, size) = (arg.offset as usize, arg.size as usize);
            match arg.kind {
                ArgKind::Hidden(
                    kind @ (Hidden::BlockCount(_)
                    | Hidden::GroupSize(_)
                    | Hidden::Remainder(_)
                    | Hidden::MultigridSync
                    | Hidden::GridDims
                    | Hidden::HostcallBuffer
                    | Hidden::Heap
                    | Hidden::PrintfBuffer
                    | Hidden::DynamicLdsSize
                    | Hidden::PrivateBase
                    | Hidden::SharedBase
                    | Hidden::QueuePtr),
                ) => hidden.push((offset..offset + size.min(8), kind)),
                ArgKind::Hidden(_) => {}
                kind => {
                    let is_pointer = kind == ArgKind::GlobalBuffer;
                    parameters.push(Parameter { offset, size, is_pointer });
                }
            }
        }
        Self { parameters, hidden, size: kernel.kernarg_size as usize, needs: Needs::new(kernel) }
    }

    /// The size of the argument block.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The services that the kernel may use.
    pub(crate) fn needs(&self) -> &Needs {
        &self.needs
    }

    /// The explicit arguments.
    pub(crate) fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Writes every byte of `block`, which is [`Self::size`] long.
    ///
    /// # Safety
    /// `dispatch` was validated against this signature, and its argument pointers are still valid.
    pub(crate) unsafe fn write(&self, dispatch: &Dispatch, implicit: &Implicit, block: &mut [u8]) {
        block.fill(0);
        for (index, &Parameter { offset, size, .. }) in self.parameters.iter().enumerate() {
            let field = &mut block[offset..offset + size];
            let source = match dispatch.arguments {
                Arguments::Pointers(pointers) => pointers[index],
                // SAFETY: the caller's array has a pointer for each parameter.
                Arguments::Raw(pointers) => unsafe { *pointers.add(index) },
                Arguments::Packed(bytes) => match bytes.get(offset..offset + size) {
                    Some(bytes) => bytes.as_ptr().cast(),
                    None => continue,
                },
            };
            // SAFETY: the source holds a value of the parameter's size, apart from `block`.
            unsafe { field.as_mut_ptr().copy_from_nonoverlapping(source.cast(), size) };
        }
        for (range, kind) in &self.hidden {
            let value: u64 = match *kind {
                Hidden::BlockCount(axis) => dispatch.whole_blocks(axis).into(),
                Hidden::Remainder(axis) => dispatch.manner.remainder[axis].into(),
                Hidden::MultigridSync => implicit.grid_sync,
                Hidden::GroupSize(axis) => dispatch.block[axis].into(),
                // HIP's grids always have three axes.
                Hidden::GridDims => 3,
                Hidden::HostcallBuffer => dispatch.services.hostcalls as u64,
                Hidden::Heap => dispatch.services.heap as u64,
                Hidden::PrintfBuffer => dispatch.services.printf as u64,
                Hidden::DynamicLdsSize => dispatch.dynamic_shared.into(),
                Hidden::PrivateBase => implicit.private_base.into(),
                Hidden::SharedBase => implicit.shared_base.into(),
                Hidden::QueuePtr => implicit.queue,
                _ => 0,
            };
            let bytes = value.to_le_bytes();
            // Fixed widths compile to one store each, where a variable one calls `memcpy`.
            match &mut block[range.clone()] {
                field @ [_, _] => field.copy_from_slice(&bytes[..2]),
                field @ [_, _, _, _] => field.copy_from_slice(&bytes[..4]),
                field => field.copy_from_slice(&bytes[..field.len()]),
            }
        }
    }
}
