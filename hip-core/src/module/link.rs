//! Linking device code while the program runs.

use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;

use hip_sys::{JitInputType, hipJitInputType, hipJitOption, hipLinkState_t};
use parking_lot::Mutex;
use rtc::{Input, Linker};

use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::{BackendKind, Device};

static HANDLES: HandleTable<Link> = HandleTable::new(Tag::Link);

/// A link that C has begun. Clones are the same link.
#[derive(Clone)]
pub struct Link(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    linker: Linker,
    /// The inputs in NVIDIA's formats, which its driver links.
    nvidia: Vec<(JitInputType, Vec<u8>)>,
    /// What it has made. C may hold a pointer into each.
    outputs: Vec<Vec<u8>>,
}

/// AMD's runtime has one code for whatever goes wrong in a link.
fn failure(error: rtc::Error) -> Error {
    Error::new(Code::InvalidConfiguration, error.to_string())
}

impl Link {
    /// `hipLinkCreate`.
    ///
    /// # Safety
    /// `options` and `values` are null or hold `count` items, and each value suits its option.
    pub unsafe fn create(
        count: u32,
        options: *const hipJitOption,
        values: *const *mut c_void,
    ) -> Result<hipLinkState_t> {
        // SAFETY: the caller vouches for the arrays.
        let options = unsafe { Linker::read_options(count, options, values) }
            .map_err(|error| Error::new(Code::InvalidValue, error.to_string()))?;
        let last_of_cuda = hipJitOption::hipJitOptionNumOptions.0;
        if let Some((option, _)) = options.iter().find(|(option, _)| option.0 <= last_of_cuda) {
            fail!(InvalidValue, "{option:?} is an option of CUDA's linker only");
        }
        // SAFETY: the caller vouches for the values.
        let linker = unsafe { Linker::with_options(&options) }.map_err(failure)?;
        Ok(HANDLES.insert(Self(Arc::new(Mutex::new(State { linker, ..State::default() })))))
    }

    /// The link that a handle names. The calls differ in their `code` for one that names none.
    pub fn from_handle(handle: hipLinkState_t, code: Code) -> Result<Self> {
        HANDLES.get(handle).ok_or_else(|| Error::new(code, format!("{handle:p} is not a link")))
    }

    /// Ends a handle, and frees what the link has made.
    pub fn destroy(handle: hipLinkState_t) -> Result<()> {
        Self::from_handle(handle, Code::InvalidValue)?;
        HANDLES.remove(handle);
        Ok(())
    }

    /// The kind of an input, if `device` can link it.
    pub fn input_kind(device: Device, kind: hipJitInputType) -> Result<JitInputType> {
        let known = JitInputType::try_from(kind)?;
        if !Input::takes(known) && device.backend() != BackendKind::Cuda {
            fail!(InvalidValue, "{kind:?} is a format of NVIDIA's, and the device is not");
        }
        Ok(known)
    }

    /// Adds an input, which errors call `name`.
    pub fn add(&self, kind: JitInputType, name: String, bytes: Vec<u8>) {
        let mut state = self.0.lock();
        if Input::takes(kind) {
            state.linker.inputs.push(Input { name, bytes });
        } else {
            state.nvidia.push((kind, bytes));
        }
    }

    /// Adds the input in a file.
    pub fn add_file(&self, kind: JitInputType, path: &Path) -> Result<()> {
        let Input { name, bytes } = Input::read(path).map_err(failure)?;
        self.add(kind, name, bytes);
        Ok(())
    }

    /// Links the inputs for `device`. The image lasts as long as the link.
    pub fn complete(&self, device: Device) -> Result<*mut [u8]> {
        let mut state = self.0.lock();
        let image = match (state.nvidia.is_empty(), state.linker.inputs.is_empty()) {
            (true, _) => state.linker.link(&device.architecture()).map_err(failure)?,
            (false, true) => (device.0.driver.link_images(&state.nvidia))
                .map_err(|error| error.recode(Code::InvalidConfiguration))?,
            (false, false) => {
                fail!(InvalidConfiguration, "bitcode cannot be linked with NVIDIA's formats")
            }
        };
        Ok(state.outputs.push_mut(image).as_mut_slice())
    }
}
