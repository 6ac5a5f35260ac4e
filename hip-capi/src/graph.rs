//! Graphs as a whole: their nodes and edges, copies, and user objects.

use std::ffi::{OsStr, c_char, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;

use hip::raw::sys::{
    GraphDebugDotFlags, UserObjectRetainFlags, hipGraph_t, hipGraphNode_t, hipGraphNodeType,
    hipHostFn_t, hipUserObject_t,
};
use hip::raw::{Device, Graph, Node, Result, UserObject, Work};

use crate::entry::{given, invalid, known_flags, null};

/// What every `hipGraphAdd*Node` does. `work` is made only once the other arguments have been read.
///
/// # Safety
/// `node` is null or valid for writing, and `dependencies` is null or has `count` items.
pub(crate) unsafe fn add_node<W: Into<Work>>(
    node: *mut hipGraphNode_t,
    graph: hipGraph_t,
    dependencies: *const hipGraphNode_t,
    count: usize,
    work: impl FnOnce() -> Result<W>,
) -> Result<()> {
    // SAFETY: the caller vouches for both.
    let (node, dependencies) = unsafe { (out!(node), Node::list_from_c(dependencies, count)?) };
    node.set(Graph::from_handle(graph)?.add(work()?, &dependencies)?.handle()?)
}

/// Answers a query for a list. With no `list` it gives the length. Otherwise it fills the `*count`
/// places, with nulls after the last node, and says how many nodes it gave.
///
/// # Safety
/// `count` is null or valid, and `list` is null or has room for `*count` items.
unsafe fn give(nodes: &[Node], list: *mut hipGraphNode_t, count: *mut usize) -> Result<()> {
    // SAFETY: the caller vouches for the count, and for that many places.
    unsafe {
        if list.is_null() {
            return out!(count).set(nodes.len());
        }
        let room = given(count, "count")?;
        for index in 0..room {
            let handle = nodes.get(index).map_or(Ok(std::ptr::null_mut()), Node::handle)?;
            list.add(index).write_unaligned(handle);
        }
        out!(count).set(nodes.len().min(room))
    }
}

/// # Safety
/// Each list is null or has `count` items.
unsafe fn edges(
    from: *const hipGraphNode_t,
    to: *const hipGraphNode_t,
    count: usize,
) -> Result<Vec<(Node, Node)>> {
    // SAFETY: the caller's promise is the same.
    let (from, to) = unsafe { (Node::list_from_c(from, count)?, Node::list_from_c(to, count)?) };
    Ok(from.into_iter().zip(to).collect())
}

entry! {
    /// Makes an empty graph.
    fn hipGraphCreate(graph: *mut hipGraph_t, flags: c_uint) {
        Device::current()?;
        known_flags(flags, 0)?;
        out!(graph).set(Graph::new().into_handle())
    }

    /// Destroys a graph and its nodes. Its clones and executables go on.
    fn hipGraphDestroy(graph: hipGraph_t) {
        Graph::destroy(graph)
    }

    /// Makes an independent copy of a graph.
    fn hipGraphClone(clone: *mut hipGraph_t, original: hipGraph_t) {
        out!(clone).set(Graph::from_handle(original)?.duplicate()?.into_handle())
    }

    /// Gives a clone's copy of a node of the original.
    fn hipGraphNodeFindInClone(node: *mut hipGraphNode_t, original: hipGraphNode_t, clone: hipGraph_t) {
        out!(node).set(Graph::from_handle(clone)?.copy_of(&Node::from_handle(original)?)?.handle()?)
    }

    /// Writes a graph to a file, for Graphviz.
    fn hipGraphDebugDotPrint(graph: hipGraph_t, path: *const c_char, flags: c_uint) {
        let graph = Graph::from_handle(graph)?;
        if path.is_null() {
            return Err(null("path"));
        }
        let path = OsStr::from_bytes(std::ffi::CStr::from_ptr(path).to_bytes());
        graph.write_dot(path.as_ref(), GraphDebugDotFlags::from_bits_truncate(flags))
    }

    /// Makes each node of `to` follow the one at its index in `from`.
    fn hipGraphAddDependencies(graph: hipGraph_t, from: *const hipGraphNode_t,
                               to: *const hipGraphNode_t, count: usize) {
        Graph::from_handle(graph)?.connect(&edges(from, to, count)?)
    }

    /// Removes edges.
    fn hipGraphRemoveDependencies(graph: hipGraph_t, from: *const hipGraphNode_t,
                                  to: *const hipGraphNode_t, count: usize) {
        Graph::from_handle(graph)?.disconnect(&edges(from, to, count)?)
    }

    /// Removes a node and its edges.
    fn hipGraphDestroyNode(node: hipGraphNode_t) {
        Node::from_handle(node)?.remove()
    }

    /// Lists a graph's nodes, each after those that it depends on.
    fn hipGraphGetNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize) {
        give(&Graph::from_handle(graph)?.ordered_nodes()?, nodes, count)
    }

    /// Lists the nodes that depend on none.
    fn hipGraphGetRootNodes(graph: hipGraph_t, nodes: *mut hipGraphNode_t, count: *mut usize) {
        give(&Graph::from_handle(graph)?.roots(), nodes, count)
    }

    /// Lists a graph's edges.
    fn hipGraphGetEdges(graph: hipGraph_t, from: *mut hipGraphNode_t, to: *mut hipGraphNode_t,
                        count: *mut usize) {
        let (starts, ends): (Vec<_>, Vec<_>) = Graph::from_handle(graph)?.edges().into_iter().unzip();
        if from.is_null() != to.is_null() {
            return Err(invalid("only one of `from` and `to` is a null pointer".into()));
        }
        let mut room = if from.is_null() { 0 } else { given(count, "count")? };
        give(&starts, from, count)?;
        give(&ends, to, &raw mut room)
    }

    /// Lists the nodes that a node follows.
    fn hipGraphNodeGetDependencies(node: hipGraphNode_t, nodes: *mut hipGraphNode_t, count: *mut usize) {
        give(&Node::from_handle(node)?.dependencies()?, nodes, count)
    }

    /// Lists the nodes that follow a node.
    fn hipGraphNodeGetDependentNodes(node: hipGraphNode_t, nodes: *mut hipGraphNode_t,
                                     count: *mut usize) {
        give(&Node::from_handle(node)?.dependents()?, nodes, count)
    }

    /// Gives a node's type.
    fn hipGraphNodeGetType(node: hipGraphNode_t, type_: *mut hipGraphNodeType) {
        out!(type_).set(Node::from_handle(node)?.work()?.node_type().into())
    }

    /// Makes an object that calls `destroy` when its last reference is gone.
    fn hipUserObjectCreate(object: *mut hipUserObject_t, data: *mut c_void, destroy: hipHostFn_t,
                           count: c_uint, flags: c_uint) {
        out!(object).set(UserObject::create(data, destroy, count, flags)?)
    }

    /// Adds to the program's references to an object.
    fn hipUserObjectRetain(object: hipUserObject_t, count: c_uint) {
        UserObject::from_c(object, count)?.inspect(|object| object.retain(count));
        Ok(())
    }

    /// Gives up some of the program's references to an object.
    fn hipUserObjectRelease(object: hipUserObject_t, count: c_uint) {
        UserObject::from_c(object, count)?.inspect(|object| object.release(count));
        Ok(())
    }

    /// Gives a graph references to an object: new ones, or the program's.
    fn hipGraphRetainUserObject(graph: hipGraph_t, object: hipUserObject_t, count: c_uint,
                                flags: c_uint) {
        let graph = Graph::from_handle(graph)?;
        let moves = known_flags(flags, UserObjectRetainFlags::MOVE.bits())? != 0;
        match UserObject::from_c(object, count)? {
            Some(object) if moves => object.move_to(&graph, count),
            Some(object) => graph.retain(&object, count),
            None => {}
        }
        Ok(())
    }

    /// Gives up some of a graph's references to an object.
    fn hipGraphReleaseUserObject(graph: hipGraph_t, object: hipUserObject_t, count: c_uint) {
        let graph = Graph::from_handle(graph)?;
        UserObject::from_c(object, count)?.inspect(|object| graph.release(object, count));
        Ok(())
    }
}
