//! Device memory in slices of aligned rows.

use bytemuck::Pod;

use super::{Locate, Pitched, Place, Shape, height};
use crate::graph::{Keep, Owner};
use crate::trace::traced;
use crate::{Device, Result, Stream};

/// A box of elements in a device's memory: slices of [`Pitched`] rows, one after another.
///
/// A kernel takes it as a pointer, and finds row `y` of slice `z` at `z * slice_pitch + y * pitch`
/// bytes from there.
///
/// ```
/// let stream = hip::Device::open(0)?.stream()?;
/// let volume = hip::Volume::from_slices(&stream, &[7u8; 24], [4, 3])?;
/// assert_eq!((volume.extent(), volume.pitch(), volume.slice_pitch()), ([4, 3, 2], 256, 768));
/// assert_eq!(stream.download(&volume)?, [7; 24]);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Debug)]
pub struct Volume<T: Pod> {
    rows: Pitched<T>,
    extent: [usize; 3],
}

impl<T: Pod> Volume<T> {
    /// Allocates a box of this width, height and depth, which `stream`'s later work sees as zeros.
    pub fn zeros(stream: &Stream, extent: [usize; 3]) -> Result<Self> {
        traced("Volume::zeros", &[("extent", &extent)], || {
            let [width, height, depth] = extent;
            let Some(rows) = height.checked_mul(depth) else {
                fail!(OutOfMemory, "the size of {depth} slices of {height} rows overflows");
            };
            Ok(Self { rows: Pitched::zeros(stream, width, rows)?, extent })
        })
    }

    /// Allocates slices of this width and height, which `stream`'s later work sees as a copy of
    /// `elements`.
    pub fn from_slices(stream: &Stream, elements: &[T], [width, rows]: [usize; 2]) -> Result<Self> {
        let all = height(elements.len(), width)?;
        if rows == 0 || !all.is_multiple_of(rows) {
            fail!(InvalidValue, "{all} rows are not a whole number of slices of {rows}");
        }
        let extent = [width, rows, all / rows];
        Ok(Self { rows: Pitched::from_rows(stream, elements, width)?, extent })
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.rows.device()
    }

    /// Elements in a row, rows in a slice, and slices.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// Bytes from the start of one row to the start of the next.
    pub fn pitch(&self) -> usize {
        self.rows.pitch()
    }

    /// Bytes from the start of one slice to the start of the next.
    pub fn slice_pitch(&self) -> usize {
        // Only a box with no slices can overflow.
        self.pitch().saturating_mul(self.extent[1])
    }
}

impl<T: Pod> Keep for Volume<T> {
    fn keep(&self) -> Owner {
        self.rows.keep()
    }
}

impl<T: Pod> Locate<T> for Volume<T> {
    fn place(&self) -> Place<'_> {
        Place { shape: Shape::Slices(self.extent), ..self.rows.place() }
    }
}
