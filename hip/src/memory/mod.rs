//! Typed memory of each kind, and the one description of it that copies, fills and launches use.

mod buffer;
mod copy;
mod growable;
mod managed;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pinned;
mod pitched;
mod pool;
mod users;
mod view;
mod volume;

use std::any::type_name;
use std::ffi::c_void;
use std::fmt;
use std::ops::{Bound, Range, RangeBounds};

pub use buffer::Buffer;
use bytemuck::Pod;
pub use growable::Growable;
pub use managed::{Advice, Location, Managed};
pub use pinned::Pinned;
pub use pitched::Pitched;
pub use pool::{Pool, PoolUsage, Pooled};
pub(crate) use users::{Users, WeakUsers};
pub use view::{View, ViewMut};
pub use volume::Volume;

use crate::{Array, Device, Global, Imported, Result, Stream, Texel, raw};

/// Elements of type `T` that [`Stream::copy`] can read.
///
/// It is implemented for [`Buffer`], [`Growable`], [`Pooled`], [`Pitched`], [`Volume`], [`Array`],
/// [`Global`], [`Pinned`] and [`Managed`], for a [`View`] or a [`ViewMut`] of
/// one, and for slices, arrays and vectors.
#[diagnostic::on_unimplemented(message = "`{Self}` is not memory that holds `{T}`")]
pub trait Memory<T: Pod>: Locate<T> {}

#[diagnostic::do_not_recommend]
impl<T: Pod, M: Locate<T> + ?Sized> Memory<T> for M {}

/// [`Memory`] that a copy or a fill may write: every kind but a [`View`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not memory that holds `{T}` and can be written",
    note = "a `View` is read-only; `slice_mut` gives a `ViewMut`"
)]
pub trait MemoryMut<T: Pod>: Memory<T> + Writable {}

#[diagnostic::do_not_recommend]
impl<T: Pod, M: Memory<T> + Writable + ?Sized> MemoryMut<T> for M {}

/// The private half of [`MemoryMut`]: while it is borrowed exclusively, the host holds no slice of
/// its elements.
pub trait Writable {}

macro_rules! writable {
    ($($memory:ty),*) => {$(
        impl<T: Pod> Writable for $memory {}
    )*};
}

writable!([T], Vec<T>, Buffer<T>, Growable<T>, Pooled<T>, Pitched<T>, Volume<T>, ViewMut<'_, T>);
writable!(Pinned<T>, Managed<T>, Global<T>, Imported<T>);

impl<T: Pod, const N: usize> Writable for [T; N] {}

impl<T: Texel> Writable for Array<T> {}

/// The private half of [`Memory`]. Copies trust the answers, so no other crate may give them.
pub trait Locate<T> {
    /// Where to read the elements.
    fn place(&self) -> Place<'_>;

    /// Where to write them.
    fn place_mut(&mut self) -> Place<'_> {
        self.place()
    }
}

/// Where some elements lie. It is valid while they are borrowed.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub(crate) storage: Storage<'a>,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy)]
pub(crate) enum Storage<'a> {
    /// Host memory that is lent for one call.
    Slice(*const c_void),
    Pinned(*const c_void, &'a Users),
    /// Device memory with no gaps.
    Linear(Device, *const c_void),
    /// The same, which only this stream may use.
    Pooled(&'a Stream, *const c_void),
    /// Device memory in rows, with their pitch.
    Pitched(Device, *const c_void, usize),
    Array(&'a raw::Array),
}

impl<'a> Storage<'a> {
    /// The device that it is on, or `None` for the host.
    pub(crate) fn device(self) -> Option<Device> {
        match self {
            Self::Slice(_) | Self::Pinned(..) => None,
            Self::Linear(device, _) | Self::Pitched(device, ..) => Some(device),
            Self::Pooled(stream, _) => Some(stream.device()),
            Self::Array(array) => Some(Device(array.device())),
        }
    }

    /// The address of its first byte, or `None` for an array.
    pub(crate) fn start(mut self) -> Option<*const c_void> {
        self.start_mut().copied()
    }

    fn start_mut(&mut self) -> Option<&mut *const c_void> {
        match self {
            Self::Slice(start)
            | Self::Pinned(start, _)
            | Self::Linear(_, start)
            | Self::Pooled(_, start)
            | Self::Pitched(_, start, _) => Some(start),
            Self::Array(_) => None,
        }
    }

    /// The one stream that may use it, if there is only one.
    pub(crate) fn owner(self) -> Option<&'a Stream> {
        if let Self::Pooled(stream, _) = self { Some(stream) } else { None }
    }

    pub(crate) fn users(self) -> Option<&'a Users> {
        if let Self::Pinned(_, users) = self { Some(users) } else { None }
    }
}

/// How elements are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Linear(usize),
    /// A width and a height.
    Rows([usize; 2]),
    /// A width, a height and a depth.
    Slices([usize; 3]),
}

impl Shape {
    /// The width, height and depth. Linear memory is one row.
    fn extent(self) -> [usize; 3] {
        match self {
            Self::Linear(len) => [len, 1, 1],
            Self::Rows([width, height]) => [width, height, 1],
            Self::Slices(extent) => extent,
        }
    }

    fn len(self) -> usize {
        // Only on the way to zero can it overflow.
        self.extent().into_iter().fold(1, usize::saturating_mul)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linear(len) => write!(f, "{len} elements"),
            Self::Rows([width, height]) => write!(f, "{width} x {height} elements"),
            Self::Slices([width, height, depth]) => {
                write!(f, "{width} x {height} x {depth} elements")
            }
        }
    }
}

macro_rules! host_memory {
    ($([$($generics:tt)*] $memory:ty;)*) => {$(
        impl<T: Pod, $($generics)*> Locate<T> for $memory {
            fn place(&self) -> Place<'_> {
                let storage = Storage::Slice(self.as_ptr().cast());
                Place { storage, shape: Shape::Linear(self.len()) }
            }

            fn place_mut(&mut self) -> Place<'_> {
                let shape = Shape::Linear(self.len());
                Place { storage: Storage::Slice(self.as_mut_ptr().cast()), shape }
            }
        }
    )*};
}

host_memory! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
}

/// The size of an element. A type that memory cannot hold does not compile.
pub(crate) const fn element_size<T>() -> usize {
    const {
        assert!(size_of::<T>() != 0, "an element cannot be zero-sized");
        assert!(align_of::<T>() <= 256, "an element cannot need more than 256-byte alignment");
    }
    size_of::<T>()
}

/// The size of `len` elements.
fn bytes<T>(len: usize) -> Result<usize> {
    match len.checked_mul(element_size::<T>()) {
        Some(bytes) => Ok(bytes),
        None => {
            fail!(OutOfMemory, "the size of {len} elements of `{}` overflows", type_name::<T>())
        }
    }
}

/// `range`, if it lies within `len` elements. Its bounds are asked for once, as they may change.
fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&first) => first,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        fail!(InvalidValue, "{start}..{end} is not a range of {len} elements");
    }
    Ok(start..end)
}

/// How many rows of `width` make `len` elements.
pub(crate) fn height(len: usize, width: usize) -> Result<usize> {
    if width == 0 || !len.is_multiple_of(width) {
        fail!(InvalidValue, "{len} elements are not a whole number of rows of {width}");
    }
    Ok(len / width)
}
