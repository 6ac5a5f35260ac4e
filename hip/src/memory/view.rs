//! Borrowed parts of linear memory, as elements of any type.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::{Locate, Place, Shape, Storage, element_size, within};
use crate::graph::{Keep, Owner};
use crate::{Buffer, Global, Growable, Imported, Managed, Pinned, Pooled, Result};

/// A run of elements in a [`Buffer`], [`Growable`], [`Pooled`], [`Global`], [`Imported`], [`Pinned`]
/// or [`Managed`], which copies, kernels and graphs can read. It is to them what `&[T]` is to a `Vec`.
///
/// ```
/// let stream = hip::Device::open(0)?.stream()?;
/// let numbers = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0])?;
/// assert_eq!(stream.download(&numbers.slice(3..)?)?, [4.0, 5.0]);
///
/// let pairs = numbers.slice(1..)?.cast::<[f32; 2]>()?;
/// assert_eq!(stream.download(&pairs)?, [[2.0, 3.0], [4.0, 5.0]]);
///
/// let error = numbers.slice(2..7).unwrap_err();
/// assert_eq!(error.message(), "2..7 is not a range of 5 elements");
/// # Ok::<(), hip::Error>(())
/// ```
///
/// The borrow need last only for the call that queues the work. Work on a part of a [`Pinned`] or a
/// [`Managed`] counts as work on all of it: `read` and `write` wait for it, and a graph that captured
/// the part must be lent that memory.
#[derive(Clone, Copy)]
pub struct View<'a, T: Pod> {
    whole: &'a dyn Whole,
    /// In bytes. The elements lie inside `whole`, which cannot shrink while it is borrowed.
    offset: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A [`View`] that copies, fills, kernels and graphs can also write, as `&mut [T]` is.
///
/// ```
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let module = stream.device().load(include_bytes!("../../kernels/samples.hipfb"))?;
/// let mut numbers = stream.upload(&[1, 2, 3, 0, 0, 0])?;
/// let (front, mut back) = numbers.split_at_mut(3)?;
/// stream.copy(&mut back, &front)?;
///
/// let (reverse, grid) = (module.kernel("reverse")?, hip::Grid::new(1, 3).shared_memory(12));
/// // SAFETY: each of the three threads touches one element of `back`.
/// unsafe { stream.launch(&reverse, grid, (back,))? };
/// stream.fill(&mut numbers.slice_mut(2..4)?, 9)?;
/// assert_eq!(stream.download(&numbers)?, [1, 2, 9, 9, 2, 1]);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct ViewMut<'a, T: Pod>(
    /// Made only from an exclusive borrow of the whole, for all of `'a`.
    View<'a, T>,
);

/// Memory with no gaps, whatever its elements are.
trait Whole: Sync {
    fn storage(&self) -> Storage<'_>;

    /// What a graph must keep.
    fn share(&self) -> Owner;
}

impl<'a, T: Pod> View<'a, T> {
    /// A range of its elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = within(range, self.len)?;
        Ok(Self { offset: self.offset + range.start * size_of::<T>(), len: range.len(), ..self })
    }

    /// Its first `middle` elements, and the rest.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        if middle > self.len {
            fail!(InvalidValue, "{} elements cannot be split at {middle}", self.len);
        }
        Ok((self.slice(..middle)?, self.slice(middle..)?))
    }

    /// Its bytes as elements of `U`. They must make a whole number, and be aligned for one.
    pub fn cast<U: Pod>(self) -> Result<View<'a, U>> {
        let (bytes, size, name) =
            (self.len * size_of::<T>(), element_size::<U>(), type_name::<U>());
        if !bytes.is_multiple_of(size) {
            fail!(
                InvalidValue,
                "{bytes} bytes are not a whole number of `{name}`, which has {size}"
            );
        }
        let (address, alignment) = (self.address(), align_of::<U>() as u64);
        if !address.is_multiple_of(alignment) {
            fail!(InvalidValue, "{address:#x} is not aligned to the {alignment} bytes of `{name}`");
        }
        Ok(View { whole: self.whole, offset: self.offset, len: bytes / size, element: PhantomData })
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device address of its first element, for a [`Pointer`](crate::Pointer) or a field of a
    /// kernel's argument.
    pub fn address(&self) -> u64 {
        self.place().storage.start().map_or(0, |start| start.addr() as u64)
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// A range of its elements. Call [`reborrow`](Self::reborrow) first to use this one again.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    /// Its first `middle` elements, and the rest.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        self.0.split_at(middle).map(|(front, back)| (Self(front), Self(back)))
    }

    /// Its bytes as elements of `U`, as in [`View::cast`].
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        self.0.cast().map(ViewMut)
    }

    /// The same elements, for a shorter time.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }

    /// The same elements, to be read.
    pub fn as_view(&self) -> View<'_, T> {
        self.0
    }

    /// How many elements it holds.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As [`View::address`].
    pub fn address(&self) -> u64 {
        self.0.address()
    }
}

/// `$share` gives what a graph keeps, and `$bound` makes the memory `Sync`.
macro_rules! views {
    ($($memory:ident<T $(: $bound:ident)?> => $share:expr;)*) => {$(
        impl<T: Pod $(+ $bound)?> Whole for $memory<T> {
            fn storage(&self) -> Storage<'_> {
                self.place().storage
            }

            fn share(&self) -> Owner {
                $share(self)
            }
        }

        /// Views.
        impl<T: Pod $(+ $bound)?> $memory<T> {
            fn view(&self) -> View<'_, T> {
                View { whole: self, offset: 0, len: self.len(), element: PhantomData }
            }

            /// A range of its elements, to be read.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
                self.view().slice(range)
            }

            /// A range of its elements, to be read or written.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                ViewMut(self.view()).slice(range)
            }

            /// Its first `middle` elements and the rest, to be read.
            pub fn split_at(&self, middle: usize) -> Result<(View<'_, T>, View<'_, T>)> {
                self.view().split_at(middle)
            }

            /// Its first `middle` elements and the rest, to be read or written.
            pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
                ViewMut(self.view()).split_at(middle)
            }

            /// Its bytes as elements of `U`, to be read. See [`View::cast`].
            pub fn cast<U: Pod>(&self) -> Result<View<'_, U>> {
                self.view().cast()
            }

            /// Its bytes as elements of `U`, to be read or written. See [`View::cast`].
            pub fn cast_mut<U: Pod>(&mut self) -> Result<ViewMut<'_, U>> {
                ViewMut(self.view()).cast()
            }
        }
    )*};
}

views! {
    Buffer<T> => Keep::keep;
    Growable<T> => Keep::keep;
    Global<T> => Keep::keep;
    Imported<T> => Keep::keep;
    Pinned<T: Sync> => Keep::keep;
    Managed<T: Sync> => Keep::keep;
    // A capture refuses it, as does every stream but its own.
    Pooled<T> => |_| Box::new(());
}

impl<T: Pod> Locate<T> for View<'_, T> {
    fn place(&self) -> Place<'_> {
        let mut storage = self.whole.storage();
        let start = storage.start_mut().expect("an array has no views");
        *start = start.wrapping_byte_add(self.offset);
        Place { storage, shape: Shape::Linear(self.len) }
    }
}

impl<T: Pod> Locate<T> for ViewMut<'_, T> {
    fn place(&self) -> Place<'_> {
        self.0.place()
    }
}

impl<T: Pod> Keep for View<'_, T> {
    fn keep(&self) -> Owner {
        self.whole.share()
    }
}

impl<T: Pod> Keep for ViewMut<'_, T> {
    fn keep(&self) -> Owner {
        self.0.keep()
    }
}

impl<T: Pod> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} at {:#x}", self.len, type_name::<T>(), self.address())
    }
}

impl<T: Pod> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
