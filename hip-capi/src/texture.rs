//! Texture and surface objects.

use hip::raw::capture::check_none_strict;
use hip::raw::sys::{
    HIP_RESOURCE_DESC, HIP_RESOURCE_VIEW_DESC, HIP_TEXTURE_DESC, hipResourceDesc,
    hipResourceViewDesc, hipSurfaceObject_t, hipTextureDesc, hipTextureObject_t,
};
use hip::raw::{Code, Device, Error, Surface, Texture, TextureDescription};

use crate::entry::{Out, given};
use crate::release::since_hip_7;

entry! {
    /// Makes a texture over an array, a mipmapped array, or linear or pitched memory.
    fn hipCreateTextureObject(texture: *mut hipTextureObject_t, resource: Option<&hipResourceDesc>,
                              sampler: Option<&hipTextureDesc>, view: Option<&hipResourceViewDesc>) {
        let null = || Error::new(Code::InvalidChannelDescriptor, "`texture` is a null pointer");
        let texture = Out::new(texture).ok_or_else(null)?;
        let description = TextureDescription::new(resource, sampler, view)?;
        texture.set(Texture::create(Device::current()?, &description)?)
    }

    /// Ends a texture. Launches already queued can still sample it.
    fn hipDestroyTextureObject(texture: hipTextureObject_t) {
        Texture::destroy(texture)
    }

    /// Gives the resource that a texture was made with.
    fn hipGetTextureObjectResourceDesc(resource: *mut hipResourceDesc, texture: hipTextureObject_t) {
        out!(resource).set(Texture::description(texture)?.resource)
    }

    /// Gives the view that a texture was made with, or zeros.
    fn hipGetTextureObjectResourceViewDesc(view: *mut hipResourceViewDesc,
                                           texture: hipTextureObject_t) {
        out!(view).set(Texture::description(texture)?.view.unwrap_or_default())
    }

    /// Gives the sampler that a texture was made with.
    fn hipGetTextureObjectTextureDesc(sampler: *mut hipTextureDesc, texture: hipTextureObject_t) {
        out!(sampler).set(Texture::description(texture)?.sampler)
    }

    /// [`hipCreateTextureObject`], in the driver's style.
    fn hipTexObjectCreate(texture: *mut hipTextureObject_t, resource: *const HIP_RESOURCE_DESC,
                          sampler: *const HIP_TEXTURE_DESC, view: Option<&HIP_RESOURCE_VIEW_DESC>) {
        let texture = out!(texture);
        let (resource, sampler) = (given(resource, "resource")?, given(sampler, "sampler")?);
        let description = TextureDescription::from_driver(&resource, &sampler, view)?;
        texture.set(Texture::create(Device::current()?, &description)?)
    }

    /// [`hipDestroyTextureObject`].
    fn hipTexObjectDestroy(texture: hipTextureObject_t) {
        Texture::destroy(texture)
    }

    /// [`hipGetTextureObjectResourceDesc`], in the driver's style.
    fn hipTexObjectGetResourceDesc(resource: *mut HIP_RESOURCE_DESC, texture: hipTextureObject_t) {
        out!(resource).set(Texture::description(texture)?.driver_resource()?)
    }

    /// [`hipGetTextureObjectResourceViewDesc`], in the driver's style.
    fn hipTexObjectGetResourceViewDesc(view: *mut HIP_RESOURCE_VIEW_DESC,
                                       texture: hipTextureObject_t) {
        out!(view).set(Texture::description(texture)?.driver_view())
    }

    /// [`hipGetTextureObjectTextureDesc`], in the driver's style.
    fn hipTexObjectGetTextureDesc(sampler: *mut HIP_TEXTURE_DESC, texture: hipTextureObject_t) {
        out!(sampler).set(Texture::description(texture)?.driver_sampler())
    }

    /// Makes a surface over an array.
    fn hipCreateSurfaceObject(surface: *mut hipSurfaceObject_t, resource: *const hipResourceDesc) {
        since_hip_7(check_none_strict)?;
        out!(surface).set(Surface::create(Device::current()?, &given(resource, "resource")?)?)
    }

    /// Ends a surface. Launches already queued can still use it.
    fn hipDestroySurfaceObject(surface: hipSurfaceObject_t) {
        if !surface.is_null() {
            since_hip_7(check_none_strict)?;
        }
        Surface::destroy(surface)
    }
}
