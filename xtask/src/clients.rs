//! Other people's software, which the tests run unchanged on this runtime.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::process::{Run, limited_to};
use crate::{debian, workspace};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// The programs that drive the clients.
pub fn source(name: &str) -> PathBuf {
    workspace::root().join("tests/clients").join(name)
}

fn environment() -> PathBuf {
    workspace::target("clients/python")
}

/// The Python that has the clients, once [`install`] has run.
pub fn python() -> PathBuf {
    environment().join("bin/python")
}

/// The folder that holds HIP 6's `include` and `lib`, once [`install`] has run.
pub fn hip_6_prefix() -> PathBuf {
    workspace::target("clients/hip-6/usr")
}

/// The folder that holds llama.cpp's `bin` and `lib`, once [`install_llama`] has run.
pub fn llama_prefix() -> PathBuf {
    workspace::target("clients/llama/usr")
}

/// llama.cpp's libraries, with rocBLAS, AMD's HIP 6 and the C library that they need.
pub fn llama_libraries() -> PathBuf {
    llama_prefix().join("lib/x86_64-linux-gnu")
}

/// The language model, once [`install_llama`] has run.
pub fn model() -> PathBuf {
    workspace::target("clients/model.gguf")
}

/// Whether [`install`] has run since the list of Python packages changed.
pub fn is_installed() -> bool {
    let lists = [source("requirements.txt"), environment().join("requirements.txt")];
    matches!(lists.map(fs::read), [Ok(wanted), Ok(installed)] if wanted == installed)
}

/// Installs the Python clients and HIP 6's SDK under `target/`.
pub fn install() -> Result<()> {
    let packages = ["libamdhip64-dev", "libamdhip64-6"];
    debian::unpack_once("sid", &packages, &workspace::target("clients/hip-6"))?;
    let _lock = workspace::lock(&environment())?;
    if !is_installed() {
        eprintln!("Installing the Python clients");
        let list = source("requirements.txt");
        Command::new("python3").args(["-m", "venv", "--clear"]).arg(environment()).read()?;
        Command::new(python()).args(["-m", "pip", "install", "-r"]).arg(&list).read()?;
        workspace::copy(&list, &environment().join("requirements.txt"))?;
    }
    Ok(())
}

/// Unpacks llama.cpp, which takes 5.4 GB, and converts a model for it.
pub fn install_llama() -> Result<()> {
    install()?;
    let packages = ["libggml0-backend-hip", "llama.cpp-tools", "llama.cpp-tools-extra"];
    debian::fill_once(&workspace::target("clients/llama"), |folder| {
        debian::unpack_with_dependencies(&["sid"], &packages, folder)
    })?;
    let _lock = workspace::lock(&model())?;
    if !model().exists() {
        eprintln!("Converting {MODEL}");
        let partial = model().with_extension("partial");
        Command::new(python()).arg(source("to_gguf.py")).arg(MODEL).arg(&partial).read()?;
        fs::rename(partial, model())?;
    }
    Ok(())
}

/// Starts `program` with Debian sid's loader and [`llama_libraries`]. Those in `first` outrank them.
pub fn on_sid(program: &Path, first: &Path) -> Command {
    let libraries = llama_libraries();
    let path = format!("{}:{1}:{1}/llama", first.display(), libraries.display());
    let mut command = limited_to(Duration::from_hours(1), &libraries.join("ld-linux-x86-64.so.2"));
    // ggml looks for its back ends in the current folder.
    command.args(["--library-path", &path]).arg(program);
    command.current_dir(libraries.join("ggml/backends0"));
    command
}
