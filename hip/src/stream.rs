//! Streams.

use std::sync::Arc;

use crate::future::Timeline;
use crate::raw::sys::StreamFlags;
use crate::trace::traced;
use crate::{Device, NativeQueue, Result, raw};

/// A queue of work that one device runs in order, while the host goes on.
///
/// Streams are independent of each other until an [`Event`](crate::Event) orders them. Clones are
/// the same stream, and its work goes on after they are all dropped.
///
/// A kernel's fault shows as an error from a later call, and lasts until [`Device::recover`](crate::Device::recover).
///
/// ```
/// let stream = hip::Device::open(0)?.stream()?;
/// let mut buffer = stream.zeros::<u8>(1 << 20)?;
/// stream.fill(&mut buffer, 7)?; // returns at once
/// stream.synchronize()?;
/// assert!(stream.is_idle()?);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stream {
    pub(crate) raw: raw::Stream,
    /// The same for clones, and for no other stream.
    pub(crate) id: u64,
    pub(crate) timeline: Arc<Timeline>,
}

impl Device {
    /// Makes a stream.
    pub fn stream(self) -> Result<Stream> {
        traced("Device::stream", &[("device", &self.0)], || {
            let raw = raw::Stream::new(self.0, StreamFlags::NON_BLOCKING, 0)?;
            Ok(Stream { id: raw.id(), raw, timeline: Arc::default() })
        })
    }
}

impl Stream {
    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device(self.raw.device())
    }

    /// The driver's own queue, which takes all its later work.
    pub fn native(&self) -> NativeQueue {
        self.raw.native()
    }

    /// Waits for its work.
    ///
    /// It reports, once, a host function's panic, or work behind a host function or a wait for a
    /// value that the driver refused when its turn came. The stream has gone on without that work.
    pub fn synchronize(&self) -> Result<()> {
        traced("Stream::synchronize", &[("stream", &self.raw)], || self.raw.synchronize())
    }

    /// Whether all its work has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.raw.is_done()
    }
}
