//! Modules: NVIDIA's own, and AMD's code objects.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use code_object::CodeObject;
use hip_sys::cuda::*;

use super::cache::Key;
use super::driver::{Gpu, Handle};
use super::kernel::CudaKernel;
use super::release::Resource;
use super::translated::Translated;
use crate::backend::{Kernel, Module};
use crate::error::{Code, Error, Result, fail};
use crate::memory::PAGE;
use crate::module::refusal;

/// PTX, a cubin or a CUDA fat binary, as the driver has loaded it.
pub(super) struct NativeModule {
    gpu: &'static Gpu,
    module: Handle<CUmod_st>,
}

impl NativeModule {
    /// `image` is whole, and has a closing NUL if it is text.
    pub(super) fn load(gpu: &'static Gpu, image: &[u8]) -> Result<Self> {
        if let Some(doorbell) = gpu.doorbell.get() {
            doorbell.give_way();
        }
        let (mut module, mut log) = (null_mut(), [0u8; 1024]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), without_provenance_mut(log.len() - 1)];
        let (image, options, values) = (image.as_ptr(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the image delimits itself, and the log has the stated size.
        match gpu.alone(|| unsafe {
            call!(gpu, cuModuleLoadDataEx(&mut module, image.cast(), 2, options, values))
        }) {
            Ok(()) => Ok(Self { gpu, module: Handle(module) }),
            Err(error) if log[0] == 0 => Err(error),
            Err(error) => {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                let first = log.lines().next().unwrap_or_default();
                Err(Error::new(error.code(), format!("{}: {first}", error.message())))
            }
        }
    }

    pub(super) fn function(&self, name: &CStr) -> Result<Handle<CUfunc_st>> {
        let (mut function, module) = (null_mut(), self.module.0);
        // SAFETY: the module is loaded, and it writes one handle.
        let get = || unsafe {
            call!(self.gpu, cuModuleGetFunction(&mut function, module, name.as_ptr()))
        };
        // A driver that loads lazily does so now.
        self.gpu.alone(get)?;
        Ok(Handle(function))
    }
}

/// The result of a search by `name`, or `None` if nothing has that name.
fn find<T>(name: &str, search: impl FnOnce(&CStr) -> Result<T>) -> Result<Option<T>> {
    match CString::new(name).ok().map(|name| search(&name)) {
        // The driver calls a name invalid if it belongs to another kind of thing.
        Some(Err(error)) if matches!(error.code(), Code::NotFound | Code::InvalidValue) => Ok(None),
        found => found.transpose(),
    }
}

impl Module for NativeModule {
    fn kernel(&self, name: &str, _: Option<&code_object::Kernel>) -> Result<Box<dyn Kernel>> {
        let Some(function) = find(name, |name| self.function(name))? else {
            fail!(NotFound, "the module has no kernel `{name}`");
        };
        Ok(Box::new(CudaKernel::native(self.gpu, function)?))
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        let (gpu, module, mut count) = (self.gpu, self.module.0, 0);
        let (Some(count_of), Some(enumerate), Some(name_of)) = (
            gpu.api.cuModuleGetFunctionCount,
            gpu.api.cuModuleEnumerateFunctions,
            gpu.api.cuFuncGetName,
        ) else {
            fail!(
                NotSupported,
                "listing the kernels of PTX or a cubin needs a driver for CUDA 12.4"
            );
        };
        // SAFETY: the module is loaded, the list has room for `count`, and a name is a C string.
        unsafe {
            gpu.call("cuModuleGetFunctionCount", |_| count_of(&mut count, module))?;
            let mut functions = vec![null_mut(); count as usize];
            if count > 0 {
                let list = functions.as_mut_ptr();
                gpu.call("cuModuleEnumerateFunctions", |_| enumerate(list, count, module))?;
            }
            let name = |function| {
                let mut name = std::ptr::null();
                gpu.call("cuFuncGetName", |_| name_of(&mut name, function))?;
                Ok(CStr::from_ptr(name).to_string_lossy().into())
            };
            functions.into_iter().map(name).collect()
        }
    }

    fn global(&self, name: &str) -> Result<Option<(usize, usize)>> {
        let (mut address, mut size, module) = (0, 0, self.module.0);
        // SAFETY: the module is loaded, and it writes the address and the size.
        let found = find(name, |name| unsafe {
            call!(self.gpu, cuModuleGetGlobal_v2(&mut address, &mut size, module, name.as_ptr()))
        })?;
        Ok(found.map(|()| (address as usize, size)))
    }
}

impl Drop for NativeModule {
    fn drop(&mut self) {
        // SAFETY: the work that used the module has retired.
        unsafe { self.gpu.release(Resource::Module(Handle(self.module.0))) };
    }
}

/// A code object, relocated to a place in device memory, where its variables and tables live.
pub(super) struct LoadedImage {
    pub(super) gpu: &'static Gpu,
    allocation: CUdeviceptr,
    /// The first page boundary in `allocation`. Variables may be aligned to more than the driver's 256.
    pub(super) address: CUdeviceptr,
    /// What was copied there.
    bytes: Vec<u8>,
    /// The offsets of the functions that are not kernels.
    functions: Vec<u64>,
    /// Stands for its code and for the compiler. Translations do not depend on `address`.
    pub(super) key: Key,
}

impl LoadedImage {
    pub(super) fn source(&self, descriptor: u64) -> rdna::Source<'_> {
        rdna::Source {
            image: &self.bytes,
            base: self.address,
            descriptor,
            functions: &self.functions,
        }
    }
}

impl Drop for LoadedImage {
    fn drop(&mut self) {
        // SAFETY: the work that used the module has retired.
        unsafe { self.gpu.release(Resource::Memory(self.allocation)) };
    }
}

pub(super) struct AmdModule {
    object: Arc<CodeObject<'static>>,
    image: Arc<LoadedImage>,
}

impl AmdModule {
    pub(super) fn load(gpu: &'static Gpu, object: &Arc<CodeObject<'static>>) -> Result<Self> {
        let key = Key::of(object.bytes()).and(gpu.compiler()?);
        let allocation = gpu.allocate(object.image_size() as usize + PAGE)?;
        let address = allocation.next_multiple_of(PAGE as u64);
        let functions = object.function_offsets();
        let mut image = LoadedImage { gpu, allocation, address, bytes: Vec::new(), functions, key };
        image.bytes = object.load(address).map_err(refusal)?;
        // SAFETY: the memory is new, and has the image's size.
        unsafe { gpu.upload_padded(address, &image.bytes, object.image_size() as usize) }?;
        Ok(Self { object: object.clone(), image: Arc::new(image) })
    }
}

impl Module for AmdModule {
    fn kernel(&self, _: &str, metadata: Option<&code_object::Kernel>) -> Result<Box<dyn Kernel>> {
        let metadata = metadata.expect("a code object describes its kernels");
        Ok(Box::new(CudaKernel::Translated(Translated::new(self.image.clone(), metadata))))
    }

    fn global(&self, name: &str) -> Result<Option<(usize, usize)>> {
        let variable = self.object.variables().iter().find(|variable| variable.name == name);
        Ok(variable.map(|it| ((self.image.address + it.offset) as usize, it.size as usize)))
    }
}
