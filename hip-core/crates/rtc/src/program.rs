//! A source file with its headers, and its compilation.

use std::path::{Component, Path, PathBuf};

use code_object::Target;
use parking_lot::Mutex;

use crate::compiler::{self, Compiler, Job, Stage};
use crate::options::{self, Options};
use crate::prelude::{self, Prelude};
use crate::scratch::Scratch;
use crate::{Error, Result, names};

/// It needs the compiler, the linker, the prelude and the device libraries to suit each other.
const PROBE: &str = "#include <hip/hip_runtime.h>\n\
                     __global__ void probe(float* x) { x[threadIdx.x] = sinf(*x); }";

/// Source text and what goes with it. The texts are bytes, as clang takes them.
#[derive(Clone, Debug, Default)]
pub struct Program {
    name: String,
    source: Vec<u8>,
    headers: Vec<(PathBuf, Vec<u8>)>,
    expressions: Vec<String>,
}

/// The result of a compilation.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// A code object, or LLVM bitcode.
    pub code: Vec<u8>,
    /// Whether `-fgpu-rdc` asked for bitcode.
    pub is_bitcode: bool,
    /// The compiler's warnings.
    pub log: String,
    /// Each name expression, and its symbol.
    lowered: Vec<(String, String)>,
}

impl Compiled {
    /// The symbol of a name expression that the program had.
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        let expression = names::normalize(expression);
        self.lowered.iter().find(|(known, _)| known == expression).map(|(_, name)| name.as_str())
    }
}

/// One way to compile.
#[derive(Clone, Copy)]
struct Setup {
    compiler: &'static dyn Compiler,
    prelude: &'static Prelude,
}

impl Setup {
    /// Whether it can compile any kernel at all like this.
    fn works(self, target: &Target, without_prelude: bool) -> bool {
        let options = Options { without_prelude, ..Options::default() };
        Program::new("probe", PROBE).build(self, target, &options).is_ok()
    }
}

impl Program {
    /// The log calls the source `name`.
    pub fn new(name: &str, source: impl Into<Vec<u8>>) -> Self {
        let name = if name.is_empty() { "program" } else { name };
        Self { name: name.into(), source: source.into(), ..Self::default() }
    }

    /// Adds a header that the source can include as `name`.
    pub fn add_header(&mut self, name: &Path, contents: impl Into<Vec<u8>>) -> Result<()> {
        if name.is_absolute() || name.file_name().is_none() {
            return Err(Error::Invalid(format!("the header name {name:?} is no relative path")));
        }
        self.headers.push((name.into(), contents.into()));
        Ok(())
    }

    /// Asks for the symbol of a kernel or a variable, such as `sum<float>` or `&ns::table`.
    pub fn add_name_expression(&mut self, expression: &str) -> Result<()> {
        match names::normalize(expression) {
            "" => return Err(Error::Invalid("the name expression is empty".into())),
            known if self.expressions.iter().any(|other| other == known) => {}
            new => self.expressions.push(new.into()),
        }
        Ok(())
    }

    /// Compiles it, for the target that the options name or else for `default_target`.
    ///
    /// A failure may be the installation's, as when the device libraries are too new for a clang.
    /// So the error stands only if the same setup compiles a trivial kernel; else the next is tried.
    pub fn compile(
        &self,
        options: impl IntoIterator<Item = String>,
        default_target: impl FnOnce() -> Result<String>,
    ) -> Result<Compiled> {
        /// The setups that have given way to a later one, and for what.
        static BROKEN: Mutex<Vec<(usize, String, bool)>> = Mutex::new(Vec::new());

        let appended = options::appended("HIPRTC_COMPILE_OPTIONS_APPEND");
        let options = Options::parse(appended.into_iter().chain(options))?;
        let target = match &options.target {
            Some(target) => target.clone(),
            None => options::target(&default_target()?)?,
        };
        let setups = compiler::all()?.iter().flat_map(|compiler| {
            prelude::all().iter().map(|prelude| Setup { compiler: &**compiler, prelude })
        });
        let (mut passed_over, mut first_log) = (Vec::new(), None);
        for (index, setup) in setups.enumerate() {
            let key = (index, target.to_string(), options.without_prelude);
            if BROKEN.lock().contains(&key) {
                continue;
            }
            match self.build(setup, &target, &options) {
                Err(Error::Rejected(log)) if !setup.works(&target, options.without_prelude) => {
                    passed_over.push(key);
                    first_log.get_or_insert(log);
                }
                result => {
                    BROKEN.lock().extend(passed_over);
                    return result;
                }
            }
        }
        Err(compiler::none_works(&target, &first_log.unwrap_or_default()))
    }

    fn build(&self, setup: Setup, target: &Target, options: &Options) -> Result<Compiled> {
        let Setup { compiler, prelude } = setup;
        let scratch = Scratch::new()?;
        let mut flags = vec!["-O3".into(), "-std=c++17".into(), self.write_headers(&scratch)?];
        flags.extend(prelude.install(&scratch, options)?);
        flags.extend(options.flags.iter().cloned());
        flags.extend(options.relocatable.then(|| "-fgpu-rdc".into()));

        let mut job = Job { target, scratch: &scratch, log: String::new() };
        let stage = if options.relocatable { Stage::Bitcode } else { Stage::Object };
        let libraries = prelude.needs_device_libraries();
        let output = compiler.compile(&mut job, &self.text(), &flags, stage, libraries)?;
        let (lowered, code) = match stage {
            Stage::Object => (self.lower(&output)?, compiler.link(&mut job, &output)?),
            Stage::Bitcode if self.expressions.is_empty() => (Vec::new(), output),
            Stage::Bitcode => {
                (self.lower(&compiler.generate(&mut job, &[&output], &["-O0".into()])?)?, output)
            }
        };
        Ok(Compiled { code, is_bitcode: options.relocatable, log: job.log, lowered })
    }

    /// Writes the headers, and gives the flag that finds them.
    fn write_headers(&self, scratch: &Scratch) -> Result<String> {
        // The folder lies deep enough that a name such as `../a.h` stays within the scratch folder.
        let climbs = |name: &Path| name.components().filter(|c| *c == Component::ParentDir).count();
        let depth = self.headers.iter().map(|(name, _)| climbs(name)).max().unwrap_or(0);
        let folder: PathBuf = std::iter::repeat_n("include", depth + 1).collect();
        for (name, contents) in &self.headers {
            scratch.write(folder.join(name), contents)?;
        }
        Ok(format!("-I{}", scratch.path().join(folder).display()))
    }

    /// What the compiler reads. The name is only ever a label, never a path.
    fn text(&self) -> Vec<u8> {
        let label =
            self.name.replace(char::is_control, " ").replace('\\', "\\\\").replace('"', "\\\"");
        let source = self.source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.source);
        let (start, end) = (format!("#line 1 \"{label}\"\n"), names::table(&self.expressions));
        [start.as_bytes(), source, end.as_bytes()].concat()
    }

    fn lower(&self, object: &[u8]) -> Result<Vec<(String, String)>> {
        let lower = |(index, expression): (usize, &String)| match names::lowered(object, index) {
            Some(symbol) => Ok((expression.clone(), symbol)),
            None => Err(Error::Rejected(format!("`{expression}` names no kernel or variable"))),
        };
        self.expressions.iter().enumerate().map(lower).collect()
    }
}

#[test]
fn a_header_whose_name_climbs_stays_in_the_scratch_folder() {
    let (mut program, scratch) = (Program::new("", ""), Scratch::new().unwrap());
    program.add_header("../../up.h".as_ref(), "text").unwrap();
    let folder = PathBuf::from(&program.write_headers(&scratch).unwrap()[2..]);
    let header = folder.join("../../up.h").canonicalize().unwrap();
    assert!(header.starts_with(scratch.path().canonicalize().unwrap()), "{header:?}");
    assert!(program.add_header("/up.h".as_ref(), "text").is_err());
}
