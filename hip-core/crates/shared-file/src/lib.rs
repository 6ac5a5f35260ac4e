//! Memory files that other processes of the same user can open.
//!
//! Such a file is a `memfd`, so it has no name in any file system and ends with its last user.
//! Another process reaches it through `/proc/PID/fd`, which needs nothing of its maker, not even
//! that it runs. A random token in the file's label tells it from whatever a reused process id or
//! descriptor leads to. It cannot shrink, so a mapping of it never faults.

use std::ffi::CString;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{Error, ErrorKind, Result};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};

/// Where another process finds a file. It may hold anything, as it comes from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Locator {
    process: u32,
    descriptor: u32,
    token: u64,
}

impl From<[u64; 2]> for Locator {
    fn from([place, token]: [u64; 2]) -> Self {
        Self { process: place as u32, descriptor: (place >> 32) as u32, token }
    }
}

impl From<Locator> for [u64; 2] {
    fn from(locator: Locator) -> Self {
        [u64::from(locator.process) | u64::from(locator.descriptor) << 32, locator.token]
    }
}

/// Makes a file of `len` zero bytes. Its locator works for as long as this very `File` is open.
/// `kind` says what it holds, and whoever opens it must ask for the same.
pub fn create(kind: &str, len: u64) -> Result<(File, Locator)> {
    let mut token = 0_u64;
    // SAFETY: it writes at most the token's bytes.
    check(unsafe { libc::getrandom((&raw mut token).cast(), size_of::<u64>(), 0) } as i32)?;
    let name = CString::new(name(kind, token))?;
    let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    let file = unsafe { File::from_raw_fd(check(libc::memfd_create(name.as_ptr(), flags))?) };
    file.set_permissions(Permissions::from_mode(0o600))?;
    file.set_len(len)?;
    let seals = libc::F_SEAL_SHRINK | libc::F_SEAL_SEAL;
    // SAFETY: this command takes an integer.
    check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, seals) })?;
    let descriptor = file.as_raw_fd() as u32;
    Ok((file, Locator { process: std::process::id(), descriptor, token }))
}

/// Duplicates a descriptor that was passed or inherited, if it is such a file of this user's.
pub fn adopt(kind: &str, descriptor: BorrowedFd) -> Result<(File, Locator)> {
    let file = File::from(descriptor.try_clone_to_owned()?);
    let token = token_at(kind, &own_path(&file))?;
    check_owner(&file)?;
    // SAFETY: this command takes no argument.
    let seals = check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GET_SEALS) })?;
    if seals & libc::F_SEAL_SHRINK == 0 {
        return Err(stranger());
    }
    let descriptor = file.as_raw_fd() as u32;
    Ok((file, Locator { process: std::process::id(), descriptor, token }))
}

impl Locator {
    /// The id of the process that has the file open.
    pub fn process(self) -> u32 {
        self.process
    }

    /// Whether that process still has it open.
    pub fn is_live(self, kind: &str) -> bool {
        token_at(kind, &self.path()).is_ok_and(|token| token == self.token)
    }

    /// Opens the file for reading and writing.
    pub fn open(self, kind: &str) -> Result<File> {
        // Opening a pipe or a device may block or act, so the file is only pinned until it is known.
        let pinned = OpenOptions::new().read(true).custom_flags(libc::O_PATH).open(self.path())?;
        let path = own_path(&pinned);
        if token_at(kind, &path)? != self.token {
            return Err(stranger());
        }
        check_owner(&pinned)?;
        OpenOptions::new().read(true).write(true).open(path)
    }

    fn path(self) -> String {
        format!("/proc/{}/fd/{}", self.process, self.descriptor)
    }
}

fn name(kind: &str, token: u64) -> String {
    format!("{kind}.{token:016x}")
}

fn own_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// The token of the file behind a link in `/proc`, if that is of this kind.
fn token_at(kind: &str, path: &str) -> Result<u64> {
    let target = fs::read_link(path)?;
    let parse = || {
        let name = target.to_str()?.trim_start_matches('/').strip_prefix("memfd:")?;
        u64::from_str_radix(name.strip_prefix(kind)?.strip_prefix('.')?.get(..16)?, 16).ok()
    };
    parse().ok_or_else(stranger)
}

/// Linux keeps other users out by itself, but not root.
fn check_owner(file: &File) -> Result<()> {
    // SAFETY: it takes nothing and cannot fail.
    let (owner, user) = (file.metadata()?.uid(), unsafe { libc::geteuid() });
    if owner != user {
        let message = format!("it belongs to user {owner}, not to user {user}");
        return Err(Error::new(ErrorKind::PermissionDenied, message));
    }
    Ok(())
}

fn stranger() -> Error {
    Error::new(ErrorKind::NotFound, "its descriptor is some other file")
}

fn check(result: i32) -> Result<i32> {
    if result < 0 { Err(Error::last_os_error()) } else { Ok(result) }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_locator_leads_to_the_same_bytes_until_the_file_is_closed() {
        let (file, locator) = create("test", 8).unwrap();
        let opened = Locator::from(<[u64; 2]>::from(locator)).open("test").unwrap();
        file.write_all_at(b"abc", 5).unwrap();
        assert_eq!(std::io::read_to_string(&opened).unwrap(), "\0\0\0\0\0abc");
        assert!(opened.set_len(4).is_err() && locator.is_live("test"));
        drop(file);
        assert!(!locator.is_live("test") && locator.open("test").is_err());
    }

    #[test]
    fn another_file_under_the_same_numbers_is_refused() {
        let (file, locator) = create("test", 8).unwrap();
        let (pipe, _) = std::io::pipe().unwrap();
        let descriptor = pipe.as_raw_fd() as u32;
        for wrong in
            [Locator { token: !locator.token, ..locator }, Locator { descriptor, ..locator }]
        {
            assert!(!wrong.is_live("test") && wrong.open("test").is_err());
        }
        assert!(locator.open("tes").is_err() && adopt("test", pipe.as_fd()).is_err());
        assert!(adopt("test", file.as_fd()).unwrap().1.is_live("test"));
    }
}
