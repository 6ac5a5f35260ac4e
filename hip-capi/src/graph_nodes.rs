//! Adding each type of node to a graph, and reading and changing its parameters.

use std::ffi::c_void;
use std::ptr::NonNull;

use hip::raw::sys::{
    HIP_MEMCPY3D, hipBatchMemOpNodeParams, hipCtx_t, hipEvent_t, hipGraph_t, hipGraphNode_t,
    hipGraphNodeParams, hipHostNodeParams, hipKernelNodeAttrID, hipKernelNodeAttrValue,
    hipKernelNodeParams, hipMemcpy3DParms, hipMemcpyKind, hipMemsetParams,
};
use hip::raw::{CopyWork, FillWork, HostWork, KernelWork, MemOpsWork, Node, Result, Work};

use crate::entry::{given, null, optional};
use crate::graph::add_node;
use crate::release::{attribute_size, driver_fill};

fn work(node: hipGraphNode_t) -> Result<Work> {
    Node::from_handle(node)?.work()
}

/// Exports the calls that add a node, and that change one, from the same parameters.
macro_rules! nodes {
    ($(
        #[doc = $what:literal]
        [$add:ident $(, $set:ident)?] $params:tt $work:block
    )*) => {$(
        nodes!(@add $what $add $params $work);
        $(nodes!(@set $add $set $params $work);)?
    )*};
    (@add $what:literal $name:ident ($($param:ident: $type:ty),*) $work:block) => {entry! {
        #[doc = concat!("Adds a node that", $what)]
        fn $name(node: *mut hipGraphNode_t, graph: hipGraph_t, dependencies: *const hipGraphNode_t,
                 count: usize $(, $param: $type)*) {
            add_node(node, graph, dependencies, count, || $work)
        }
    }};
    (@set $add:ident $name:ident ($($param:ident: $type:ty),*) $work:block) => {entry! {
        #[doc = concat!("Changes a node to what [`", stringify!($add), "`] would add.")]
        fn $name(node: hipGraphNode_t $(, $param: $type)*) {
            Node::from_handle(node)?.set_work($work?)
        }
    }};
}

entry! {
    /// Adds a node that is of the type that its parameters name. One that allocates sets its `dptr`.
    fn hipGraphAddNode(node: *mut hipGraphNode_t, graph: hipGraph_t, dependencies: *const hipGraphNode_t,
                       count: usize, params: *mut hipGraphNodeParams) {
        let mut allocated = None;
        add_node(node, graph, dependencies, count, || {
            let work = Work::from_c(&given(params, "params")?)?;
            if let Work::Alloc(alloc) = &work {
                allocated = Some(alloc.as_ptr());
            }
            Ok(work)
        })?;
        allocated.map_or(Ok(()), |dptr| optional(&raw mut (*params).params.alloc.dptr, dptr))
    }

    /// Changes a node to what [`hipGraphAddNode`] would add.
    fn hipGraphNodeSetParams(node: hipGraphNode_t, params: *mut hipGraphNodeParams) {
        Node::from_handle(node)?.set_work(Work::from_c(&given(params, "params")?)?)
    }
}

nodes! {
    /// does nothing.
    [hipGraphAddEmptyNode]() { Ok(Work::Empty) }

    /// launches a kernel, with a copy of its arguments.
    [hipGraphAddKernelNode, hipGraphKernelNodeSetParams](params: *const hipKernelNodeParams) {
        KernelWork::from_c(&given(params, "params")?)
    }

    /// copies a box.
    [hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams](params: *const hipMemcpy3DParms) {
        CopyWork::from_parms(&given(params, "params")?)
    }

    /// copies a box, described in the driver's style.
    [hipDrvGraphAddMemcpyNode](params: *const HIP_MEMCPY3D, context: hipCtx_t) {
        if context.is_null() {
            return Err(null("context"));
        }
        CopyWork::from_driver(&given(params, "params")?)
    }

    /// copies `size` bytes.
    [hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D]
    (dst: *mut c_void, src: *const c_void, size: usize, kind: hipMemcpyKind) {
        CopyWork::linear(dst, src, size, kind)
    }

    /// copies into a variable.
    [hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol]
    (symbol: *const c_void, src: *const c_void, size: usize, offset: usize, kind: hipMemcpyKind) {
        CopyWork::to_symbol(symbol, src, size, offset, kind)
    }

    /// copies out of a variable.
    [hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol]
    (dst: *mut c_void, symbol: *const c_void, size: usize, offset: usize, kind: hipMemcpyKind) {
        CopyWork::from_symbol(dst, symbol, size, offset, kind)
    }

    /// fills rows of memory.
    [hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams](params: *const hipMemsetParams) {
        FillWork::from_c(&given(params, "params")?)
    }

    /// fills rows of memory. The context is ignored.
    [hipDrvGraphAddMemsetNode](params: *const hipMemsetParams, _context: hipCtx_t) {
        FillWork::from_c(&driver_fill(params)?)
    }

    /// calls a function on the host.
    [hipGraphAddHostNode, hipGraphHostNodeSetParams](params: *const hipHostNodeParams) {
        HostWork::from_c(&given(params, "params")?)
    }

    /// runs a copy of another graph.
    [hipGraphAddChildGraphNode](child: hipGraph_t) { Work::child_from_c(child) }

    /// records an event.
    [hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent](event: hipEvent_t) {
        Work::record_from_c(event)
    }

    /// waits for an event.
    [hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent](event: hipEvent_t) {
        Work::wait_from_c(event)
    }

    /// waits for and writes words of memory.
    [hipGraphAddBatchMemOpNode](params: *const hipBatchMemOpNodeParams) {
        MemOpsWork::from_c(&given(params, "params")?)
    }
}

entry! {
    /// Changes a copy node, in the driver's style.
    fn hipDrvGraphMemcpyNodeSetParams(node: hipGraphNode_t, params: *const HIP_MEMCPY3D) {
        Node::from_handle(node)?.set_work(CopyWork::from_driver(&given(params, "params")?)?)
    }

    /// Changes a node's waits and writes.
    fn hipGraphBatchMemOpNodeSetParams(node: hipGraphNode_t, params: *mut hipBatchMemOpNodeParams) {
        Node::from_handle(node)?.set_work(MemOpsWork::from_c(&given(params, "params")?)?)
    }

    /// Describes a kernel node. The arguments are a copy that the node owns.
    fn hipGraphKernelNodeGetParams(node: hipGraphNode_t, params: *mut hipKernelNodeParams) {
        out!(params).set(Node::from_handle(node)?.kernel_params()?)
    }

    /// Describes a copy node of any form.
    fn hipGraphMemcpyNodeGetParams(node: hipGraphNode_t, params: *mut hipMemcpy3DParms) {
        out!(params).set(work(node)?.as_copy()?.parms())
    }

    /// Describes a copy node of any form, in the driver's style.
    fn hipDrvGraphMemcpyNodeGetParams(node: hipGraphNode_t, params: *mut HIP_MEMCPY3D) {
        out!(params).set(work(node)?.as_copy()?.driver_params())
    }

    /// Describes a fill node.
    fn hipGraphMemsetNodeGetParams(node: hipGraphNode_t, params: *mut hipMemsetParams) {
        out!(params).set(work(node)?.as_fill()?.params())
    }

    /// Describes a host node.
    fn hipGraphHostNodeGetParams(node: hipGraphNode_t, params: *mut hipHostNodeParams) {
        out!(params).set(work(node)?.as_host()?.params())
    }

    /// Describes a node of waits and writes. The list is a copy that the node owns.
    fn hipGraphBatchMemOpNodeGetParams(node: hipGraphNode_t, params: *mut hipBatchMemOpNodeParams) {
        out!(params).set(Node::from_handle(node)?.mem_ops_params()?)
    }

    /// Gives a child node's own graph, which may be edited but not destroyed.
    fn hipGraphChildGraphNodeGetGraph(node: hipGraphNode_t, graph: *mut hipGraph_t) {
        out!(graph).set(work(node)?.as_child()?.handle())
    }

    /// Gives the event that a node records.
    fn hipGraphEventRecordNodeGetEvent(node: hipGraphNode_t, event: *mut hipEvent_t) {
        out!(event).set(work(node)?.as_record()?.handle())
    }

    /// Gives the event that a node waits for.
    fn hipGraphEventWaitNodeGetEvent(node: hipGraphNode_t, event: *mut hipEvent_t) {
        out!(event).set(work(node)?.as_wait()?.handle())
    }

    /// Gives an attribute of a kernel node.
    fn hipGraphKernelNodeGetAttribute(node: hipGraphNode_t, id: hipKernelNodeAttrID,
                                      value: *mut hipKernelNodeAttrValue) {
        let value = NonNull::new(value).ok_or_else(|| null("value"))?;
        let attribute = work(node)?.as_kernel()?.attribute(id)?;
        value.as_ptr().cast::<u8>().copy_from((&raw const attribute).cast(), attribute_size());
        Ok(())
    }

    /// Sets an attribute of a kernel node.
    fn hipGraphKernelNodeSetAttribute(node: hipGraphNode_t, id: hipKernelNodeAttrID,
                                      value: *const hipKernelNodeAttrValue) {
        let node = Node::from_handle(node)?;
        let value = NonNull::new(value.cast_mut()).ok_or_else(|| null("value"))?;
        let mut attribute = hipKernelNodeAttrValue { pad: [0; _] };
        (&raw mut attribute).cast::<u8>().copy_from(value.as_ptr().cast(), attribute_size());
        node.set_attribute(id, &attribute)
    }

    /// Gives one kernel node all the attributes of another.
    fn hipGraphKernelNodeCopyAttributes(source: hipGraphNode_t, destination: hipGraphNode_t) {
        Node::from_handle(destination)?.copy_attributes(&Node::from_handle(source)?)
    }
}
