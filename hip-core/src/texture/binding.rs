//! What each texture reference is bound to.
//!
//! A reference is a device variable with a twin on the host. Kernels read only its `textureObject`,
//! so binding makes a texture object and copies the twin over the variable.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use hip_sys::{MemcpyKind, hipModule_t, hipResourceDesc, textureReference};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Format, Texture};
use crate::error::{Code, Result};
use crate::{Completion, Copy3d, Device, Global};

/// What a reference samples.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) resource: hipResourceDesc,
    /// What the texels of an array are taken for, if not their own format.
    pub(super) format: Option<Format>,
    /// Bytes from the start of the texture to the address that the program gave.
    pub(super) offset: usize,
}

// SAFETY: its pointers are device addresses and checked handles, which the host never follows.
unsafe impl Send for Target {}

/// A texture and its handle, which is ended with it.
pub(super) struct Binding {
    pub(super) target: Target,
    pub(super) texture: Arc<Texture>,
}

impl Drop for Binding {
    fn drop(&mut self) {
        // The program may have ended the handle itself. No other texture can have its address yet.
        let _ = Texture::destroy(self.texture.as_ptr());
    }
}

/// What is known of a reference beyond its own fields.
#[derive(Default)]
struct State {
    /// The handle of its module and its variable there, unless a fat binary registered it.
    home: Option<(usize, Global)>,
    /// `textureReference` has no field for this.
    border: [f32; 4],
    /// At most one for each device.
    bindings: Vec<Binding>,
}

/// By the address of the twin.
static STATES: Mutex<FxHashMap<usize, State>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Twins whose module is gone. They are reused and never freed, so a stale one corrupts nothing else.
static SPARE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The twin of a module's variable, which starts out as `initial`.
pub(super) fn twin(
    module: hipModule_t,
    variable: Global,
    initial: textureReference,
) -> *mut textureReference {
    let mut states = STATES.lock();
    let is_home = |home: &(usize, Global)| home.1.as_ptr() == variable.as_ptr();
    if let Some((&twin, _)) = states.iter().find(|(_, it)| it.home.as_ref().is_some_and(is_home)) {
        return ptr::with_exposed_provenance_mut(twin);
    }
    let spare = SPARE.lock().pop().map(ptr::with_exposed_provenance_mut::<textureReference>);
    let twin = spare.unwrap_or_else(|| Box::into_raw(Box::default()));
    // SAFETY: it was leaked, here or earlier, and no live reference has it.
    unsafe { twin.write(initial) };
    let state = State { home: Some((module.addr(), variable)), ..State::default() };
    states.insert(twin.expose_provenance(), state);
    twin
}

/// Forgets the references that `ends` picks, by their twin and the handle of their module.
fn forget(ends: impl Fn(usize, Option<usize>) -> bool) {
    let module = |state: &State| state.home.as_ref().map(|home| home.0);
    let ended: Vec<_> =
        STATES.lock().extract_if(|&twin, state| ends(twin, module(state))).collect();
    SPARE.lock().extend(ended.iter().filter(|(_, state)| state.home.is_some()).map(|it| it.0));
}

/// Ends the references of a module that is being unloaded.
pub(crate) fn forget_module(handle: hipModule_t) {
    forget(|_, module| module == Some(handle.addr()));
}

/// Unbinds those of a fat binary's host addresses that are references.
pub(crate) fn forget_symbols(hosts: &[usize]) {
    forget(|twin, _| hosts.contains(&twin));
}

pub(super) fn release_all(device: Device) {
    let (mut modules, mut bindings) = (Vec::new(), Vec::new());
    for state in STATES.lock().values_mut() {
        bindings.extend(state.bindings.extract_if(.., |it| it.texture.device() == device));
        modules.extend(state.home.iter().filter(|home| home.1.device() == device).map(|it| it.0));
    }
    forget(|_, module| module.is_some_and(|module| modules.contains(&module)));
}

/// One reference on one device.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) twin: NonNull<textureReference>,
    pub(super) device: Device,
}

impl Slot {
    /// A module's reference is on the module's device, and any other on the current one.
    pub(super) fn new(twin: NonNull<textureReference>) -> Result<Self> {
        let home = Self::peek(twin, |state| state.home.as_ref().map(|home| home.1.device()));
        Ok(Self { twin, device: home.map_or_else(Device::current, Ok)? })
    }

    fn peek<T>(
        twin: NonNull<textureReference>,
        get: impl FnOnce(&State) -> Option<T>,
    ) -> Option<T> {
        STATES.lock().get(&twin.addr().get()).and_then(get)
    }

    fn update<T>(self, change: impl FnOnce(&mut State) -> T) -> T {
        change(STATES.lock().entry(self.twin.addr().get()).or_default())
    }

    /// The variable that kernels read. `missing` is the code for a twin that has none.
    pub(super) fn variable(self, missing: Code) -> Result<Global> {
        let home = Self::peek(self.twin, |state| state.home.as_ref().map(|home| home.1.clone()));
        let registered = || Global::from_host(self.device, self.twin.as_ptr().cast());
        home.map_or_else(registered, Ok).map_err(|error| match error.code() {
            Code::InvalidSymbol => error.recode(missing),
            _ => error,
        })
    }

    pub(super) fn target(self) -> Option<Target> {
        let here = |binding: &&Binding| binding.texture.device() == self.device;
        Self::peek(self.twin, |state| state.bindings.iter().find(here).map(|it| it.target))
    }

    pub(super) fn border(self) -> [f32; 4] {
        Self::peek(self.twin, |state| Some(state.border)).unwrap_or_default()
    }

    pub(super) fn set_border(self, border: [f32; 4]) {
        self.update(|state| state.border = border);
    }

    /// Makes later launches sample `binding`, or nothing, and gives the twin's new value. After an
    /// error the old binding stands.
    pub(super) fn replace(
        self,
        variable: &Global,
        mut twin: textureReference,
        binding: Option<Binding>,
    ) -> Result<textureReference> {
        // A launch reads the variable when it runs, and may be waiting in any stream.
        if self.target().is_some() {
            self.device.wait_until_idle()?;
        }
        twin.textureObject = binding.as_ref().map_or(ptr::null_mut(), |it| it.texture.as_ptr());
        let from = ptr::from_ref(&twin).cast::<c_void>();
        let copy =
            Copy3d::to_symbol(variable, 0, from, size_of_val(&twin), MemcpyKind::HostToDevice)?;
        let stream = self.device.null_stream()?;
        // SAFETY: `twin` outlives the copy, which blocks.
        unsafe { stream.copy(&copy, Completion::Blocking) }?;
        stream.synchronize()?;
        let old = self.update(|state| {
            let old = state.bindings.extract_if(.., |it| it.texture.device() == self.device).next();
            state.bindings.extend(binding);
            old
        });
        drop(old);
        Ok(twin)
    }
}
