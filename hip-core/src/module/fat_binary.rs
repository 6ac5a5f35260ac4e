//! The device code that a program's static constructors register.
//!
//! Registering touches no driver and reads no image. A fat binary is loaded on a device when one of
//! its kernels or variables is first used there.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Managed;
use crate::error::{Code, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::memory::ManagedVariable;
use crate::{Device, Function, Global, Module, runtime};

/// What clang passes to `__hipRegisterFatBinary`.
#[repr(C)]
struct Wrapper {
    magic: u32,
    version: u32,
    image: *const c_void,
}

const WRAPPER_MAGIC: u32 = u32::from_be_bytes(*b"HIPF");

/// A registered fat binary.
#[derive(Clone)]
pub struct FatBinary(Arc<State>);

struct State {
    image: usize,
    modules: Mutex<Vec<Module>>,
    /// Locked after `modules`.
    managed: Mutex<Managed>,
    /// The host addresses that it has registered.
    symbols: Mutex<Vec<usize>>,
}

/// The fat binary and the device-side name for each host address.
type Symbols = RwLock<FxHashMap<usize, (FatBinary, Arc<str>)>>;

static HANDLES: HandleTable<FatBinary> = HandleTable::new(Tag::FatBinary);
static FUNCTIONS: Symbols = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
static VARIABLES: Symbols = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

const RECENT_SLOTS: usize = 256;

thread_local! {
    /// Host addresses and their function handles, which spare a launch the registry's lock. A
    /// handle goes stale when its fat binary does, and this has no destructor to outlive.
    static RECENT: [Cell<(usize, usize)>; RECENT_SLOTS] =
        const { [const { Cell::new((0, 0)) }; RECENT_SLOTS] };
}

impl FatBinary {
    /// `__hipRegisterFatBinary`: returns the handle that the other calls take.
    ///
    /// # Safety
    /// `wrapper` is null or clang's wrapper, whose image is valid until [`FatBinary::unregister`].
    pub unsafe fn register(wrapper: *const c_void) -> Result<*mut *mut c_void> {
        // SAFETY: the caller vouches for the wrapper.
        let image = match unsafe { wrapper.cast::<Wrapper>().as_ref() } {
            Some(&Wrapper { magic: WRAPPER_MAGIC, version: 1, image }) if !image.is_null() => {
                image.expose_provenance()
            }
            _ => fail!(InvalidImage, "{wrapper:p} is not a HIP fat binary of version 1"),
        };
        let (modules, managed, symbols) = Default::default();
        let state = State { image, modules, managed, symbols };
        Ok(HANDLES.insert(Self(Arc::new(state))))
    }

    /// The fat binary that a handle names.
    pub fn from_handle(handle: *mut *mut c_void) -> Result<Self> {
        match HANDLES.get(handle) {
            Some(binary) => Ok(binary),
            None => fail!(InvalidHandle, "{handle:p} is not a registered fat binary"),
        }
    }

    /// `__hipRegisterFunction`: `host` now stands for the kernel `name`.
    pub fn add_function(&self, host: *const c_void, name: &CStr) {
        self.add(&FUNCTIONS, host, name);
    }

    /// `__hipRegisterVar`: `host` now stands for the variable `name`, which may be a texture or a
    /// surface reference.
    pub fn add_variable(&self, host: *const c_void, name: &CStr) {
        self.add(&VARIABLES, host, name);
    }

    /// `__hipRegisterManagedVar`: returns the address of the variable `name`, which lasts as long as
    /// the fat binary. The linker may have folded it with another's, whose address is then `known`.
    ///
    /// # Safety
    /// `initial` is null, for zeros, or holds `size` bytes.
    pub unsafe fn add_managed(
        &self,
        known: *mut c_void,
        name: &CStr,
        initial: *const c_void,
        size: usize,
        alignment: usize,
    ) -> Result<*mut c_void> {
        let folded = (!known.is_null()).then(|| ManagedVariable::at(known.addr())).flatten();
        let is_new = folded.is_none();
        let variable = folded.map_or_else(|| ManagedVariable::new(size, alignment), Ok)?;
        let host = ptr::with_exposed_provenance_mut::<c_void>(variable.address);
        if is_new && !initial.is_null() {
            // SAFETY: both hold `size` bytes, and nobody else has the new address.
            unsafe { host.copy_from_nonoverlapping(initial, size) };
        }
        if let Some(device) = runtime::devices().next().filter(|_| !runtime::forked()) {
            // A failure is met again, and reported, when the fat binary is loaded.
            let _ = variable.open(device);
        }
        self.0.managed.lock().insert(name.to_string_lossy().into(), variable);
        self.add_variable(host, name);
        Ok(host)
    }

    /// The linker folds a template's host stubs into one, so the first registration stands.
    fn add(&self, symbols: &Symbols, host: *const c_void, name: &CStr) {
        let mut symbols = symbols.write();
        symbols.entry(host.addr()).or_insert_with(|| {
            self.0.symbols.lock().push(host.addr());
            (self.clone(), name.to_string_lossy().into())
        });
    }

    /// `__hipUnregisterFatBinary`. It does nothing while the process exits, which is the only time
    /// that the program's own are unregistered, since a later destructor may still launch.
    pub fn unregister(handle: *mut *mut c_void) {
        if runtime::exiting() || HANDLES.get(handle).is_some_and(|it| in_program(it.0.image)) {
            return;
        }
        let Some(binary) = HANDLES.remove(handle) else { return };
        let hosts = std::mem::take(&mut *binary.0.symbols.lock());
        crate::texture::forget_symbols(&hosts);
        for symbols in [&FUNCTIONS, &VARIABLES] {
            let mut symbols = symbols.write();
            for host in &hosts {
                symbols.remove(host);
            }
        }
        binary.0.modules.lock().drain(..).for_each(|module| module.end_function_handles());
    }

    fn module(&self, device: Device) -> Result<Module> {
        let mut modules = self.0.modules.lock();
        if let Some(module) = modules.iter().find(|module| module.device() == device) {
            return Ok(module.clone());
        }
        let image = ptr::with_exposed_provenance(self.0.image);
        // SAFETY: `register`'s caller keeps the image valid.
        let module = unsafe { Module::load_in_place(device, image, &self.0.managed.lock()) }?;
        modules.push(module.clone());
        Ok(module)
    }
}

/// Makes every fat binary forget that it is loaded on `device`.
pub(super) fn take_modules(device: Device) -> Vec<Module> {
    let take = |binary: FatBinary| {
        binary.0.modules.lock().extract_if(.., |module| module.device() == device).next()
    };
    HANDLES.values().into_iter().filter_map(take).collect()
}

/// Whether `address` is in the executable, and not in a library or on the heap.
fn in_program(address: usize) -> bool {
    let base = |address: usize| {
        let mut object = std::mem::MaybeUninit::uninit();
        // SAFETY: `dladdr` does not dereference the address, and fills `object` if it succeeds.
        unsafe {
            (libc::dladdr(ptr::without_provenance(address), object.as_mut_ptr()) != 0)
                .then(|| object.assume_init().dli_fbase)
        }
    };
    // SAFETY: it only reads what the kernel told the process at its start.
    let headers = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
    base(address).is_some_and(|object| Some(object) == base(headers))
}

/// Finds what `host` stands for on `device`. Whatever is missing is reported as `missing`.
fn resolve<T>(
    symbols: &Symbols,
    host: *const c_void,
    device: Device,
    missing: Code,
    find: impl Fn(&Module, &str) -> Result<T>,
) -> Result<T> {
    let Some((binary, name)) = symbols.read().get(&host.addr()).cloned() else {
        return Err(crate::Error::new(missing, format!("no fat binary has registered {host:p}")));
    };
    find(&binary.module(device)?, &name).map_err(|error| match error.code() {
        Code::NotFound => error.recode(missing),
        _ => error,
    })
}

impl Function {
    /// The kernel that a host stub stands for. As in AMD's runtime, a function's handle will do.
    #[inline]
    pub fn from_host(device: Device, host: *const c_void) -> Result<Self> {
        let hash = (host.addr() + device.ordinal()).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = hash >> (usize::BITS - RECENT_SLOTS.ilog2());
        let (known, handle) = RECENT.with(|recent| recent[slot].get());
        let handle = if known == host.addr() { ptr::without_provenance(handle) } else { host };
        if let Some(function) = Self::find(handle).filter(|function| function.device() == device) {
            return Ok(function);
        }
        Self::look_up(device, host, slot)
    }

    #[cold]
    fn look_up(device: Device, host: *const c_void, slot: usize) -> Result<Self> {
        let function =
            resolve(&FUNCTIONS, host, device, Code::InvalidDeviceFunction, Module::function)?;
        function.entry().stub.get_or_init(|| host.expose_provenance());
        RECENT.with(|recent| recent[slot].set((host.addr(), function.handle_for_thread())));
        Ok(function)
    }
}

impl Global {
    /// The variable that a host shadow stands for.
    pub fn from_host(device: Device, host: *const c_void) -> Result<Self> {
        resolve(&VARIABLES, host, device, Code::InvalidSymbol, Module::global)
    }

    /// Whether `host` stands for a variable.
    pub(crate) fn is_shadow(host: *const c_void) -> bool {
        VARIABLES.read().contains_key(&host.addr())
    }
}
