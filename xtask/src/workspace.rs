//! Where things are in the source tree and under `target/`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The top of the source tree.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// A path under Cargo's target folder.
pub fn target(path: impl AsRef<Path>) -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join(path)
}

/// The folder of the C headers that this project adds to AMD's.
pub fn own_include() -> PathBuf {
    root().join("hip-capi/include")
}

/// Every file under `folder`, sorted, but for hidden ones and build output.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let entry = entry?;
        let name = entry.file_name();
        if name == "target" || name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            found.extend(files(&entry.path())?);
        } else {
            found.push(entry.path());
        }
    }
    found.sort();
    Ok(found)
}

/// Makes `folder` exist and be empty.
pub fn empty_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot empty {}", folder.display()))?;
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Creates the folder that `file` belongs in.
pub fn make_parent(file: &Path) -> Result<()> {
    let folder = file.parent().context("a file needs a folder")?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Writes a file, and creates its folder if need be.
pub fn write(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    make_parent(file)?;
    fs::write(file, contents).with_context(|| format!("cannot write {}", file.display()))
}

/// Copies a file, and creates the copy's folder if need be.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}

/// Copies the [`files`] under one folder to another.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    files(from)?.iter().try_for_each(|file| copy(file, &to.join(file.strip_prefix(from)?)))
}

/// Keeps other threads and processes from building `output` until the result is dropped.
pub fn lock(output: &Path) -> Result<File> {
    let path = output.with_added_extension("lock");
    make_parent(&path)?;
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}
