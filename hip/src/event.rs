//! Events.

use std::fmt;
use std::time::Duration;

use crate::future::Origin;
use crate::raw::sys::EventFlags;
use crate::trace::traced;
use crate::{Result, Stream, raw};

/// A place in a stream, which the host or another stream can wait for. Async code can
/// [await](crate::EventFuture) it.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let (producer, consumer) = (device.stream()?, device.stream()?);
///
/// let start = producer.record()?;
/// let mut buffer = producer.zeros(1000)?;
/// producer.fill(&mut buffer, 7u32)?;
/// let filled = producer.record()?;
///
/// consumer.wait(&filled)?;
/// assert_eq!(consumer.download(&buffer)?, [7; 1000]);
/// println!("the fills took {:?}", filled.since(&start)?);
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone)]
pub struct Event(pub(crate) raw::Event, pub(crate) Origin);

impl Stream {
    /// Marks the end of its work so far.
    pub fn record(&self) -> Result<Event> {
        traced("Stream::record", &[("stream", &self.raw)], || {
            let event = raw::Event::new(self.raw.device(), EventFlags::empty())?;
            self.timeline.record(event, &self.raw)
        })
    }

    /// Makes its later work wait for `event`, which may be another device's. The host does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        traced("Stream::wait", &[("stream", &self.raw)], || self.raw.wait_event(&event.0))
    }
}

impl Event {
    /// Waits for the work before it.
    pub fn synchronize(&self) -> Result<()> {
        traced("Event::synchronize", &[], || self.0.synchronize())
    }

    /// Whether the work before it has finished.
    pub fn is_done(&self) -> Result<bool> {
        self.0.is_done()
    }

    /// Waits for both events, and returns the time on their device's clock from `start` to this
    /// one. It is zero if this one came first.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        start.synchronize()?;
        self.synchronize()?;
        let seconds = f64::from(self.0.elapsed_since(&start.0)?) / 1e3;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
