//! Arrays, mipmapped arrays and channel descriptors.

use std::ffi::{c_int, c_uint};

use hip::raw::capture::check_unsafe_call;
use hip::raw::sys::{
    HIP_ARRAY_DESCRIPTOR, HIP_ARRAY3D_DESCRIPTOR, hipArray_const_t, hipArray_t,
    hipChannelFormatDesc, hipChannelFormatKind, hipExtent, hipMipmappedArray_const_t,
    hipMipmappedArray_t,
};
use hip::raw::{Array, ArrayDesc, Device, MipmappedArray, Result};

use crate::entry::{given, optional};

fn array(desc: ArrayDesc) -> Result<hipArray_t> {
    Ok(Array::new(Device::current()?, desc)?.into_handle())
}

fn mipmapped(desc: ArrayDesc, levels: c_uint) -> Result<hipMipmappedArray_t> {
    Ok(MipmappedArray::new(Device::current()?, desc.levels(levels))?.into_handle())
}

entry! {
    /// Describes a texel by the bits in each of its channels.
    fn hipCreateChannelDesc(x: c_int, y: c_int, z: c_int, w: c_int, f: hipChannelFormatKind)
    -> hipChannelFormatDesc {
        Ok(hipChannelFormatDesc { x, y, z, w, f })
    }

    /// Allocates `height` rows of `width` texels. A height of 0 makes a one-dimensional array.
    fn hipMallocArray(handle: *mut hipArray_t, desc: *const hipChannelFormatDesc, width: usize,
                      height: usize, flags: c_uint) {
        check_unsafe_call()?;
        let extent = hipExtent { width, height, depth: 0 };
        out!(handle).set(array(ArrayDesc::from_c(given(desc, "desc")?, extent, flags)?)?)
    }

    /// Allocates an array of any geometry.
    fn hipMalloc3DArray(handle: *mut hipArray_t, desc: *const hipChannelFormatDesc,
                        extent: hipExtent, flags: c_uint) {
        check_unsafe_call()?;
        out!(handle).set(array(ArrayDesc::from_c(given(desc, "desc")?, extent, flags)?)?)
    }

    /// [`hipMallocArray`], in the driver's style.
    fn hipArrayCreate(handle: *mut hipArray_t, desc: *const HIP_ARRAY_DESCRIPTOR) {
        check_unsafe_call()?;
        out!(handle).set(array(given(desc, "desc")?.try_into()?)?)
    }

    /// [`hipMalloc3DArray`], in the driver's style.
    fn hipArray3DCreate(handle: *mut hipArray_t, desc: *const HIP_ARRAY3D_DESCRIPTOR) {
        check_unsafe_call()?;
        out!(handle).set(array(given(desc, "desc")?.try_into()?)?)
    }

    /// Waits for the device, then frees an array.
    fn hipFreeArray(array: hipArray_t) {
        check_unsafe_call()?;
        Array::destroy(array)
    }

    /// Another name for [`hipFreeArray`].
    fn hipArrayDestroy(array: hipArray_t) {
        check_unsafe_call()?;
        Array::destroy(array)
    }

    /// Describes an array's texels.
    fn hipGetChannelDesc(desc: *mut hipChannelFormatDesc, array: hipArray_const_t) {
        out!(desc).set(Array::from_handle(array)?.desc().format.into())
    }

    /// Gives whichever of an array's format, extent and flags the caller asks for.
    fn hipArrayGetInfo(desc: *mut hipChannelFormatDesc, extent: *mut hipExtent, flags: *mut c_uint,
                       array: hipArray_t) {
        check_unsafe_call()?;
        let shape = *Array::from_handle(array)?.desc();
        optional(desc, shape.format.into())?;
        optional(extent, shape.extent())?;
        optional(flags, shape.flags.bits())
    }

    /// Gives an array's width, height and format.
    fn hipArrayGetDescriptor(desc: *mut HIP_ARRAY_DESCRIPTOR, array: hipArray_t) {
        check_unsafe_call()?;
        let array = Array::from_handle(array)?;
        out!(desc).set(array.desc().into())
    }

    /// Gives the description that would make such an array.
    fn hipArray3DGetDescriptor(desc: *mut HIP_ARRAY3D_DESCRIPTOR, array: hipArray_t) {
        check_unsafe_call()?;
        let array = Array::from_handle(array)?;
        out!(desc).set(array.desc().into())
    }

    /// Allocates a chain of `levels` arrays, each half the size of the last.
    fn hipMallocMipmappedArray(handle: *mut hipMipmappedArray_t, desc: *const hipChannelFormatDesc,
                               extent: hipExtent, levels: c_uint, flags: c_uint) {
        check_unsafe_call()?;
        out!(handle).set(mipmapped(ArrayDesc::from_c(given(desc, "desc")?, extent, flags)?, levels)?)
    }

    /// [`hipMallocMipmappedArray`], in the driver's style.
    fn hipMipmappedArrayCreate(handle: *mut hipMipmappedArray_t, desc: *mut HIP_ARRAY3D_DESCRIPTOR,
                               levels: c_uint) {
        check_unsafe_call()?;
        out!(handle).set(mipmapped(given(desc, "desc")?.try_into()?, levels)?)
    }

    /// Gives one level as an array, which lasts as long as the whole.
    fn hipGetMipmappedArrayLevel(handle: *mut hipArray_t, array: hipMipmappedArray_const_t,
                                 level: c_uint) {
        check_unsafe_call()?;
        out!(handle).set(MipmappedArray::level_handle(array, level)?)
    }

    /// Another name for [`hipGetMipmappedArrayLevel`].
    fn hipMipmappedArrayGetLevel(handle: *mut hipArray_t, array: hipMipmappedArray_t, level: c_uint) {
        out!(handle).set(MipmappedArray::level_handle(array, level)?)
    }

    /// Waits for the device, then frees a mipmapped array.
    fn hipFreeMipmappedArray(array: hipMipmappedArray_t) {
        check_unsafe_call()?;
        MipmappedArray::destroy(array)
    }

    /// Another name for [`hipFreeMipmappedArray`].
    fn hipMipmappedArrayDestroy(array: hipMipmappedArray_t) {
        check_unsafe_call()?;
        MipmappedArray::destroy(array)
    }
}
