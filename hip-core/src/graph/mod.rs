//! Graphs: work that is described once, with the order between its parts, to be run many times.
//!
//! A graph has one lock, and no thread holds two graphs' at once. Whatever leaves a graph is dropped
//! after the lock is released, because a host function or a user object may call back into HIP.

mod body;
mod dot;
mod exec;
mod memory;
mod node;
mod user;
mod work;

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use body::{Body, Id};
pub use exec::{CopyChange, Executable, UpdateError};
use hip_sys::hipGraph_t;
pub use memory::{AllocWork, FreeWork};
pub use node::Node;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
pub use user::UserObject;
pub use work::{CopyWork, FillWork, HostWork, KernelWork, MemOpsWork, Work};

use crate::error::{Code, Error, Result, fail};
use crate::handle::{HandleTable, Tag};

static HANDLES: HandleTable<Weak<State>> = HandleTable::new(Tag::Graph);

/// Nodes of [`Work`], and edges that order them. Clones are the same graph.
#[derive(Clone)]
pub struct Graph(Arc<State>);

struct State {
    id: u64,
    /// The graph that it is a copy of, and the first number that no copied node has.
    origin: Option<(Weak<State>, Id)>,
    handle: OnceLock<usize>,
    /// The graph itself, while a C program owns it.
    owner: Mutex<Option<Graph>>,
    /// Whether an allocation has the addresses of one that its edges free before it.
    shares_addresses: AtomicBool,
    /// Lives as long as its executable, if it allocates or frees.
    executable: Mutex<Weak<()>>,
    body: Mutex<Body>,
}

/// A graph at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// Every node, each after those that it depends on, and otherwise oldest first.
    pub items: Vec<Item>,
    /// The user objects that it retains. Its children have their own.
    pub objects: Vec<UserObject>,
}

/// A node in a [`Snapshot`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Item {
    /// The node itself.
    pub node: Node,
    /// What it does. A child is the live graph, not a copy.
    pub work: Work,
    /// The indices of the items that it depends on, oldest edge first.
    pub after: Vec<usize>,
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        Self::with(Body::default(), None)
    }

    fn with(body: Body, origin: Option<(Weak<State>, Id)>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, body) = (NEXT_ID.fetch_add(1, Relaxed), Mutex::new(body));
        let (handle, owner, shares_addresses, executable) = Default::default();
        Self(Arc::new(State { id, origin, handle, owner, shares_addresses, executable, body }))
    }

    fn node(&self, id: Id) -> Node {
        Node { graph: Arc::downgrade(&self.0), id }
    }

    /// The number of `node` in `body`, which is this graph's.
    fn find(&self, body: &Body, node: &Node) -> Result<Id> {
        if node.graph.as_ptr() != Arc::as_ptr(&self.0) {
            fail!(InvalidValue, "{node:?} is not a node of {self:?}");
        }
        body.get(node.id).map(|_| node.id)
    }

    /// Whether `node` is one of its own, and has not been removed.
    pub fn contains(&self, node: &Node) -> bool {
        self.find(&self.0.body.lock(), node).is_ok()
    }

    /// Adds a node that follows `dependencies`. A child graph is copied.
    pub fn add(&self, work: impl Into<Work>, dependencies: &[Node]) -> Result<Node> {
        let work = work.into().detached();
        let mut body = self.0.body.lock();
        let mut seen = FxHashSet::default();
        for node in dependencies {
            let id = self.find(&body, node)?;
            if dependencies.len() > 1 && !seen.insert(id) {
                fail!(InvalidValue, "{node:?} is among the dependencies twice");
            }
        }
        let id = body.insert(work);
        dependencies.iter().for_each(|node| body.link(node.id, id));
        Ok(self.node(id))
    }

    /// Adds edges, each from a node to one that must follow it. If one is refused, it adds none.
    ///
    /// As in AMD's runtime they may close a cycle, which [`Graph::snapshot`] reports.
    pub fn connect(&self, edges: &[(Node, Node)]) -> Result<()> {
        let mut body = self.0.body.lock();
        self.check_edges(&body, edges, false)?;
        edges.iter().for_each(|(from, to)| body.link(from.id, to.id));
        Ok(())
    }

    /// Removes edges. If one is refused, it removes none.
    pub fn disconnect(&self, edges: &[(Node, Node)]) -> Result<()> {
        let mut body = self.0.body.lock();
        self.check_edges(&body, edges, true)?;
        if self.0.shares_addresses.load(Relaxed) && !edges.is_empty() {
            fail!(NotSupported, "the edges of {self:?} keep apart allocations at one address");
        }
        edges.iter().for_each(|(from, to)| body.unlink(from.id, to.id));
        Ok(())
    }

    fn check_edges(&self, body: &Body, edges: &[(Node, Node)], exist: bool) -> Result<()> {
        let mut seen = FxHashSet::default();
        for (from, to) in edges {
            let edge = (self.find(body, from)?, self.find(body, to)?);
            let fault = match body.is_linked(edge.0, edge.1) {
                _ if from == to => "is a loop",
                _ if !seen.insert(edge) => "is listed twice",
                true if !exist => "exists already",
                false if exist => "does not exist",
                _ => continue,
            };
            fail!(InvalidValue, "the edge from {from:?} to {to:?} {fault}");
        }
        Ok(())
    }

    fn select(&self, wanted: impl Fn(&Body, Id) -> bool) -> Vec<Node> {
        let body = self.0.body.lock();
        body.ids().filter(|&id| wanted(&body, id)).map(|id| self.node(id)).collect()
    }

    /// Its nodes, oldest first.
    pub fn nodes(&self) -> Vec<Node> {
        self.select(|_, _| true)
    }

    /// Its nodes, in the order of a [`Snapshot`].
    pub fn ordered_nodes(&self) -> Result<Vec<Node>> {
        Ok(self.0.body.lock().order()?.into_iter().map(|id| self.node(id)).collect())
    }

    /// The nodes that depend on none, oldest first.
    pub fn roots(&self) -> Vec<Node> {
        self.select(|body, id| body.before(id).next().is_none())
    }

    /// The nodes that none depends on, oldest first.
    pub fn leaves(&self) -> Vec<Node> {
        self.select(|body, id| body.after(id).next().is_none())
    }

    /// Its edges, by the age of the node that they leave and then by their own.
    pub fn edges(&self) -> Vec<(Node, Node)> {
        self.0.body.lock().edges().map(|(from, to)| (self.node(from), self.node(to))).collect()
    }

    /// Its work in an order in which it can run. A cycle is an error.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let body = self.0.body.lock();
        let order = body.order()?;
        let places: rustc_hash::FxHashMap<Id, usize> = order.iter().copied().zip(0..).collect();
        let item = |&id: &Id| {
            let after = body.before(id).map(|earlier| places[&earlier]).collect();
            Ok(Item { node: self.node(id), work: body.get(id)?.work.clone(), after })
        };
        let items = order.iter().map(item).collect::<Result<_>>()?;
        Ok(Snapshot { items, objects: body.objects.all() })
    }

    /// `hipGraphClone`: an independent copy, with copies of its children.
    /// One with a node that allocates or frees has none.
    pub fn duplicate(&self) -> Result<Self> {
        if self.has_memory_nodes() {
            fail!(NotSupported, "{self:?} allocates or frees memory, so it cannot be cloned");
        }
        Ok(self.copy())
    }

    fn has_memory_nodes(&self) -> bool {
        let body = self.0.body.lock();
        body.ids().any(|id| body.get(id).is_ok_and(|entry| entry.work.is_about_memory()))
    }

    /// [`Graph::duplicate`] of any graph. The copy allocates at the same addresses.
    fn copy(&self) -> Self {
        let shallow = |graph: &Self| {
            let body = graph.0.body.lock().duplicate();
            let origin = (Arc::downgrade(&graph.0), body.next_id());
            Self::with(body, Some(origin))
        };
        let copy = shallow(self);
        let mut pending = vec![copy.clone()];
        while let Some(graph) = pending.pop() {
            // Nobody else can reach the copy yet, so it is free to leave its lock.
            let mut body = std::mem::take(&mut *graph.0.body.lock());
            for child in body.children() {
                *child = shallow(child);
                pending.push(child.clone());
            }
            *graph.0.body.lock() = body;
        }
        copy
    }

    /// `hipGraphNodeFindInClone`: its copy of a node of the graph that it was copied from.
    pub fn copy_of(&self, original: &Node) -> Result<Node> {
        let copy = self.node(original.id);
        match &self.0.origin {
            Some((origin, end)) if origin.ptr_eq(&original.graph) => {
                if original.id >= *end || !self.contains(&copy) {
                    fail!(InvalidValue, "{self:?} has no copy of {original:?}");
                }
                Ok(copy)
            }
            _ => fail!(InvalidValue, "{self:?} is not a clone of the graph of {original:?}"),
        }
    }

    /// Its handle, the same each time, which does not keep it alive.
    pub fn handle(&self) -> hipGraph_t {
        let insert = || HANDLES.insert::<()>(Arc::downgrade(&self.0)).addr();
        std::ptr::without_provenance_mut(*self.0.handle.get_or_init(insert))
    }

    /// [`Graph::handle`], which from now on keeps it alive until [`Graph::destroy`].
    pub fn into_handle(self) -> hipGraph_t {
        *self.0.owner.lock() = Some(self.clone());
        self.handle()
    }

    /// The graph that a handle names.
    pub fn from_handle(handle: hipGraph_t) -> Result<Self> {
        let state = HANDLES.get(handle).and_then(|state| state.upgrade());
        let unknown = || Error::new(Code::InvalidValue, format!("{handle:p} is not a live graph"));
        state.map(Self).ok_or_else(unknown)
    }

    /// Ends a handle and those of its nodes. What was made from the graph is not affected.
    pub fn destroy(handle: hipGraph_t) -> Result<()> {
        let graph = Self::from_handle(handle).map_err(|error| match handle.is_null() {
            true => error,
            false => error.recode(Code::IllegalState),
        })?;
        if graph.0.owner.lock().take().is_none() {
            fail!(InvalidValue, "{graph:?} belongs to a child graph node or to a capture");
        }
        HANDLES.remove(handle);
        let body = std::mem::take(&mut *graph.0.body.lock());
        drop(body);
        Ok(())
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(&handle) = self.handle.get() {
            HANDLES.remove(std::ptr::without_provenance::<()>(handle));
        }
        // Children may nest deeper than the stack, so each is emptied before it is dropped.
        let mut orphans: Vec<Graph> = self.body.get_mut().take_children().collect();
        while let Some(orphan) = orphans.pop() {
            if let Some(mut state) = Arc::into_inner(orphan.0) {
                orphans.extend(state.body.get_mut().take_children());
            }
        }
    }
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Graph {}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "graph {}", self.0.id)
    }
}
