//! What a node does. Each kind is checked when it is made, and keeps what C's `GetParams` returns.

mod host;
mod kernel;
mod transfer;
mod values;

use std::ffi::c_void;
use std::fmt;

use hip_sys::{
    GraphNodeType, hipEvent_t, hipGraph_t, hipGraphNodeParams, hipStreamBatchMemOpParams,
};
pub use host::HostWork;
pub use kernel::KernelWork;
pub use transfer::{CopyWork, FillWork};
pub use values::MemOpsWork;

use super::{AllocWork, FreeWork, Graph};
use crate::error::{Code, Error, Result, fail};
use crate::{Completion, Device, Event, Stream};

/// What a node does. Clones are cheap.
#[derive(Clone)]
#[non_exhaustive]
pub enum Work {
    /// Nothing: it only joins edges.
    Empty,
    /// Launches a kernel.
    Kernel(KernelWork),
    /// Copies memory.
    Copy(CopyWork),
    /// Fills memory.
    Fill(FillWork),
    /// Calls a function on the host.
    Host(HostWork),
    /// Runs a whole graph.
    Child(Graph),
    /// Records an event.
    Record(Event),
    /// Waits for the place that an event has when the graph is launched.
    Wait(Event),
    /// Waits for and writes words of memory.
    MemOps(MemOpsWork),
    /// Allocates memory.
    Alloc(AllocWork),
    /// Frees memory.
    Free(FreeWork),
}

/// One of C's structs, which is kept only to be given back.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(super) struct Given<T>(pub(super) T);

// SAFETY: the runtime never follows the pointers in it.
unsafe impl<T> Send for Given<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Given<T> {}

/// What the results of a node's `GetParams` point into. Programs write to it, and pass it back to
/// `SetParams`, so it is apart from the work and outlives a change of it.
#[derive(Default)]
pub(super) struct Lent {
    /// A kernel's arguments, in units that are aligned for any of them.
    values: Vec<u128>,
    size: usize,
    pointers: Vec<Given<*mut c_void>>,
    operations: Vec<Given<hipStreamBatchMemOpParams>>,
}

/// Defines `as_*` for payloads.
macro_rules! accessors {
    ($($name:ident: $variant:ident($payload:ty) is $type:ident;)*) => {impl Work {$(
        #[doc = concat!("The payload of a [`Work::", stringify!($variant), "`], or else an error.")]
        pub fn $name(&self) -> Result<&$payload> {
            match self {
                Self::$variant(payload) => Ok(payload),
                _ => Err(mismatch(self.node_type(), GraphNodeType::$type)),
            }
        }
    )*}};
}

accessors! {
    as_kernel: Kernel(KernelWork) is Kernel;
    as_copy: Copy(CopyWork) is Memcpy;
    as_fill: Fill(FillWork) is Memset;
    as_host: Host(HostWork) is Host;
    as_child: Child(Graph) is Graph;
    as_record: Record(Event) is EventRecord;
    as_wait: Wait(Event) is WaitEvent;
    as_mem_ops: MemOps(MemOpsWork) is BatchMemOp;
    as_alloc: Alloc(AllocWork) is MemAlloc;
    as_free: Free(FreeWork) is MemFree;
}

macro_rules! conversions {
    ($($variant:ident($payload:ty)),*) => {$(
        impl From<$payload> for Work {
            fn from(payload: $payload) -> Self {
                Self::$variant(payload)
            }
        }
    )*};
}

conversions!(
    Kernel(KernelWork),
    Copy(CopyWork),
    Fill(FillWork),
    Host(HostWork),
    MemOps(MemOpsWork),
    Alloc(AllocWork),
    Free(FreeWork)
);

fn mismatch(found: GraphNodeType, wanted: GraphNodeType) -> Error {
    Error::new(Code::InvalidValue, format!("the node's type is {found:?}, not {wanted:?}"))
}

fn live_event(handle: hipEvent_t) -> Result<Event> {
    Event::from_handle(handle).map_err(|error| error.recode(Code::InvalidValue))
}

impl Work {
    /// Records the event that a handle names.
    pub fn record_from_c(event: hipEvent_t) -> Result<Self> {
        live_event(event).map(Self::Record)
    }

    /// Waits for the event that a handle names.
    pub fn wait_from_c(event: hipEvent_t) -> Result<Self> {
        live_event(event).map(Self::Wait)
    }

    /// Runs the graph that a handle names.
    pub fn child_from_c(graph: hipGraph_t) -> Result<Self> {
        Graph::from_handle(graph).map(Self::Child)
    }

    /// Reads what `hipGraphAddNode` takes.
    ///
    /// # Safety
    /// The member that the type names is initialised, and suits its own constructor.
    pub unsafe fn from_c(node: &hipGraphNodeParams) -> Result<Self> {
        let params = &node.params;
        // SAFETY: only the member that the type names is read.
        unsafe {
            Ok(match node.type_.try_into()? {
                GraphNodeType::Empty => Self::Empty,
                GraphNodeType::Kernel => KernelWork::from_c(&params.kernel)?.into(),
                GraphNodeType::Memcpy => CopyWork::from_parms(&params.memcpy.copyParams)?.into(),
                GraphNodeType::Memset => FillWork::from_c(&params.memset)?.into(),
                GraphNodeType::Host => HostWork::from_c(&params.host)?.into(),
                GraphNodeType::Graph => Self::child_from_c(params.graph.graph)?,
                GraphNodeType::EventRecord => Self::record_from_c(params.eventRecord.event)?,
                GraphNodeType::WaitEvent => Self::wait_from_c(params.eventWait.event)?,
                GraphNodeType::MemAlloc => AllocWork::from_c(&params.alloc)?.into(),
                GraphNodeType::MemFree => FreeWork::of_any(params.free.dptr)?.into(),
                GraphNodeType::ExtSemaphoreSignal | GraphNodeType::ExtSemaphoreWait => {
                    fail!(NotSupported, "external semaphores are not supported")
                }
                other => fail!(InvalidValue, "hipGraphNodeParams cannot describe a {other:?} node"),
            })
        }
    }

    /// What `hipGraphNodeGetType` says of it.
    pub fn node_type(&self) -> GraphNodeType {
        match self {
            Self::Empty => GraphNodeType::Empty,
            Self::Kernel(_) => GraphNodeType::Kernel,
            Self::Copy(_) => GraphNodeType::Memcpy,
            Self::Fill(_) => GraphNodeType::Memset,
            Self::Host(_) => GraphNodeType::Host,
            Self::Child(_) => GraphNodeType::Graph,
            Self::Record(_) => GraphNodeType::EventRecord,
            Self::Wait(_) => GraphNodeType::WaitEvent,
            Self::MemOps(_) => GraphNodeType::BatchMemOp,
            Self::Alloc(_) => GraphNodeType::MemAlloc,
            Self::Free(_) => GraphNodeType::MemFree,
        }
    }

    /// Whether it allocates or frees.
    pub(super) fn is_about_memory(&self) -> bool {
        matches!(self, Self::Alloc(_) | Self::Free(_))
    }

    /// Checks that its node may be removed or given other work.
    pub(super) fn check_changeable(&self) -> Result<()> {
        if self.is_about_memory() {
            fail!(NotSupported, "a {self:?} node cannot be changed or removed");
        }
        Ok(())
    }

    /// The device whose streams alone can do it, if there is one.
    pub fn device(&self) -> Option<Device> {
        match self {
            Self::Kernel(kernel) => Some(kernel.function().device()),
            Self::Record(event) => Some(event.device()),
            _ => None,
        }
    }

    /// Makes it fit to take the place of `old`, whose type it must have. A kernel gets the old one's
    /// attributes.
    pub fn replacing(mut self, old: &Self) -> Result<Self> {
        self.inherit(old).map(|()| self)
    }

    pub(super) fn inherit(&mut self, old: &Self) -> Result<()> {
        if self.node_type() != old.node_type() {
            return Err(mismatch(old.node_type(), self.node_type()));
        }
        match (self, old) {
            (Self::Kernel(new), Self::Kernel(old)) => new.inherit(old),
            (Self::Copy(new), _) => new.check_replacement()?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn as_kernel_mut(&mut self) -> Result<&mut KernelWork> {
        match self {
            Self::Kernel(kernel) => Ok(kernel),
            _ => Err(mismatch(self.node_type(), GraphNodeType::Kernel)),
        }
    }

    /// The same work with a child of its own, so that no graph can come to contain itself.
    pub(super) fn detached(self) -> Self {
        match self {
            Self::Child(graph) => Self::Child(graph.copy()),
            other => other,
        }
    }

    /// Does it in the order of `stream`, as the ordinary call would. A child's nodes go one by one.
    /// Only the launch of an executable allocates and frees for the nodes that ask for that.
    ///
    /// # Safety
    /// As for that call. Pageable memory is used in stream order too.
    pub unsafe fn run(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self {
                Self::Empty => Ok(()),
                Self::Kernel(kernel) => {
                    stream.launch(kernel.function(), kernel.config(), kernel.arguments())
                }
                Self::Copy(copy) => stream.copy(copy.copy(), Completion::Async),
                Self::Fill(fill) => stream.fill(fill.fill(), Completion::Async),
                Self::Host(host) => host.run(stream),
                Self::Child(graph) => run_child(graph, stream),
                Self::Record(event) => event.record(stream),
                Self::Wait(event) => stream.follow_event(event),
                Self::MemOps(batch) => stream.apply(batch.operations()),
                Self::Alloc(alloc) => alloc.tell_checks(stream),
                Self::Free(free) => free.tell_checks(stream),
            }
        }
    }
}

/// # Safety
/// As for [`Work::run`].
unsafe fn run_child(graph: &Graph, stream: &Stream) -> Result<()> {
    let mut pending = vec![Work::Child(graph.clone())];
    while let Some(work) = pending.pop() {
        match work {
            Work::Child(child) => {
                pending.extend(child.snapshot()?.items.into_iter().rev().map(|item| item.work));
            }
            // SAFETY: the caller's promise is the same.
            other => unsafe { other.run(stream) }?,
        }
    }
    Ok(())
}

impl fmt::Debug for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel(kernel) => write!(f, "Kernel({})", kernel.function().name()),
            other => other.node_type().fmt(f),
        }
    }
}
