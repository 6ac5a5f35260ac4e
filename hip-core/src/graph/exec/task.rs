//! A graph's nodes and those of its children, as one list in an order in which they can run.

use hip_sys::GraphNodeType;

use crate::backend::Command;
use crate::graph::memory::names_graph_memory;
use crate::graph::{Graph, Item, Node, UserObject, Work};
use crate::retire::Deferred;
use crate::stream::Prepared;
use crate::{Device, KernelWork, LaunchConfig, LaunchMode, Result, Stream, check};

/// User objects, which outlive the launches that were made while they were held.
#[derive(Default)]
pub(super) struct Retained(Option<Deferred<Vec<UserObject>>>);

impl Retained {
    fn new(objects: Vec<UserObject>) -> Self {
        Self((!objects.is_empty()).then(|| Deferred::new(objects)))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &UserObject> {
        self.0.iter().flat_map(|objects| objects.iter())
    }
}

/// One node. A child graph is a task that opens it, its own tasks, and one that closes it.
pub(super) struct Task {
    pub(super) node: Node,
    /// Never a child.
    pub(super) work: Work,
    /// The earlier tasks that it follows, in order.
    pub(super) after: Vec<usize>,
    pub(super) role: Role,
    pub(super) placement: Placement,
    pub(super) enabled: bool,
    /// Those of the child that it opens.
    pub(super) objects: Retained,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// With how many tasks the child has.
    Opens(usize),
    Closes,
}

/// All that a plan needs to know of a task's work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Placement {
    /// `None` if any will do.
    pub(super) device: Option<Device>,
    pub(super) route: Route,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// It is one plain command, or none.
    Batched,
    /// It goes through the stream's ordinary call.
    Alone,
    /// It does so too, and may wait for something that another branch does.
    Blocking,
}

impl Task {
    fn new(node: Node, work: Work, after: Vec<usize>, role: Role) -> Self {
        let placement = Placement::of(&work);
        Self { node, work, after, role, placement, enabled: true, objects: Retained::default() }
    }

    pub(super) fn node_type(&self) -> GraphNodeType {
        if self.role == Role::Plain { self.work.node_type() } else { GraphNodeType::Graph }
    }

    /// Whether it has anything to do.
    pub(super) fn is_active(&self) -> bool {
        self.enabled && !is_idle(&self.work)
    }

    /// # Safety
    /// As for [`Work::run`].
    pub(super) unsafe fn run(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match &self.work {
                Work::Kernel(it) => stream.launch(it.function(), &ordered(it), it.arguments()),
                Work::Copy(it) => stream.copy_for_graph(it.copy()),
                Work::Wait(event) => stream.follow_event(event),
                other => other.run(stream),
            }
        }
    }
}

/// Whether a stream has nothing to do for it. A launch allocates and frees around all its tasks, but
/// `HIP_CHECK` must hear of each in its place.
fn is_idle(work: &Work) -> bool {
    matches!(work, Work::Empty) || work.is_about_memory() && !check::is_on()
}

/// Edges alone order a graph, so none of its kernels may overtake.
fn ordered(kernel: &KernelWork) -> LaunchConfig {
    match *kernel.config() {
        config if config.mode == LaunchMode::AnyOrder => config.with_mode(LaunchMode::InOrder),
        config => config,
    }
}

/// The one command that `work` is, and the device that alone can take it, if it is one.
pub(super) fn command(work: &Work) -> Result<Option<(Option<Device>, Command<'_>)>> {
    Ok(match work {
        Work::Kernel(kernel) => {
            let (function, config) = (kernel.function(), ordered(kernel));
            let stream = function.device().null_stream()?;
            // SAFETY: the arguments are the node's own copy, and its kernel is already loaded.
            let dispatch = unsafe { stream.dispatch(function, &config, kernel.arguments()) }?;
            Some((Some(function.device()), Command::Launch(dispatch)))
        }
        Work::Copy(copy) => copy.copy().command()?,
        Work::Fill(fill) => fill.fill().command()?,
        _ => None,
    })
}

impl Placement {
    /// Work that has become invalid goes alone, and reports that when it is launched.
    pub(super) fn of(work: &Work) -> Self {
        let (device, route) = match (work, command(work)) {
            (_, Ok(Some((Some(device), command))))
                if Prepared::can_hold(device, &command) && !names_graph_memory(work) =>
            {
                (Some(device), Route::Batched)
            }
            (_, Ok(Some((device, _)))) => (device, Route::Alone),
            _ if is_idle(work) => (None, Route::Batched),
            (Work::Host(_) | Work::Wait(_) | Work::MemOps(_), _) => (None, Route::Blocking),
            _ => (work.device(), Route::Alone),
        };
        Self { device, route }
    }
}

/// A graph that is being flattened.
struct Level {
    items: std::vec::IntoIter<Item>,
    /// The task that opened it, unless it is the outermost.
    opener: Option<usize>,
    /// The last task of each item so far, and whether another item follows it.
    ends: Vec<(usize, bool)>,
}

/// The tasks of `graph`, and its own user objects. Children may nest deeper than the stack.
pub(super) fn flatten(graph: &Graph) -> Result<(Vec<Task>, Retained)> {
    let level = |items: Vec<Item>, opener| Level { items: items.into_iter(), opener, ends: vec![] };
    let snapshot = graph.snapshot()?;
    let mut tasks: Vec<Task> = Vec::with_capacity(snapshot.items.len());
    let mut levels = vec![level(snapshot.items, None)];
    while let Some(present) = levels.last_mut() {
        let index = tasks.len();
        let Some(Item { node, work, mut after }) = present.items.next() else {
            let (Some(Level { opener: Some(opener), ends, .. }), Some(parent)) =
                (levels.pop(), levels.last_mut())
            else {
                break;
            };
            let leaves = ends.iter().filter(|(_, is_followed)| !is_followed).map(|&(end, _)| end);
            let after = if ends.is_empty() { vec![opener] } else { leaves.collect() };
            tasks[opener].role = Role::Opens(index - opener - 1);
            tasks.push(Task::new(tasks[opener].node.clone(), Work::Empty, after, Role::Closes));
            parent.ends.push((index, false));
            continue;
        };
        for earlier in &mut after {
            present.ends[*earlier].1 = true;
            *earlier = present.ends[*earlier].0;
        }
        after.sort_unstable();
        if after.is_empty() {
            after.extend(present.opener);
        }
        if let Work::Child(child) = work {
            let child = child.snapshot()?;
            let opener = Task::new(node, Work::Empty, after, Role::Opens(0));
            tasks.push(Task { objects: Retained::new(child.objects), ..opener });
            levels.push(level(child.items, Some(index)));
        } else {
            present.ends.push((index, false));
            tasks.push(Task::new(node, work, after, Role::Plain));
        }
    }
    Ok((tasks, Retained::new(snapshot.objects)))
}
