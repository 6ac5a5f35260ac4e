//! The 64 bytes that tell the hardware how to start a kernel.

use crate::{Error, WaveSize};

/// A kernel descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// Bytes of LDS that the kernel declares.
    pub lds_bytes: u32,
    /// Bytes of scratch memory for each lane that the kernel declares.
    pub scratch_bytes: u32,
    /// Bytes of kernel arguments, the hidden ones included.
    pub kernarg_bytes: u32,
    /// The offset in the image of the first instruction.
    pub entry: u32,
    pub(crate) rsrc1: u32,
    pub(crate) rsrc2: u32,
    pub(crate) properties: u32,
}

impl Descriptor {
    /// Reads the descriptor at `offset` of a loaded image.
    pub fn read(image: &[u8], offset: u64) -> Result<Self, Error> {
        let bad = |problem| Error::Descriptor { offset, problem };
        let bytes = usize::try_from(offset)
            .ok()
            .and_then(|start| image.get(start..)?.first_chunk::<64>())
            .ok_or(bad("it lies outside the image"))?;
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        let entry = offset.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32);
        let entry = u32::try_from(entry)
            .ok()
            .filter(|&entry| entry % 4 == 0 && (entry as usize) < image.len())
            .ok_or(bad("its entry point is misaligned or outside the image"))?;
        Ok(Self {
            lds_bytes: word(0),
            scratch_bytes: word(4),
            kernarg_bytes: word(8),
            entry,
            rsrc1: word(48),
            rsrc2: word(52),
            properties: word(56) & 0xffff,
        })
    }

    /// The size of the waves that the kernel was compiled for.
    pub fn wave_size(&self) -> WaveSize {
        if self.properties & 1 << 10 != 0 { WaveSize::Of32 } else { WaveSize::Of64 }
    }

    /// The MODE register when a wave starts: rounding, denormals, then the DX10 and IEEE flags.
    pub(crate) fn mode(&self) -> u32 {
        self.rsrc1 >> 12 & 0xff | (self.rsrc1 >> 21 & 1) << 8 | (self.rsrc1 >> 23 & 1) << 9
    }

    /// Whether the kernel needs a stack beyond `scratch_bytes`.
    pub fn has_dynamic_stack(&self) -> bool {
        self.properties & 1 << 11 != 0
    }
}
