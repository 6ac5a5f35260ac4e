//! Several copies as one call: all are checked before any starts.

use std::ffi::c_void;
use std::fmt;

use hip_sys::{
    MemLocationType, MemcpyFlags, MemcpyKind, MemcpySrcAccessOrder, hipArray_const_t,
    hipMemcpy3DBatchOp, hipMemcpyAttributes,
};

use super::descriptor::{invalid, live_array};
use super::{Copy3d, Job, Operand, Pitched};
use crate::error::{Error, Result, fail};
use crate::{Completion, Device, Stream};

/// Copies that do not depend on each other.
#[derive(Clone, Debug)]
pub struct Batch(Vec<Copy3d>);

/// Why a batch failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchError {
    /// The copy at fault, if one is.
    pub index: Option<usize>,
    /// The cause.
    pub error: Error,
}

impl BatchError {
    fn at(index: usize) -> impl Fn(Error) -> Self {
        move |error| Self { index: Some(index), error }
    }
}

impl From<Error> for BatchError {
    fn from(error: Error) -> Self {
        Self { index: None, error }
    }
}

impl From<BatchError> for Error {
    fn from(BatchError { index, error }: BatchError) -> Self {
        match index {
            Some(index) => Self::new(error.code(), format!("copy {index}: {}", error.message())),
            None => error,
        }
    }
}

impl fmt::Display for BatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(f)
    }
}

impl std::error::Error for BatchError {}

impl FromIterator<Copy3d> for Batch {
    fn from_iter<I: IntoIterator<Item = Copy3d>>(copies: I) -> Self {
        Self(copies.into_iter().collect())
    }
}

impl Batch {
    /// Checks each copy as it is read, so that the first bad one is the one reported.
    fn read(copies: impl Iterator<Item = Result<Copy3d>>) -> Result<Self, BatchError> {
        let check = |copy: Copy3d| copy.resolve().map(drop).map(|()| copy);
        let copies: Self = copies
            .enumerate()
            .map(|(index, copy)| copy.and_then(check).map_err(BatchError::at(index)))
            .collect::<Result<_, _>>()?;
        if copies.0.is_empty() {
            return Err(Error::new(crate::Code::InvalidValue, "the batch has no copies").into());
        }
        Ok(copies)
    }

    /// Reads what `hipMemcpyBatchAsync` takes: each copy's destination, source and size, and each
    /// set of attributes with the index of the first copy that it governs.
    pub fn linear(
        copies: impl ExactSizeIterator<Item = (*mut c_void, *const c_void, usize)>,
        attributes: &[(usize, hipMemcpyAttributes)],
    ) -> Result<Self, BatchError> {
        check_starts(attributes, copies.len())?;
        Self::read(copies.enumerate().map(|(index, (to, from, size))| {
            if size == 0 {
                fail!(InvalidValue, "its size is 0");
            }
            let earlier = &attributes[..attributes.partition_point(|&(start, _)| start <= index)];
            let order = earlier.last().map(|(_, attributes)| order(attributes)).transpose()?;
            Ok(Copy3d::linear(to, from, size)
                .source_order(order.unwrap_or(MemcpySrcAccessOrder::Any)))
        }))
    }

    /// Reads the list that `hipMemcpy3DBatchAsync` takes.
    ///
    /// # Safety
    /// In each operand, the member of the union that its type names is initialised.
    pub unsafe fn boxes(copies: &[hipMemcpy3DBatchOp]) -> Result<Self, BatchError> {
        // SAFETY: the caller vouches for the unions.
        Self::read(copies.iter().map(|copy| unsafe { Copy3d::from_batch_op(copy) }))
    }

    /// `hipMemcpyToArray`: `size` bytes into an array, from byte `x` of row `y` on, row after row.
    pub fn to_array(
        (array, origin): (hipArray_const_t, [usize; 2]),
        from: *const c_void,
        size: usize,
        kind: MemcpyKind,
    ) -> Result<Self> {
        let parts = run_of_rows("destination", array, origin, from, size)?;
        Ok(parts.map(|(to, from, extent)| Copy3d::new(to, from, extent).direction(kind)).collect())
    }

    /// `hipMemcpyFromArray`: the reverse of [`Batch::to_array`].
    pub fn from_array(
        to: *mut c_void,
        (array, origin): (hipArray_const_t, [usize; 2]),
        size: usize,
        kind: MemcpyKind,
    ) -> Result<Self> {
        let parts = run_of_rows("source", array, origin, to, size)?;
        Ok(parts.map(|(from, to, extent)| Copy3d::new(to, from, extent).direction(kind)).collect())
    }
}

/// Cuts a run of an array's bytes into the end of a row, whole rows, and the start of a row.
fn run_of_rows(
    what: &str,
    array: hipArray_const_t,
    [x, y]: [usize; 2],
    memory: *const c_void,
    size: usize,
) -> Result<impl Iterator<Item = (Operand, Pitched, [usize; 3])> + use<>> {
    let array = live_array(array)?;
    let (row, rows) = (array.desc().width * array.desc().format.size(), array.desc().height.max(1));
    if x >= row || y >= rows || size > row * (rows - y) - x {
        fail!(
            InvalidValue,
            "{size} bytes from byte {x} of row {y} overrun the {what}, {rows} rows of {row} bytes"
        );
    }
    let head = size.min((row - x) % row);
    let (whole, tail) = ((size - head) / row, (size - head) % row);
    let parts = [(0, [head, 1, 1]), (head, [row, whole, 1]), (size - tail, [tail, 1, 1])];
    Ok(parts.into_iter().map(move |(offset, extent)| {
        let origin = [(x + offset) % row, y + (x + offset) / row, 0];
        let memory = Pitched::new(memory, row).at([offset, 0, 0]);
        (Operand::Array(array.clone(), origin), memory, extent)
    }))
}

fn check_starts(attributes: &[(usize, hipMemcpyAttributes)], count: usize) -> Result<()> {
    let starts: Vec<_> = attributes.iter().map(|&(start, _)| start).collect();
    if let (Some(&first), Some(&last)) = (starts.first(), starts.last())
        && (first != 0 || last >= count || !starts.is_sorted_by(|a, b| a < b))
    {
        fail!(
            InvalidValue,
            "the attributes' indices, {starts:?}, must rise from 0 to below {count}"
        );
    }
    Ok(())
}

/// Checks a set of attributes. All but the order are hints.
fn order(attributes: &hipMemcpyAttributes) -> Result<MemcpySrcAccessOrder> {
    check_flags(attributes.flags)?;
    for hint in [attributes.srcLocHint, attributes.dstLocHint] {
        if MemLocationType::try_from(hint.type_)? == MemLocationType::Device {
            Device::get(hint.id).map_err(invalid)?;
        }
    }
    Ok(attributes.srcAccessOrder.try_into()?)
}

pub(super) fn check_flags(flags: u32) -> Result<()> {
    match MemcpyFlags::from_bits(flags) {
        Some(_) => Ok(()),
        None => fail!(InvalidValue, "{flags:#x} is not a copy's flags"),
    }
}

impl Stream {
    /// Makes every copy in stream order, or none of them if one is invalid.
    ///
    /// # Safety
    /// As for [`Stream::copy`], for each of them.
    pub unsafe fn copy_all(&self, batch: &Batch, completion: Completion) -> Result<(), BatchError> {
        let copies = batch.0.iter().enumerate();
        let jobs = copies.map(|(index, copy)| copy.resolve().map_err(BatchError::at(index)));
        let jobs = jobs.collect::<Result<Vec<_>, _>>()?;
        self.device().check()?;
        for (index, job) in jobs.into_iter().enumerate() {
            let start = |job: Job| match self.is_capturing() {
                true => self.capture_copy(&batch.0[index], &job, completion),
                // SAFETY: the box fits in every allocation, and the caller vouches for the rest.
                false => unsafe { job.run(self, completion) },
            };
            job.map_or(Ok(()), start).map_err(BatchError::at(index))?;
        }
        Ok(())
    }
}
