//! Textures.

mod array;

use std::fmt;
use std::sync::Arc;

pub use array::{Array, Texel};

use crate::raw::{Channel, Filter, Format, Resource, Sampler};
use crate::trace::traced;
use crate::{AddressMode, Device, Pitched, Result, raw};

/// What a kernel samples with `tex2D`. It keeps its texels alive, and sees later copies into them.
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
    raw: raw::Texture,
    /// Declared last, so that the texels outlive the texture.
    built_from: TextureBuilder,
}

impl Texture {
    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.built_from.device
    }

    /// Its `hipTextureObject_t`, for a field of a kernel's argument.
    pub fn address(&self) -> u64 {
        self.raw.as_ptr().addr() as u64
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Texture").field(&self.built_from).finish()
    }
}

#[derive(Clone, Debug)]
enum Texels {
    Array(raw::Array),
    Pitched { memory: Arc<raw::Memory>, pitch: usize, width: usize, height: usize },
}

/// How a [`Texture`] will be sampled.
///
/// At first, coordinates count texels, the nearest texel is read as it is, and the edges extend
/// outwards. The centre of the first texel is at (0.5, 0.5).
#[derive(Clone, Debug)]
#[must_use = "`build` makes the texture"]
pub struct TextureBuilder {
    device: Device,
    texels: Texels,
    layout: (Channel, usize),
    sampler: Sampler,
}

impl<T: Texel> Array<T> {
    /// Starts a texture over it.
    pub fn texture(&self) -> TextureBuilder {
        TextureBuilder::new::<T>(self.device(), Texels::Array(self.raw.clone()))
    }
}

impl<T: Texel> Pitched<T> {
    /// Starts a texture over it.
    pub fn texture(&self) -> TextureBuilder {
        let (pitch, width, height) = (self.pitch(), self.width(), self.height());
        let texels = Texels::Pitched { memory: self.memory.clone(), pitch, width, height };
        TextureBuilder::new::<T>(self.device(), texels)
    }
}

impl TextureBuilder {
    fn new<T: Texel>(device: Device, texels: Texels) -> Self {
        Self { device, texels, layout: T::LAYOUT, sampler: Sampler::default() }
    }

    /// Blends the four nearest texels. Integers also need [`Self::normalized_values`].
    pub fn linear(mut self) -> Self {
        self.sampler.filter = Filter::Linear;
        self
    }

    /// Sets what is read outside. Wrapping and mirroring need [`Self::normalized_coordinates`].
    pub fn address(self, mode: AddressMode) -> Self {
        self.address_axes([mode; 2])
    }

    /// [`Self::address`], with a mode for x and one for y.
    pub fn address_axes(mut self, modes: [AddressMode; 2]) -> Self {
        self.sampler.address[..2].copy_from_slice(&modes);
        self
    }

    /// Makes coordinates run from 0 to 1 across the texture.
    pub fn normalized_coordinates(mut self) -> Self {
        self.sampler.normalized_coordinates = true;
        self
    }

    /// Reads integers of 8 or 16 bits as floats: from 0 to 1, or from -1 to 1 if they are signed.
    pub fn normalized_values(mut self) -> Self {
        self.sampler.normalized_values = true;
        self
    }

    /// Both [`Self::normalized_coordinates`] and [`Self::normalized_values`], as pictures want.
    pub fn normalized(self) -> Self {
        self.normalized_coordinates().normalized_values()
    }

    /// Makes the texture. Settings that a GPU would silently ignore or garble are an error.
    pub fn build(self) -> Result<Texture> {
        traced("TextureBuilder::build", &[], || {
            self.check()?;
            let resource = match self.texels {
                Texels::Array(ref array) => Resource::Array(array.clone()),
                Texels::Pitched { ref memory, pitch, width, height } => {
                    let format = Format::new(self.layout.0, self.layout.1)?;
                    Resource::Pitched { pointer: memory.as_ptr(), pitch, format, width, height }
                }
            };
            let raw = raw::Texture::new(self.device.0, &resource, &self.sampler)?;
            Ok(Texture { raw, built_from: self })
        })
    }

    fn check(&self) -> Result<()> {
        let Sampler { address, filter, normalized_coordinates, normalized_values, .. } =
            self.sampler;
        let (channel, linear) = (self.layout.0, filter == Filter::Linear);
        if matches!(channel, Channel::U32 | Channel::I32) && (linear || normalized_values) {
            fail!(InvalidValue, "32-bit integers can be neither filtered nor read as floats");
        }
        if linear && channel != Channel::F32 && !normalized_values {
            fail!(InvalidValue, "linear filtering of {channel:?} texels needs `normalized_values`");
        }
        let repeats = |mode: &&AddressMode| matches!(mode, AddressMode::Wrap | AddressMode::Mirror);
        if let Some(mode) = address.iter().find(repeats)
            && !normalized_coordinates
        {
            fail!(InvalidValue, "the address mode {mode:?} needs `normalized_coordinates`");
        }
        Ok(())
    }
}
