//! Executable graphs: making them, launching them and updating them.

use std::ffi::{c_char, c_uint, c_ulonglong, c_void};
use std::ptr::null_mut;

use hip::raw::sys::{
    GraphExecUpdateResult, GraphInstantiateFlags as Flags, GraphInstantiateResult, HIP_MEMCPY3D,
    hipBatchMemOpNodeParams, hipCtx_t, hipEvent_t, hipGraph_t, hipGraphExec_t,
    hipGraphExecUpdateResult, hipGraphInstantiateParams, hipGraphNode_t, hipGraphNodeParams,
    hipHostNodeParams, hipKernelNodeParams, hipMemcpy3DParms, hipMemcpyKind, hipMemsetParams,
    hipStream_t,
};
use hip::raw::{
    Code, CopyChange, CopyWork, Executable, FillWork, Graph, HostWork, KernelWork, MemOpsWork,
    Node, Result, Stream, Work,
};

use crate::entry::{given, invalid, known_flags, optional};
use crate::release::driver_fill;

fn instantiate(graph: hipGraph_t, flags: c_ulonglong, known: Flags) -> Result<Executable> {
    let graph = Graph::from_handle(graph)?;
    let flags = known_flags(flags.try_into().unwrap_or(c_uint::MAX), known.bits())?;
    Executable::new(&graph, Flags::from_bits_retain(flags))
}

fn find(exec: hipGraphExec_t, node: hipGraphNode_t) -> Result<(Executable, Node)> {
    Ok((Executable::from_handle(exec)?, Node::from_handle(node)?))
}

/// The handles are looked at before the parameters.
fn set<W: Into<Work>>(
    exec: hipGraphExec_t,
    node: hipGraphNode_t,
    work: impl FnOnce() -> Result<W>,
) -> Result<()> {
    let (exec, node) = find(exec, node)?;
    exec.set_work(&node, work()?)
}

/// Whatever is wrong with a box, these calls say `hipErrorInvalidValue`.
fn set_box(
    exec: hipGraphExec_t,
    node: hipGraphNode_t,
    copy: Result<CopyWork>,
    change: CopyChange,
) -> Result<()> {
    let (exec, node) = find(exec, node)?;
    exec.set_copy(&node, copy.map_err(|error| invalid(error.message().into()))?, change)
}

/// A missing symbol is reported before the handles, and another direction as a bad value.
fn set_symbol_copy(
    exec: hipGraphExec_t,
    node: hipGraphNode_t,
    kind: hipMemcpyKind,
    copy: Result<CopyWork>,
) -> Result<()> {
    let copy = copy.map_err(|error| match error.code() {
        Code::InvalidMemcpyDirection => invalid(format!("the node's copy cannot become {kind:?}")),
        _ => error,
    })?;
    let (exec, node) = find(exec, node)?;
    exec.set_copy(&node, copy, CopyChange::SameDevices)
}

entry! {
    /// Makes an executable of a graph. A failure's reason goes to the log, and names no node.
    fn hipGraphInstantiate(pGraphExec: *mut hipGraphExec_t, graph: hipGraph_t,
                           pErrorNode: *mut hipGraphNode_t, pLogBuffer: *mut c_char,
                           bufferSize: usize) {
        let out = out!(pGraphExec);
        let made = instantiate(graph, 0, Flags::empty());
        optional(pErrorNode, null_mut())?;
        if !pLogBuffer.is_null() && bufferSize != 0 {
            let log = made.as_ref().err().map_or("", |error| error.message());
            let length = log.len().min(bufferSize - 1);
            pLogBuffer.copy_from_nonoverlapping(log.as_ptr().cast(), length);
            pLogBuffer.add(length).write(0);
        }
        out.set(made?.into_handle())
    }

    /// [`hipGraphInstantiate`] with a flag.
    fn hipGraphInstantiateWithFlags(pGraphExec: *mut hipGraphExec_t, graph: hipGraph_t,
                                    flags: c_ulonglong) {
        let known = Flags::AUTO_FREE_ON_LAUNCH | Flags::USE_NODE_PRIORITY;
        out!(pGraphExec).set(instantiate(graph, flags, known)?.into_handle())
    }

    /// [`hipGraphInstantiate`] with a flag, which may ask for an upload.
    fn hipGraphInstantiateWithParams(pGraphExec: *mut hipGraphExec_t, graph: hipGraph_t,
                                     instantiateParams: *mut hipGraphInstantiateParams) {
        let (out, params) = (out!(pGraphExec), given(instantiateParams, "instantiateParams")?);
        let made = instantiate(graph, params.flags, Flags::all()).and_then(|exec| {
            if exec.flags() == Flags::UPLOAD {
                exec.upload(&*Stream::from_handle(params.uploadStream)?)?;
            }
            Ok(exec)
        });
        let result = match made {
            Ok(_) => GraphInstantiateResult::Success,
            Err(_) => GraphInstantiateResult::Error,
        };
        let (result_out, errNode_out) = (result.into(), null_mut());
        optional(instantiateParams, hipGraphInstantiateParams { result_out, errNode_out, ..params })?;
        out.set(made?.into_handle())
    }

    /// Gives the flags that an executable was made with.
    fn hipGraphExecGetFlags(graphExec: hipGraphExec_t, flags: *mut c_ulonglong) {
        out!(flags).set(Executable::from_handle(graphExec)?.flags().bits().into())
    }

    /// Ends an executable. Its launches still finish.
    fn hipGraphExecDestroy(graphExec: hipGraphExec_t) {
        Executable::destroy(graphExec)
    }

    /// Runs an executable in stream order, and after its own earlier launches.
    fn hipGraphLaunch(graphExec: hipGraphExec_t, stream: hipStream_t)
    and hipGraphLaunch_spt, streams {
        Executable::from_handle(graphExec)?.launch(&*streams.get(stream)?)
    }

    /// Does the preparation that an executable's next launch would have to.
    fn hipGraphUpload(graphExec: hipGraphExec_t, stream: hipStream_t) {
        Executable::from_handle(graphExec)?.upload(&*Stream::from_handle(stream)?)
    }

    /// Gives an executable the parameters of a graph of the same shape, or else changes nothing.
    fn hipGraphExecUpdate(hGraphExec: hipGraphExec_t, hGraph: hipGraph_t,
                          hErrorNode_out: *mut hipGraphNode_t,
                          updateResult_out: *mut hipGraphExecUpdateResult) {
        let (node, result) = (out!(hErrorNode_out), out!(updateResult_out));
        let refusal = Executable::from_handle(hGraphExec)?.update(&Graph::from_handle(hGraph)?).err();
        let culprit = refusal.as_ref().and_then(|refusal| refusal.node.as_ref()?.handle().ok());
        node.set(culprit.unwrap_or(null_mut()))?;
        result.set(refusal.as_ref().map_or(GraphExecUpdateResult::Success, |it| it.result).into())?;
        refusal.map_or(Ok(()), |refusal| Err(refusal.error))
    }

    /// Sets the parameters of a node of any type, in an executable.
    fn hipGraphExecNodeSetParams(graphExec: hipGraphExec_t, node: hipGraphNode_t,
                                 nodeParams: *mut hipGraphNodeParams) {
        set(graphExec, node, || Work::from_c(&given(nodeParams, "nodeParams")?))
    }

    /// Sets a kernel node's launch in an executable.
    fn hipGraphExecKernelNodeSetParams(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                       pNodeParams: *const hipKernelNodeParams) {
        set(hGraphExec, node, || KernelWork::from_c(&given(pNodeParams, "pNodeParams")?))
    }

    /// Sets a copy node's box in an executable. Its direction stays.
    fn hipGraphExecMemcpyNodeSetParams(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                       pNodeParams: *mut hipMemcpy3DParms) {
        let copy = CopyWork::from_parms(&given(pNodeParams, "pNodeParams")?);
        set_box(hGraphExec, node, copy, CopyChange::SameDirection)
    }

    /// Sets a copy node's box in an executable, in the driver's form.
    fn hipDrvGraphExecMemcpyNodeSetParams(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t,
                                          copyParams: *const HIP_MEMCPY3D, _ctx: hipCtx_t) {
        let copy = CopyWork::from_driver(&given(copyParams, "copyParams")?);
        set_box(hGraphExec, hNode, copy, CopyChange::Any)
    }

    /// Makes a copy node copy `count` bytes in an executable. Its direction stays.
    fn hipGraphExecMemcpyNodeSetParams1D(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                         dst: *mut c_void, src: *const c_void, count: usize,
                                         kind: hipMemcpyKind) {
        set_box(hGraphExec, node, CopyWork::linear(dst, src, count, kind), CopyChange::SameDirection)
    }

    /// Makes a copy node copy into a variable in an executable. Its direction and devices stay.
    fn hipGraphExecMemcpyNodeSetParamsToSymbol(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                               symbol: *const c_void, src: *const c_void,
                                               count: usize, offset: usize, kind: hipMemcpyKind) {
        set_symbol_copy(hGraphExec, node, kind, CopyWork::to_symbol(symbol, src, count, offset, kind))
    }

    /// Makes a copy node copy out of a variable in an executable. Its direction and devices stay.
    fn hipGraphExecMemcpyNodeSetParamsFromSymbol(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                                 dst: *mut c_void, symbol: *const c_void,
                                                 count: usize, offset: usize, kind: hipMemcpyKind) {
        let copy = CopyWork::from_symbol(dst, symbol, count, offset, kind);
        set_symbol_copy(hGraphExec, node, kind, copy)
    }

    /// Sets a fill node's parameters in an executable. A fill of several rows keeps its size.
    fn hipGraphExecMemsetNodeSetParams(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                       pNodeParams: *const hipMemsetParams) {
        set(hGraphExec, node, || FillWork::from_c(&given(pNodeParams, "pNodeParams")?))
    }

    /// [`hipGraphExecMemsetNodeSetParams`]. The context is ignored.
    fn hipDrvGraphExecMemsetNodeSetParams(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t,
                                          memsetParams: *const hipMemsetParams, _ctx: hipCtx_t) {
        set(hGraphExec, hNode, || FillWork::from_c(&driver_fill(memsetParams)?))
    }

    /// Sets a host node's function in an executable.
    fn hipGraphExecHostNodeSetParams(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                     pNodeParams: *const hipHostNodeParams) {
        set(hGraphExec, node, || HostWork::from_c(&given(pNodeParams, "pNodeParams")?))
    }

    /// Gives a child graph node the parameters of a graph of the same shape, in an executable.
    fn hipGraphExecChildGraphNodeSetParams(hGraphExec: hipGraphExec_t, node: hipGraphNode_t,
                                           childGraph: hipGraph_t) {
        set(hGraphExec, node, || Work::child_from_c(childGraph))
    }

    /// Sets the event that a node records in an executable.
    fn hipGraphExecEventRecordNodeSetEvent(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t,
                                           event: hipEvent_t) {
        set(hGraphExec, hNode, || Work::record_from_c(event))
    }

    /// Sets the event that a node waits for in an executable.
    fn hipGraphExecEventWaitNodeSetEvent(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t,
                                         event: hipEvent_t) {
        set(hGraphExec, hNode, || Work::wait_from_c(event))
    }

    /// Sets a node's waits for and writes of values in an executable.
    fn hipGraphExecBatchMemOpNodeSetParams(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t,
                                           nodeParams: *const hipBatchMemOpNodeParams) {
        set(hGraphExec, hNode, || MemOpsWork::from_c(&given(nodeParams, "nodeParams")?))
    }

    /// Says whether a kernel, copy or fill of an executable does its work.
    fn hipGraphNodeSetEnabled(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t, isEnabled: c_uint) {
        let (exec, node) = find(hGraphExec, hNode)?;
        exec.set_enabled(&node, isEnabled != 0)
    }

    /// Gives whether a kernel, copy or fill of an executable does its work.
    fn hipGraphNodeGetEnabled(hGraphExec: hipGraphExec_t, hNode: hipGraphNode_t,
                              isEnabled: *mut c_uint) {
        let (exec, node) = find(hGraphExec, hNode)?;
        out!(isEnabled).set(exec.is_enabled(&node)?.into())
    }
}
