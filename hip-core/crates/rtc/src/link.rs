//! Links LLVM bitcode into a code object.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;

use code_object::Target;
use hip_sys::{JitInputType, JitOption, hipJitOption};
use object::read::archive::ArchiveFile;

use crate::compiler::{self, Compiler, Job};
use crate::scratch::Scratch;
use crate::{Error, Result, options};

const BITCODE: &[u8] = b"BC\xc0\xde";
const SPIRV: &[u8] = b"\x03\x02\x23\x07";
const ARCHIVE: &[u8] = b"!<arch>\n";

/// Bitcode or SPIR-V, a bundle of either, or an archive of those. Its first bytes say which.
#[derive(Clone, Debug)]
pub struct Input {
    /// What errors call it.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

impl Input {
    /// The contents of a file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes =
            std::fs::read(path).map_err(|error| Error::Invalid(format!("{name}: {error}")))?;
        Ok(Self { name, bytes })
    }

    /// Whether a C caller's `kind` is one of these formats.
    pub fn takes(kind: JitInputType) -> bool {
        use JitInputType::*;
        matches!(kind, LLVMBitcode | LLVMBundledBitcode | LLVMArchivesOfBundledBitcode | Spirv)
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error::Rejected(format!("{}: {cause}", self.name))
    }

    /// The modules that it holds for `target`.
    fn modules(&self, target: &Target) -> Result<Vec<Cow<'_, [u8]>>> {
        let bytes = &*self.bytes;
        if !bytes.starts_with(ARCHIVE) {
            return Ok(vec![self.module(bytes, target)?]);
        }
        let members = ArchiveFile::parse(bytes).map_err(|error| self.refusal(error))?.members();
        let contents = members.map(|member| member?.data(bytes));
        contents.map(|data| self.module(data.map_err(|e| self.refusal(e))?, target)).collect()
    }

    fn module<'a>(&self, bytes: &'a [u8], target: &Target) -> Result<Cow<'a, [u8]>> {
        let module = code_object::unbundle(bytes, target).map_err(|error| self.refusal(error))?;
        if !module.starts_with(BITCODE) && !module.starts_with(SPIRV) {
            return Err(
                self.refusal("it is neither LLVM bitcode nor SPIR-V; -fgpu-rdc makes bitcode")
            );
        }
        Ok(module)
    }
}

/// The inputs and options of a link.
#[derive(Clone, Debug, Default)]
pub struct Linker {
    /// What is linked.
    pub inputs: Vec<Input>,
    /// Clang's options for generating code.
    pub flags: Vec<String>,
}

impl Linker {
    /// Pairs up C's arrays of options and their values.
    ///
    /// # Safety
    /// Each array is null or holds `count` items.
    pub unsafe fn read_options(
        count: u32,
        options: *const hipJitOption,
        values: *const *mut c_void,
    ) -> Result<Vec<(hipJitOption, *mut c_void)>> {
        if count > 0 && (options.is_null() || values.is_null()) {
            return Err(Error::Invalid(format!(
                "{count} options or their values are a null pointer"
            )));
        }
        // SAFETY: the caller vouches for the arrays.
        let pair = |index| unsafe { (options.add(index).read(), values.add(index).read()) };
        Ok((0..count as usize).map(pair).collect())
    }

    /// A link with C's options. Those that only NVIDIA's linker knows have no effect. As in AMD's
    /// library, no value may be zero.
    ///
    /// # Safety
    /// The value of `IRtoISAOptExt` points to as many C strings as `IRtoISAOptCountExt` says.
    pub unsafe fn with_options(options: &[(hipJitOption, *mut c_void)]) -> Result<Self> {
        if let Some((option, _)) = options.iter().find(|(_, value)| value.is_null()) {
            return Err(Error::Invalid(format!("the value of {option:?} is null")));
        }
        let value =
            |wanted: JitOption| options.iter().rfind(|it| it.0 == wanted.into()).map(|it| it.1);
        let mut flags = Vec::new();
        flags.extend(
            value(JitOption::OptimizationLevel).map(|n| format!("-O{}", (n.addr() as u32).min(3))),
        );
        let list = value(JitOption::IRtoISAOptExt).unwrap_or_default().cast::<*const c_char>();
        let count = value(JitOption::IRtoISAOptCountExt).unwrap_or_default().addr();
        for index in 0..count {
            // SAFETY: the caller vouches for the list.
            let flag = (!list.is_null()).then(|| unsafe { list.add(index).read() });
            let Some(flag) = flag.filter(|flag| !flag.is_null()) else {
                return Err(Error::Invalid(format!(
                    "compiler option {index} of {count} is missing"
                )));
            };
            // SAFETY: the caller vouches for the strings.
            flags.push(unsafe { CStr::from_ptr(flag) }.to_string_lossy().into());
        }
        Ok(Self { inputs: Vec::new(), flags })
    }

    /// Makes a code object for `target`.
    ///
    /// LLVM cannot read bitcode that is newer than itself, so each compiler gets its turn.
    pub fn link(&self, target: &str) -> Result<Vec<u8>> {
        let target = options::target(target)?;
        let mut modules = Vec::new();
        for input in &self.inputs {
            modules.extend(input.modules(&target)?);
        }
        if modules.is_empty() {
            return Err(Error::Invalid("there is nothing to link".into()));
        }
        let mut failures = Vec::new();
        for compiler in compiler::all()? {
            match self.link_with(&**compiler, &modules, &target) {
                Err(Error::Rejected(log)) => failures.push(format!("{compiler}:\n{log}")),
                result => return result,
            }
        }
        Err(Error::Rejected(failures.join("\n")))
    }

    fn link_with(
        &self,
        compiler: &dyn Compiler,
        modules: &[Cow<[u8]>],
        target: &Target,
    ) -> Result<Vec<u8>> {
        let mut job = Job { target, scratch: &Scratch::new()?, log: String::new() };
        let mut bitcode = modules.to_vec();
        for module in bitcode.iter_mut().filter(|module| module.starts_with(SPIRV)) {
            *module = compiler.translate_spirv(&mut job, module)?.into();
        }
        let bitcode: Vec<&[u8]> = bitcode.iter().map(|module| &**module).collect();
        let appended = options::appended("HIPRTC_LINK_OPTIONS_APPEND");
        let flags = [&["-O3".into()], &*self.flags, &appended].concat();
        let object = compiler.generate(&mut job, &bitcode, &flags)?;
        compiler.link(&mut job, &object)
    }
}
