//! Holding a stream for the host, or for a value in memory.

use std::ffi::c_void;
use std::ptr;

use crate::raw::{ValueOp, Word};
use crate::trace::traced;
use crate::{Buffer, Comparison, Pod, Result, Stream};

impl Stream {
    /// Runs `function` on another thread, after the stream's earlier work and before its later work.
    ///
    /// ```
    /// let stream = hip::Device::open(0)?.stream()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let buffer = stream.zeros::<u8>(1 << 20)?;
    /// stream.on_host(move || sender.send("filled").unwrap())?;
    /// assert_eq!(receiver.recv(), Ok("filled"));
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// It may block, which holds up only the work that is ordered after it. If it panics, the stream
    /// goes on and its next [`Stream::synchronize`] fails. After a fault it is dropped without running.
    pub fn on_host(&self, function: impl FnOnce() + Send + 'static) -> Result<()> {
        traced("Stream::on_host", &[("stream", &self.raw)], || {
            self.raw.on_host(|earlier| {
                if earlier.is_ok() {
                    function();
                }
            })
        })
    }

    /// Makes its later work wait until element `index`, a `u32` or a `u64`, compares with `value`.
    /// Unlike an [`Event`](crate::Event)'s, the work that ends this wait may be queued after it.
    ///
    /// ```
    /// let device = hip::Device::open(0)?;
    /// let (producer, consumer) = (device.stream()?, device.stream()?);
    /// let ready = producer.zeros::<u32>(1)?;
    /// producer.synchronize()?;
    ///
    /// consumer.wait_value(&ready, 0, hip::Comparison::AtLeast, 3)?;
    /// assert!(!consumer.is_idle()?);
    /// producer.write_value(&ready, 0, 5)?;
    /// consumer.synchronize()?;
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// The element is polled, so a value that does not last may be missed.
    pub fn wait_value<T: Pod + Into<Word>>(
        &self,
        buffer: &Buffer<T>,
        index: usize,
        comparison: Comparison,
        value: T,
    ) -> Result<()> {
        traced(
            "Stream::wait_value",
            &[("stream", &self.raw), ("index", &index), ("comparison", &comparison)],
            || {
                let wait =
                    ValueOp::wait(element(buffer, index)?, comparison, word(value)?, u64::MAX);
                // SAFETY: the word is in device memory.
                unsafe { self.raw.apply(&[wait]) }
            },
        )
    }

    /// Sets element `index`, a `u32` or a `u64`, after its earlier work.
    pub fn write_value<T: Pod + Into<Word>>(
        &self,
        buffer: &Buffer<T>,
        index: usize,
        value: T,
    ) -> Result<()> {
        traced("Stream::write_value", &[("stream", &self.raw), ("index", &index)], || {
            let write = ValueOp::write(element(buffer, index)?, word(value)?);
            // SAFETY: the word is in device memory.
            unsafe { self.raw.apply(&[write]) }?;
            if buffer.device() == self.device() {
                return Ok(());
            }
            // Another device's memory is looked up only when the write's turn comes.
            let memory = buffer.memory.clone();
            self.raw.on_host(|_| drop(memory))
        })
    }
}

/// Any crate can make a type of its own convert, and to a word of any size.
fn word<T: Into<Word>>(value: T) -> Result<Word> {
    match (value.into(), size_of::<T>()) {
        (word @ Word::U32(_), 4) | (word @ Word::U64(_), 8) => Ok(word),
        (word, size) => fail!(InvalidValue, "{word:?} does not fit an element of {size} bytes"),
    }
}

fn element<T: Pod>(buffer: &Buffer<T>, index: usize) -> Result<*mut c_void> {
    if index >= buffer.len() {
        fail!(InvalidValue, "there is no element {index} in a buffer of {}", buffer.len());
    }
    Ok(ptr::with_exposed_provenance_mut(buffer.address() as usize + index * size_of::<T>()))
}
