//! A CUDA texture object inside AMD's image and sampler descriptors.
//!
//! Descriptors reach a sample by value, so they must carry the handle. AMD's device library reads
//! some of their fields itself, and those keep their gfx11 places.

/// The word that holds the handle, in place of the image's address.
pub(crate) const HANDLE: usize = 0;
/// The first of two words that hold, as `f32`s, how many texels a coordinate of 1 spans on each axis.
pub(crate) const UNITS: usize = 6;
/// The word in which the device library finds the width.
const WIDTH: usize = 10;
/// The sampler's first word.
const SAMPLER: usize = 12;

/// The words that a `hipTextureObject_t` points to, for the CUDA texture object `handle`.
pub fn texture_descriptor(handle: u32, size: [u32; 2], normalized_coordinates: bool) -> [u32; 16] {
    let [last_x, last_y] = size.map(|texels| texels - 1);
    let units = size.map(|texels| if normalized_coordinates { texels as f32 } else { 1.0 });
    let mut words = [0; 16];
    words[HANDLE] = handle;
    words[1] = last_x << 30;
    words[2] = last_x >> 2 & 0xfff | (last_y & 0x3fff) << 14;
    words[UNITS..UNITS + 2].copy_from_slice(&units.map(f32::to_bits));
    words[WIDTH] = size[0];
    words[SAMPLER] = u32::from(!normalized_coordinates) << 15;
    // For point sampling, the library moves coordinates onto a texel's very edge, from which only
    // AMD's rounding is sure to pick that texel. Told that the filter is linear, it leaves them.
    words[SAMPLER + 2] = 1 << 20;
    words
}
