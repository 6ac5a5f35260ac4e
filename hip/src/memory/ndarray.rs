//! Copies from and to `ndarray`'s arrays.

use bytemuck::Pod;
use ndarray::{Array, ArrayRef, Dimension, IntoDimension};

use super::Memory;
use crate::{Buffer, Error, ErrorCode, Result, Stream};

impl Stream {
    /// Like [`Stream::upload`], for any array or view of `ndarray`. It needs the feature `ndarray`.
    ///
    /// The buffer is in row-major order, whatever the strides. An array that is not is first
    /// gathered on the host.
    ///
    /// ```
    /// let stream = hip::Device::open(0)?.stream()?;
    /// let matrix = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let transposed = stream.upload_ndarray(&matrix.t())?;
    /// assert_eq!(stream.download(&transposed)?, [1, 4, 2, 5, 3, 6]);
    /// assert_eq!(stream.download_ndarray(&transposed, (3, 2))?, matrix.t());
    /// # Ok::<(), hip::Error>(())
    /// ```
    pub fn upload_ndarray<T: Pod, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Buffer<T>> {
        if let Some(elements) = array.as_slice() {
            return self.upload(elements);
        }
        // A broadcast view may stand for more elements than there is memory.
        let mut elements = Vec::new();
        if elements.try_reserve_exact(array.len()).is_err() {
            fail!(OutOfMemory, "the host has no room to gather a view of {:?}", array.shape());
        }
        // Unlike `extend`, this walks a row at a time.
        array.iter().for_each(|&element| elements.push(element));
        self.upload(&elements)
    }

    /// Like [`Stream::download`], into a row-major array of `ndarray`. It needs the feature `ndarray`.
    ///
    /// `shape` must have as many elements as `from`. Its last axis varies fastest, so rows of
    /// `width` x `height` have the shape `(height, width)`.
    pub fn download_ndarray<T: Pod, S: IntoDimension>(
        &self,
        from: &(impl Memory<T> + ?Sized),
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        let (shape, held) = (shape.into_dimension(), from.place().shape);
        let misfit = || {
            let message = format!("{held} do not make an array of shape {:?}", shape.slice());
            Error::new(ErrorCode::InvalidValue, message)
        };
        if shape.size_checked() != Some(held.len()) {
            return Err(misfit());
        }
        Array::from_shape_vec(shape.clone(), self.download(from)?).map_err(|_| misfit())
    }
}
