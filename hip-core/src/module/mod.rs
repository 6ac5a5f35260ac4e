//! Modules, and their kernels and variables.

mod fat_binary;
mod function;
mod image;
mod library;
mod link;
mod managed;
mod resources;

use std::ffi::c_void;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use code_object::{CodeObject, KernelKind};
pub use fat_binary::FatBinary;
use function::Entry;
pub use function::Function;
use hip_sys::hipModule_t;
use image::Nvidia;
pub(crate) use image::refusal;
pub use library::Library;
pub use link::Link;
use managed::Managed;
use parking_lot::Mutex;
pub use resources::Occupancy;
use rustc_hash::FxHashMap;

use crate::backend::{self, Image};
use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::memory::{Listing, Origin, Region};
use crate::once::OnceOk;
use crate::retire::Deferred;
use crate::{Arguments, BackendKind, Device, LaunchConfig, Stream};

static HANDLES: HandleTable<Module> = HandleTable::new(Tag::Module);

/// Code that is loaded on one device. Clones are the same module.
#[derive(Clone)]
pub struct Module(Arc<State>);

struct State {
    device: Device,
    /// `None` for one of NVIDIA's formats.
    object: Option<Arc<CodeObject<'static>>>,
    /// The variables that have been asked for, which copies must recognise as device memory.
    globals: Mutex<FxHashMap<String, Listing>>,
    /// Its `__managed__` variables, if it has any.
    managed: OnceLock<Managed>,
    /// Set once the constructors of its variables have run.
    constructed: OnceOk<()>,
    loaded: Deferred<Loaded>,
}

struct Loaded {
    /// The kernels that have been asked for. They go before the module that holds their code.
    entries: Mutex<FxHashMap<String, Arc<Entry>>>,
    /// Whether the handles of its functions have ended. It changes under the lock of `entries`.
    has_ended: AtomicBool,
    driver: Box<dyn backend::Module>,
}

impl Module {
    /// Loads a code object or an offload bundle; on NVIDIA, also PTX, a cubin or a fat binary.
    ///
    /// None of its code runs yet: the constructors of its variables wait for its first launch.
    pub fn load(device: Device, image: &[u8]) -> Result<Self> {
        let module = Self::load_with(device, image, CodeObject::into_owned, &Managed::default());
        if image.starts_with(image::ELF) {
            return module;
        }
        // AMD's runtime has one code for every bundle that a program gives it and it cannot use.
        module.map_err(|error| error.recode_if(Code::NoBinaryForGpu, Code::InvalidImage))
    }

    /// `keep` makes the chosen code object last as long as the module. Managed variables that are
    /// `registered` have their memory already.
    fn load_with<'a>(
        device: Device,
        image: &'a [u8],
        keep: fn(CodeObject<'a>) -> CodeObject<'static>,
        registered: &Managed,
    ) -> Result<Self> {
        device.check()?;
        let prefix = |length: usize| &image[..length.min(image.len())];
        let (object, driver) = match Nvidia::detect(&prefix) {
            Some(format) if device.backend() == BackendKind::Cuda => {
                let (claimed, length) = (format.claimed_length(&prefix), image.len());
                if claimed > length {
                    fail!(InvalidImage, "the image is truncated at {length} of {claimed} bytes");
                }
                (None, device.0.driver.load(Image::Nvidia(&[image, &[0]].concat()))?)
            }
            Some(format) => {
                fail!(InvalidImage, "the image seems to be {format}, which needs an NVIDIA GPU")
            }
            None => {
                let object = code_object::select(image, &device.info().target).map_err(refusal)?;
                let object = Arc::new(keep(object));
                let driver = device.0.driver.load(Image::Amdgpu(&object))?;
                (Some(object), driver)
            }
        };
        let (entries, has_ended) = Default::default();
        let loaded = Deferred::new(Loaded { entries, has_ended, driver });
        let (globals, managed, constructed) = Default::default();
        let module =
            Self(Arc::new(State { device, object, globals, managed, constructed, loaded }));
        module.bind_managed(registered).map(|()| module)
    }

    /// Loads an image whose length is not given and runs its constructors: `hipModuleLoadData`.
    ///
    /// # Safety
    /// `image` is null, as long as its own headers say, or text that ends with a NUL. Its
    /// constructors do nothing that the program must not.
    pub unsafe fn load_unsized(device: Device, image: *const c_void) -> Result<Self> {
        if image.is_null() {
            fail!(InvalidValue, "the image is a null pointer");
        }
        // SAFETY: the caller vouches for the image and its code.
        unsafe {
            let module = Self::load(device, image::delimit(image)?)?;
            module.construct().map(|()| module)
        }
    }

    /// [`Module::load_unsized`] for a fat binary, whose megabytes are not worth a copy.
    ///
    /// # Safety
    /// The same, and the image stays until its module's last use.
    unsafe fn load_in_place(
        device: Device,
        image: *const c_void,
        registered: &Managed,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the image and its code.
        unsafe {
            let module =
                Self::load_with(device, image::delimit(image)?, |object| object, registered)?;
            module.construct().map(|()| module)
        }
    }

    /// Loads the image in a file and runs its constructors: `hipModuleLoad`.
    ///
    /// # Safety
    /// Its constructors do nothing that the program must not.
    pub unsafe fn load_file(device: Device, path: &Path) -> Result<Self> {
        let named = |code, cause: &str| Error::new(code, format!("{}: {cause}", path.display()));
        let image = std::fs::read(path).map_err(|e| named(Code::FileNotFound, &e.to_string()))?;
        let module = Self::load(device, &image).map_err(|e| named(e.code(), e.message()))?;
        // SAFETY: the caller vouches for the code.
        unsafe { module.construct() }.map(|()| module)
    }

    /// Runs the constructors of its variables, once.
    ///
    /// # Safety
    /// They do nothing that the program must not.
    #[inline]
    unsafe fn construct(&self) -> Result<()> {
        let run = |kernel: &code_object::Kernel| {
            let (stream, function) =
                (Stream::private(self.device())?, self.function(&kernel.name)?);
            let one_thread = LaunchConfig::new([1; 3], [1; 3], 0);
            // SAFETY: the caller vouches for the code, which its compiler made to be run like this.
            unsafe { stream.launch(&function, &one_thread, Arguments::Pointers(&[])) }?;
            stream.finish()
        };
        let mut constructors = self.kernels().iter().filter(|each| each.kind == KernelKind::Init);
        self.0.constructed.get_or_try(|| constructors.try_for_each(run)).copied()
    }

    fn kernels(&self) -> &[code_object::Kernel] {
        self.0.object.as_ref().map_or(&[], |object| object.kernels())
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The variable with this name, mangled for C++.
    pub fn global(&self, name: &str) -> Result<Global> {
        if let Some(variable) = self.0.managed.get().and_then(|managed| managed.get(name)) {
            let address = variable.open(self.device())?;
            return Ok(Global { module: self.clone(), address, size: variable.size });
        }
        let mut globals = self.0.globals.lock();
        if !globals.contains_key(name) {
            let Some((address, size)) = self.0.loaded.driver.global(name)? else {
                fail!(NotFound, "the module has no variable `{name}`");
            };
            if size == 0 {
                // Its listing would take the place of whatever starts at the same address.
                return Ok(Global { module: self.clone(), address, size });
            }
            let region = Region::new(Origin::Variable, self.device(), address, size);
            globals.insert(name.into(), Listing::new(region));
        }
        let Region { address, size, .. } = globals[name].0;
        Ok(Global { module: self.clone(), address, size })
    }

    /// Gives it a handle, which keeps it alive until [`Module::destroy`].
    pub fn into_handle(self) -> hipModule_t {
        HANDLES.insert(self)
    }

    /// The module that a handle names.
    pub fn from_handle(handle: hipModule_t) -> Result<Self> {
        match HANDLES.get(handle) {
            Some(module) => Ok(module),
            None => fail!(InvalidHandle, "{handle:p} is not a loaded module"),
        }
    }

    /// Ends a handle, and those of the module's functions and texture references.
    pub fn destroy(handle: hipModule_t) -> Result<()> {
        let code = if handle.is_null() { Code::InvalidHandle } else { Code::NotFound };
        let unknown = || Error::new(code, format!("{handle:p} is not a loaded module"));
        HANDLES.remove(handle).ok_or_else(unknown)?.end_function_handles();
        crate::texture::forget_module(handle);
        Ok(())
    }
}

/// Unloads the modules that C has on `device`. A fat binary is loaded afresh at its next use.
pub(crate) fn release_all(device: Device) {
    let mut modules = HANDLES.remove_where(|module| module.device() == device);
    modules.extend(fat_binary::take_modules(device));
    modules.extend(library::take_modules(device));
    modules.iter().for_each(Module::end_function_handles);
}

/// A variable in device memory. It keeps its module loaded.
#[derive(Clone)]
pub struct Global {
    module: Module,
    address: usize,
    size: usize,
}

impl Global {
    /// Its device address.
    pub fn as_ptr(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    pub(crate) fn device(&self) -> Device {
        self.module.device()
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The address of `size` bytes at `offset`, if they are inside.
    pub(crate) fn range(&self, offset: usize, size: usize) -> Result<*mut c_void> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            fail!(
                InvalidValue,
                "{size} bytes at offset {offset} overrun a symbol of {}",
                self.size
            );
        }
        Ok(self.as_ptr().wrapping_byte_add(offset))
    }
}
