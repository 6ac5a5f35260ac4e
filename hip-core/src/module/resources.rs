//! What a kernel takes of its device: attributes and occupancy.

use std::sync::atomic::Ordering::Relaxed;

use hip_sys::{
    FuncAttribute, FunctionAttribute as A, hipFuncAttribute, hipFuncAttributes,
    hipFunction_attribute,
};

use crate::Function;
use crate::backend::Usage;
use crate::error::{Result, fail};

/// Shared memory is handed out in pieces that divide this.
const SHARED_GRANULE: u32 = 1024;

/// A launch that fills a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Threads in a block.
    pub block: u32,
    /// How many such blocks the whole device holds at once.
    pub grid: u32,
}

impl Function {
    fn usage(&self) -> Result<Usage> {
        self.device().check()?;
        self.prepared()?.usage()
    }

    /// Loads it now, so that no launch of it has to wait for running kernels.
    pub fn preload(&self) -> Result<()> {
        self.device().check()?;
        self.prepared()?.preload(self.device().stack_size())
    }

    /// The shared memory that a block has beyond the kernel's own.
    fn spare_shared(&self) -> Result<u32> {
        Ok(self.device().info().shared_memory_per_block.saturating_sub(self.usage()?.shared))
    }

    /// All its attributes.
    pub fn attributes(&self) -> Result<hipFuncAttributes> {
        let (usage, device) = (self.usage()?, self.device().properties());
        let version = device.major * 10 + device.minor;
        let dynamic = self.spare_shared()?.min(self.entry().declared_shared.load(Relaxed));
        Ok(hipFuncAttributes {
            binaryVersion: version,
            ptxVersion: version,
            cacheModeCA: 0,
            preferredShmemCarveout: 0,
            constSizeBytes: usage.constant as usize,
            localSizeBytes: usage.local as usize,
            sharedSizeBytes: usage.shared as usize,
            maxDynamicSharedSizeBytes: dynamic as i32,
            maxThreadsPerBlock: usage.max_threads.min(self.max_threads_per_block()) as i32,
            numRegs: usage.registers as i32,
        })
    }

    /// One of [`Function::attributes`].
    pub fn attribute(&self, attribute: hipFunction_attribute) -> Result<i32> {
        let (attribute, all) = (attribute.try_into()?, self.attributes()?);
        let int = |bytes: usize| bytes.try_into().unwrap_or(i32::MAX);
        Ok(match attribute {
            A::MaxThreadsPerBlock => all.maxThreadsPerBlock,
            A::SharedSizeBytes => int(all.sharedSizeBytes),
            A::ConstSizeBytes => int(all.constSizeBytes),
            A::LocalSizeBytes => int(all.localSizeBytes),
            A::NumRegs => all.numRegs,
            A::PtxVersion => all.ptxVersion,
            A::BinaryVersion => all.binaryVersion,
            A::CacheModeCa => all.cacheModeCA,
            A::MaxDynamicSharedSizeBytes => all.maxDynamicSharedSizeBytes,
            A::PreferredSharedMemoryCarveout => all.preferredShmemCarveout,
            other => fail!(InvalidValue, "HIP gives no value for the attribute {other:?}"),
        })
    }

    /// Checks and notes a hint. A launch may use all of a block's shared memory without it.
    pub fn set_attribute(&self, attribute: hipFuncAttribute, value: i32) -> Result<()> {
        let check = |range: std::ops::RangeInclusive<i32>| {
            if !range.contains(&value) {
                fail!(
                    InvalidValue,
                    "{attribute:?} of `{}` is in {range:?}, not {value}",
                    self.name()
                );
            }
            Ok(())
        };
        match attribute.try_into() {
            Ok(FuncAttribute::MaxDynamicSharedMemorySize) => {
                check(0..=self.spare_shared()? as i32)?;
                self.entry().declared_shared.store(value as u32, Relaxed);
                Ok(())
            }
            Ok(FuncAttribute::PreferredSharedMemoryCarveout) => check(-1..=100),
            Err(unknown) if attribute.0 > hipFuncAttribute::hipFuncAttributeMax.0 => {
                Err(unknown.into())
            }
            _ => Ok(()),
        }
    }

    /// How many blocks of `threads`, each with `shared` dynamic bytes, a multiprocessor holds.
    pub fn resident_blocks(&self, threads: u32, shared: usize) -> Result<u32> {
        if threads == 0 {
            fail!(InvalidValue, "a block must have at least one thread");
        }
        self.device().check()?;
        let info = self.device().info();
        if threads > info.max_threads_per_block || shared > info.shared_memory_per_block as usize {
            return Ok(0);
        }
        self.prepared()?.resident_blocks(threads, shared as u32)
    }

    /// How many such blocks the whole device holds, which is the largest cooperative grid.
    pub fn resident_grid(&self, threads: u32, shared: usize) -> Result<u32> {
        let units = self.device().info().multiprocessors * self.usage()?.units_per_multiprocessor;
        Ok(units * self.resident_blocks(threads, shared)?)
    }

    /// The largest block that it runs with, and the grid that then fills the device. A `limit` on
    /// the threads counts in whole waves, and 0 is none.
    pub fn best_occupancy(&self, shared: usize, limit: u32) -> Result<Occupancy> {
        let (usage, info) = (self.usage()?, self.device().info());
        let (wave, most) = (info.wave_size, usage.max_threads.min(info.max_threads_per_block));
        let limit = if limit == 0 { most } else { limit.min(most) };
        let mut block = limit.next_multiple_of(wave).min(most);
        while block > wave && self.resident_blocks(block, 0)? == 0 {
            block = (block - 1) / wave * wave;
        }
        Ok(Occupancy { block, grid: self.resident_grid(block, shared)? })
    }

    /// The most dynamic shared memory with which a multiprocessor holds `blocks` blocks of
    /// `threads`, or as many as it ever can.
    pub fn available_shared_memory(&self, blocks: u32, threads: u32) -> Result<usize> {
        if blocks == 0 {
            fail!(InvalidValue, "there must be at least one block");
        }
        let wanted = blocks.min(self.resident_blocks(threads, 0)?).max(1);
        let most = self.attributes()?.maxDynamicSharedSizeBytes as u32 / SHARED_GRANULE;
        for bytes in (1..=most).rev().map(|granules| (granules * SHARED_GRANULE) as usize) {
            if self.resident_blocks(threads, bytes)? >= wanted {
                return Ok(bytes);
            }
        }
        Ok(0)
    }
}
