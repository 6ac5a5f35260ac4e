//! Waiting for a word of memory, and writing one, in stream order.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use hip_sys::*;

use super::watcher::Watch;
use crate::backend::MemoryKind;
use crate::error::{Error, Result, fail};
use crate::memory::{Origin, Region, users};
use crate::{Completion, Copy3d, Device, Fill3d, MemOpsWork, Pattern, Pitched, Stream};

/// A value, and the width of the word that it is written to or compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is named after its type")]
pub enum Word {
    U32(u32),
    U64(u64),
}

impl Word {
    fn size_and_value(self) -> (usize, u64) {
        match self {
            Self::U32(value) => (4, value.into()),
            Self::U64(value) => (8, value),
        }
    }
}

impl From<u32> for Word {
    fn from(value: u32) -> Self {
        Self::U32(value)
    }
}

impl From<u64> for Word {
    fn from(value: u64) -> Self {
        Self::U64(value)
    }
}

/// What ends a wait. Bits of the word outside the wait's mask count as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// The word is at least the value, without sign.
    AtLeast,
    /// The word is the value.
    Equal,
    /// Some bit is set in both.
    And,
    /// Some bit of the mask is set in neither.
    Nor,
}

impl TryFrom<u32> for Comparison {
    type Error = Error;

    /// Reads the flags of `hipStreamWaitValue32`.
    #[allow(non_upper_case_globals, reason = "the constants keep their C names")]
    fn try_from(flags: u32) -> Result<Self> {
        Ok(match flags {
            hipStreamWaitValueGte => Self::AtLeast,
            hipStreamWaitValueEq => Self::Equal,
            hipStreamWaitValueAnd => Self::And,
            hipStreamWaitValueNor => Self::Nor,
            _ => fail!(InvalidValue, "{flags:#x} is not a way to compare values"),
        })
    }
}

impl Comparison {
    pub(super) fn holds(self, word: u64, value: u64, mask: u64) -> bool {
        match self {
            Self::AtLeast => word & mask >= value,
            Self::Equal => word & mask == value,
            Self::And => word & mask & value != 0,
            Self::Nor => !(word | value) & mask != 0,
        }
    }
}

/// A wait for an aligned word of device or pinned memory, or a write to one.
#[derive(Clone, Copy, Debug)]
pub struct ValueOp {
    address: usize,
    value: Word,
    /// How a wait compares, and its mask.
    until: Option<(Comparison, u64)>,
}

impl ValueOp {
    /// The most operations in a batch from C.
    const MAX_BATCH: usize = 256;

    /// Holds later work until the word at `pointer`, within `mask`, compares with `value`.
    pub fn wait(pointer: *const c_void, comparison: Comparison, value: Word, mask: u64) -> Self {
        let mask = mask & u64::MAX >> (64 - 8 * value.size_and_value().0);
        Self { address: pointer.expose_provenance(), value, until: Some((comparison, mask)) }
    }

    /// Writes `value` to `pointer`.
    pub fn write(pointer: *mut c_void, value: Word) -> Self {
        Self { address: pointer.expose_provenance(), value, until: None }
    }

    /// Reads the operations of `hipStreamBatchMemOp`.
    ///
    /// # Safety
    /// `list` is null or has `count` items, each with the member that its `operation` selects.
    pub unsafe fn from_c(
        list: *const hipStreamBatchMemOpParams,
        count: usize,
    ) -> Result<Vec<Self>> {
        use StreamBatchMemOpType::*;
        if list.is_null() || !(1..=Self::MAX_BATCH).contains(&count) {
            let most = Self::MAX_BATCH;
            fail!(InvalidValue, "a batch is 1 to {most} operations, not {count} at {list:p}");
        }
        // SAFETY: the caller vouches for each item, and only the selected members are read.
        let read = |index| unsafe {
            let item = list.add(index).read_unaligned();
            let (wait, write) = (&item.waitValue, &item.writeValue);
            let until = |value| Ok(Self::wait(wait.address, wait.flags.try_into()?, value, !0));
            match item.operation.try_into()? {
                WaitValue32 => until(Word::U32(wait.value.value)),
                WaitValue64 => until(Word::U64(wait.value.value64)),
                WriteValue32 => Ok(Self::write(write.address, Word::U32(write.value.value))),
                WriteValue64 => Ok(Self::write(write.address, Word::U64(write.value.value64))),
                other => fail!(InvalidValue, "operation {index} is {other:?}, which HIP lacks"),
            }
        };
        (0..count).map(read).collect()
    }

    /// The reverse of [`ValueOp::from_c`], whose waits have no mask.
    pub(crate) fn to_c(self) -> hipStreamBatchMemOpParams {
        use StreamBatchMemOpType::*;
        let (size, value) = self.value.size_and_value();
        let (narrow, wide, flags) = match self.until.map(|(comparison, _)| comparison) {
            None => (WriteValue32, WriteValue64, 0),
            Some(Comparison::AtLeast) => (WaitValue32, WaitValue64, hipStreamWaitValueGte),
            Some(Comparison::Equal) => (WaitValue32, WaitValue64, hipStreamWaitValueEq),
            Some(Comparison::And) => (WaitValue32, WaitValue64, hipStreamWaitValueAnd),
            Some(Comparison::Nor) => (WaitValue32, WaitValue64, hipStreamWaitValueNor),
        };
        // A write has the layout of a wait, and the narrow value is the low half of the wide.
        let mut item = hipStreamBatchMemOpParams::default();
        item.operation = if size == 4 { narrow } else { wide }.into();
        item.waitValue.address = ptr::with_exposed_provenance_mut(self.address);
        item.waitValue.value.value64 = value;
        item.waitValue.flags = flags;
        item
    }

    /// Checks it against the allocations as they are now.
    pub(crate) fn check(&self) -> Result<()> {
        self.resolve().map(drop)
    }

    fn resolve(&self) -> Result<Site> {
        let (address, (size, _)) = (self.address, self.value.size_and_value());
        let Some(region) = Region::find(address) else {
            fail!(InvalidValue, "{address:#x} is not in any allocation");
        };
        region.check_span("value", address, size)?;
        if !address.is_multiple_of(size) {
            fail!(InvalidValue, "the address, {address:#x}, must be a multiple of {size} bytes");
        }
        let owner = match region.origin {
            Origin::Mapped => users("value", address, size, self.until.is_none())?.0,
            _ => region.device,
        };
        let on_host = region.kind != MemoryKind::Device;
        let address = if on_host { region.on_host(address) } else { address };
        Ok(Site { owner, on_host, address, size })
    }
}

/// Where a word is. Its allocation outlives the stream's work, as all memory does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Site {
    pub(super) owner: Device,
    pub(super) on_host: bool,
    pub(super) address: usize,
    pub(super) size: usize,
}

impl Site {
    /// # Safety
    /// The word is in live host memory, where nothing writes it in pieces.
    pub(super) unsafe fn load(self) -> u64 {
        let pointer = ptr::with_exposed_provenance_mut::<u8>(self.address);
        // SAFETY: the word is aligned, and the caller vouches for the rest.
        unsafe {
            match self.size {
                4 => AtomicU32::from_ptr(pointer.cast()).load(Acquire).into(),
                _ => AtomicU64::from_ptr(pointer.cast()).load(Acquire),
            }
        }
    }

    /// # Safety
    /// As for [`Site::load`].
    unsafe fn store(self, value: u64) {
        let pointer = ptr::with_exposed_provenance_mut::<u8>(self.address);
        // SAFETY: the word is aligned, and the caller vouches for the rest.
        unsafe {
            match self.size {
                4 => AtomicU32::from_ptr(pointer.cast()).store(value as u32, Release),
                _ => AtomicU64::from_ptr(pointer.cast()).store(value, Release),
            }
        }
    }
}

impl Stream {
    /// Does `operations` in stream order. If one of them is invalid, it does none.
    ///
    /// A wait polls, so it may miss a value that does not last.
    ///
    /// # Safety
    /// Until they have retired, the host uses their words of pinned memory only atomically.
    pub unsafe fn apply(&self, operations: &[ValueOp]) -> Result<()> {
        if self.is_capturing() {
            return self.capture(MemOpsWork::new(operations)?);
        }
        let sites = operations.iter().map(ValueOp::resolve).collect::<Result<Vec<_>>>()?;
        for (operation, site) in operations.iter().zip(sites) {
            let (_, value) = operation.value.size_and_value();
            match operation.until {
                Some((comparison, mask)) => {
                    let watch = Watch::new(self.device(), site, comparison, value, mask);
                    self.on_host_fallibly(move |earlier| earlier.and_then(|()| watch.wait()))?;
                }
                // SAFETY: the caller vouches for the word.
                None => unsafe { self.write_value(site, value) }?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Stream::apply`].
    unsafe fn write_value(&self, site: Site, value: u64) -> Result<()> {
        let watcher = &site.owner.0.streams.watcher;
        if site.on_host {
            // Only then has the earlier work's output reached the host, which the word announces.
            return self.on_host(move |earlier| {
                if earlier.is_ok() {
                    // SAFETY: the memory outlives this command, and the caller vouches for its use.
                    unsafe { site.store(value) };
                    watcher.nudge();
                }
            });
        }
        if site.owner != self.device() {
            return self.on_host_fallibly(move |earlier| {
                let stream = earlier.and_then(|()| Self::private(site.owner))?;
                // SAFETY: the word is in device memory.
                unsafe { stream.write_value(site, value) }?;
                stream.finish()
            });
        }
        // Another device may act on the word, so the earlier work's output must leave the caches first.
        self.record(&Default::default(), false)?;
        let to = ptr::with_exposed_provenance_mut(site.address);
        // SAFETY: the destination is device memory, and the source is read during the call.
        unsafe {
            if site.size == 4 {
                self.fill(&Fill3d::linear(to, Pattern::U32(value as u32), 1), Completion::Async)
            } else {
                let from = Pitched::pageable((&raw const value).cast(), 8);
                self.copy(&Copy3d::rows(Pitched::allocated(to, 8), from, 8, 1), Completion::Async)
            }
        }?;
        watcher.nudge();
        Ok(())
    }
}
