//! AMD's comgr library, which holds clang, lld and the device libraries.

use std::ffi::{CString, c_uint};
use std::fmt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use hip_sys::comgr::{Api, DataKind, Handle, Numbers, amd_comgr_status_t as Status};

use super::{Compiler, Job, Stage};
use crate::Result;

pub(super) struct Comgr {
    api: Api,
    numbers: Numbers,
    path: PathBuf,
}

/// One of comgr's objects, and the function that ends it.
struct Owned(Handle, unsafe extern "C" fn(Handle) -> Status);

impl Owned {
    /// # Safety
    /// `end` is the function that ends what `make` makes.
    unsafe fn new(
        make: impl FnOnce(&mut Handle) -> Status,
        end: unsafe extern "C" fn(Handle) -> Status,
    ) -> Result<Self, Status> {
        let mut handle = Handle::default();
        check(make(&mut handle)).map(|()| Self(handle, end))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is live, and this is the function for its kind.
        unsafe { self.1(self.0) };
    }
}

fn check(status: Status) -> Result<(), Status> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// What follows a NUL cannot reach C, and is left out.
fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

struct Action<'a> {
    number: c_uint,
    from: DataKind,
    inputs: &'a [&'a [u8]],
    flags: &'a [String],
    to: DataKind,
}

impl Comgr {
    pub(super) fn load(path: &Path) -> Result<Self, String> {
        // SAFETY: the library is AMD's, or one that the user has named as such.
        let api = unsafe { Api::load(path) }.map_err(|error| error.to_string())?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it writes the two numbers.
        unsafe { (api.amd_comgr_get_version)(&mut major, &mut minor) };
        // Version 2.6, of ROCm 6.0, is the first that compiles source straight to an object file.
        match Numbers::of(major).filter(|_| (major, minor) >= (2, 6)) {
            Some(numbers) => Ok(Self { api, numbers, path: path.into() }),
            None => Err(format!("{} is version {major}.{minor}, not 2.6 to 3", path.display())),
        }
    }

    fn set_of(&self, kind: DataKind, contents: &[&[u8]]) -> Result<Owned, Status> {
        let api = &self.api;
        let extension = match kind {
            DataKind::SOURCE => "hip",
            DataKind::BC => "bc",
            DataKind::SPIRV => "spv",
            _ => "o",
        };
        // SAFETY: each handle is live and of the right kind, and comgr copies the bytes and names.
        unsafe {
            let create = |set: &mut _| (api.amd_comgr_create_data_set)(set);
            let set = Owned::new(create, api.amd_comgr_destroy_data_set)?;
            for (index, bytes) in contents.iter().enumerate() {
                let create = |data: &mut _| (api.amd_comgr_create_data)(kind, data);
                let data = Owned::new(create, api.amd_comgr_release_data)?;
                let name = c_string(&format!("input-{index}.{extension}"));
                check((api.amd_comgr_set_data)(data.0, bytes.len(), bytes.as_ptr().cast()))?;
                check((api.amd_comgr_set_data_name)(data.0, name.as_ptr()))?;
                check((api.amd_comgr_data_set_add)(set.0, data.0))?;
            }
            Ok(set)
        }
    }

    fn first_in(&self, set: &Owned, kind: DataKind) -> Result<Vec<u8>, Status> {
        let api = &self.api;
        // SAFETY: the handles are live, and the buffer has the size that comgr has asked for.
        unsafe {
            let get = |data: &mut _| (api.amd_comgr_action_data_get_data)(set.0, kind, 0, data);
            let (data, mut size) = (Owned::new(get, api.amd_comgr_release_data)?, 0);
            check((api.amd_comgr_get_data)(data.0, &mut size, null_mut()))?;
            let mut bytes = vec![0u8; size];
            check((api.amd_comgr_get_data)(data.0, &mut size, bytes.as_mut_ptr().cast()))?;
            Ok(bytes)
        }
    }

    fn perform(&self, job: &mut Job, action: &Action) -> Result<Vec<u8>, Status> {
        let api = &self.api;
        let (input, output) =
            (self.set_of(action.from, action.inputs)?, self.set_of(action.to, &[])?);
        let isa = c_string(&format!("amdgcn-amd-amdhsa--{}", job.target));
        let flags: Vec<_> = action.flags.iter().map(|flag| c_string(flag)).collect();
        let flags: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        // SAFETY: each handle is live and of the right kind, and the strings outlive the calls.
        let status = unsafe {
            let create = |info: &mut _| (api.amd_comgr_create_action_info)(info);
            let info = Owned::new(create, api.amd_comgr_destroy_action_info)?;
            check((api.amd_comgr_action_info_set_isa_name)(info.0, isa.as_ptr()))?;
            check((api.amd_comgr_action_info_set_option_list)(
                info.0,
                flags.as_ptr(),
                flags.len(),
            ))?;
            check((api.amd_comgr_action_info_set_logging)(info.0, true))?;
            if action.from == DataKind::SOURCE {
                check((api.amd_comgr_action_info_set_language)(info.0, self.numbers.language_hip))?;
            }
            // Bitcode that was SPIR-V has no device libraries in it yet.
            if let Some(link) = api.amd_comgr_action_info_set_device_lib_linking
                && action.number == self.numbers.codegen_bc_to_relocatable
            {
                check(link(info.0, true))?;
            }
            (api.amd_comgr_do_action)(action.number, info.0, input.0, output.0)
        };
        let log = self.first_in(&output, DataKind::LOG).unwrap_or_default();
        job.log += &String::from_utf8_lossy(&log);
        check(status).and_then(|()| self.first_in(&output, action.to))
    }

    fn run(&self, job: &mut Job, action: Action) -> Result<Vec<u8>> {
        self.perform(job, &action).map_err(|status| {
            job.rejected(format!("{self} failed for {} (status {status})", job.target))
        })
    }
}

impl Compiler for Comgr {
    fn compile(
        &self,
        job: &mut Job,
        source: &[u8],
        flags: &[String],
        stage: Stage,
        _: bool,
    ) -> Result<Vec<u8>> {
        let (number, to) = match stage {
            Stage::Bitcode => (self.numbers.compile_source_with_device_libs_to_bc, DataKind::BC),
            Stage::Object => (self.numbers.compile_source_to_relocatable, DataKind::RELOCATABLE),
        };
        self.run(job, Action { number, from: DataKind::SOURCE, inputs: &[source], flags, to })
    }

    fn generate(&self, job: &mut Job, inputs: &[&[u8]], flags: &[String]) -> Result<Vec<u8>> {
        let (number, from) = (self.numbers.link_bc_to_bc, DataKind::BC);
        let joined = self.run(job, Action { number, from, inputs, flags: &[], to: from })?;
        let (number, to) = (self.numbers.codegen_bc_to_relocatable, DataKind::RELOCATABLE);
        self.run(job, Action { number, from, inputs: &[&joined], flags, to })
    }

    fn link(&self, job: &mut Job, object: &[u8]) -> Result<Vec<u8>> {
        let number = self.numbers.link_relocatable_to_executable;
        let (from, to) = (DataKind::RELOCATABLE, DataKind::EXECUTABLE);
        self.run(job, Action { number, from, inputs: &[object], flags: &[], to })
    }

    fn translate_spirv(&self, job: &mut Job, module: &[u8]) -> Result<Vec<u8>> {
        let Some(number) = self.numbers.translate_spirv_to_bc else {
            return Err(job.rejected("SPIR-V needs version 3 of comgr, and this is version 2"));
        };
        let (from, to) = (DataKind::SPIRV, DataKind::BC);
        self.run(job, Action { number, from, inputs: &[module], flags: &[], to })
    }
}

impl fmt::Display for Comgr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}
