//! Arrays, textures and surfaces.

mod array;
mod builder;
mod geometry;
mod sparse;
mod surface;
mod texel;

use std::fmt;
use std::sync::Arc;

pub use array::{Array, MipmappedArray};
pub use builder::TextureBuilder;
pub use geometry::Geometry;
pub use sparse::{TilePool, Tiles};
pub use surface::Surface;
pub use texel::Texel;

use crate::graph::{Keep, Owner};
use crate::{Device, raw};

/// What a kernel samples with `tex2D` and its kin. It keeps its texels alive, and sees later
/// copies into them.
///
/// ```
/// use hip::{Array, Grid};
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let module = stream.device().load(include_bytes!("../../kernels/samples.hipfb"))?;
///
/// let ramp = Array::from_rows(&stream, &[10.0f32, 20.0], 2)?;
/// let texture = ramp.texture().linear().build()?;
///
/// // out[i] = tex2D<float4>(texture, points[i].x, points[i].y);
/// let sample = module.kernel("sample")?;
/// let between_both_texels = stream.upload(&[[1.0f32, 0.5]])?;
/// let mut out = stream.zeros::<[f32; 4]>(1)?;
/// // SAFETY: the one thread reads one point and writes one result.
/// unsafe { stream.launch(&sample, Grid::new(1, 1), (&texture, &between_both_texels, &mut out))? };
/// assert_eq!(stream.download(&out)?[0][0], 15.0);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct Texture {
    raw: Arc<raw::Texture>,
    /// Declared last, so that the texels outlive the texture.
    built_from: TextureBuilder,
}

impl Texture {
    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device(self.raw.device())
    }

    /// Its `hipTextureObject_t`, for a field of a kernel's argument.
    pub fn address(&self) -> u64 {
        self.raw.as_ptr().addr() as u64
    }
}

impl Keep for Texture {
    fn keep(&self) -> Owner {
        Box::new((self.raw.clone(), self.built_from.clone()))
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Texture").field(&self.built_from).finish()
    }
}
