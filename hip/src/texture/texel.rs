//! The types that a texel can have.

use bytemuck::Pod;
use half::f16;

use crate::raw::{Channel, Format};

/// What a texture can hold: one channel, or an array of 2 or 4, of `f32`, of
/// [`f16`](crate::f16), or of an integer of up to 32 bits.
///
/// No GPU has texels of three channels:
///
/// ```compile_fail,E0277
/// # let stream = hip::Device::open(0)?.stream()?;
/// let rgb = hip::Array::<[u8; 3]>::zeros(&stream, [4, 4])?;
/// # Ok::<(), hip::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a texel",
    note = "a texel is 1, 2 or 4 channels of `f32`, `f16` or an integer of up to 32 bits"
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

pub(super) fn format<T: Texel>() -> Format {
    Format::new(T::LAYOUT.0, T::LAYOUT.1).expect("every texel has 1, 2 or 4 channels")
}
