//! The driver's types for sparse arrays.

use core::ffi::{c_uint, c_void};

use super::{CUdevice_attribute, CUresourcetype};
use crate::hipArrayMapInfo_subresource;

pub const CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED: CUdevice_attribute = 112;
pub const CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_SPARSE_LEVEL: c_uint = 0;
pub const CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_MIPTAIL: c_uint = 1;
pub const CU_MEM_OPERATION_TYPE_MAP: c_uint = 1;
pub const CU_MEM_OPERATION_TYPE_UNMAP: c_uint = 2;
pub const CU_MEM_HANDLE_TYPE_GENERIC: c_uint = 0;

/// Ours copies its layout and its flag.
pub type CUDA_ARRAY_SPARSE_PROPERTIES = crate::hipExtArraySparseProperties;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CUarrayMapInfo {
    pub resourceType: CUresourcetype,
    /// A `CUarray` or a `CUmipmappedArray`.
    pub resource: *mut c_void,
    pub subresourceType: c_uint,
    /// HIP's has the same layout.
    pub subresource: hipArrayMapInfo_subresource,
    pub memOperationType: c_uint,
    pub memHandleType: c_uint,
    pub memHandle: u64,
    pub offset: u64,
    pub deviceBitMask: c_uint,
    pub flags: c_uint,
    pub reserved: [c_uint; 2],
}
layout! { struct CUarrayMapInfo: size 96, align 8;
    resourceType @ 0, resource @ 8, subresourceType @ 16, subresource @ 24, memOperationType @ 56,
    memHandleType @ 60, memHandle @ 64, offset @ 72, deviceBitMask @ 80, flags @ 84, reserved @ 88,
}
