//! The loader: code objects in device memory, their symbols, and their kernels' programs.

use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

use code_object::{CodeObject, Target};
use hip_sys::hsa::*;
use parking_lot::Mutex;
use rdna::Shape;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::check::{self, Subject};
use crate::exec::{Checks, Program};
use crate::memory::{Memory, Owned, Pool};
use crate::runtime::{Agent, Device, Handles, fresh_handle};

#[derive(Default)]
pub(crate) struct Loader {
    /// The address and the size of each reader's file, which is the program's to keep.
    pub(crate) readers: Handles<(usize, usize)>,
    pub(crate) executables: Handles<Executable>,
    pub(crate) objects: Handles<Loaded>,
    pub(crate) symbols: Handles<Symbol>,
    /// The kernels of frozen executables, by the address of their descriptors.
    pub(crate) kernels: Handles<Kernel>,
}

#[derive(Default)]
pub(crate) struct Executable(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    frozen: bool,
    objects: Vec<Arc<Loaded>>,
    /// By name and device index.
    symbols: FxHashMap<(String, usize), Arc<Symbol>>,
}

/// A code object in one device's memory.
pub(crate) struct Loaded {
    pub(crate) handle: u64,
    pub(crate) executable: u64,
    pub(crate) device: &'static Device,
    /// Present if its kernels are checked. It goes before `memory`, whose addresses it lists.
    checked: Option<check::Listed>,
    pub(crate) memory: Owned,
    /// What that memory held at first. Kernels are translated from this.
    pub(crate) image: Vec<u8>,
    /// The offsets of the functions that are not kernels.
    functions: Vec<u64>,
}

pub(crate) struct Symbol {
    handle: u64,
    pub(crate) name: String,
    pub(crate) device: &'static Device,
    pub(crate) address: u64,
    pub(crate) kind: SymbolKind,
}

pub(crate) enum SymbolKind {
    Kernel(Arc<Kernel>),
    Variable { size: u64 },
}

pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) descriptor: rdna::Descriptor,
    pub(crate) kernarg_align: u32,
    pub(crate) object: Arc<Loaded>,
    offset: u64,
    /// One for each [`Shape`], made at its first launch.
    programs: [OnceLock<Result<Arc<Program>, CString>>; 3],
}

impl Kernel {
    /// The program for launches of one shape, or why there is none.
    pub(crate) fn program(&self, shape: Shape) -> Result<&Arc<Program>, &CStr> {
        let slot = usize::from(shape.whole_waves) + usize::from(shape.rows_are_waves);
        let program = self.programs[slot].get_or_init(|| {
            let Loaded { image, memory, functions, .. } = &*self.object;
            let source =
                rdna::Source { image, base: memory.start, descriptor: self.offset, functions };
            let checks = |kernel: &rdna::Kernel| {
                let code = self.object.checked.as_ref()?;
                let subject = Subject::new(&self.name, memory.start + self.offset, code);
                Some(Checks::new(subject, image, &kernel.function))
            };
            let compile = || match rdna::translate(source, shape) {
                Ok(kernel) => Ok(Arc::new(Program::compile(&kernel, checks(&kernel)))),
                Err(error) => Err(error.to_string()),
            };
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(compile))
                .unwrap_or_else(|_| Err("the translator failed, which is a bug in it".into()))
                .map_err(|message| CString::new(message).unwrap_or_default())
        });
        program.as_ref().map_err(CString::as_c_str)
    }
}

impl Loader {
    fn executable(&self, handle: hsa_executable_t) -> Result<Arc<Executable>> {
        self.executables.get(handle.handle).ok_or(HSA_STATUS_ERROR_INVALID_EXECUTABLE)
    }

    /// Loads the ELF file `bytes`, and returns the loaded code object's handle.
    pub(crate) fn load(
        &self,
        memory: &'static Memory,
        handle: hsa_executable_t,
        device: &'static Device,
        bytes: &[u8],
    ) -> Result<u64> {
        let executable = self.executable(handle)?;
        let mut contents = executable.0.lock();
        if contents.frozen {
            return Err(HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
        }
        let code = CodeObject::parse(bytes).map_err(status)?;
        code.target().fit(&Target::gfx1100()).ok_or(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS)?;
        let memory =
            Owned::new(memory, Pool::coarse(Agent::Gpu(device)), code.image_size(), device)
                .map_err(|_| HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        let image = code.load(memory.start).map_err(status)?;
        memory.initialize(&image);

        let descriptors =
            code.kernels().iter().map(|k| rdna::Descriptor::read(&image, k.descriptor));
        let descriptors: Vec<_> = descriptors
            .collect::<Result<_, _>>()
            .map_err(|_| HSA_STATUS_ERROR_INVALID_CODE_OBJECT)?;
        let functions = code.function_offsets();
        let (handle, executable) = (fresh_handle(), handle.handle);
        let checked = check::Listed::new(bytes, memory.start..memory.start + memory.len);
        let object =
            Arc::new(Loaded { handle, executable, device, checked, memory, image, functions });

        let kernels = code.kernels().iter().zip(descriptors).map(|(kernel, descriptor)| {
            let kind = SymbolKind::Kernel(Arc::new(Kernel {
                name: kernel.name.clone(),
                descriptor,
                kernarg_align: kernel.kernarg_align.max(16),
                object: object.clone(),
                offset: kernel.descriptor,
                programs: Default::default(),
            }));
            (&kernel.symbol, kernel.descriptor, kind)
        });
        let variables = code.variables().iter().map(|variable| {
            (&variable.name, variable.offset, SymbolKind::Variable { size: variable.size })
        });
        let mut symbols = FxHashMap::default();
        for (name, offset, kind) in kernels.chain(variables) {
            let key = (name.clone(), device.index);
            if contents.symbols.contains_key(&key) {
                return Err(HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
            }
            let (name, address) = (name.clone(), object.memory.start + offset);
            symbols.insert(
                key,
                Arc::new(Symbol { handle: fresh_handle(), name, device, address, kind }),
            );
        }
        contents.symbols.extend(symbols);
        contents.objects.push(object.clone());
        Ok(self.objects.insert(handle, object))
    }

    /// Makes the executable's kernels launchable.
    pub(crate) fn freeze(&self, handle: hsa_executable_t) -> Result<()> {
        let executable = self.executable(handle)?;
        let mut contents = executable.0.lock();
        if std::mem::replace(&mut contents.frozen, true) {
            return Err(HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
        }
        for symbol in contents.symbols.values() {
            if let SymbolKind::Kernel(kernel) = &symbol.kind {
                self.kernels.insert(symbol.address, kernel.clone());
            }
        }
        Ok(())
    }

    pub(crate) fn destroy(&self, handle: hsa_executable_t) -> Result<()> {
        let executable = self.executables.remove(handle.handle);
        let executable = executable.ok_or(HSA_STATUS_ERROR_INVALID_EXECUTABLE)?;
        let contents = executable.0.lock();
        for symbol in contents.symbols.values() {
            self.symbols.remove(symbol.handle);
            self.kernels.remove(symbol.address);
        }
        for object in &contents.objects {
            self.objects.remove(object.handle);
        }
        Ok(())
    }

    /// Finds a symbol, and returns its handle.
    pub(crate) fn symbol(
        &self,
        handle: hsa_executable_t,
        name: &CStr,
        device: Option<&Device>,
    ) -> Result<u64> {
        let executable = self.executable(handle)?;
        let contents = executable.0.lock();
        let key = device.map(|device| (name.to_string_lossy().into_owned(), device.index));
        let symbol = key.and_then(|key| contents.symbols.get(&key));
        let symbol = symbol.ok_or(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME)?;
        Ok(self.symbols.insert(symbol.handle, symbol.clone()))
    }

    /// The handles of all its symbols.
    pub(crate) fn symbols_of(&self, handle: hsa_executable_t) -> Result<Vec<u64>> {
        let executable = self.executable(handle)?;
        let contents = executable.0.lock();
        let listed = |symbol: &Arc<Symbol>| self.symbols.insert(symbol.handle, symbol.clone());
        Ok(contents.symbols.values().map(listed).collect())
    }

    pub(crate) fn objects_of(&self, handle: hsa_executable_t) -> Result<Vec<Arc<Loaded>>> {
        Ok(self.executable(handle)?.0.lock().objects.clone())
    }

    /// The code object whose memory holds `address`.
    pub(crate) fn object_at(&self, address: u64) -> Result<Arc<Loaded>> {
        let holds =
            |object: &Arc<Loaded>| address.wrapping_sub(object.memory.start) < object.memory.len;
        self.objects.all().into_iter().find(holds).ok_or(HSA_STATUS_ERROR_INVALID_ARGUMENT)
    }
}

fn status(error: code_object::Error) -> hsa_status_t {
    match error {
        code_object::Error::UndefinedSymbol(_) => HSA_STATUS_ERROR_VARIABLE_UNDEFINED,
        _ => HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
    }
}
