//! What a back end makes texture and surface objects from.

use std::ops::Range;

use super::Array;
use crate::texture::{ArrayDesc, Format, ViewFormat};

/// What a texture samples. Addresses and pitches are multiples of
/// [`super::ImageLimits::ALIGNMENT`].
#[derive(Clone, Copy)]
pub(crate) enum Texels<'a> {
    /// A part of an array. `desc` is what the array was made from, with all of its levels.
    Array { array: &'a dyn Array, desc: &'a ArrayDesc, view: &'a Window },
    /// `texels` texels in a row, which kernels fetch by index.
    Linear { address: usize, format: Format, texels: usize },
    /// `height` rows of `width` texels.
    Pitched { address: usize, pitch: usize, format: Format, width: usize, height: usize },
}

/// The part of an array that a texture sees. It has the array's geometry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    /// Its texels, or its blocks of 4 by 4, are as large as the array's texels.
    pub(crate) format: ViewFormat,
    /// The first of these is a kernel's level 0.
    pub(crate) levels: Range<usize>,
    /// The first of these is a kernel's layer 0. A layer of cubes is a whole cube, and an array
    /// without layers has `0..1`.
    pub(crate) layers: Range<usize>,
}

/// A texture or surface object. It is dropped before its array.
pub(crate) trait Texture: Send + Sync {
    /// What a kernel takes as its `hipTextureObject_t` or `hipSurfaceObject_t`: device-readable
    /// memory with the image descriptor at 0, and a texture's sampler at [`SAMPLER_OFFSET`].
    fn address(&self) -> usize;
}

/// Where a texture object holds its sampler descriptor.
pub(crate) const SAMPLER_OFFSET: usize = 0x30;
