//! Texture objects.

use hip::raw::sys::{hipResourceDesc, hipResourceViewDesc, hipTextureDesc, hipTextureObject_t};
use hip::raw::{Device, Texture};

entry! {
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
