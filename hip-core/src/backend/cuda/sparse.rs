//! Sparse arrays, which the driver lays out and maps.

use std::ptr;

use hip_sys::cuda::*;
use hip_sys::{
    hipArrayMapInfo_subresource_miptail, hipArrayMapInfo_subresource_sparseLevel,
    hipExtArraySparsePropertiesSingleMipTail,
};

use super::array::CudaArray;
use super::driver::Gpu;
use super::mapper::CudaPhysical;
use super::queue::CudaQueue;
use crate::backend::downcast;
use crate::{Array, Geometry, MipTail, Result, TileMapping, TileRegion, Tiling};

/// The most entries in one call, which bounds the search for overlaps.
const BATCH: usize = 256;

pub(super) fn tiling(gpu: &Gpu, array: &CudaArray) -> Result<Tiling> {
    let mut found = CUDA_ARRAY_SPARSE_PROPERTIES::default();
    // SAFETY: the array is alive, and each call writes one struct.
    unsafe {
        match array.mipmapped() {
            Some(mipmap) => call!(gpu, cuMipmappedArrayGetSparseProperties(&mut found, mipmap)),
            None => call!(gpu, cuArrayGetSparseProperties(&mut found, array.level(0))),
        }
    }?;
    let (tile, bytes) = (found.tileExtent, found.miptailSize as usize);
    let single = found.flags & hipExtArraySparsePropertiesSingleMipTail != 0;
    let tail = MipTail { first_level: found.miptailFirstLevel, bytes, single };
    let tile = [tile.width, tile.height, tile.depth].map(|texels| texels as usize);
    Ok(Tiling { tile, tail: (bytes != 0).then_some(tail) })
}

/// Within the device, the driver copies a sparse array as if it were dense. So it puts texels in the
/// wrong place wherever tiles pad a row, a slice or a layer. Its copies with the host are right.
pub(super) fn is_laid_out_as_dense(level: &Array, tiling: &Tiling) -> bool {
    let (size, whole) = (level.desc().size(), level.storage_desc());
    (0..3).all(|axis| size[axis].is_multiple_of(tiling.tile[axis]))
        && (whole.levels == 1 || whole.geometry() != Geometry::Layered2d)
}

/// Whether two mappings can share a list. The driver does not keep a list's order, and may lose an
/// unmap that is mixed with maps. So both must be maps, of boxes with no tile in common.
fn can_share_a_list(a: &TileMapping, b: &TileMapping) -> bool {
    let place = |mapping: &TileMapping| match mapping.region {
        TileRegion::Box { layer, offset, extent } if mapping.memory.is_some() => {
            let array = ptr::from_ref(mapping.array.driver()).addr();
            Some(((array, mapping.array.level(), layer), offset, extent))
        }
        _ => None,
    };
    place(a).zip(place(b)).is_some_and(|((part_a, at_a, size_a), (part_b, at_b, size_b))| {
        let apart = |i: usize| at_a[i] >= at_b[i] + size_b[i] || at_b[i] >= at_a[i] + size_a[i];
        part_a != part_b || (0..3).any(apart)
    })
}

fn entry(gpu: &Gpu, mapping: &TileMapping) -> CUarrayMapInfo {
    let mut entry = CUarrayMapInfo {
        memOperationType: CU_MEM_OPERATION_TYPE_UNMAP,
        memHandleType: CU_MEM_HANDLE_TYPE_GENERIC,
        deviceBitMask: 1 << gpu.device,
        ..Default::default()
    };
    let array = downcast::<CudaArray>(mapping.array.driver());
    (entry.resourceType, entry.resource) = match array.mipmapped() {
        Some(mipmap) => (CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, mipmap.cast()),
        None => (CU_RESOURCE_TYPE_ARRAY, array.level(0).cast()),
    };
    match mapping.region {
        TileRegion::Box { layer, offset, extent } => {
            entry.subresourceType = CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_SPARSE_LEVEL;
            entry.subresource.sparseLevel = hipArrayMapInfo_subresource_sparseLevel {
                level: mapping.array.level(),
                layer: layer as u32,
                offsetX: offset[0] as u32,
                offsetY: offset[1] as u32,
                offsetZ: offset[2] as u32,
                extentWidth: extent[0] as u32,
                extentHeight: extent[1] as u32,
                extentDepth: extent[2] as u32,
            };
        }
        TileRegion::Tail { layer, offset, size } => {
            let (layer, offset, size) = (layer as u32, offset as u64, size as u64);
            entry.subresourceType = CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_MIPTAIL;
            entry.subresource.miptail = hipArrayMapInfo_subresource_miptail { layer, offset, size };
        }
    }
    if let Some((pool, offset)) = &mapping.memory {
        entry.memOperationType = CU_MEM_OPERATION_TYPE_MAP;
        (entry.memHandle, entry.offset) =
            (downcast::<CudaPhysical>(pool.driver()).handle, *offset as u64);
    }
    entry
}

impl CudaQueue {
    /// # Safety
    /// The mappings obey the seam's contract.
    pub(super) unsafe fn map_tiles(&self, mut list: &[TileMapping]) -> Result<()> {
        while !list.is_empty() {
            let ends = |&i: &usize| !list[..i].iter().all(|each| can_share_a_list(each, &list[i]));
            let most = list.len().min(BATCH);
            let (batch, rest) = list.split_at((1..most).find(ends).unwrap_or(most));
            let mut entries: Vec<_> = batch.iter().map(|each| entry(self.gpu, each)).collect();
            let (first, count) = (entries.as_mut_ptr(), entries.len() as u32);
            // SAFETY: the arrays and the pools are alive, and the driver reads the list at once.
            unsafe { call!(self.gpu, cuMemMapArrayAsync(first, count, self.stream.0)) }?;
            list = rest;
        }
        Ok(())
    }
}
