//! Arrays, and the texels that they hold.

use std::marker::PhantomData;

use bytemuck::Pod;
use half::f16;

use crate::memory::{Locate, Place, Shape, Storage, height};
use crate::raw::{ArrayDesc, Channel, Format};
use crate::trace::traced;
use crate::{Device, Result, Stream, raw};

/// What a texture can hold: one channel, or an array of 2 or 4, of `f32` or of an integer of up to
/// 32 bits.
///
/// No GPU has texels of three channels:
///
/// ```compile_fail,E0277
/// # let stream = hip::Device::open(0)?.stream()?;
/// let rgb = hip::Array::<[u8; 3]>::zeros(&stream, 4, 4)?;
/// # Ok::<(), hip::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a texel",
    note = "a texel is 1, 2 or 4 channels of `f32` or of an integer of up to 32 bits"
)]
pub trait Texel: Pod + Channels {}

/// The private half of [`Texel`].
pub trait Channels {
    /// The type of each channel, and how many there are.
    const LAYOUT: (Channel, usize);
}

macro_rules! texels {
    ($($scalar:ty: $channel:ident),*) => {$(
        texels!(@one $channel, $scalar => 1, [$scalar; 2] => 2, [$scalar; 4] => 4);
    )*};
    (@one $channel:ident, $($texel:ty => $count:literal),*) => {$(
        impl Texel for $texel {}

        impl Channels for $texel {
            const LAYOUT: (Channel, usize) = (Channel::$channel, $count);
        }
    )*};
}

texels!(u8: U8, u16: U16, u32: U32, i8: I8, i16: I16, i32: I32, f16: F16, f32: F32);

/// Rows of texels in a layout of the device's choosing. Kernels read it through a
/// [`Texture`](crate::Texture), and copies and fills change it.
#[derive(Debug)]
pub struct Array<T: Texel> {
    pub(super) raw: raw::Array,
    texel: PhantomData<fn() -> T>,
}

impl<T: Texel> Array<T> {
    /// Allocates `height` rows of `width` texels, which `stream`'s later work sees as zeros.
    pub fn zeros(stream: &Stream, width: usize, height: usize) -> Result<Self> {
        let mut array = Self::allocate(stream.device(), width, height)?;
        stream.fill(&mut array, T::zeroed())?;
        Ok(array)
    }

    /// Allocates rows of `width`, which `stream`'s later work sees as a copy of `texels`.
    pub fn from_rows(stream: &Stream, texels: &[T], width: usize) -> Result<Self> {
        let mut array = Self::allocate(stream.device(), width, height(texels.len(), width)?)?;
        stream.copy(&mut array, texels)?;
        Ok(array)
    }

    fn allocate(device: Device, width: usize, height: usize) -> Result<Self> {
        traced(
            "Array::allocate",
            &[("device", &device), ("width", &width), ("height", &height)],
            || {
                // To the runtime, a height of 0 means one dimension.
                if height == 0 {
                    fail!(InvalidValue, "an array of {width} by 0 is empty");
                }
                let desc = ArrayDesc::new(Format::new(T::LAYOUT.0, T::LAYOUT.1)?, width, height);
                Ok(Self { raw: raw::Array::new(device.0, desc)?, texel: PhantomData })
            },
        )
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        Device(self.raw.device())
    }

    /// Texels in a row.
    pub fn width(&self) -> usize {
        self.raw.desc().width
    }

    /// Rows.
    pub fn height(&self) -> usize {
        self.raw.desc().height
    }
}

impl<T: Texel> Locate<T> for Array<T> {
    fn place(&self) -> Place<'_> {
        let shape = Shape::Rows([self.width(), self.height()]);
        Place { storage: Storage::Array(&self.raw), shape }
    }
}
