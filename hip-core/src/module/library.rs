//! Libraries: images that become a module on each device where a kernel is asked of them.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::sync::Arc;

use code_object::KernelKind;
use hip_sys::{hipKernel_t, hipLibrary_t};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Function, Module, image};
use crate::Device;
use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};

static HANDLES: HandleTable<Arc<State>> = HandleTable::new(Tag::Library);
/// The library's handle and the name of each kernel that C has been given, by the kernel's handle.
static KERNELS: Mutex<FxHashMap<usize, (usize, CString)>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// A library that C has loaded.
#[derive(Clone)]
pub struct Library {
    handle: usize,
    state: Arc<State>,
}

struct State {
    /// As in AMD's runtime, a faulty image is reported at its first use.
    image: Result<Vec<u8>>,
    modules: Mutex<Vec<Module>>,
}

impl Module {
    /// The names of its kernels, in order. Constructors and destructors are left out.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let mut names = if self.0.object.is_some() {
            let kernels = self.kernels().iter().filter(|kernel| kernel.kind == KernelKind::Normal);
            kernels.map(|kernel| kernel.name.clone()).collect()
        } else {
            self.0.loaded.driver.kernel_names()?
        };
        names.sort_unstable();
        Ok(names)
    }
}

impl Library {
    /// Copies an image whose length is not given: `hipLibraryLoadData`.
    ///
    /// # Safety
    /// As for [`Module::load_unsized`].
    pub unsafe fn load_unsized(image: *const c_void) -> Result<hipLibrary_t> {
        if image.is_null() {
            fail!(InvalidValue, "the image is a null pointer");
        }
        // SAFETY: the caller vouches for the image.
        let image = unsafe { image::delimit(image) }.map(<[u8]>::to_vec);
        Ok(HANDLES.insert(Arc::new(State { image, modules: Mutex::default() })))
    }

    /// Reads the image in a file: `hipLibraryLoadFromFile`.
    ///
    /// # Safety
    /// Its constructors do nothing that the program must not.
    pub unsafe fn load_file(path: &Path) -> Result<hipLibrary_t> {
        match std::fs::read(path) {
            Ok(image) => {
                Ok(HANDLES.insert(Arc::new(State { image: Ok(image), modules: Mutex::default() })))
            }
            Err(error) => fail!(InvalidValue, "{}: {error}", path.display()),
        }
    }

    /// The library that a handle names.
    pub fn from_handle(handle: hipLibrary_t) -> Result<Self> {
        match HANDLES.get(handle) {
            Some(state) => Ok(Self { handle: handle.addr(), state }),
            None if handle.is_null() => fail!(InvalidValue, "the library is a null pointer"),
            None => Err(unknown(handle)),
        }
    }

    /// Ends a handle, and those of the library's kernels.
    pub fn destroy(handle: hipLibrary_t) -> Result<()> {
        let state = HANDLES.remove(handle).ok_or_else(|| unknown(handle))?;
        state.modules.lock().drain(..).for_each(|module| module.end_function_handles());
        KERNELS.lock().retain(|_, (library, _)| *library != handle.addr());
        Ok(())
    }

    /// Its module on `device`.
    pub fn module(&self, device: Device) -> Result<Module> {
        let mut modules = self.state.modules.lock();
        if let Some(module) = modules.iter().find(|module| module.device() == device) {
            return Ok(module.clone());
        }
        let module = Module::load(device, self.state.image.as_ref().map_err(Clone::clone)?)?;
        modules.push(module.clone());
        Ok(module)
    }

    /// The handle of a kernel on `device`. As in AMD's runtime, it is a function's handle too.
    pub fn kernel(&self, device: Device, name: &str) -> Result<hipKernel_t> {
        let kernel = self.module(device)?.function(name)?.handle();
        let record = || (self.handle, CString::new(name).unwrap_or_default());
        KERNELS.lock().entry(kernel.addr()).or_insert_with(record);
        Ok(kernel.cast())
    }

    /// A kernel's library, and its name, which lasts as long as that is loaded.
    pub fn describe(kernel: hipKernel_t) -> Result<(hipLibrary_t, *const c_char)> {
        if kernel.is_null() {
            fail!(InvalidValue, "the kernel is a null pointer");
        }
        match Function::find(kernel).and(KERNELS.lock().get(&kernel.addr())) {
            Some((library, name)) => {
                Ok((std::ptr::without_provenance_mut(*library), name.as_ptr()))
            }
            None => fail!(InvalidHandle, "{kernel:p} is not a kernel of a loaded library"),
        }
    }
}

fn unknown(handle: hipLibrary_t) -> Error {
    Error::new(Code::InvalidHandle, format!("{handle:p} is not a loaded library"))
}

/// Makes every library forget that it is loaded on `device`.
pub(super) fn take_modules(device: Device) -> Vec<Module> {
    let take = |state: Arc<State>| {
        state.modules.lock().extract_if(.., |module| module.device() == device).next()
    };
    HANDLES.values().into_iter().filter_map(take).collect()
}
