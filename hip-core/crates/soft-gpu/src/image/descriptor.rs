//! The bits of gfx11's image and buffer descriptors. Device libraries read them too.
//!
//! What only this agent's extension can ask for goes in fields that ROCr leaves zero.

use rdna::ir::image::Dimension;
use soft_image::{ALIGNMENT, Layout};

use super::format::Format;
use super::{Error, Lanes, Texels};

/// A descriptor's field: its first bit, counted through all the words, and its width.
#[derive(Clone, Copy)]
pub(super) struct Field(pub(super) usize, pub(super) u32);

impl Field {
    #[inline(always)]
    pub(super) fn get(self, words: &[u32]) -> u64 {
        let (word, shift) = (self.0 / 32, self.0 % 32);
        let pair = u64::from(words[word]) | u64::from(words[word + 1]) << 32;
        pair >> shift & ((1 << self.1) - 1)
    }

    pub(super) fn set(self, words: &mut [u32], value: impl Into<u64>) {
        let (word, shift) = (self.0 / 32, self.0 % 32);
        let pair = (value.into() & ((1 << self.1) - 1)) << shift;
        words[word] |= pair as u32;
        words[word + 1] |= (pair >> 32) as u32;
    }
}

const BASE_ADDRESS: Field = Field(0, 40);
const FORMAT: Field = Field(32 + 20, 8);
const WIDTH: Field = Field(32 + 30, 14);
const HEIGHT: Field = Field(64 + 14, 14);
const DST_SEL: [Field; 4] = [Field(96, 3), Field(99, 3), Field(102, 3), Field(105, 3)];
const LAST_LEVEL: Field = Field(96 + 16, 4);
const TYPE: Field = Field(96 + 28, 4);
/// The pitch of a 1D or 2D image, and the slices or layers of any other, less one.
const PITCH_OR_DEPTH: Field = Field(128, 14);

/// In place of the hardware's tiling mode.
const TILED_LEVELS: Field = Field(96 + 20, 5);
/// The low and high bits of the layer pitch, in units of [`ALIGNMENT`]. Zero means one level's size.
const LAYER_PITCH: [Field; 2] = [Field(32 + 8, 12), Field(128 + 14, 18)];

const BUFFER_ADDRESS: Field = Field(0, 48);
const BUFFER_STRIDE: Field = Field(48, 14);
const BUFFER_RECORDS: Field = Field(64, 32);
/// The hardware has six bits, which leave out sRGB.
const BUFFER_FORMAT: Field = Field(96 + 12, 7);

const FIRST_TYPE: usize = 8;
/// By the type field, from [`FIRST_TYPE`].
const TYPES: [Dimension; 6] = {
    use Dimension::*;
    [D1, D2, D3, Cube, D1Layered, D2Layered]
};

/// What a component of the result may be set to: a constant, or one of the stored channels.
pub(super) mod select {
    pub(in crate::image) const ZERO: u8 = 0;
    pub(in crate::image) const ONE: u8 = 1;
    pub(in crate::image) const X: u8 = 4;
    pub(in crate::image) const Y: u8 = 5;
    pub(in crate::image) const Z: u8 = 6;
    pub(in crate::image) const W: u8 = 7;
}

/// The most texels in a row, and the most rows.
pub(crate) const MAX_EXTENT: u32 = 16384;
/// The most slices, layers or faces.
pub(crate) const MAX_SLICES: u32 = 8192;

/// What a descriptor says. A view's first level and layer are described as if they were level 0
/// and layer 0, so that the size which the device library reads is the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Image {
    pub(super) base: u64,
    pub(super) kind: Dimension,
    pub(super) format: Format,
    pub(super) swizzle: [u8; 4],
    /// Texels and rows. For a compressed format the layout counts blocks instead.
    pub(super) size: [u32; 2],
    pub(super) layout: Layout,
    /// The border's red, green and blue. Its alpha is in the sampler.
    pub(super) border: [u32; 3],
}

impl Image {
    /// `None` if the words describe no image.
    #[inline]
    pub(super) fn decode(words: &[u32; 8]) -> Result<Option<Self>, Error> {
        let get = |field: Field| field.get(words) as u32;
        let Some(index) = (get(TYPE) as usize).checked_sub(FIRST_TYPE) else { return Ok(None) };
        let kind = *TYPES.get(index).ok_or(Error::Unsupported("a multisampled image"))?;
        let format = Format::from_code(get(FORMAT))?;
        let size = [get(WIDTH) + 1, get(HEIGHT) + 1];
        let [width, height] = size.map(|size| (size >> format.block_shift()).max(1));
        let (texel, last) = (format.size(), get(PITCH_OR_DEPTH) + 1);
        let (pitch, depth) = match kind {
            Dimension::D1 | Dimension::D2 => (last * texel, 1),
            _ => ((width * texel).next_multiple_of(ALIGNMENT), last),
        };
        let layer_pitch = get(LAYER_PITCH[0]) | get(LAYER_PITCH[1]) << LAYER_PITCH[0].1;
        let mut layout = Layout {
            offset: 0,
            texel,
            size: [width, height, depth],
            volume: kind == Dimension::D3,
            levels: get(LAST_LEVEL) + 1,
            tiled_levels: get(TILED_LEVELS),
            pitch,
            layer_pitch: u64::from(layer_pitch) * u64::from(ALIGNMENT),
        };
        if layer_pitch == 0 {
            layout.layer_pitch = layout.level_bytes();
        }
        let (base, swizzle) = (BASE_ADDRESS.get(words) << 8, DST_SEL.map(|field| get(field) as u8));
        let border = [words[5], words[6], words[7]];
        Ok(Some(Self { base, kind, format, swizzle, size, layout, border }))
    }

    /// `None` if the words describe no buffer, or an empty one.
    #[inline]
    pub(super) fn decode_buffer(words: &[u32; 8]) -> Result<Option<Self>, Error> {
        let get = |field: Field| field.get(words) as u32;
        let records = get(BUFFER_RECORDS);
        if records == 0 || get(TYPE) as usize >= FIRST_TYPE {
            return Ok(None);
        }
        let format = Format::from_code(get(BUFFER_FORMAT))?;
        if get(BUFFER_STRIDE) != format.size() || format.block.is_some() {
            return Err(Error::Unsupported("a buffer whose records are not single texels"));
        }
        Ok(Some(Self {
            base: BUFFER_ADDRESS.get(words),
            kind: Dimension::Buffer,
            format,
            swizzle: DST_SEL.map(|field| get(field) as u8),
            size: [records, 1],
            layout: Layout::row(format.size(), records),
            border: [0; 3],
        }))
    }

    pub(super) fn encode(&self) -> [u32; 8] {
        let (mut words, layout) = ([0; 8], &self.layout);
        for (field, select) in DST_SEL.into_iter().zip(self.swizzle) {
            field.set(&mut words, select);
        }
        let Some(index) = TYPES.iter().position(|&kind| kind == self.kind) else {
            BUFFER_ADDRESS.set(&mut words, self.base);
            BUFFER_STRIDE.set(&mut words, layout.texel);
            // ROCr gives bytes here, although the hardware counts records.
            BUFFER_RECORDS.set(&mut words, self.size[0].saturating_mul(layout.texel));
            BUFFER_FORMAT.set(&mut words, self.format.code().unwrap_or(0));
            return words;
        };
        BASE_ADDRESS.set(&mut words, self.base >> 8);
        FORMAT.set(&mut words, self.format.code().unwrap_or(0));
        WIDTH.set(&mut words, self.size[0] - 1);
        HEIGHT.set(&mut words, self.size[1] - 1);
        LAST_LEVEL.set(&mut words, layout.levels - 1);
        TILED_LEVELS.set(&mut words, layout.tiled_levels);
        TYPE.set(&mut words, (FIRST_TYPE + index) as u32);
        let is_flat = matches!(self.kind, Dimension::D1 | Dimension::D2);
        let last = if is_flat { layout.pitch / layout.texel } else { layout.size[2] };
        PITCH_OR_DEPTH.set(&mut words, last - 1);
        if !is_flat && !layout.volume && layout.layer_pitch != layout.level_bytes() {
            let units = layout.layer_pitch / u64::from(ALIGNMENT);
            LAYER_PITCH[0].set(&mut words, units);
            LAYER_PITCH[1].set(&mut words, units >> LAYER_PITCH[0].1);
        }
        words[5..].copy_from_slice(&self.border);
        words
    }

    /// The texels, rows and slices or layers of a level.
    #[inline(always)]
    pub(super) fn size_at(&self, level: u32) -> [u32; 3] {
        let shrink = |size: u32| (size >> level).max(1);
        let depth = self.layout.size[2];
        let depth = if self.layout.volume { shrink(depth) } else { depth };
        [shrink(self.size[0]), shrink(self.size[1]), depth]
    }

    /// The stored channel that a component of the result shows, or else its constant.
    #[inline(always)]
    pub(super) fn source(&self, component: usize) -> Result<usize, u32> {
        let select = self.swizzle[component];
        match usize::from(select.wrapping_sub(select::X)) {
            channel if channel < self.format.channels() => Ok(channel),
            _ if select != select::ONE => Err(0),
            _ => Err(if self.format.is_integer() { 1 } else { 1f32.to_bits() }),
        }
    }

    /// Turns expanded or filtered channels into the components of a result.
    #[inline(always)]
    pub(super) fn components(&self, channels: &Texels) -> Texels {
        let mut out = [[0; _]; 4];
        for (component, out) in out.iter_mut().enumerate() {
            match self.source(component) {
                Ok(channel) => {
                    *out = channels[channel];
                    self.format.normalize(channel, out);
                }
                Err(constant) => out.fill(constant),
            }
        }
        out
    }

    /// The words of the texels that read back as `components`, as nearly as the format allows.
    #[inline(always)]
    pub(super) fn pack(&self, components: &[Lanes<u32>]) -> Texels {
        let mut words = [[0; _]; 4];
        for channel in 0..self.format.channels() {
            if let Some(component) = (0..4).find(|&index| self.source(index) == Ok(channel)) {
                self.format.pack(channel, &components[component], &mut words);
            }
        }
        words
    }
}
