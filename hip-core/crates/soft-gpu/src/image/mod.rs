//! Images and samplers: gfx11's descriptors, and the texture unit that reads them.

mod descriptor;
mod format;
mod layout;
mod object;
mod sample;
#[cfg(test)]
mod tests;

pub(crate) use descriptor::MAX_EXTENT;
pub use layout::{Layout as ImageLayout, TILE_BYTES};
pub(crate) use object::{Descriptor, ImageObject, Layout};
pub(crate) use sample::sample;

/// Why a wave cannot sample an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// A texel lies at this address, which the device cannot reach.
    Unmapped(u64),
    /// The descriptors ask for this, which the texture unit does not do.
    Unsupported(&'static str),
}
