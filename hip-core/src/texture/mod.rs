//! Arrays, and the textures and surfaces through which kernels reach them.

mod array;
mod binding;
mod description;
mod format;
mod handles;
mod mipmap;
mod object;
mod reference;
mod resource;
mod sampler;
mod shape;
mod sparse;
mod view;

pub use array::Array;
pub(crate) use binding::{forget_module, forget_symbols};
pub use description::TextureDescription;
pub use format::{Channel, Format};
pub use mipmap::MipmappedArray;
pub use object::{Surface, Texture};
pub use reference::{Bindable, TextureReference};
pub use resource::Resource;
pub use sampler::{AddressMode, Filter, Sampler};
pub use shape::{ArrayDesc, Geometry};
pub use sparse::{MipTail, TILE_BYTES, TileMapping, TileRegion, Tiling};
pub use view::{Compression, View, ViewFormat};

use crate::Device;
use crate::backend::ImageLimits;
use crate::error::{Result, fail};

/// Unbinds the device's references, and ends the handles of its textures, surfaces and arrays.
pub(crate) fn release_all(device: Device) {
    binding::release_all(device);
    handles::release_all(device);
    array::release_all(device);
}

fn limits(device: Device) -> Result<ImageLimits> {
    device.check()?;
    match device.info().images {
        Some(limits) => Ok(limits),
        None => fail!(NotSupported, "{} has no textures", device.architecture()),
    }
}
