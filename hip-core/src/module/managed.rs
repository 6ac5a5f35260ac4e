//! Binds a module's `__managed__` variables to their memory.
//!
//! For a variable `x` the compiler emits a pointer `x`, which kernels follow, and `x.managed`, which
//! holds the initial value.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Module;
use crate::error::{Code, Result};
use crate::memory::{ManagedVariable, PAGE};
use crate::{Completion, Copy3d, Stream};

/// Variables by their names in device code.
pub(super) type Managed = FxHashMap<String, Arc<ManagedVariable>>;

impl Module {
    /// Points each variable at its memory in `registered`, or else at new memory of the module's own.
    pub(super) fn bind_managed(&self, registered: &Managed) -> Result<()> {
        let variables = self.0.object.iter().flat_map(|object| object.variables());
        let names = Vec::from_iter(variables.filter_map(|it| it.name.strip_suffix(".managed")));
        if names.is_empty() {
            return Ok(());
        }
        let (stream, mut bound) = (Stream::private(self.device())?, Managed::default());
        let copy = |to: *mut c_void, from: *const c_void, size| {
            // SAFETY: each side is a variable or a local of this size, which no kernel uses yet.
            unsafe { stream.copy(&Copy3d::linear(to, from, size), Completion::Blocking) }
        };
        for name in names {
            let initial = self.global(&format!("{name}.managed"))?;
            let variable = match registered.get(name) {
                Some(variable) => variable.clone(),
                None => {
                    let variable = ManagedVariable::new(initial.size, alignment(initial.address))?;
                    let memory = with_exposed_provenance_mut(variable.address);
                    copy(memory, initial.as_ptr(), initial.size).map(|()| variable)?
                }
            };
            let address = variable.open(self.device())?.to_le_bytes();
            match self.global(name) {
                // The linker may drop a pointer that no kernel follows.
                Err(error) if error.code() == Code::NotFound => {}
                pointer => copy(pointer?.range(0, 8)?, address.as_ptr().cast(), 8)?,
            }
            bound.insert(name.into(), variable);
        }
        self.0.managed.get_or_init(|| bound);
        stream.finish()
    }
}

/// The alignment that a variable at `address` may rely on, up to a huge page's.
fn alignment(address: usize) -> usize {
    1 << address.trailing_zeros().clamp(PAGE.ilog2(), 21)
}
