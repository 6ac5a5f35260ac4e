//! A temporary folder that only its owner can enter, and that goes when it is dropped.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Error, Result};

pub(crate) struct Scratch(TempDir);

fn failure(action: &str, path: &Path, error: &std::io::Error) -> Error {
    Error::System(format!("cannot {action} {}: {error}", path.display()))
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix("hiprtc-").permissions(Permissions::from_mode(0o700)).tempdir();
        folder.map(Self).map_err(|error| failure("make a folder in", &std::env::temp_dir(), &error))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, and the folders that lead to it.
    pub(crate) fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> Result<PathBuf> {
        let path = self.path().join(name);
        let written = fs::create_dir_all(path.parent().unwrap_or(self.path()))
            .and_then(|()| fs::write(&path, contents));
        written.map_err(|error| failure("write", &path, &error)).map(|()| path)
    }
}

#[test]
fn the_folder_is_private_and_goes_with_its_files() {
    let scratch = Scratch::new().unwrap();
    let folder = scratch.path().to_owned();
    assert!(scratch.write("a/b.h", b"text").unwrap().starts_with(&folder));
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
    drop(scratch);
    assert!(!folder.exists());
}
