//! A graph's nodes.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Weak;

use hip_sys::{
    hipBatchMemOpNodeParams, hipGraphNode_t, hipKernelNodeAttrID, hipKernelNodeAttrValue,
    hipKernelNodeParams,
};

use super::body::{Body, Entry, Id};
use super::{Graph, State, Work};
use crate::error::{Result, fail};
use crate::handle::{HandleTable, Tag};

static HANDLES: HandleTable<Node> = HandleTable::new(Tag::GraphNode);

/// Names a node of one graph, and keeps neither alive. Once either is gone, using it is an error.
#[derive(Clone)]
pub struct Node {
    pub(super) graph: Weak<State>,
    pub(super) id: Id,
}

/// A node's handle, which ends with the node.
pub(super) struct NodeHandle(usize);

impl Drop for NodeHandle {
    fn drop(&mut self) {
        HANDLES.remove(std::ptr::without_provenance::<()>(self.0));
    }
}

impl Node {
    /// The graph that it was made in.
    pub fn graph(&self) -> Result<Graph> {
        match self.graph.upgrade() {
            Some(state) => Ok(Graph(state)),
            None => fail!(InvalidValue, "the graph of node {} has been destroyed", self.id),
        }
    }

    /// Calls `visit` under its graph's lock.
    fn with<T>(&self, visit: impl FnOnce(&mut Entry) -> Result<T>) -> Result<T> {
        let graph = self.graph()?;
        let mut body = graph.0.body.lock();
        visit(body.get_mut(self.id)?)
    }

    fn neighbours(&self, find: impl FnOnce(&Body) -> Vec<Id>) -> Result<Vec<Self>> {
        let graph = self.graph()?;
        let body = graph.0.body.lock();
        body.get(self.id)?;
        Ok(find(&body).into_iter().map(|id| graph.node(id)).collect())
    }

    /// The nodes that it follows, oldest edge first.
    pub fn dependencies(&self) -> Result<Vec<Self>> {
        self.neighbours(|body| body.before(self.id).collect())
    }

    /// The nodes that follow it, oldest edge first.
    pub fn dependents(&self) -> Result<Vec<Self>> {
        self.neighbours(|body| body.after(self.id).collect())
    }

    /// What it does. A child is the node's own graph, and may be edited.
    pub fn work(&self) -> Result<Work> {
        self.with(|entry| Ok(entry.work.clone()))
    }

    /// Gives it other work of the same type. A child graph is copied.
    pub fn set_work(&self, work: impl Into<Work>) -> Result<()> {
        let mut work = work.into().detached();
        self.with(|entry| {
            work.inherit(&entry.work)?;
            entry.work.check_changeable()?;
            std::mem::swap(&mut entry.work, &mut work);
            Ok(())
        })
    }

    /// Takes it out of its graph, with its edges.
    pub fn remove(&self) -> Result<()> {
        self.with(|entry| entry.work.check_changeable())?;
        let graph = self.graph()?;
        let entry = graph.0.body.lock().remove(self.id);
        entry.map(drop)
    }

    /// `hipGraphKernelNodeGetParams`. The pointers lead to a copy of the arguments, which lasts
    /// until the node is removed or a later call finds another kernel in it.
    pub fn kernel_params(&self) -> Result<hipKernelNodeParams> {
        self.with(|entry| Ok(entry.work.as_kernel()?.lend(entry.lent.get_or_insert_default())))
    }

    /// `hipGraphBatchMemOpNodeGetParams`. The list is a copy, as in [`Node::kernel_params`].
    pub fn mem_ops_params(&self) -> Result<hipBatchMemOpNodeParams> {
        self.with(|entry| entry.work.as_mem_ops()?.lend(entry.lent.get_or_insert_default()))
    }

    /// `hipGraphKernelNodeSetAttribute`.
    ///
    /// # Safety
    /// The member of `value` that `id` names is initialised.
    pub unsafe fn set_attribute(
        &self,
        id: hipKernelNodeAttrID,
        value: &hipKernelNodeAttrValue,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        self.with(|entry| unsafe { entry.work.as_kernel_mut()?.set_attribute(id, value) })
    }

    /// `hipGraphKernelNodeCopyAttributes`: takes every attribute of another kernel node.
    pub fn copy_attributes(&self, source: &Self) -> Result<()> {
        let source = source.work()?;
        let source = source.as_kernel()?;
        self.with(|entry| entry.work.as_kernel_mut().map(|kernel| kernel.inherit(source)))
    }

    /// Its handle, the same each time, which lasts as long as the node.
    pub fn handle(&self) -> Result<hipGraphNode_t> {
        let insert = || NodeHandle(HANDLES.insert::<()>(self.clone()).addr());
        let handle = self.with(|entry| Ok(entry.handle.get_or_insert_with(insert).0))?;
        Ok(std::ptr::without_provenance_mut(handle))
    }

    /// The node that a handle names.
    pub fn from_handle(handle: hipGraphNode_t) -> Result<Self> {
        match HANDLES.get(handle) {
            Some(node) => Ok(node),
            None => fail!(InvalidValue, "{handle:p} is not a node of a live graph"),
        }
    }

    /// Reads a list of handles, no further than the first that is not a node's.
    ///
    /// # Safety
    /// `list` is null or has `count` items.
    pub unsafe fn list_from_c(list: *const hipGraphNode_t, count: usize) -> Result<Vec<Self>> {
        if list.is_null() && count != 0 {
            fail!(InvalidValue, "the list of {count} nodes is a null pointer");
        }
        // SAFETY: the caller vouches for each item.
        let read = |index| Self::from_handle(unsafe { list.add(index).read_unaligned() });
        (0..count).map(read).collect()
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.graph.ptr_eq(&other.graph)
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.graph.as_ptr().addr(), self.id).hash(state);
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.graph.strong_count() == 0 {
            true => write!(f, "node {} of a destroyed graph", self.id),
            false => write!(f, "node {}", self.id),
        }
    }
}
