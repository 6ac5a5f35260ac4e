//! Recording work for a graph.

use std::any::type_name;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use super::{Capturable, Graph, Kept};
use crate::raw::sys::StreamCaptureMode;
use crate::trace::traced;
use crate::{Arguments, Device, Grid, Kernel, MemoryMut, Result, Stream, raw};

/// A stream whose work goes into a [`Graph`] and does not run.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let stream = device.stream()?;
/// let mut buffer = stream.zeros::<u32>(4)?;
/// let (mut left, mut right) = buffer.split_at_mut(2)?;
/// let graph = device.capture(|capture| {
///     let branch = capture.fork()?;
///     capture.fill(&mut left, 1)?;
///     branch.fill(&mut right, 2)?;
///     capture.join(branch)
/// })?;
/// stream.launch_graph(&graph.instantiate()?, ())?;
/// assert_eq!(stream.download(&buffer)?, [1, 1, 2, 2]);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// It has only the calls that can be repeated later. Nothing can be waited for or downloaded:
///
/// ```compile_fail,E0599
/// # let stream = hip::Device::open(0)?.stream()?;
/// # let buffer = stream.zeros::<u32>(2)?;
/// stream.device().capture(|capture| capture.download(&buffer).map(drop))?;
/// # Ok::<(), hip::Error>(())
/// ```
///
/// Nor can a branch outlive the capture:
///
/// ```compile_fail,E0521
/// let mut branch = None;
/// hip::Device::open(0)?.capture(|capture| Ok(branch = Some(capture.fork()?)))?;
/// # Ok::<(), hip::Error>(())
/// ```
pub struct Capture<'graph> {
    stream: Stream,
    kept: &'graph Mutex<Kept>,
}

/// Ends the capture of a stream, if that is still under way.
struct Abandon(raw::Stream);

impl Drop for Abandon {
    fn drop(&mut self) {
        self.0.abandon_capture();
    }
}

impl Device {
    /// Makes a [`Graph`] of the work that `record` gives to a [`Capture`].
    ///
    /// The capture ends however `record` does. It affects no other stream or thread, so `record`
    /// may allocate and upload through an ordinary stream.
    pub fn capture(self, record: impl FnOnce(&Capture<'_>) -> Result<()>) -> Result<Graph> {
        traced("Device::capture", &[("device", &self.0)], || {
            let (stream, kept) = (self.stream()?, Mutex::default());
            stream.raw.begin_capture(StreamCaptureMode::Relaxed)?;
            let origin = Abandon(stream.raw.clone());
            record(&Capture { stream, kept: &kept })?;
            let raw = origin.0.end_capture()?;
            Ok(Graph { raw, device: self, kept: Arc::new(kept.into_inner()) })
        })
    }
}

impl Capture<'_> {
    /// Records [`Stream::launch`]. The arguments' values are copied now.
    ///
    /// # Safety
    ///
    /// What [`Stream::launch`] asks must hold at every launch of the graph. The graph keeps its
    /// arguments alive, but not what they reach through a [`Pointer`](crate::Pointer) or an address.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        grid: Grid,
        arguments: impl Arguments,
    ) -> Result<()> {
        arguments.for_each(&mut |argument| {
            let (mut kept, passed) = (self.kept.lock(), argument.pass());
            if let Some(owner) = argument.keep() {
                kept.own(owner);
            }
            if let Some(users) = passed.users() {
                kept.share(users, passed.type_name, argument.may_write());
            }
        });
        // SAFETY: the caller's promise covers it.
        unsafe { self.stream.launch(kernel, grid, arguments) }
    }

    /// Records [`Stream::copy`]. At least one side must be a device's memory.
    pub fn copy<T: Pod>(
        &self,
        to: &mut (impl Capturable<T> + MemoryMut<T>),
        from: &impl Capturable<T>,
    ) -> Result<()> {
        self.keep(to, true);
        self.keep(from, false);
        self.stream.copy(to, from)
    }

    /// Records [`Stream::copy_box`]. At least one side must be a device's memory.
    pub fn copy_box<T: Pod, const N: usize>(
        &self,
        to: &mut (impl Capturable<T> + MemoryMut<T>),
        to_origin: [usize; N],
        from: &impl Capturable<T>,
        from_origin: [usize; N],
        extent: [usize; N],
    ) -> Result<()> {
        self.keep(to, true);
        self.keep(from, false);
        self.stream.copy_box(to, to_origin, from, from_origin, extent)
    }

    /// Records [`Stream::fill`]. It must be one that the device does alone.
    pub fn fill<T: Pod>(
        &self,
        to: &mut (impl Capturable<T> + MemoryMut<T>),
        value: T,
    ) -> Result<()> {
        self.keep(to, true);
        self.stream.fill(to, value)
    }

    /// Records [`Stream::fill_box`]. It must be one that the device does alone.
    pub fn fill_box<T: Pod, const N: usize>(
        &self,
        to: &mut (impl Capturable<T> + MemoryMut<T>),
        origin: [usize; N],
        extent: [usize; N],
        value: T,
    ) -> Result<()> {
        self.keep(to, true);
        self.stream.fill_box(to, origin, extent, value)
    }

    /// Records [`Stream::on_host`]. The function runs once in each launch.
    pub fn on_host(&self, function: impl Fn() + Send + Sync + 'static) -> Result<()> {
        self.stream.raw.capture(raw::HostWork::new(function))
    }

    /// Starts a branch, whose work follows this one's so far and may overlap with the rest.
    /// The capture fails unless the branch is [joined](Self::join).
    pub fn fork(&self) -> Result<Self> {
        let stream = self.stream.device().stream()?;
        stream.wait(&self.stream.record()?)?;
        Ok(Self { stream, kept: self.kept })
    }

    /// Makes its later work follow all of `branch`'s.
    pub fn join(&self, branch: Self) -> Result<()> {
        self.stream.wait(&branch.stream.record()?)
    }

    fn keep<T: Pod, M: Capturable<T>>(&self, memory: &M, is_written: bool) {
        let mut kept = self.kept.lock();
        kept.own(memory.keep());
        if let Some(users) = memory.place().storage.users() {
            kept.share(users, type_name::<M>(), is_written);
        }
    }
}

impl fmt::Debug for Capture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Capture").field(&self.stream).finish()
    }
}
