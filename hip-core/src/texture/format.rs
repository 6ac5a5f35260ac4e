//! Texel formats.

use hip_sys::{ArrayFormat, ChannelFormatKind, hipArray_Format, hipChannelFormatDesc};

use crate::error::{Result, fail};

/// The type of each channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is named after its Rust type")]
pub enum Channel {
    U8,
    U16,
    U32,
    I8,
    I16,
    I32,
    F16,
    F32,
}

impl Channel {
    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }
}

/// What one texel holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub(crate) channel: Channel,
    /// 1, 2 or 4.
    pub(crate) channels: usize,
}

impl Format {
    /// A texel of 1, 2 or 4 channels.
    pub fn new(channel: Channel, channels: usize) -> Result<Self> {
        if !matches!(channels, 1 | 2 | 4) {
            fail!(InvalidValue, "a texel has 1, 2 or 4 channels, not {channels}");
        }
        Ok(Self { channel, channels })
    }

    /// Reads a format as the driver-style API gives it.
    pub fn from_driver(format: hipArray_Format, channels: u32) -> Result<Self> {
        let channel = match format.try_into()? {
            ArrayFormat::UnsignedInt8 => Channel::U8,
            ArrayFormat::UnsignedInt16 => Channel::U16,
            ArrayFormat::UnsignedInt32 => Channel::U32,
            ArrayFormat::SignedInt8 => Channel::I8,
            ArrayFormat::SignedInt16 => Channel::I16,
            ArrayFormat::SignedInt32 => Channel::I32,
            ArrayFormat::Half => Channel::F16,
            ArrayFormat::Float => Channel::F32,
            other => fail!(InvalidValue, "there is no {other:?} channel"),
        };
        Self::new(channel, channels as usize)
    }

    /// The reverse of [`Format::from_driver`].
    pub fn to_driver(self) -> (hipArray_Format, u32) {
        let format = match self.channel {
            Channel::U8 => ArrayFormat::UnsignedInt8,
            Channel::U16 => ArrayFormat::UnsignedInt16,
            Channel::U32 => ArrayFormat::UnsignedInt32,
            Channel::I8 => ArrayFormat::SignedInt8,
            Channel::I16 => ArrayFormat::SignedInt16,
            Channel::I32 => ArrayFormat::SignedInt32,
            Channel::F16 => ArrayFormat::Half,
            Channel::F32 => ArrayFormat::Float,
        };
        (format.into(), self.channels as u32)
    }

    /// The type of each channel.
    pub const fn channel(self) -> Channel {
        self.channel
    }

    /// How many channels there are.
    pub const fn channels(self) -> usize {
        self.channels
    }

    /// The texel's size in bytes.
    pub const fn size(self) -> usize {
        self.channel.size() * self.channels
    }
}

impl TryFrom<hipChannelFormatDesc> for Format {
    type Error = crate::Error;

    fn try_from(desc: hipChannelFormatDesc) -> Result<Self> {
        let bits = [desc.x, desc.y, desc.z, desc.w];
        let channels = bits.iter().take_while(|&&width| width == desc.x).count();
        if bits[channels..].iter().any(|&width| width != 0) {
            fail!(InvalidValue, "the channels of a texel must be equally wide, not {bits:?} bits");
        }
        let channel = match (desc.f.try_into()?, desc.x) {
            (ChannelFormatKind::Unsigned, 8) => Channel::U8,
            (ChannelFormatKind::Unsigned, 16) => Channel::U16,
            (ChannelFormatKind::Unsigned, 32) => Channel::U32,
            (ChannelFormatKind::Signed, 8) => Channel::I8,
            (ChannelFormatKind::Signed, 16) => Channel::I16,
            (ChannelFormatKind::Signed, 32) => Channel::I32,
            (ChannelFormatKind::Float, 16) => Channel::F16,
            (ChannelFormatKind::Float, 32) => Channel::F32,
            (kind, width) => fail!(InvalidValue, "there is no {kind:?} channel of {width} bits"),
        };
        Self::new(channel, channels)
    }
}

impl From<Format> for hipChannelFormatDesc {
    fn from(Format { channel, channels }: Format) -> Self {
        let kind = match channel {
            Channel::U8 | Channel::U16 | Channel::U32 => ChannelFormatKind::Unsigned,
            Channel::I8 | Channel::I16 | Channel::I32 => ChannelFormatKind::Signed,
            Channel::F16 | Channel::F32 => ChannelFormatKind::Float,
        };
        let bits = |index| if index < channels { 8 * channel.size() as i32 } else { 0 };
        Self { x: bits(0), y: bits(1), z: bits(2), w: bits(3), f: kind.into() }
    }
}
