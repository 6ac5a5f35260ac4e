//! Sparse arrays.

use std::ffi::c_uint;

use hip::raw::sys::{
    hipArray_t, hipArrayMapInfo, hipExtArraySparseProperties, hipMipmappedArray_t, hipStream_t,
};
use hip::raw::{Stream, TileMapping, Tiling};

entry! {
    /// Maps and unmaps tiles of sparse arrays, in stream order.
    fn hipMemMapArrayAsync(list: *mut hipArrayMapInfo, count: c_uint, stream: hipStream_t) {
        let stream = Stream::from_handle(stream)?;
        stream.map_tiles(&TileMapping::from_c(stream.device(), list, count as usize)?)
    }

    /// Says how a sparse array is cut into tiles.
    fn hipExtArrayGetSparseProperties(properties: *mut hipExtArraySparseProperties,
                                      array: hipArray_t) {
        out!(properties).set(Tiling::of_array(array)?)
    }

    /// Says how a sparse mipmapped array is cut into tiles.
    fn hipExtMipmappedArrayGetSparseProperties(properties: *mut hipExtArraySparseProperties,
                                               array: hipMipmappedArray_t) {
        out!(properties).set(Tiling::of_mipmapped_array(array)?)
    }
}
