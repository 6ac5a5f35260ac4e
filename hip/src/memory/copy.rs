//! Copies and fills of any [`Memory`].

use bytemuck::Pod;

use super::{Memory, MemoryMut, Place, Shape, Storage, element_size};
use crate::raw::sys::MemcpySrcAccessOrder;
use crate::raw::{Completion, Copy3d, Fill3d, Operand, Pattern};
use crate::trace::traced;
use crate::{Result, Stream, raw};

impl Stream {
    /// Copies every element of `from` into `to`, after this stream's earlier work.
    ///
    /// Both must hold equally many. If both have rows, their shapes must agree; otherwise the
    /// rows lie end to end in the linear side.
    ///
    /// It has finished with a slice, an array or a `Vec` when it returns. Between any other two kinds
    /// of memory, it returns at once. Either side may be on any device, with or without peer access.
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
        to: &mut (impl MemoryMut<T> + ?Sized),
        from: &(impl Memory<T> + ?Sized),
    ) -> Result<()> {
        traced("Stream::copy", &[("stream", &self.raw), ("shape", &from.place().shape)], || {
            let (to, from) = (to.place_mut(), from.place());
            let extent = common_extent(to.shape, from.shape)?;
            self.copy_between::<T>((to, [0; 3]), (from, [0; 3]), extent)
        })
    }

    /// Copies a box of `extent` elements, from `from_origin` in `from` to `to_origin` in `to`.
    ///
    /// The numbers are along `x`, and then `y` and `z` if there are that many. In linear memory the
    /// box's rows lie end to end, from element `x` on. Otherwise it is like [`Stream::copy`].
    ///
    /// ```
    /// let stream = hip::Device::open(0)?.stream()?;
    /// let rows = hip::Pitched::from_rows(&stream, &[1u8, 2, 3, 4, 5, 6, 7, 8, 9], 3)?;
    /// let mut corner = [0; 4];
    /// stream.copy_box(&mut corner, [0, 0], &rows, [1, 1], [2, 2])?;
    /// assert_eq!(corner, [5, 6, 8, 9]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn copy_box<T: Pod, const N: usize>(
        &self,
        to: &mut (impl MemoryMut<T> + ?Sized),
        to_origin: [usize; N],
        from: &(impl Memory<T> + ?Sized),
        from_origin: [usize; N],
        extent: [usize; N],
    ) -> Result<()> {
        traced(
            "Stream::copy_box",
            &[
                ("stream", &self.raw),
                ("to_origin", &to_origin),
                ("from_origin", &from_origin),
                ("extent", &extent),
            ],
            || {
                let (to, from) = (
                    (to.place_mut(), padded(to_origin, 0)),
                    (from.place(), padded(from_origin, 0)),
                );
                self.copy_between::<T>(to, from, padded(extent, 1))
            },
        )
    }

    fn copy_between<T: Pod>(&self, to: Corner, from: Corner, extent: [usize; 3]) -> Result<()> {
        let sides = [to.0.storage, from.0.storage];
        sides.iter().try_for_each(|side| self.check_owns(side.owner()))?;
        let (to, from) =
            (operand::<T>("destination", to, extent)?, operand::<T>("source", from, extent)?);
        let users = sides.map(Storage::users);
        if sides.iter().all(|side| side.device().is_none()) {
            if self.raw.is_capturing() {
                fail!(StreamCaptureUnsupported, "a graph cannot copy host memory to host memory");
            }
            // The host makes this copy itself, so it must not race with another stream.
            users.iter().flatten().try_for_each(|users| users.wait())?;
        }
        let [width, height, depth] = extent;
        let copy =
            Copy3d::new(to, from, [width.saturating_mul(element_size::<T>()), height, depth]);
        // Otherwise the call would wait for a copy between pinned buffers, as C's does.
        let copy = copy.source_order(MemcpySrcAccessOrder::Stream);
        // SAFETY: both sides hold the whole box of a `Pod`. A slice is borrowed for the call, and
        // counts as pageable. Pinned memory is lent to the host only after its loans have retired.
        self.lending(&users, || unsafe { self.raw.copy(&copy, Completion::Async) })
    }

    /// Waits for this stream's earlier work, and returns a copy of every element, row after row.
    pub fn download<T: Pod>(&self, from: &(impl Memory<T> + ?Sized)) -> Result<Vec<T>> {
        let mut elements = host_zeros(from.place().shape.len())?;
        self.copy(&mut elements, from)?;
        Ok(elements)
    }

    /// Sets every element of `to` to `value`, after this stream's earlier work.
    ///
    /// The device does it alone if the value's bytes repeat every 1, 2 or 4, as zero's do, and the
    /// memory is aligned to as many. Any other fill, and any of an [`Array`](crate::Array), is
    /// copied from the host.
    ///
    /// ```
    /// let stream = hip::Device::open(0)?.stream()?;
    /// let mut points = stream.zeros::<[f32; 2]>(2)?;
    /// stream.fill(&mut points, [0.5, -1.0])?;
    /// assert_eq!(stream.download(&points)?, [[0.5, -1.0]; 2]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn fill<T: Pod>(&self, to: &mut (impl MemoryMut<T> + ?Sized), value: T) -> Result<()> {
        traced("Stream::fill", &[("stream", &self.raw), ("shape", &to.place().shape)], || {
            let extent = to.place().shape.extent();
            self.fill_box(to, [0; 3], extent, value)
        })
    }

    /// Sets a box of `extent` elements, from `origin` on, to `value`. The box is given as in
    /// [`Stream::copy_box`], and filled as in [`Stream::fill`].
    ///
    /// ```
    /// let stream = hip::Device::open(0)?.stream()?;
    /// let mut numbers = stream.zeros::<f32>(4)?;
    /// stream.fill_box(&mut numbers, [1], [2], 0.5)?;
    /// assert_eq!(stream.download(&numbers)?, [0.0, 0.5, 0.5, 0.0]);
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn fill_box<T: Pod, const N: usize>(
        &self,
        to: &mut (impl MemoryMut<T> + ?Sized),
        origin: [usize; N],
        extent: [usize; N],
        value: T,
    ) -> Result<()> {
        traced(
            "Stream::fill_box",
            &[("stream", &self.raw), ("origin", &origin), ("extent", &extent)],
            || {
                let (place, [width, height, depth]) = (to.place_mut(), padded(extent, 1));
                self.check_owns(place.storage.owner())?;
                let target = operand::<T>(
                    "destination",
                    (place, padded(origin, 0)),
                    [width, height, depth],
                )?;
                if extent.contains(&0) {
                    return Ok(());
                }
                let address = place.storage.start().map_or(0, <*const _>::addr);
                match (target, pattern(bytemuck::bytes_of(&value), address)) {
                    (Operand::Memory(rows), Some((pattern, size)))
                        if !matches!(place.storage, Storage::Slice(_)) =>
                    {
                        let count = width * element_size::<T>() / size;
                        let fill = Fill3d::new(rows, pattern, [count, height, depth]);
                        // SAFETY: pinned memory is lent to the host only after its loan has retired.
                        let submit = || unsafe { self.raw.fill(&fill, Completion::Async) };
                        self.lending(&[place.storage.users()], submit)
                    }
                    _ if self.raw.is_capturing() => fail!(
                        StreamCaptureUnsupported,
                        "a graph fills no array, and only with bytes that repeat every 1, 2 or 4"
                    ),
                    (Operand::Array(..), _) => {
                        self.fill_in_bands(to, padded(origin, 0), [width, height, depth], value)
                    }
                    _ => {
                        let mut elements = host_zeros(width * height * depth)?;
                        elements.fill(value);
                        self.copy_box(to, origin, &elements, [0; N], extent)
                    }
                }
            },
        )
    }

    /// Fills a box of an array a few slices or rows at a time, so that the host needs little memory.
    fn fill_in_bands<T: Pod>(
        &self,
        to: &mut (impl MemoryMut<T> + ?Sized),
        [x, top, front]: [usize; 3],
        [width, height, depth]: [usize; 3],
        value: T,
    ) -> Result<()> {
        const BAND_BYTES: usize = 4 << 20;
        let most_rows = (BAND_BYTES / (width * size_of::<T>())).max(1);
        let (rows, slices) = (most_rows.min(height), (most_rows / height).clamp(1, depth));
        let band = vec![value; width * rows * slices];
        for z in (0..depth).step_by(slices) {
            for y in (0..height).step_by(rows) {
                let extent = [width, rows.min(height - y), slices.min(depth - z)];
                self.copy_box(to, [x, top + y, front + z], &band, [0; 3], extent)?;
            }
        }
        Ok(())
    }
}

/// Some elements, and where among them a box starts.
type Corner<'a> = (Place<'a>, [usize; 3]);

/// Three numbers, with `rest` for those that are not given.
fn padded<const N: usize>(given: [usize; N], rest: usize) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "a box has 1, 2 or 3 dimensions") };
    [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(rest))
}

/// One side of a copy or a fill, if the box is inside it.
fn operand<T>(what: &str, (place, origin): Corner, extent: [usize; 3]) -> Result<Operand> {
    let (shape, whole) = (place.shape, place.shape.extent());
    let needed = match shape {
        Shape::Linear(_) => [extent.into_iter().fold(1, usize::saturating_mul), 1, 1],
        _ => extent,
    };
    if (0..3).any(|i| origin[i].checked_add(needed[i]).is_none_or(|end| end > whole[i])) {
        fail!(InvalidValue, "a box of {extent:?} at {origin:?} overruns the {what}'s {shape}");
    }
    let (size, [x, y, z]) = (element_size::<T>(), origin);
    let (row, origin) = (extent[0].saturating_mul(size), [x * size, y, z]);
    let memory = match place.storage {
        Storage::Array(array) => return Ok(Operand::Array(array.clone(), origin)),
        Storage::Slice(start) => raw::Pitched::pageable(start, row),
        Storage::Pinned(start, _) | Storage::Linear(_, start) | Storage::Pooled(_, start) => {
            raw::Pitched::allocated(start, row)
        }
        Storage::Pitched(_, start, pitch) => {
            raw::Pitched::allocated(start, pitch).rows_per_slice(whole[1])
        }
    };
    Ok(memory.at(origin).into())
}

fn common_extent(to: Shape, from: Shape) -> Result<[usize; 3]> {
    match (to, from) {
        _ if to.extent() == from.extent() => Ok(to.extent()),
        (Shape::Linear(len), rows) | (rows, Shape::Linear(len)) if len == rows.len() => {
            Ok(rows.extent())
        }
        _ => fail!(InvalidValue, "the destination holds {to}, but the source holds {from}"),
    }
}

/// The widest pattern that repeats to make `bytes` and is aligned at `address`, and its size.
fn pattern(bytes: &[u8], address: usize) -> Option<(Pattern, usize)> {
    let repeats = |&size: &usize| {
        (bytes.len() | address).is_multiple_of(size)
            && bytes.chunks(size).all(|part| part == &bytes[..size])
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
