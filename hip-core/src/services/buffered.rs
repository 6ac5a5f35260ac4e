//! The `printf` of `-mprintf-kind=buffered`: a kernel appends records, and the host prints them
//! when it has ended.

use code_object::Formats;

use super::Allocation;
use super::format::Words;
use super::messages::Output;
use crate::backend::{Backing, Queue, TimelinePoint};
use crate::{Device, Result};

const SIZE: usize = 16 << 20;
/// The buffer starts with the bytes of records so far, and the most that there may be.
type Header = [u32; 2];
const HEADER: usize = size_of::<Header>();

/// A record starts with 32 bits: these two, and its size above them.
const TO_STDERR: u32 = 1;
const FORMAT_IS_HASHED: u32 = 2;
const SIZE_SHIFT: u32 = 2;

pub(super) struct Buffer {
    pinned: Allocation,
    /// What the kernel writes to instead, if its atomics on the host's memory are not native.
    local: Option<Allocation>,
}

impl Buffer {
    pub(super) fn new(device: Device) -> Result<Self> {
        let new = |backing| Allocation::new(device, backing, SIZE);
        let local = (!device.info().host_atomics).then(|| new(Backing::Device)).transpose()?;
        Ok(Self { pinned: new(Backing::Pinned)?, local })
    }

    /// Gives `launch` the address of the empty buffer, waits for the kernel, and prints.
    ///
    /// # Safety
    /// `launch` submits to `queue`, and no other thread does.
    pub(super) unsafe fn run(
        &mut self,
        queue: &dyn Queue,
        formats: &Formats,
        launch: impl FnOnce(usize) -> Result<TimelinePoint>,
    ) -> Result<TimelinePoint> {
        let (pinned, header) = (&self.pinned, self.pinned.at::<Header>(0));
        // SAFETY: both allocations have `SIZE` bytes. The device uses them only between a submission
        // and the wait that follows, and the caller vouches for the queue.
        unsafe {
            let used = || (header.read()[0] as usize).min(SIZE - HEADER);
            header.write([0, (SIZE - HEADER) as u32]);
            let ended = match &self.local {
                // What was printed before a fault is worth having.
                None => launch(pinned.address).and_then(|end| queue.wait(end).map(|()| end)),
                Some(local) => {
                    let mut last = local.copy_from(pinned, HEADER, queue)?;
                    let rest = || {
                        last = launch(local.address)?;
                        queue.wait(pinned.copy_from(local, HEADER, queue)?)?;
                        pinned.copy_from(local, HEADER + used(), queue)
                    };
                    // The buffer is used again even if a step is refused.
                    let end = rest().inspect_err(|_| _ = queue.wait(last))?;
                    queue.wait(end)?;
                    Ok(end)
                }
            };
            let mut records = vec![0; used()];
            pinned.at::<u8>(HEADER).copy_to_nonoverlapping(records.as_mut_ptr(), records.len());
            let mut output = Output::default();
            for (is_error, format, arguments) in calls(&records, formats) {
                output.print(is_error, format, arguments);
            }
            output.flush();
            ended
        }
    }
}

/// Whether each call is for `stderr`, its format and its arguments, up to any that is damaged.
fn calls<'a>(
    mut records: &'a [u8],
    formats: &'a Formats,
) -> impl Iterator<Item = (bool, &'a [u8], Words<'a>)> {
    std::iter::from_fn(move || {
        let (control, record) = (u32::from_le_bytes(*records.first_chunk()?), records);
        let size = (control >> SIZE_SHIFT) as usize;
        let mut words = Words(record.get(size_of_val(&control)..size)?);
        records = &record[size..];
        let format = match control & FORMAT_IS_HASHED {
            0 => words.text()?,
            _ => formats.get(&words.number()?)?,
        };
        Some((control & TO_STDERR != 0, format, words))
    })
}

#[test]
fn records_are_read_up_to_the_first_that_is_damaged() {
    let formats = Formats::from([(7, b"seven".to_vec())]);
    let good: [u32; 6] = [12 << 2 | 2, 7, 0, 12 << 2 | 1, u32::from(b'x'), 0];
    for damaged in [[0, 0, 0], [99 << 2, 0, 0], [12 << 2 | 2, 8, 0], [12 << 2, !0, !0]] {
        let records = [&good[..], &damaged, &good].concat();
        let read = calls(bytemuck::cast_slice(&records), &formats).map(|call| (call.0, call.1));
        assert_eq!(Vec::from_iter(read), [(false, &b"seven"[..]), (true, b"x")]);
    }
}
