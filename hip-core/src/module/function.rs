//! A module's kernels.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, OnceLock};

use code_object::KernelKind;
use hip_sys::hipFunction_t;

use super::Module;
use crate::backend::{Kernel, Signature};
use crate::error::{Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::once::OnceOk;
use crate::{Device, Parameter};

static HANDLES: HandleTable<Function> = HandleTable::new(Tag::Function);

/// How many threads can launch one kernel by its host stub, each through memory of its own.
const LANES: usize = 16;

/// What a module keeps for one kernel.
pub(super) struct Entry {
    name: String,
    /// The index of its metadata, and its arguments. One of NVIDIA's formats has neither.
    described: Option<(usize, Signature)>,
    /// Set by the first launch, or the first question that only the driver can answer.
    ready: OnceOk<Box<dyn Kernel>>,
    /// The first is the program's. Threads launch by the others, so that they do not slow each other.
    handles: [OnceLock<usize>; LANES],
    /// The host stub that it was first found by.
    pub(super) stub: OnceLock<usize>,
    /// What the program has declared as its most dynamic shared memory, or `u32::MAX`.
    pub(super) declared_shared: AtomicU32,
}

/// A kernel. It keeps its module loaded.
#[derive(Clone)]
pub struct Function(Arc<Holder>);

/// Each launch counts a reference to one of these, so none shares a cache line.
#[repr(align(64))]
struct Holder {
    entry: Arc<Entry>,
    module: Module,
}

impl Module {
    /// The kernel with this name, mangled for C++.
    pub fn function(&self, name: &str) -> Result<Function> {
        let mut entries = self.0.loaded.entries.lock();
        if !entries.contains_key(name) {
            entries.insert(name.into(), Arc::new(self.entry(name)?));
        }
        Ok(Function::new(entries[name].clone(), self.clone()))
    }

    fn entry(&self, name: &str) -> Result<Entry> {
        let (described, ready) = if self.0.object.is_some() {
            let Some(index) = self.kernels().iter().position(|kernel| kernel.name == name) else {
                fail!(NotFound, "the module has no kernel `{name}`");
            };
            (Some((index, Signature::new(&self.kernels()[index]))), OnceOk::default())
        } else {
            (None, OnceOk::from(self.0.loaded.driver.kernel(name, None)?))
        };
        let (handles, stub, declared_shared) =
            (Default::default(), OnceLock::new(), u32::MAX.into());
        Ok(Entry { name: name.into(), described, ready, handles, stub, declared_shared })
    }

    /// A function's handle keeps its module loaded, so unloading starts with them.
    pub(super) fn end_function_handles(&self) {
        let entries = self.0.loaded.entries.lock();
        self.0.loaded.has_ended.store(true, Relaxed);
        for &handle in entries.values().flat_map(|entry| &entry.handles).filter_map(OnceLock::get) {
            HANDLES.remove(std::ptr::without_provenance::<()>(handle));
        }
    }
}

impl Function {
    fn new(entry: Arc<Entry>, module: Module) -> Self {
        Self(Arc::new(Holder { entry, module }))
    }

    pub(super) fn entry(&self) -> &Entry {
        &self.0.entry
    }

    /// Its name, mangled for C++.
    pub fn name(&self) -> &str {
        &self.0.entry.name
    }

    /// What a C program calls it: its host stub, or else its handle.
    pub(crate) fn c_name(&self) -> *mut std::ffi::c_void {
        let stub = self.0.entry.stub.get().copied();
        stub.map_or_else(|| self.handle().cast(), std::ptr::with_exposed_provenance_mut)
    }

    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        self.0.module.device()
    }

    /// Its explicit arguments, or `None` if its module is in one of NVIDIA's formats.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.signature().map(Signature::parameters)
    }

    /// Where each explicit argument lies among packed ones, as far as the driver says.
    pub(crate) fn offsets(&self) -> Vec<usize> {
        let described = self.parameters().map(<[_]>::to_vec);
        let parameters = described.or_else(|| self.prepared().ok()?.parameters());
        parameters.into_iter().flatten().map(|parameter| parameter.offset).collect()
    }

    pub(crate) fn signature(&self) -> Option<&Signature> {
        self.0.entry.described.as_ref().map(|(_, signature)| signature)
    }

    pub(crate) fn metadata(&self) -> Option<&code_object::Kernel> {
        self.0.entry.described.as_ref().map(|&(index, _)| &self.0.module.kernels()[index])
    }

    /// The most threads in a block: its launch bounds, or else the device's limit.
    pub fn max_threads_per_block(&self) -> u32 {
        let limit = self.device().info().max_threads_per_block;
        self.metadata().map_or(limit, |kernel| kernel.max_workgroup_size.min(limit))
    }

    /// The kernel, made ready to run the first time.
    ///
    /// # Safety
    /// The module's constructors may run.
    #[inline(always)]
    pub(crate) unsafe fn kernel(&self) -> Result<&dyn Kernel> {
        if self.metadata().is_some_and(|kernel| kernel.kind != KernelKind::Init) {
            // SAFETY: the caller allows it.
            unsafe { self.0.module.construct() }?;
        }
        self.prepared()
    }

    /// The driver's kernel, which must not run before its module's constructors have.
    #[inline(always)]
    pub(super) fn prepared(&self) -> Result<&dyn Kernel> {
        let prepare = || self.0.module.0.loaded.driver.kernel(self.name(), self.metadata());
        self.0.entry.ready.get_or_try(prepare).map(Box::as_ref)
    }

    /// Its handle, the same each time. It lasts until [`Module::destroy`] ends the module's.
    pub fn handle(&self) -> hipFunction_t {
        std::ptr::without_provenance_mut(self.handle_in(0))
    }

    /// A handle for this thread to keep, which ends when the program's does.
    pub(super) fn handle_for_thread(&self) -> usize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static LANE: usize = THREADS.fetch_add(1, Relaxed) % LANES);
        self.handle_in(LANE.with(|lane| *lane))
    }

    fn handle_in(&self, lane: usize) -> usize {
        self.0.entry.handles[lane].get().copied().unwrap_or_else(|| self.first_handle(lane))
    }

    /// One that is made after the module's have ended is stale at once, or it would never end.
    fn first_handle(&self, lane: usize) -> usize {
        let loaded = &self.0.module.0.loaded;
        let _entries = loaded.entries.lock();
        *self.0.entry.handles[lane].get_or_init(|| {
            let handle =
                HANDLES.insert::<()>(Self::new(self.0.entry.clone(), self.0.module.clone()));
            if loaded.has_ended.load(Relaxed) {
                HANDLES.remove(handle);
            }
            handle.addr()
        })
    }

    /// The function that a handle names.
    pub fn from_handle(handle: hipFunction_t) -> Result<Self> {
        match Self::find(handle) {
            Some(function) => Ok(function),
            None => fail!(InvalidHandle, "{handle:p} is not a function of a loaded module"),
        }
    }

    pub(super) fn find<H>(handle: *const H) -> Option<Self> {
        HANDLES.get(handle)
    }
}
