//! What the software GPU asks of Linux: mappings, futexes and facts about the machine.

use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use hip_sys::hsa::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

use crate::Result;

pub(crate) const PAGE: u64 = 4096;

/// Address space that is unmapped when this is dropped. Untouched pages cost nothing.
pub(crate) struct Mapping {
    pub(crate) start: u64,
    pub(crate) len: u64,
}

impl Mapping {
    const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
    const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

    pub(crate) fn zeroed(len: u64) -> Result<Self> {
        Self::new(len, Self::READ_WRITE, Self::ANONYMOUS, -1)
    }

    pub(crate) fn inaccessible(len: u64) -> Result<Self> {
        Self::new(len, libc::PROT_NONE, Self::ANONYMOUS | libc::MAP_NORESERVE, -1)
    }

    /// Maps a sparse file.
    pub(crate) fn shared(file: BorrowedFd, len: u64) -> Result<Self> {
        let mapping = Self::new(len, Self::READ_WRITE, libc::MAP_SHARED, file.as_raw_fd())?;
        keep_in_process(mapping.start, len);
        Ok(mapping)
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.len
    }

    fn new(len: u64, protection: i32, flags: i32, file: i32) -> Result<Self> {
        // SAFETY: the kernel picks an unused address, so nothing is replaced.
        match unsafe { libc::mmap(ptr::null_mut(), len as usize, protection, flags, file, 0) } {
            libc::MAP_FAILED => Err(HSA_STATUS_ERROR_OUT_OF_RESOURCES),
            start => Ok(Self { start: start as u64, len }),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and its users keep it alive.
        unsafe { libc::munmap(self.start as _, self.len as usize) };
    }
}

/// A core dump would fill a sparse file's holes and a forked child would share its pages, so both
/// leave its mapping out.
fn keep_in_process(start: u64, len: u64) {
    for advice in [libc::MADV_DONTDUMP, libc::MADV_DONTFORK] {
        // SAFETY: this advice changes no contents.
        unsafe { advise(start, len, advice) };
    }
}

/// Maps a sparse file from `offset` on at `to`, in place of what was there.
///
/// # Safety
/// The caller owns the addresses, and nothing needs what they held.
pub(crate) unsafe fn map_over(file: BorrowedFd, offset: u64, to: u64, len: u64) -> Result<()> {
    let (flags, file) = (libc::MAP_SHARED | libc::MAP_FIXED, file.as_raw_fd());
    // SAFETY: the caller vouches for the range.
    let start =
        unsafe { libc::mmap(to as _, len as usize, Mapping::READ_WRITE, flags, file, offset as _) };
    succeeded(start != libc::MAP_FAILED).inspect(|()| keep_in_process(to, len))
}

/// The first run of bytes at or after `offset` of a sparse file that is no hole.
pub(crate) fn next_data(file: BorrowedFd, offset: u64) -> Option<Range<u64>> {
    // SAFETY: it takes no pointers.
    let seek =
        |from: u64, to| u64::try_from(unsafe { libc::lseek(file.as_raw_fd(), from as _, to) }).ok();
    let start = seek(offset, libc::SEEK_DATA)?;
    Some(start..seek(start, libc::SEEK_HOLE)?)
}

/// Gives a range of a sparse file back to the system. It then reads as zeros.
pub(crate) fn punch(file: BorrowedFd, offset: u64, len: u64) {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: it takes no pointers.
    unsafe { libc::fallocate(file.as_raw_fd(), mode, offset as _, len as _) };
}

/// Makes the pages of a shared mapping at `from` appear at `to` as well, in place of what was there.
///
/// # Safety
/// The caller owns the addresses at `to`, and nothing needs what they held.
pub(crate) unsafe fn mirror(from: u64, to: u64, len: u64) -> Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: an old length of zero leaves `from` as it is, and the caller vouches for `to`.
    let start = unsafe { libc::mremap(from as _, 0, len as usize, flags, to as *mut u8) };
    succeeded(start != libc::MAP_FAILED)
}

/// Puts untouched private pages in place of what was there.
///
/// # Safety
/// The caller owns the addresses, and nothing needs what they held.
pub(crate) unsafe fn blank(start: u64, len: u64, protection: i32) -> Result<()> {
    let flags = Mapping::ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
    // SAFETY: the caller vouches for the range.
    let start = unsafe { libc::mmap(start as _, len as usize, protection, flags, -1, 0) };
    succeeded(start != libc::MAP_FAILED)
}

/// # Safety
/// The caller owns the addresses, and nothing needs a right that they lose.
pub(crate) unsafe fn protect(start: u64, len: u64, protection: i32) -> Result<()> {
    // SAFETY: the caller vouches for the range.
    succeeded(unsafe { libc::mprotect(start as _, len as usize, protection) } == 0)
}

fn succeeded(success: bool) -> Result<()> {
    success.then_some(()).ok_or(HSA_STATUS_ERROR_OUT_OF_RESOURCES)
}

/// Calls `madvise`, and says whether that worked.
///
/// # Safety
/// If `advice` discards contents, nothing may need them.
pub(crate) unsafe fn advise(start: u64, len: u64, advice: i32) -> bool {
    // SAFETY: the kernel checks the range, and the caller vouches for the advice.
    unsafe { libc::madvise(start as _, len as usize, advice) == 0 }
}

/// Whether whole pages are all mapped.
pub(crate) fn is_mapped(start: u64, len: u64) -> bool {
    // SAFETY: with this flag, Linux only checks the range.
    unsafe { libc::msync(start as _, len as usize, libc::MS_ASYNC) == 0 }
}

/// Brings whole pages in, as pinning them would. Says if they are writable, or `None` if they are
/// not even readable.
pub(crate) fn populate(start: u64, len: u64) -> Option<bool> {
    // SAFETY: none of this advice changes contents.
    let works = |len, advice| unsafe { advise(start, len, advice) };
    if works(len, libc::MADV_POPULATE_WRITE) {
        Some(true)
    } else if works(0, libc::MADV_POPULATE_READ) {
        works(len, libc::MADV_POPULATE_READ).then_some(false)
    } else {
        // Before Linux 5.14, all that can be learnt is whether the pages are mapped.
        works(len, libc::MADV_WILLNEED).then_some(true)
    }
}

/// Sleeps while `word` holds `expected`, for at most `timeout`. It may return early.
pub(crate) fn futex_wait(word: &AtomicU32, expected: u32, timeout: Duration) {
    let timeout =
        libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: both pointers are valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, &timeout) };
}

pub(crate) fn futex_wake_all(word: &AtomicU32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, i32::MAX) };
}

/// One of `sysconf`'s figures, or 0 if it is unknown.
pub(crate) fn sysconf(name: i32) -> u64 {
    // SAFETY: any name may be asked for.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(0)
}

/// The process's soft limit on a resource, which is huge if there is none.
pub(crate) fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

/// The first processor's value for `key` in `/proc/cpuinfo`.
pub(crate) fn cpu_info(key: &str) -> Option<String> {
    use std::io::{BufRead, BufReader};
    let file = std::fs::File::open("/proc/cpuinfo").ok()?;
    let line = BufReader::new(file).lines().map_while(|l| l.ok()).find(|l| l.starts_with(key))?;
    Some(line.split_once(':')?.1.trim().into())
}

/// Starts a thread that lives as long as the process, and that takes none of the program's signals.
pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(|| {
        // SAFETY: the set is initialised before it is used.
        unsafe {
            let mut signals = std::mem::zeroed();
            libc::sigfillset(&mut signals);
            for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGPROF] {
                libc::sigdelset(&mut signals, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
        }
        body();
    });
    thread.map(drop).map_err(|_| HSA_STATUS_ERROR_OUT_OF_RESOURCES)
}
