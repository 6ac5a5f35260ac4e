//! Arrays, in the driver's own layout.

use std::ptr::null_mut;

use hip_sys::cuda::*;

use super::driver::{Gpu, Handle};
use super::release::Resource;
use crate::Result;
use crate::backend::Array;
use crate::texture::{ArrayDesc, Channel, Format, Geometry, Tiling};

pub(super) fn channel_format(format: Format) -> CUarray_format {
    match format.channel {
        Channel::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::U32 => CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::I8 => CU_AD_FORMAT_SIGNED_INT8,
        Channel::I16 => CU_AD_FORMAT_SIGNED_INT16,
        Channel::I32 => CU_AD_FORMAT_SIGNED_INT32,
        Channel::F16 => CU_AD_FORMAT_HALF,
        Channel::F32 => CU_AD_FORMAT_FLOAT,
    }
}

/// Kernels are translated for 1D arrays that are one row high, and cubemaps that have layers.
///
/// AMD's runtime makes surfaces and gathers from any array, so programs leave out the flags that
/// CUDA needs for those.
fn descriptor(desc: &ArrayDesc) -> CUDA_ARRAY3D_DESCRIPTOR {
    let kind = match desc.geometry() {
        Geometry::D1 | Geometry::D2 => CUDA_ARRAY3D_TEXTURE_GATHER,
        Geometry::D3 => 0,
        Geometry::Layered1d | Geometry::Layered2d => CUDA_ARRAY3D_LAYERED,
        Geometry::Cube | Geometry::LayeredCube => CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_LAYERED,
    };
    // The driver has no surfaces over sparse arrays.
    let uses = if desc.is_sparse() { CUDA_ARRAY3D_SPARSE } else { CUDA_ARRAY3D_SURFACE_LDST };
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: desc.width,
        Height: desc.height.max(1),
        Depth: desc.depth,
        Format: channel_format(desc.format),
        NumChannels: desc.format.channels as u32,
        Flags: kind | uses,
    }
}

/// The driver's plain array if there is one level, and otherwise its mipmapped array.
pub(super) struct CudaArray {
    gpu: &'static Gpu,
    /// It owns the levels.
    mipmap: Option<Handle<CUmipmappedArray_st>>,
    levels: Vec<Handle<CUarray_st>>,
}

impl CudaArray {
    pub(super) fn new(gpu: &'static Gpu, desc: &ArrayDesc) -> Result<Self> {
        let (shape, count) = (descriptor(desc), desc.levels);
        let (mut array, mut mipmap) = (null_mut(), null_mut());
        // SAFETY: each call reads the description and writes one handle.
        gpu.reclaiming(|| unsafe {
            match count {
                1 => call!(gpu, cuArray3DCreate_v2(&mut array, &shape)),
                _ => call!(gpu, cuMipmappedArrayCreate(&mut mipmap, &shape, count)),
            }
        })?;
        if count == 1 {
            return Ok(Self { gpu, mipmap: None, levels: vec![Handle(array)] });
        }
        let mut made = Self { gpu, mipmap: Some(Handle(mipmap)), levels: Vec::new() };
        for level in 0..count {
            // SAFETY: the mipmapped array is alive, and it writes one handle.
            unsafe { call!(gpu, cuMipmappedArrayGetLevel(&mut array, mipmap, level)) }?;
            made.levels.push(Handle(array));
        }
        Ok(made)
    }

    pub(super) fn level(&self, level: u32) -> CUarray {
        self.levels[level as usize].0
    }

    /// The whole chain, if there is more than one level.
    pub(super) fn mipmapped(&self) -> Option<CUmipmappedArray> {
        self.mipmap.as_ref().map(|mipmap| mipmap.0)
    }
}

impl Array for CudaArray {
    fn tiling(&self) -> Result<Tiling> {
        super::sparse::tiling(self.gpu, self)
    }

    fn copies_only_with_host(&self, level: &crate::Array) -> bool {
        !self.tiling().is_ok_and(|tiling| super::sparse::is_laid_out_as_dense(level, &tiling))
    }
}

impl Drop for CudaArray {
    fn drop(&mut self) {
        let resource = match self.mipmapped() {
            Some(mipmap) => Resource::Mipmap(Handle(mipmap)),
            None => Resource::Array(Handle(self.level(0))),
        };
        // SAFETY: the work that used the array has retired.
        unsafe { self.gpu.release(resource) };
    }
}
