//! What a texture lies over, how it is sampled, and which of those go together.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::{Array, MipmappedArray, Texel, Texture, texel};
use crate::raw::{Channel, Filter, Format, Resource, Sampler, View, ViewFormat};
use crate::trace::traced;
use crate::{AddressMode, Buffer, Compression, Device, Pitched, Result, raw};

#[derive(Clone, Debug)]
enum Texels {
    Array(raw::Array),
    Mipmapped(raw::MipmappedArray),
    Linear { memory: Arc<raw::Memory>, len: usize },
    Pitched { memory: Arc<raw::Memory>, pitch: usize, width: usize, height: usize },
}

/// How a [`Texture`] will be sampled. `texture()` of an [`Array`], a [`MipmappedArray`], a
/// [`Pitched`] or a [`Buffer`] starts one.
///
/// At first, coordinates count texels, the nearest texel is read as it is, and the edges extend
/// outwards. The centre of the first texel is at (0.5, 0.5).
///
/// ```
/// use hip::{AddressMode, Array};
/// # let stream = hip::Device::open(0)?.stream()?;
///
/// let photo = Array::from_rows(&stream, &[[0u8, 0, 0, 255]; 4], 2)?;
/// let texture = photo.texture().linear().address(AddressMode::Mirror).normalized().build()?;
///
/// let error = photo.texture().linear().build().unwrap_err();
/// assert_eq!(error.message(), "filtering of U8 texels needs `normalized_values`");
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "`build` makes the texture"]
pub struct TextureBuilder {
    device: Device,
    texels: Texels,
    stored: Format,
    sampler: Sampler,
    view: View,
}

impl<T: Texel> Array<T> {
    /// Starts a texture over it.
    pub fn texture(&self) -> TextureBuilder {
        TextureBuilder::new::<T>(self.device(), Texels::Array(self.raw.clone()))
    }
}

impl<T: Texel> MipmappedArray<T> {
    /// Starts a texture over it. Its coordinates are normalized, because levels differ in size.
    pub fn texture(&self) -> TextureBuilder {
        let texels = Texels::Mipmapped(self.raw.clone());
        TextureBuilder::new::<T>(self.device(), texels).normalized_coordinates()
    }
}

impl<T: Texel> Pitched<T> {
    /// Starts a two-dimensional texture over it.
    pub fn texture(&self) -> TextureBuilder {
        let (pitch, width, height) = (self.pitch(), self.width(), self.height());
        let texels = Texels::Pitched { memory: self.memory.clone(), pitch, width, height };
        TextureBuilder::new::<T>(self.device(), texels)
    }
}

impl<T: Texel> Buffer<T> {
    /// Starts a texture that `tex1Dfetch` reads by index, with no filter and no address mode.
    ///
    /// ```compile_fail,E0599
    /// # let stream = hip::Device::open(0)?.stream()?;
    /// let doubles = stream.zeros::<f64>(8)?.texture();
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn texture(&self) -> TextureBuilder {
        let texels = Texels::Linear { memory: self.memory.clone(), len: self.len() };
        TextureBuilder::new::<T>(self.device(), texels)
    }
}

/// Sampling.
impl TextureBuilder {
    fn new<T: Texel>(device: Device, texels: Texels) -> Self {
        let stored = texel::format::<T>();
        Self { device, texels, stored, sampler: Sampler::default(), view: View::default() }
    }

    /// Blends the nearest texels. Integers also need [`Self::normalized_values`].
    pub fn linear(mut self) -> Self {
        self.sampler.filter = Filter::Linear;
        self
    }

    /// Sets what is read outside. Wrapping and mirroring need [`Self::normalized_coordinates`].
    pub fn address(self, mode: AddressMode) -> Self {
        self.address_axes([mode; 3])
    }

    /// [`Self::address`], with a mode for x, and then for y and z if there are that many.
    pub fn address_axes<const N: usize>(mut self, modes: [AddressMode; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a texture has 1, 2 or 3 axes") };
        self.sampler.address[..N].copy_from_slice(&modes);
        self
    }

    /// Sets what [`AddressMode::Border`] reads, which is zero at first. A texture of raw integers
    /// converts it to their type, as `as` does.
    pub fn border(mut self, colour: [f32; 4]) -> Self {
        self.sampler.border = colour;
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

    /// [`Self::normalized_values`], with colours decoded from sRGB before they are blended. It is
    /// for `[u8; 4]`, BC1, BC2, BC3 and BC7.
    pub fn srgb(mut self) -> Self {
        self.sampler.srgb = true;
        self.normalized_values()
    }
}

/// The level of detail, for a texture over a [`MipmappedArray`].
impl TextureBuilder {
    /// Blends the two nearest levels. With [`Self::linear`], that is trilinear filtering.
    pub fn blend_levels(mut self) -> Self {
        self.sampler.mip_filter = Filter::Linear;
        self
    }

    /// Adds `bias` to the level of detail.
    pub fn level_bias(mut self, bias: f32) -> Self {
        self.sampler.level_bias = bias;
        self
    }

    /// Keeps the level of detail within `range`, after the bias.
    pub fn level_clamp(mut self, range: RangeInclusive<f32>) -> Self {
        self.sampler.level_clamp = range.into_inner().into();
        self
    }

    /// Lets the device take up to `samples`, from 1 to 16, along a slanted footprint.
    pub fn anisotropy(mut self, samples: u32) -> Self {
        self.sampler.anisotropy = samples;
        self
    }
}

/// Views, for a texture over an [`Array`] or a [`MipmappedArray`].
impl TextureBuilder {
    /// Shows only these levels. Kernels count from the first of them.
    pub fn levels(mut self, levels: Range<usize>) -> Self {
        self.view.levels = Some(levels);
        self
    }

    /// Shows only these layers. Kernels count from the first of them.
    pub fn layers(mut self, layers: Range<usize>) -> Self {
        self.view.layers = Some(layers);
        self
    }

    /// Reads the bytes of each texel as a `U`, which must be of the same size.
    pub fn reinterpret<U: Texel>(mut self) -> Self {
        self.view.format = Some(ViewFormat::Plain(texel::format::<U>()));
        self
    }

    /// Reads each texel as a compressed block of 4 x 4, so that the texture is four times as wide
    /// and as high as its array. A block of BC1 or BC4 is a `[u32; 2]`, and any other a `[u32; 4]`.
    ///
    /// ```
    /// use hip::{Array, Compression};
    /// # let stream = hip::Device::open(0)?.stream()?;
    ///
    /// let red_blocks = Array::from_rows(&stream, &[[0xf800u32, 0]; 6], 3)?;
    /// let twelve_by_eight = red_blocks.texture().compressed(Compression::Bc1).linear().build()?;
    /// assert!(red_blocks.texture().compressed(Compression::Bc7).build().is_err());
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn compressed(mut self, compression: Compression) -> Self {
        self.view.format = Some(ViewFormat::Compressed(compression));
        self
    }
}

impl TextureBuilder {
    /// Makes the texture. Settings that a GPU would silently ignore or garble are an error.
    pub fn build(self) -> Result<Texture> {
        let Self { device, sampler, view, .. } = &self;
        let raw = traced("TextureBuilder::build", &[("sampler", sampler), ("view", view)], || {
            self.check_texels()?;
            self.check_levels()?;
            self.check_format()?;
            self.check_addressing()?;
            let mut sampler = *sampler;
            sampler.border = sampler.border.map(|value| self.border_channel(value));
            raw::Texture::with_view(device.0, &self.resource(), &sampler, view)
        })?;
        Ok(Texture { raw: Arc::new(raw), built_from: self })
    }

    fn read_as(&self) -> ViewFormat {
        self.view.format.unwrap_or(ViewFormat::Plain(self.stored))
    }

    /// The runtime takes the border of raw integers as their bits.
    fn border_channel(&self, value: f32) -> f32 {
        let ViewFormat::Plain(format) = self.read_as() else { return value };
        f32::from_bits(match format.channel() {
            _ if self.sampler.normalized_values => return value,
            Channel::U8 => (value as u8).into(),
            Channel::U16 => (value as u16).into(),
            Channel::U32 => value as u32,
            Channel::I8 => value as i8 as u32,
            Channel::I16 => value as i16 as u32,
            Channel::I32 => value as i32 as u32,
            _ => return value,
        })
    }

    fn resource(&self) -> Resource {
        let format = self.stored;
        match self.texels {
            Texels::Array(ref array) => Resource::Array(array.clone()),
            Texels::Mipmapped(ref mipmaps) => Resource::Mipmapped(mipmaps.clone()),
            Texels::Linear { ref memory, len } => {
                Resource::Linear { pointer: memory.as_ptr(), format, texels: len }
            }
            Texels::Pitched { ref memory, pitch, width, height } => {
                Resource::Pitched { pointer: memory.as_ptr(), pitch, format, width, height }
            }
        }
    }

    /// Refuses the settings that this kind of memory has no use for.
    fn check_texels(&self) -> Result<()> {
        let (given, first) = (&self.sampler, Sampler::default());
        let (mipmapped, array, sampled) = match self.texels {
            Texels::Linear { len: 0, .. }
            | Texels::Pitched { width: 0, .. }
            | Texels::Pitched { height: 0, .. } => {
                fail!(InvalidValue, "a texture cannot lie over memory that is empty")
            }
            Texels::Mipmapped(_) => (true, true, true),
            Texels::Array(_) => (false, true, true),
            Texels::Pitched { .. } => (false, false, true),
            Texels::Linear { .. } => (false, false, false),
        };
        let mipmaps = (mipmapped, "a `MipmappedArray`");
        let array = (array, "an `Array` or a `MipmappedArray`");
        let sampled = (sampled, "an array or a `Pitched`, because a `Buffer` is read by index");
        let compressed = matches!(self.view.format, Some(ViewFormat::Compressed(_)));
        for (setting, is_set, (is_allowed, needed)) in [
            ("linear", given.filter != first.filter, sampled),
            ("address", given.address != first.address, sampled),
            ("normalized_coordinates", given.normalized_coordinates, sampled),
            ("blend_levels", given.mip_filter != first.mip_filter, mipmaps),
            ("level_bias", given.level_bias != first.level_bias, mipmaps),
            ("level_clamp", given.level_clamp != first.level_clamp, mipmaps),
            ("anisotropy", given.anisotropy != first.anisotropy, mipmaps),
            ("levels", self.view.levels.is_some(), mipmaps),
            ("layers", self.view.layers.is_some(), array),
            ("compressed", compressed, array),
            ("reinterpret", self.view.format.is_some(), array),
        ] {
            if is_set && !is_allowed {
                fail!(InvalidValue, "`{setting}` needs a texture over {needed}");
            }
        }
        Ok(())
    }

    fn check_format(&self) -> Result<()> {
        use Compression::{Bc1, Bc2, Bc3, Bc7};
        let Sampler { filter, mip_filter, anisotropy, normalized_values, srgb, .. } = self.sampler;
        let format = match self.read_as() {
            ViewFormat::Plain(format) => format,
            ViewFormat::Compressed(blocks) if srgb && !matches!(blocks, Bc1 | Bc2 | Bc3 | Bc7) => {
                fail!(InvalidValue, "`srgb` needs BC1, BC2, BC3 or BC7, not {blocks:?}")
            }
            _ => return Ok(()),
        };
        let (channel, channels) = (format.channel(), format.channels());
        if srgb && (channel, channels) != (Channel::U8, 4) {
            fail!(InvalidValue, "`srgb` needs 4 channels of U8, not {channels} of {channel:?}");
        }
        let blends = filter == Filter::Linear || mip_filter == Filter::Linear || anisotropy > 1;
        match channel {
            Channel::F16 | Channel::F32 => {}
            Channel::U32 | Channel::I32 if blends || normalized_values => {
                fail!(InvalidValue, "32-bit integers can be neither filtered nor read as floats")
            }
            _ if blends && !normalized_values => {
                fail!(InvalidValue, "filtering of {channel:?} texels needs `normalized_values`")
            }
            _ => {}
        }
        Ok(())
    }

    fn check_addressing(&self) -> Result<()> {
        let Sampler { address, normalized_coordinates, border, .. } = self.sampler;
        let repeats = |mode: &&AddressMode| matches!(mode, AddressMode::Wrap | AddressMode::Mirror);
        if let Some(mode) = address.iter().find(repeats)
            && !normalized_coordinates
        {
            fail!(InvalidValue, "the address mode {mode:?} needs `normalized_coordinates`");
        }
        if border != [0.0; 4] && !address.contains(&AddressMode::Border) {
            fail!(InvalidValue, "the `border` {border:?} needs the address mode Border");
        }
        Ok(())
    }

    fn check_levels(&self) -> Result<()> {
        let Sampler { level_bias, level_clamp: [least, most], anisotropy, .. } = self.sampler;
        if !level_bias.is_finite() {
            fail!(InvalidValue, "`level_bias` must be finite, not {level_bias}");
        }
        if !(0.0..=most).contains(&least) {
            fail!(InvalidValue, "`level_clamp` must rise from 0 or more, not {least}..={most}");
        }
        if !(1..=16).contains(&anisotropy) {
            fail!(InvalidValue, "`anisotropy` must be from 1 to 16, not {anisotropy}");
        }
        Ok(())
    }
}
