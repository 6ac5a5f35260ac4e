//! CUDA's texture and surface objects inside AMD's image and sampler descriptors.
//!
//! Descriptors reach an image operation by value, so they must carry the handle. AMD's device
//! library reads some of their fields itself, and those keep their gfx11 places.

/// Some bits of one word of an object.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) word: usize,
    pub(crate) shift: u32,
    pub(crate) bits: u32,
}

impl Field {
    const fn new(word: usize, shift: u32, bits: u32) -> Self {
        Self { word, shift, bits }
    }

    const fn whole(word: usize) -> Self {
        Self::new(word, 0, 32)
    }

    const fn flag(word: usize, shift: u32) -> Self {
        Self::new(word, shift, 1)
    }
}

/// The sampler's first word.
pub(crate) const SAMPLER: usize = 12;

// What the device library reads.
/// The width and the height, less one. Only the height is in AMD's place.
pub(crate) const LAST: [Field; 2] = [Field::new(2, 0, 14), Field::new(2, 14, 14)];
const LAST_LEVEL: Field = Field::new(3, 16, 4);
const LAST_SLICE: Field = Field::new(4, 0, 13);
const CHANNEL_TYPE: Field = Field::whole(8);
const CHANNEL_ORDER: Field = Field::whole(9);
const WIDTH: Field = Field::whole(10);
pub(crate) const UNNORMALIZED: Field = Field::flag(SAMPLER, 15);
/// For point sampling, the library moves coordinates onto a texel's very edge, from which only
/// AMD's rounding is sure to pick that texel. Told that the filter is linear, it leaves them.
/// Nothing else is kept in this word.
pub(crate) const LEAVE_COORDINATES: Field = Field::flag(SAMPLER + 2, 20);

// What translated code reads.
pub(crate) const HANDLE: Field = Field::whole(0);
pub(crate) const FIRST: Field = Field::whole(1);
pub(crate) const IS_VOLUME: Field = Field::flag(3, 0);
/// A volume of one slice, which 2D samples reach too.
pub(crate) const IS_SLICE: Field = Field::flag(3, 1);
pub(crate) const DEPTH: Field = Field::new(4, 16, 16);

// Of a surface.
pub(crate) const LOG2_TEXEL_BYTES: Field = Field::new(3, 2, 3);
pub(crate) const CHANNEL_BITS: Field = Field::new(3, 5, 6);
pub(crate) const IS_SIGNED: Field = Field::flag(3, 11);
pub(crate) const IS_HALF: Field = Field::flag(3, 12);

// Of [`Rows`].
pub(crate) const IS_ROWS: Field = Field::flag(3, 13);
pub(crate) const IS_LINEAR: Field = Field::flag(3, 14);
pub(crate) const EDGES: [Field; 2] = [Field::new(3, 20, 2), Field::new(3, 22, 2)];
pub(crate) const PITCH: Field = Field::whole(5);
pub(crate) const BORDER: [Field; 4] =
    [Field::whole(6), Field::whole(7), Field::whole(SAMPLER + 1), Field::whole(SAMPLER + 3)];

/// What a coordinate outside [`Rows`] reads.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are those of HIP's address modes")]
pub enum Edge {
    Wrap,
    Mirror,
    Clamp,
    Border,
}

/// Rows at an address that the texture units can't start from. Translated code fetches their texels
/// from a buffer, and does the sampler's work itself.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The index in the buffer of the first texel.
    pub first: u32,
    /// Texels from row to row.
    pub pitch: u32,
    /// The address mode of each axis.
    pub edges: [Edge; 2],
    /// Whether the filter is linear.
    pub is_linear: bool,
    /// The bits that a sample of the border gives.
    pub border: [u32; 4],
}

/// What the channels of a surface hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Numbers {
    Unsigned,
    Signed,
    Float,
}

/// What kind of object a handle names.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A texture of the sampler's own. A 1D one is a single row, and a cubemap has layers.
    Sampled,
    /// A texture over linear memory, which starts before the texels.
    Buffer {
        /// The index of the first texel.
        first: u32,
    },
    /// The same, as a 2D texture.
    Rows(Rows),
    /// A surface.
    Surface {
        /// What a channel holds.
        numbers: Numbers,
        /// The size of a channel: 1, 2 or 4.
        bytes: u32,
        /// 1, 2 or 4.
        channels: u32,
    },
}

/// A CUDA texture or surface object, and what kernels must know about it.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    /// The driver's handle.
    pub handle: u32,
    /// What it names.
    pub kind: Kind,
    /// Texels, rows, and slices or layers in the first level; each at least 1.
    pub size: [u32; 3],
    /// At least 1.
    pub levels: u32,
    /// Whether it is 3D.
    pub is_volume: bool,
    /// Whether coordinates run from 0 to 1.
    pub normalized_coordinates: bool,
}

impl Object {
    /// Whether kernels that sample it need [`with_detours`](crate::Interface::with_detours).
    pub fn needs_detours(&self) -> bool {
        matches!(self.kind, Kind::Rows(_)) || self.is_slice()
    }

    fn is_slice(&self) -> bool {
        matches!(self.kind, Kind::Sampled) && self.is_volume && self.size[2] == 1
    }

    /// What a `hipTextureObject_t` or a `hipSurfaceObject_t` points to.
    pub fn words(&self) -> [u32; 16] {
        let mut words = [0; 16];
        let mut put = |field: Field, value: u32| {
            words[field.word] |= (value & u32::MAX >> (32 - field.bits)) << field.shift;
        };
        let [width, height, depth] = self.size;
        put(HANDLE, self.handle);
        put(WIDTH, width);
        put(LAST[0], width - 1);
        put(LAST[1], height - 1);
        put(LAST_SLICE, depth - 1);
        put(DEPTH, depth);
        put(LAST_LEVEL, self.levels - 1);
        put(IS_VOLUME, self.is_volume.into());
        put(IS_SLICE, self.is_slice().into());
        put(UNNORMALIZED, (!self.normalized_coordinates).into());
        put(LEAVE_COORDINATES, 1);
        match self.kind {
            Kind::Sampled => {}
            Kind::Buffer { first } => put(FIRST, first),
            Kind::Rows(rows) => {
                put(IS_ROWS, 1);
                put(FIRST, rows.first);
                put(PITCH, rows.pitch);
                put(IS_LINEAR, rows.is_linear.into());
                EDGES.into_iter().zip(rows.edges).for_each(|(field, edge)| put(field, edge as u32));
                BORDER.into_iter().zip(rows.border).for_each(|(field, bits)| put(field, bits));
            }
            Kind::Surface { numbers, bytes, channels } => {
                put(LOG2_TEXEL_BYTES, (bytes * channels).ilog2());
                put(CHANNEL_BITS, 8 * bytes);
                put(IS_SIGNED, (numbers == Numbers::Signed).into());
                put(IS_HALF, (numbers == Numbers::Float && bytes == 2).into());
                // HSA's numbers, from which HIP's headers find the size of a texel.
                let one_byte = match numbers {
                    Numbers::Signed => 8,
                    Numbers::Unsigned => 11,
                    Numbers::Float => 13,
                };
                put(CHANNEL_TYPE, one_byte + bytes.ilog2());
                put(CHANNEL_ORDER, [1, 3, 8][channels.ilog2() as usize]);
            }
        }
        words
    }
}
