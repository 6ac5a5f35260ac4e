//! Arrays, channel descriptors and texture objects.

use std::ffi::{c_int, c_uint};

use hip::raw::sys::{
    ArrayFlags, hipArray_const_t, hipArray_t, hipChannelFormatDesc, hipChannelFormatKind,
    hipResourceDesc, hipResourceViewDesc, hipTextureDesc, hipTextureObject_t,
};
use hip::raw::{Array, ArrayDesc, Device, Format, Texture};

use crate::entry::null;

entry! {
    /// Describes a texel by the bits in each of its channels.
    fn hipCreateChannelDesc(x: c_int, y: c_int, z: c_int, w: c_int, f: hipChannelFormatKind)
    -> hipChannelFormatDesc {
        Ok(hipChannelFormatDesc { x, y, z, w, f })
    }

    /// Describes an array's texels.
    fn hipGetChannelDesc(desc: *mut hipChannelFormatDesc, array: hipArray_const_t) {
        out!(desc).set(Array::from_handle(array)?.desc().format.into())
    }

    /// Allocates `height` rows of `width` texels. A height of 0 makes a one-dimensional array.
    fn hipMallocArray(array: *mut hipArray_t, desc: Option<&hipChannelFormatDesc>, width: usize,
                      height: usize, flags: c_uint) {
        let format = Format::try_from(*desc.ok_or_else(|| null("desc"))?)?;
        let shape = ArrayDesc::new(format, width, height).flags(ArrayFlags::from_bits_retain(flags));
        out!(array).set(Array::new(Device::current()?, shape)?.into_handle())
    }

    /// Waits for the device, then frees an array.
    fn hipFreeArray(array: hipArray_t) {
        Array::destroy(array)
    }

    /// Makes a texture over an array or over pitched memory.
    fn hipCreateTextureObject(texture: *mut hipTextureObject_t, resource: Option<&hipResourceDesc>,
                              sampler: Option<&hipTextureDesc>, view: Option<&hipResourceViewDesc>) {
        out!(texture).set(Texture::from_c(Device::current()?, resource, sampler, view)?.into_handle())
    }

    /// Ends a texture. Launches already queued can still sample it.
    fn hipDestroyTextureObject(texture: hipTextureObject_t) {
        Texture::destroy(texture)
    }
}
