//! Stream capture.

use std::ffi::{c_uint, c_ulonglong};
use std::ptr;

use hip::raw::capture::{self, Capturing};
use hip::raw::sys::{
    StreamUpdateCaptureDependenciesFlags as Update, hipGraph_t, hipGraphEdgeData, hipGraphNode_t,
    hipStream_t, hipStreamCaptureMode, hipStreamCaptureStatus,
    hipStreamUpdateCaptureDependenciesFlags,
};
use hip::raw::{Code, Error, Graph, Node, Stream};

use crate::entry::{given, invalid, optional};

entry! {
    /// Starts to turn a stream's work into a new graph.
    fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode)
    and hipStreamBeginCapture_spt, streams {
        let (handle, stream) = (stream, streams.get(stream)?);
        stream.check_capturable()?;
        stream.begin_capture(mode.try_into()?)?;
        stream.confirm_capture(handle)
    }

    /// Starts to add a stream's work to a graph, after some of its nodes.
    fn hipStreamBeginCaptureToGraph(stream: hipStream_t, graph: hipGraph_t,
                                    dependencies: *const hipGraphNode_t,
                                    edges: *const hipGraphEdgeData, count: usize,
                                    mode: hipStreamCaptureMode) {
        if !edges.is_null() {
            return Err(Error::new(Code::NotSupported, "edges cannot carry data"));
        }
        if count == 0 && !dependencies.is_null() {
            return Err(invalid(format!("there are no dependencies, but a list at {dependencies:p}")));
        }
        let graph = Graph::from_handle(graph)?;
        let dependencies = Node::list_from_c(dependencies, count)?;
        let (handle, stream) = (stream, Stream::from_handle(stream)?);
        stream.check_capturable()?;
        stream.begin_capture_to(&graph, &dependencies, mode.try_into()?)?;
        stream.confirm_capture(handle)
    }

    /// Ends the capture that began on a stream. A failure leaves `graph` null.
    fn hipStreamEndCapture(stream: hipStream_t, graph: *mut hipGraph_t)
    and hipStreamEndCapture_spt, streams {
        let graph = out!(graph);
        graph.set(ptr::null_mut())?;
        graph.set(streams.get(stream)?.end_capture()?.into_handle())
    }

    /// Says whether a stream is capturing.
    fn hipStreamIsCapturing(stream: hipStream_t, status: *mut hipStreamCaptureStatus)
    and hipStreamIsCapturing_spt, streams {
        out!(status).set(streams.get(stream)?.capture_info()?.status().into())
    }

    /// [`hipStreamIsCapturing`], with the id of a valid capture.
    fn hipStreamGetCaptureInfo(stream: hipStream_t, status: *mut hipStreamCaptureStatus,
                               id: *mut c_ulonglong)
    and hipStreamGetCaptureInfo_spt, streams {
        let (status, info) = (out!(status), streams.get(stream)?.capture_info()?);
        status.set(info.status().into())?;
        let Capturing::Active { id: number, .. } = info else { return Ok(()) };
        optional(id, number)
    }

    /// [`hipStreamGetCaptureInfo`], with the graph so far and what the next node will depend on.
    fn hipStreamGetCaptureInfo_v2(stream: hipStream_t, status: *mut hipStreamCaptureStatus,
                                  id: *mut c_ulonglong, graph: *mut hipGraph_t,
                                  dependencies: *mut *const hipGraphNode_t, count: *mut usize)
    and hipStreamGetCaptureInfo_v2_spt, streams {
        let (status, stream) = (out!(status), streams.get(stream)?);
        let info = stream.capture_info()?;
        status.set(info.status().into())?;
        let Capturing::Active { id: number, graph: so_far, .. } = info else { return Ok(()) };
        let (first, length) = stream.capture_dependency_handles()?;
        optional(id, number)?;
        optional(dependencies, first)?;
        optional(count, length)?;
        optional(graph, so_far.handle())
    }

    /// Adds to, or replaces, what a capturing stream's next node will depend on.
    fn hipStreamUpdateCaptureDependencies(stream: hipStream_t, dependencies: *mut hipGraphNode_t,
                                          count: usize, flags: c_uint) {
        let stream = Stream::from_handle(stream)?;
        // A stream that is not capturing is reported before any argument.
        stream.update_capture_dependencies(&[], false)?;
        let update = Update::try_from(hipStreamUpdateCaptureDependenciesFlags(flags))?;
        let replace = update == Update::SetCaptureDependencies;
        stream.update_capture_dependencies(&Node::list_from_c(dependencies, count)?, replace)
    }

    /// Swaps `mode` with this thread's, which says whose captures restrict its calls.
    fn hipThreadExchangeStreamCaptureMode(mode: *mut hipStreamCaptureMode) {
        out!(mode).set(capture::exchange_mode(given(mode, "mode")?.try_into()?).into())
    }
}
