//! Copies and fills of any [`Memory`].

use bytemuck::Pod;

use super::{Memory, Shape, Storage, element_size};
use crate::raw::{Completion, Copy3d, Fill3d, Operand, Pattern};
use crate::{Result, Stream, raw};

impl Stream {
    /// Copies every element of `from` into `to`, after this stream's earlier work.
    ///
    /// Both must hold equally many. If both have rows, those must be equally wide; otherwise the
    /// rows lie end to end in the linear side.
    ///
    /// It has finished with a slice, an array or a `Vec` when it returns. Between device memory and
    /// [`Pinned`](crate::Pinned) or other device memory, it returns at once.
    ///
    /// ```
    /// let stream = hip::Device::open(0)?.stream()?;
    /// let mut rows = hip::Pitched::zeros(&stream, 2, 2)?;
    /// stream.copy(&mut rows, &[1i8, 2, 3, 4])?;
    /// let mut back = [0; 4];
    /// stream.copy(&mut back, &rows)?;
    /// assert_eq!(back, [1, 2, 3, 4]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// The elements' types must agree:
    ///
    /// ```compile_fail,E0277
    /// # let stream = hip::Device::open(0)?.stream()?;
    /// let mut floats = stream.zeros::<f32>(2)?;
    /// stream.copy(&mut floats, &[1u32, 2])?;
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn copy<T: Pod>(
        &self,
        to: &mut (impl Memory<T> + ?Sized),
        from: &(impl Memory<T> + ?Sized),
    ) -> Result<()> {
        let (to, from) = (to.place_mut(), from.place());
        let [width, height] = common_extent(to.shape, from.shape)?;
        let sides = [to.storage, from.storage];
        self.check_reach(&sides)?;
        let users = sides.map(Storage::users);
        if sides.iter().all(|side| side.device().is_none()) {
            // The host makes this copy itself, so it must not race with another stream.
            users.iter().flatten().try_for_each(|users| users.wait())?;
        }
        let _loans = users.map(|users| users.map(|users| users.lend(self)));
        let row = width * element_size::<T>();
        let [to, from] = sides.map(|side| side.operand(row));
        // SAFETY: both sides hold the whole extent of a `Pod`. A slice is borrowed for the call, and
        // counts as pageable. Pinned memory is lent to the host only after its loans have retired.
        unsafe { self.raw.copy(&Copy3d::rows(to, from, row, height), Completion::Async) }
    }

    /// Waits for this stream's earlier work, and returns a copy of every element, row after row.
    pub fn download<T: Pod>(&self, from: &(impl Memory<T> + ?Sized)) -> Result<Vec<T>> {
        let mut elements = host_zeros(from.place().shape.len())?;
        self.copy(&mut elements, from)?;
        Ok(elements)
    }

    /// Sets every element of `to` to `value`, after this stream's earlier work.
    ///
    /// The device does it alone if the value's bytes repeat every 1, 2 or 4, as zero's do. Any other
    /// value, and any fill of an [`Array`](crate::Array), is copied from the host.
    pub fn fill<T: Pod>(&self, to: &mut (impl Memory<T> + ?Sized), value: T) -> Result<()> {
        let place = to.place_mut();
        let [width, height] = place.shape.extent();
        let row = width * element_size::<T>();
        match (place.storage, place.storage.operand(row), pattern(bytemuck::bytes_of(&value))) {
            (storage, Operand::Memory(rows), Some((pattern, size)))
                if !matches!(storage, Storage::Slice(_)) =>
            {
                self.check_reach(&[storage])?;
                let _loan = storage.users().map(|users| users.lend(self));
                let fill = Fill3d::new(rows, pattern, [row / size, height, 1]);
                // SAFETY: pinned memory is lent to the host only after its loan has retired.
                unsafe { self.raw.fill(&fill, Completion::Async) }
            }
            _ => {
                let mut elements = host_zeros(place.shape.len())?;
                elements.fill(value);
                self.copy(to, &elements)
            }
        }
    }

    /// Refuses work that only another device could do, which this stream's progress would not cover.
    fn check_reach(&self, sides: &[Storage]) -> Result<()> {
        let (own, mut owners) = (self.device(), sides.iter().filter_map(|side| side.device()));
        match owners.next() {
            Some(owner) if owner != own && owners.next() != Some(own) => {
                fail!(InvalidValue, "the memory is on {owner:?}, but the stream is on {own:?}")
            }
            _ => Ok(()),
        }
    }
}

impl<'a> Storage<'a> {
    /// The side of a copy whose rows have `row` bytes.
    fn operand(self, row: usize) -> Operand<'a> {
        match self {
            Self::Slice(start) => raw::Pitched::pageable(start, row).into(),
            Self::Pinned(start, _) | Self::Linear(_, start) => raw::Pitched::new(start, row).into(),
            Self::Pitched(_, start, pitch) => raw::Pitched::new(start, pitch).into(),
            Self::Array(array) => array.into(),
        }
    }
}

fn common_extent(to: Shape, from: Shape) -> Result<[usize; 2]> {
    match (to, from) {
        _ if to == from => Ok(to.extent()),
        (Shape::Linear(len), rows) | (rows, Shape::Linear(len)) if len == rows.len() => {
            Ok(rows.extent())
        }
        _ => fail!(InvalidValue, "the destination holds {to}, but the source holds {from}"),
    }
}

/// The widest pattern that repeats to make `bytes`, and its size.
fn pattern(bytes: &[u8]) -> Option<(Pattern, usize)> {
    let repeats = |&size: &usize| {
        bytes.len().is_multiple_of(size) && bytes.chunks(size).all(|part| part == &bytes[..size])
    };
    let size = [4, 2, 1].into_iter().find(repeats)?;
    let pattern = match bytes[..size] {
        [a, b, c, d] => Pattern::U32(u32::from_ne_bytes([a, b, c, d])),
        [a, b] => Pattern::U16(u16::from_ne_bytes([a, b])),
        _ => Pattern::U8(bytes[0]),
    };
    Some((pattern, size))
}

fn host_zeros<T: Pod>(len: usize) -> Result<Vec<T>> {
    match bytemuck::try_zeroed_vec(len) {
        Ok(elements) => Ok(elements),
        Err(()) => fail!(OutOfMemory, "the host has no room for {len} x {} bytes", size_of::<T>()),
    }
}
