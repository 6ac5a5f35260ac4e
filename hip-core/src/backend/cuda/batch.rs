//! Batches as CUDA graphs, captured from the calls that their commands would make.

use std::ptr::{null, null_mut};

use hip_sys::cuda::*;
use parking_lot::Mutex;

use super::CudaDevice;
use super::driver::{Gpu, Handle};
use super::queue::CudaQueue;
use crate::Result;
use crate::backend::{Batch, Batches, Command, Entry, Queue};

pub(super) struct CudaBatch {
    gpu: &'static Gpu,
    /// The driver does not take calls on one graph from two threads.
    exec: Mutex<Handle<CUgraphExec_st>>,
    /// Whether its kernels were translated for textures that need a detour.
    has_detours: bool,
}

impl Batches for CudaDevice {
    fn schedules_batches(&self) -> bool {
        true
    }

    fn can_batch(&self, _command: &Command<'_>) -> bool {
        true
    }

    unsafe fn prepare(&self, entries: &[Entry<'_>]) -> Result<Box<dyn Batch>> {
        let (gpu, mut exec) = (self.gpu, null_mut());
        let has_detours = gpu.textures.need_detours();
        // SAFETY: the caller vouches for the commands.
        let graph = unsafe { Captured::new(gpu, entries) }?;
        // SAFETY: the graph is alive, and it writes one handle.
        gpu.reclaiming(|| unsafe {
            call!(gpu, cuGraphInstantiateWithFlags(&mut exec, graph.graph, 0))
        })?;
        Ok(Box::new(CudaBatch { gpu, exec: Mutex::new(Handle(exec)), has_detours }))
    }
}

impl CudaBatch {
    /// # Safety
    /// All that the batch's commands name outlives the replay.
    pub(super) unsafe fn replay(&self, queue: &CudaQueue) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        let launch =
            || unsafe { call!(self.gpu, cuGraphLaunch(self.exec.lock().0, queue.stream.0)) };
        self.gpu.start_kernel(&queue.counts, launch)
    }

    /// # Safety
    /// The stream is alive.
    pub(super) unsafe fn upload(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { call!(self.gpu, cuGraphUpload(self.exec.lock().0, stream)) }
    }
}

impl Batch for CudaBatch {
    fn is_current(&self) -> bool {
        self.has_detours == self.gpu.textures.need_detours()
    }

    unsafe fn update(&mut self, entries: &[Entry<'_>]) -> Result<bool> {
        let (gpu, exec) = (self.gpu, self.exec.get_mut().0);
        let (has_detours, mut culprit, mut outcome) = (gpu.textures.need_detours(), null_mut(), 0);
        // SAFETY: the caller vouches for the commands.
        let graph = unsafe { Captured::new(gpu, entries) }?;
        // SAFETY: both graphs are alive, and it writes one handle and one integer.
        match unsafe {
            call!(gpu, cuGraphExecUpdate(exec, graph.graph, &mut culprit, &mut outcome))
        } {
            Ok(()) => self.has_detours = has_detours,
            Err(_) => return gpu.check().map(|()| false),
        }
        Ok(true)
    }
}

impl Drop for CudaBatch {
    fn drop(&mut self) {
        if !crate::runtime::forked() {
            // SAFETY: nothing uses the graph any more.
            let _ = unsafe { call!(self.gpu, cuGraphExecDestroy(self.exec.get_mut().0)) };
        }
    }
}

struct Captured {
    gpu: &'static Gpu,
    graph: CUgraph,
}

impl Captured {
    /// # Safety
    /// As for [`Batches::prepare`].
    unsafe fn new(gpu: &'static Gpu, entries: &[Entry]) -> Result<Self> {
        let queue = CudaQueue::unlisted(gpu, 0)?;
        let (stream, mut captured) = (queue.stream.0, Self { gpu, graph: null_mut() });
        // SAFETY: the stream is ours alone, and the caller vouches for the commands. The relaxed mode
        // lets this thread load code meanwhile, and others do anything.
        unsafe {
            call!(gpu, cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED))?;
            let added = add_all(&queue, entries);
            let ended = call!(gpu, cuStreamEndCapture(stream, &mut captured.graph));
            added.and(ended).map(|()| captured)
        }
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        if !self.graph.is_null() {
            // SAFETY: what was instantiated from the graph does not depend on it.
            let _ = unsafe { call!(self.gpu, cuGraphDestroy(self.graph)) };
        }
    }
}

/// # Safety
/// The queue is capturing and no other thread has it. The commands obey the seam's contract.
unsafe fn add_all(queue: &CudaQueue, entries: &[Entry]) -> Result<()> {
    let (gpu, stream) = (queue.gpu, queue.stream.0);
    // SAFETY: the nodes are of the stream's graph, and the driver only reads the list.
    let continue_from = |nodes: &mut [CUgraphNode]| unsafe {
        let list = if nodes.is_empty() { null_mut() } else { nodes.as_mut_ptr() };
        let set = CU_STREAM_SET_CAPTURE_DEPENDENCIES;
        call!(gpu, cuStreamUpdateCaptureDependencies(stream, list, nodes.len(), set))
    };
    // The stream's graph, and the node that its next one would follow. There is never a second.
    // SAFETY: it writes one value through each pointer, and the list lasts until the next call.
    let position = || unsafe {
        let (mut status, mut id, mut graph, mut list, mut count) = (0, 0, null_mut(), null(), 0);
        let (status, id) = (&mut status, &mut id);
        call!(gpu, cuStreamGetCaptureInfo_v2(stream, status, id, &mut graph, &mut list, &mut count))
            .map(|()| (graph, (count > 0).then(|| *list)))
    };
    // The node with which each entry ends, unless nothing comes before that.
    let mut ends: Vec<Option<CUgraphNode>> = Vec::with_capacity(entries.len());
    let (mut before, (graph, mut last)) = (Vec::new(), position()?);
    for entry in entries {
        before.clear();
        before.extend(entry.after.iter().filter_map(|&index| ends[index]));
        before.sort_unstable();
        before.dedup();
        match &entry.command {
            Some(command) => {
                if before != last.as_slice() {
                    continue_from(&mut before)?;
                }
                // SAFETY: the caller vouches for the command and the queue.
                unsafe { queue.submit(command) }?;
                last = position()?.1;
            }
            None if before.len() < 2 => {
                ends.push(before.pop());
                continue;
            }
            None => {
                let (mut join, list) = (null_mut(), before.as_ptr());
                // SAFETY: a graph may gain nodes during its capture, and it writes one handle.
                unsafe { call!(gpu, cuGraphAddEmptyNode(&mut join, graph, list, before.len())) }?;
                continue_from(&mut [join])?;
                last = Some(join);
            }
        }
        ends.push(last);
    }
    Ok(())
}
