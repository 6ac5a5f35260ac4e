//! Executable graphs: a graph's work, prepared once and launched many times.
//!
//! `task` flattens the graph, `lanes` spreads its branches over streams, and `plan` cuts each lane
//! into batches for the back end. An update only marks what it has changed, and the next launch
//! prepares that again. An executable's lock comes before every other.

mod lanes;
mod plan;
mod task;
mod update;

use std::fmt;
use std::sync::Arc;

use hip_sys::{GraphInstantiateFlags, hipGraphExec_t};
use parking_lot::Mutex;
use plan::{Milestone, Plan};
use rustc_hash::FxHashMap;
use task::{Retained, Role, Task};
pub use update::{CopyChange, UpdateError};

use super::memory::MemoryPlan;
use super::{Graph, Node, Work};
use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};
use crate::stream::Mark;
use crate::{Progress, Stream};

static HANDLES: HandleTable<Executable> = HandleTable::new(Tag::GraphExec);

/// A graph that is ready to launch, and that later edits of the graph do not affect. Clones are the
/// same executable, and its launches outlive them all.
#[derive(Clone)]
pub struct Executable(Arc<Shared>);

struct Shared {
    flags: GraphInstantiateFlags,
    /// The task of each node that it was made from, the children's included.
    nodes: FxHashMap<Node, usize>,
    /// Keeps a graph that allocates or frees from having another executable.
    _claim: Option<Arc<()>>,
    state: Mutex<State>,
}

struct State {
    tasks: Vec<Task>,
    objects: Retained,
    /// `None` once a task's placement has changed.
    plan: Option<Plan>,
    /// `None` once a task that allocates or frees has changed.
    memory: Option<Arc<MemoryPlan>>,
    /// The stream of the last launch, and where that ends.
    last: Option<(Stream, End)>,
    /// Whether the plan has the batches that the last launch had.
    same_batches: bool,
}

enum End {
    Marked(Arc<Mark>),
    /// The driver orders its batch's next replay after it, so it has paid for no mark.
    Unmarked(Progress),
}

impl Executable {
    /// Prepares `graph` as it is now. A cycle is an error. As in AMD's runtime, at most one flag may
    /// be set.
    pub fn new(graph: &Graph, flags: GraphInstantiateFlags) -> Result<Self> {
        if !GraphInstantiateFlags::all().contains(flags) || flags.bits().count_ones() > 1 {
            fail!(InvalidValue, "{:#x} is not one flag of an executable graph", flags.bits());
        }
        let _claim = graph.claim_executable()?;
        let (tasks, objects) = task::flatten(graph)?;
        let named = tasks.iter().enumerate().filter(|(_, task)| task.role != Role::Closes);
        let nodes = named.map(|(index, task)| (task.node.clone(), index)).collect();
        let mut state =
            State { tasks, objects, plan: None, memory: None, last: None, same_batches: false };
        state.memory_plan()?;
        state.prepare()?;
        Ok(Self(Arc::new(Shared { flags, nodes, _claim, state: Mutex::new(state) })))
    }

    /// The flags that it was made with.
    pub fn flags(&self) -> GraphInstantiateFlags {
        self.0.flags
    }

    /// Runs it after the stream's earlier work and its own earlier launches, and before the stream's
    /// later work. The stream may be any device's. One that is capturing takes it as a child graph.
    ///
    /// # Safety
    /// As for [`Work::run`], with the work of each enabled node.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        stream.device().check()?;
        let mut state = self.0.state.lock();
        if stream.is_capturing() {
            let graph = state.to_graph();
            drop(state);
            return stream.capture(Work::Child(graph?));
        }
        let auto_free = self.0.flags.contains(GraphInstantiateFlags::AUTO_FREE_ON_LAUNCH);
        // SAFETY: the caller's promise is the same.
        unsafe { state.memory_plan()?.launch(stream, auto_free, || state.launch(stream)) }
    }

    /// Does now, in the order of `stream`, the preparation that the next launch would have to.
    pub fn upload(&self, stream: &Stream) -> Result<()> {
        stream.device().check()?;
        let mut state = self.0.state.lock();
        let plan = state.prepare()?;
        if stream.is_capturing() { Ok(()) } else { plan.upload(stream) }
    }

    /// Gives it a handle, which keeps it alive until [`Executable::destroy`].
    pub fn into_handle(self) -> hipGraphExec_t {
        HANDLES.insert(self)
    }

    /// The executable that a handle names.
    pub fn from_handle(handle: hipGraphExec_t) -> Result<Self> {
        HANDLES.get(handle).ok_or_else(|| unknown(handle))
    }

    /// Ends a handle. Launches that are under way still finish.
    pub fn destroy(handle: hipGraphExec_t) -> Result<()> {
        HANDLES.remove(handle).map(drop).ok_or_else(|| unknown(handle))
    }
}

fn unknown(handle: hipGraphExec_t) -> Error {
    Error::new(Code::InvalidValue, format!("{handle:p} is not a live executable graph"))
}

impl State {
    fn memory_plan(&mut self) -> Result<Arc<MemoryPlan>> {
        let works = self.tasks.iter().map(|task| &task.work);
        Ok(match &mut self.memory {
            Some(plan) => plan.clone(),
            none => none.insert(Arc::new(MemoryPlan::new(works)?)).clone(),
        })
    }

    fn prepare(&mut self) -> Result<&Plan> {
        let plan = match &mut self.plan {
            Some(plan) => plan,
            none => {
                self.same_batches = false;
                none.insert(Plan::new(&self.tasks)?)
            }
        };
        plan.refresh(&self.tasks, &mut self.same_batches)?;
        Ok(plan)
    }

    /// # Safety
    /// As for [`Executable::launch`].
    unsafe fn launch(&mut self, stream: &Stream) -> Result<()> {
        self.prepare()?;
        let Some(plan) = self.plan.as_ref().filter(|_| !self.tasks.is_empty()) else {
            return Ok(());
        };
        match self.last.as_ref().filter(|(last, _)| last != stream) {
            Some((_, End::Marked(mark))) => stream.follow(mark.clone())?,
            Some((_, End::Unmarked(earlier))) if !self.same_batches && !earlier.is_done()? => {
                let earlier = earlier.clone();
                stream.on_host_fallibly(move |_| earlier.wait())?;
            }
            _ => {}
        }
        let stand_in = match stream.device() == plan.home {
            true => None,
            false => {
                let (first, start) = (Stream::private(plan.home)?, Milestone::default());
                start.set(stream).and_then(|()| start.hold(&first))?;
                Some(first)
            }
        };
        let first = stand_in.as_ref().unwrap_or(stream);
        // SAFETY: the plan is up to date, and the caller vouches for the work.
        let outcome = unsafe { plan.run(&self.tasks, first) };
        // A mark can be recorded again only when nothing else holds it.
        (self.last, self.same_batches) = (None, true);
        let end = if plan.orders_itself() && stand_in.is_none() && !stream.is_parked() {
            Some(End::Unmarked(stream.progress()))
        } else {
            plan.end.set(first)?;
            stand_in.iter().try_for_each(|_| plan.end.hold(stream))?;
            plan.end.mark().map(End::Marked)
        };
        self.last = end.map(|end| (stream.clone(), end));
        outcome
    }

    /// A graph that does what its next launch would.
    fn to_graph(&self) -> Result<Graph> {
        let (graph, mut nodes) = (Graph::new(), Vec::<Node>::new());
        for task in &self.tasks {
            let work = if task.enabled { task.work.clone() } else { Work::Empty };
            let after = Vec::from_iter(task.after.iter().map(|&earlier| nodes[earlier].clone()));
            nodes.push(graph.add(work, &after)?);
        }
        let objects = self.tasks.iter().map(|task| &task.objects).chain([&self.objects]);
        objects.flat_map(Retained::iter).for_each(|object| graph.retain(object, 1));
        Ok(graph)
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "executable graph of {} nodes", self.0.nodes.len())
    }
}
