//! The record through which the blocks of a translated kernel wait for each other.

use hip_sys::cuda::*;

use super::driver::Gpu;
use super::release::Resource;
use crate::Result;
use crate::backend::GridSync;

/// One stream's [`GridSync`], in device memory.
///
/// A grid leaves its count of arrivals as it needs to find it, so only words that differ from the
/// last launch's are written.
pub(super) struct Record {
    gpu: &'static Gpu,
    pub(super) address: CUdeviceptr,
    /// What the stream will have written, once its work has retired.
    words: [Option<u32>; size_of::<GridSync>() / 4],
}

impl Record {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self { gpu, address: gpu.allocate(size_of::<GridSync>())?, words: [None; _] })
    }

    /// Sets it in stream order. A copy from pageable memory could make the host wait.
    ///
    /// # Safety
    /// The stream is alive, and the only one that uses the record.
    pub(super) unsafe fn set(&mut self, record: GridSync, stream: CUstream) -> Result<()> {
        let places = (self.address..).step_by(4).zip(&mut self.words);
        for ((address, known), word) in places.zip(record) {
            if *known != Some(word) {
                // SAFETY: the word is inside the record, and the caller vouches for the stream.
                unsafe { call!(self.gpu, cuMemsetD32Async(address, word, 1, stream)) }?;
                *known = Some(word);
            }
        }
        Ok(())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if !crate::runtime::forked() {
            // SAFETY: its queue is dropped only after the launches have retired.
            unsafe { self.gpu.release(Resource::Memory(self.address)) };
        }
    }
}
