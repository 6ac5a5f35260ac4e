//! Graphs: work that is captured once, and launched many times.

mod capture;
mod kept;

use std::fmt;
use std::sync::Arc;

pub use capture::Capture;
pub use kept::Capturable;
use kept::Kept;
pub(crate) use kept::{Keep, Owner};

use crate::trace::traced;
use crate::{Arguments, Device, Result, Stream, raw};

/// Work that [`Device::capture`] has recorded. It keeps alive all that the work uses.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let stream = device.stream()?;
/// let (mut input, mut output) = (device.pinned::<u32>(2)?, device.pinned(2)?);
/// let mut buffer = stream.zeros(2)?;
///
/// let graph = device.capture(|capture| {
///     capture.copy(&mut buffer, &input)?;
///     capture.copy(&mut output, &buffer)
/// })?;
/// let executable = graph.instantiate()?;
/// for round in 0..3 {
///     input.write()?.fill(round);
///     stream.launch_graph(&executable, (&input, &mut output))?;
///     assert_eq!(output.read()?, [round; 2]);
/// }
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone)]
pub struct Graph {
    raw: raw::Graph,
    device: Device,
    kept: Arc<Kept>,
}

/// A [`Graph`] that is ready for [`Stream::launch_graph`]. It too keeps alive all that it uses.
///
/// ```
/// let device = hip::Device::open(0)?;
/// let stream = device.stream()?;
/// let mut buffer = stream.zeros::<u32>(2)?;
/// let mut fill_with = |value| device.capture(|capture| capture.fill(&mut buffer, value));
///
/// let mut executable = fill_with(1)?.instantiate()?;
/// executable.update(&fill_with(2)?)?;
/// stream.launch_graph(&executable, ())?;
/// assert_eq!(stream.download(&buffer)?, [2, 2]);
/// # Ok::<(), hip::Error>(())
/// ```
pub struct Executable {
    raw: raw::Executable,
    device: Device,
    kept: Arc<Kept>,
}

impl Graph {
    /// The device that it was captured for.
    pub fn device(&self) -> Device {
        self.device
    }

    /// How many launches, copies, fills and host functions it holds.
    pub fn len(&self) -> usize {
        self.raw.nodes().len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its nodes and edges, in Graphviz's language.
    pub fn to_dot(&self) -> String {
        self.raw.to_dot(raw::sys::GraphDebugDotFlags::VERBOSE)
    }

    /// Prepares its work for the device, so that each launch costs the host little.
    pub fn instantiate(&self) -> Result<Executable> {
        traced("Graph::instantiate", &[("graph", self)], || {
            let raw = raw::Executable::new(&self.raw, raw::sys::GraphInstantiateFlags::empty())?;
            Ok(Executable { raw, device: self.device, kept: self.kept.clone() })
        })
    }
}

impl Executable {
    /// The device whose streams can launch it.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Makes its later launches do the work of `graph`, which must have been captured by the same
    /// kinds of call in the same order. Their memory, arguments and grids may differ.
    ///
    /// Launches that are already queued keep the old work. After an error it is unchanged.
    pub fn update(&mut self, graph: &Graph) -> Result<()> {
        traced("Executable::update", &[("graph", graph)], || {
            same_device(graph.device, self.device)?;
            self.raw.update(&graph.raw)?;
            self.kept = graph.kept.clone();
            Ok(())
        })
    }
}

impl Stream {
    /// Queues the work of a graph, and does not wait.
    ///
    /// `host_memory` is a tuple that lends the graph each [`Pinned`](crate::Pinned) and
    /// [`Managed`](crate::Managed) that it captured: as `&mut` if it was captured so, and otherwise
    /// as `&`. It is `()` if there are none. The launch is refused if one is left out, unless that
    /// one has been dropped. So the host cannot be holding a slice that the graph conflicts with:
    ///
    /// ```compile_fail,E0502
    /// # fn f(stream: hip::Stream, graph: hip::Executable, mut output: hip::Pinned<u8>) -> hip::Result<()> {
    /// let values = output.read()?;
    /// stream.launch_graph(&graph, (&mut output,))?;
    /// println!("{}", values[0]);
    /// # Ok(()) }
    /// ```
    pub fn launch_graph(&self, graph: &Executable, host_memory: impl Arguments) -> Result<()> {
        traced("Stream::launch_graph", &[("stream", &self.raw)], || {
            same_device(graph.device, self.device())?;
            let mut lent = Vec::new();
            host_memory.for_each(&mut |argument| {
                lent.extend(argument.pass().users().map(|users| (users, argument.may_write())));
            });
            graph.kept.check_lent(&lent)?;
            let users = Vec::from_iter(lent.iter().map(|&(users, _)| Some(users)));
            // SAFETY: the graph keeps its memory, and whoever captured a kernel vouched for every
            // launch. Host memory that anyone can still reach is lent, as for an ordinary command.
            self.lending(&users, || unsafe { graph.raw.launch(&self.raw) })
        })
    }
}

fn same_device(captured: Device, wanted: Device) -> Result<()> {
    if captured != wanted {
        fail!(InvalidDevice, "the graph was captured for {captured:?}, not {wanted:?}");
    }
    Ok(())
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("device", &self.device).field("len", &self.len()).finish()
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executable").field("device", &self.device).finish_non_exhaustive()
    }
}
