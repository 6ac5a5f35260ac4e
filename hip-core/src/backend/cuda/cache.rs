//! What earlier runs have translated and compiled, kept on disk.
//!
//! An entry is a file named by its [`Key`]. It holds a checksum of the key and the contents, then the
//! contents, and appears whole by a rename. So processes share the folder with no lock, and a damaged
//! or misplaced file is only a miss. Trouble with the folder costs time, and never fails a launch.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;
use std::{env, fmt, process};

use sha2::{Digest, Sha256};

use crate::config::{CONFIG, notify};

/// It changes with the layout or the meaning of an entry.
const FORMAT: &str = "1";

/// A digest of all that an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key([u8; 32]);

impl Key {
    /// For what this build's translator makes of a code object.
    pub(super) fn of(code: &[u8]) -> Self {
        Self([0; _]).and(FORMAT).and(ptx::SOURCES).and(code)
    }

    /// For what also depends on `more`.
    pub(super) fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self(Sha256::new().chain_update(self.0).chain_update(more).finalize().into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The user's cache, unless it is switched off or cannot be used.
pub(super) static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
    let limit = Some((CONFIG.kernel_cache_mib as u64) << 20).filter(|&limit| limit > 0)?;
    // SAFETY: it only reads what the kernel told the process at its start.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        // Whoever starts a privileged program must not choose where it writes.
        return None;
    }
    let Some(folder) = CONFIG.kernel_cache.as_deref().filter(|folder| !folder.is_empty()) else {
        let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let home = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
        return Cache::open(&home.join("hip-rust/kernels"), limit).ok();
    };
    let complain =
        |cause: &io::Error| notify(&format!("kernels are not cached in {folder}: {cause}"));
    Cache::open(folder.as_ref(), limit).inspect_err(complain).ok()
});

pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
    /// The bytes that this process may add before it looks at the folder's size again.
    allowance: AtomicU64,
}

impl Cache {
    /// Entries are code that will run, so nobody else may be able to write them.
    fn open(folder: &Path, limit: u64) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // The program may change its working directory.
        let folder = fs::canonicalize(folder)?;
        check_private(&fs::metadata(&folder)?)?;
        Ok(Self { folder, limit, allowance: AtomicU64::new(0) })
    }

    pub(super) fn get(&self, key: Key) -> Option<Vec<u8>> {
        let (mut file, mut entry) =
            (File::open(self.folder.join(key.to_string())).ok()?, Vec::new());
        check_private(&file.metadata().ok()?).ok()?;
        file.read_to_end(&mut entry).ok()?;
        let (checksum, contents) = entry.split_first_chunk()?;
        let _ = file.set_modified(SystemTime::now());
        (key.and(contents) == Key(*checksum)).then(|| contents.to_vec())
    }

    pub(super) fn put(&self, key: Key, contents: &[u8]) {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let path = self.folder.join(key.to_string());
        let fresh =
            path.with_extension(format!("{}-{}", process::id(), WRITES.fetch_add(1, Relaxed)));
        let entry = [&key.and(contents).0, contents].concat();
        let Ok(mut file) = File::options().write(true).create_new(true).mode(0o600).open(&fresh)
        else {
            return;
        };
        if file.write_all(&entry).and_then(|()| fs::rename(&fresh, path)).is_err() {
            let _ = fs::remove_file(fresh);
        }
        let spend = |left: u64| left.checked_sub(space_for(entry.len() as u64));
        if self.allowance.fetch_update(Relaxed, Relaxed, spend).is_err() {
            let _ = self.trim();
        }
    }

    /// Removes the entries that were used longest ago, until a sixteenth of the limit is free.
    fn trim(&self) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|entry| is_ours(entry.file_name().as_encoded_bytes()))?;
            let facts = entry.metadata().ok()?;
            Some((facts.modified().ok()?, space_for(facts.len()), entry.path()))
        };
        let mut entries = Vec::from_iter(fs::read_dir(&self.folder)?.filter_map(describe));
        entries.sort_unstable();
        let (room, mut kept) = (self.limit / 16, 0);
        for (_, bytes, path) in entries.into_iter().rev() {
            kept += bytes;
            if kept > self.limit - room {
                let _ = fs::remove_file(path);
            }
        }
        self.allowance.store(room, Relaxed);
        Ok(())
    }
}

fn check_private(facts: &fs::Metadata) -> io::Result<()> {
    // SAFETY: it has no arguments and cannot fail.
    match facts.uid() == unsafe { libc::geteuid() } && facts.mode() & 0o022 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("another user can write there")),
    }
}

/// What a file takes on a usual disk.
fn space_for(bytes: u64) -> u64 {
    bytes.next_multiple_of(4096)
}

/// Whether a file is an entry, or what a process left while writing one. The folder may hold others.
fn is_ours(name: &[u8]) -> bool {
    let Some((key, rest)) = name.split_at_checked(2 * size_of::<Key>()) else { return false };
    let is_number = |byte: &u8| byte.is_ascii_digit() || b".-".contains(byte);
    key.iter().all(u8::is_ascii_hexdigit) && rest.iter().all(is_number)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use super::*;

    fn cache(limit: u64) -> (tempfile::TempDir, Cache) {
        let top = tempfile::tempdir().unwrap();
        let cache = Cache::open(&top.path().join("a/b"), limit).unwrap();
        (top, cache)
    }

    fn key(number: u8) -> Key {
        Key::of(&[number])
    }

    #[test]
    fn an_entry_is_found_only_by_its_own_key() {
        let (_top, cache) = cache(1 << 20);
        cache.put(key(1), b"one");
        assert_eq!(cache.get(key(1)).unwrap(), b"one");
        assert_eq!([cache.get(key(2)), cache.get(key(1).and("driver"))], [None, None]);
        let path = |key: Key| cache.folder.join(key.to_string());
        fs::rename(path(key(1)), path(key(2))).unwrap();
        assert_eq!(cache.get(key(2)), None);
    }

    #[test]
    fn a_damaged_entry_is_a_miss_until_it_is_written_again() {
        let (_top, cache) = cache(1 << 20);
        cache.put(key(1), b"contents");
        let path = cache.folder.join(key(1).to_string());
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.get(key(1)), None, "at {at}");
            }
        }
        cache.put(key(1), b"contents");
        assert_eq!(cache.get(key(1)).unwrap(), b"contents");
    }

    #[test]
    fn only_the_user_can_reach_it() {
        let (_top, cache) = cache(1 << 20);
        cache.put(key(1), b"one");
        let entry = cache.folder.join(key(1).to_string());
        let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!([mode(&cache.folder), mode(&entry)], [0o700, 0o600]);
        for path in [&entry, &cache.folder] {
            fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
        }
        assert_eq!(cache.get(key(1)), None);
        assert!(Cache::open(&cache.folder, 1).is_err());
    }

    #[test]
    fn it_keeps_to_its_limit_by_dropping_what_was_used_longest_ago() {
        let (_top, cache) = cache(16 * 4096);
        let stranger = cache.folder.join("notes.txt");
        fs::write(&stranger, "").unwrap();
        for number in 0..40 {
            cache.put(key(number), &[number; 4000]);
            let file = File::open(cache.folder.join(key(number).to_string())).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number.into())).unwrap();
            assert!(cache.get(key(0)).is_some());
            assert!(fs::read_dir(&cache.folder).unwrap().count() <= 17);
        }
        assert!(cache.get(key(39)).is_some() && cache.get(key(1)).is_none() && stranger.exists());
    }

    #[test]
    fn a_reader_beside_writers_gets_a_whole_entry() {
        let (_top, first) = cache(1 << 30);
        first.put(key(1), &[0; 50_000]);
        std::thread::scope(|scope| {
            for byte in 1..4 {
                let cache = Cache::open(&first.folder, 1 << 30).unwrap();
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.put(key(1), &[byte; 50_000]);
                        let got = cache.get(key(1)).unwrap();
                        assert_eq!(got, [got[0]; 50_000]);
                    }
                });
            }
        });
    }
}
