//! Stream capture: asynchronous calls become nodes of a graph, and do not run.
//!
//! A stream asks one flag of its own whether it is capturing. All else is in one list of the open
//! captures, whose lock comes before a graph's. Nothing that may run a program's code, such as the
//! drop of a graph, happens under it.
//!
//! What a capture forbids of its own streams and events, they refuse themselves. What it forbids of
//! the rest of the process is in the `check_` functions, which only the C entry points call. So the
//! runtime's own allocations and waits, and drops, never disturb a capture.

mod events;
mod rules;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub(crate) use events::LastRecord;
use hip_sys::{StreamCaptureMode, StreamCaptureStatus, hipGraphNode_t};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
pub use rules::{
    check_device_wait, check_none_strict, check_synchronous, check_unsafe_call, exchange_mode,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Code, Error, Result, fail};
use crate::{Device, Graph, Node, Stream, Work};

static OPEN: Mutex<Vec<Capture>> = Mutex::new(Vec::new());
/// Whether `OPEN` has any.
static ANY_OPEN: AtomicBool = AtomicBool::new(false);

struct Capture {
    id: u64,
    mode: StreamCaptureMode,
    /// The thread that began it.
    thread: u64,
    graph: Graph,
    /// The first rule that was broken.
    broken: Option<Error>,
    /// The first is where it began.
    members: Vec<Member>,
    /// The last node of each stream that has left.
    orphans: Vec<Node>,
    /// What a wait for each of its events depends on.
    events: FxHashMap<usize, Vec<Node>>,
}

/// One stream of a capture.
struct Member {
    stream: Stream,
    /// What its next node will depend on.
    dependencies: Vec<Node>,
    /// The last node that it captured, which must lead back to the first stream.
    last: Option<Node>,
    /// The list that C was last shown.
    shown: Vec<usize>,
}

/// Whether a stream is capturing.
#[derive(Clone, Debug)]
pub enum Capturing {
    /// Its work runs.
    No,
    /// A rule was broken, and it takes no work until the capture ends.
    Invalidated,
    /// Its work becomes nodes.
    Active {
        /// A number that no other capture of the process has.
        id: u64,
        /// The graph so far.
        graph: Graph,
        /// What its next node will depend on.
        dependencies: Vec<Node>,
    },
}

impl Capturing {
    /// What C calls it.
    pub fn status(&self) -> StreamCaptureStatus {
        match self {
            Self::No => StreamCaptureStatus::None,
            Self::Invalidated => StreamCaptureStatus::Invalidated,
            Self::Active { .. } => StreamCaptureStatus::Active,
        }
    }
}

impl Member {
    fn join(stream: &Stream) -> Self {
        stream.set_capturing(true);
        Self { stream: stream.clone(), dependencies: Vec::new(), last: None, shown: Vec::new() }
    }

    fn depend_on(&mut self, nodes: &[Node]) {
        let mut known: FxHashSet<_> = self.dependencies.iter().cloned().collect();
        self.dependencies.extend(nodes.iter().filter(|&node| known.insert(node.clone())).cloned());
    }
}

impl Capture {
    /// Invalidates it, and gives the error back.
    fn invalidate(&mut self, error: Error) -> Error {
        self.broken.get_or_insert_with(|| error.clone());
        error
    }

    fn check(&self) -> Result<()> {
        match &self.broken {
            Some(cause) => fail!(StreamCaptureInvalidated, "the capture ended early with {cause}"),
            None => Ok(()),
        }
    }

    /// The caller keeps `work`, so that a failure does not drop it under the lock.
    fn add(&mut self, member: usize, work: &Work) -> Result<Node> {
        let dependencies = &mut self.members[member].dependencies;
        let node = self.graph.add(work.clone(), dependencies)?;
        dependencies.clear();
        dependencies.push(node.clone());
        Ok(node)
    }

    /// Checks that no stream's work was left hanging. One that only forked need not come back.
    fn check_joined(&self) -> Result<()> {
        let ends: FxHashSet<_> = self.members[0].dependencies.iter().collect();
        let hangs = |node: &Node| {
            !ends.contains(node) && node.dependents().is_ok_and(|later| later.is_empty())
        };
        if let Some(member) = self.members.iter().find(|it| it.last.as_ref().is_some_and(hangs)) {
            fail!(StreamCaptureUnjoined, "nothing waits for the last work of {:?}", member.stream);
        }
        if self.orphans.iter().any(hangs) {
            fail!(StreamCaptureUnjoined, "nothing waits for the last work of a destroyed stream");
        }
        Ok(())
    }
}

/// Which capture holds `stream`, and as which member.
fn locate(open: &[Capture], stream: &Stream) -> Option<(usize, usize)> {
    open.iter().enumerate().find_map(|(index, capture)| {
        Some((index, capture.members.iter().position(|member| member.stream == *stream)?))
    })
}

/// Frees every stream of a capture, and then the lock.
fn close(mut open: MutexGuard<Vec<Capture>>, index: usize) -> Capture {
    let capture = open.swap_remove(index);
    capture.members.iter().for_each(|member| member.stream.set_capturing(false));
    ANY_OPEN.store(!open.is_empty(), Relaxed);
    capture
}

/// Takes a device's streams out of their captures.
pub(crate) fn release_all(device: Device) {
    let members =
        |capture: &Capture| Vec::from_iter(capture.members.iter().map(|it| it.stream.clone()));
    let streams: Vec<_> = OPEN.lock().iter().flat_map(members).collect();
    streams.iter().filter(|stream| stream.device() == device).for_each(Stream::abandon_capture);
}

impl Stream {
    /// Its capture, locked, and which member it is.
    fn membership(&self) -> Option<(MappedMutexGuard<'static, Capture>, usize)> {
        let open = self.is_capturing().then(|| OPEN.lock())?;
        let (index, member) = locate(&open, self)?;
        Some((MutexGuard::map(open, |open| &mut open[index]), member))
    }

    /// [`Stream::membership`] of a capture that can take work.
    fn valid_membership(&self) -> Result<(MappedMutexGuard<'static, Capture>, usize)> {
        let (capture, member) = self.membership().ok_or_else(|| self.not_capturing())?;
        capture.check()?;
        Ok((capture, member))
    }

    fn not_capturing(&self) -> Error {
        Error::new(Code::IllegalState, format!("{self:?} is not capturing"))
    }

    /// Starts to turn its work into a new graph. The capture keeps the stream until
    /// [`Stream::end_capture`] or [`Stream::abandon_capture`].
    pub fn begin_capture(&self, mode: StreamCaptureMode) -> Result<()> {
        self.begin_capture_to(&Graph::new(), &[], mode)
    }

    /// [`Stream::begin_capture`], adding to `graph` after `dependencies`.
    pub fn begin_capture_to(
        &self,
        graph: &Graph,
        dependencies: &[Node],
        mode: StreamCaptureMode,
    ) -> Result<()> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        self.check_capturable()?;
        self.device().check()?;
        check_nodes(graph, dependencies)?;
        // AMD's runtime lets a program start over without ending a capture that has failed.
        if self.membership().is_some_and(|(capture, _)| capture.broken.is_some()) {
            self.abandon_capture();
        }
        let mut open = OPEN.lock();
        if locate(&open, self).is_some() {
            fail!(IllegalState, "{self:?} is already capturing");
        }
        let mut first = Member::join(self);
        first.depend_on(dependencies);
        open.push(Capture {
            id: NEXT_ID.fetch_add(1, Relaxed),
            mode,
            thread: rules::this_thread(),
            graph: graph.clone(),
            broken: None,
            members: vec![first],
            orphans: Vec::new(),
            events: FxHashMap::default(),
        });
        ANY_OPEN.store(true, Relaxed);
        Ok(())
    }

    /// Checks that it is not a null stream.
    pub fn check_capturable(&self) -> Result<()> {
        if self.is_null() {
            fail!(StreamCaptureUnsupported, "the null stream cannot be captured");
        }
        Ok(())
    }

    /// Ends the capture that began on it, and gives the graph.
    ///
    /// On the wrong stream or thread, it changes nothing. After any other outcome, every stream of
    /// the capture runs its work again.
    pub fn end_capture(&self) -> Result<Graph> {
        let open = OPEN.lock();
        let (index, member) = locate(&open, self).ok_or_else(|| self.not_capturing())?;
        let Capture { mode, thread, members, .. } = &open[index];
        if member != 0 {
            fail!(StreamCaptureUnmatched, "the capture began on {:?}", members[0].stream);
        }
        if *mode != StreamCaptureMode::Relaxed && *thread != rules::this_thread() {
            fail!(StreamCaptureWrongThread, "another thread began this capture, in {mode:?} mode");
        }
        let capture = close(open, index);
        capture.check()?;
        capture.check_joined()?;
        Ok(capture.graph)
    }

    /// Leaves its capture, if it is in one. If the capture began here, it ends with no graph.
    pub fn abandon_capture(&self) {
        let Some(mut open) = self.is_capturing().then(|| OPEN.lock()) else { return };
        match locate(&open, self) {
            Some((index, 0)) => drop(close(open, index)),
            Some((index, member)) => {
                let member = open[index].members.remove(member);
                open[index].orphans.extend(member.last);
                self.set_capturing(false);
            }
            None => {}
        }
    }

    /// Adds `work` to the graph of a stream that [is capturing](Stream::is_capturing).
    #[cold]
    pub fn capture(&self, work: impl Into<Work>) -> Result<()> {
        let work = work.into();
        let (mut capture, member) = self.valid_membership()?;
        capture.members[member].last = Some(capture.add(member, &work)?);
        Ok(())
    }

    /// Whether it is capturing. A null stream cannot say while a blocking stream is.
    pub fn capture_info(&self) -> Result<Capturing> {
        if self.is_null() && rules::any_blocking(None) {
            fail!(StreamCaptureImplicit, "the null stream follows a stream that is capturing");
        }
        Ok(match self.membership() {
            None => Capturing::No,
            Some((capture, _)) if capture.broken.is_some() => Capturing::Invalidated,
            Some((capture, member)) => Capturing::Active {
                id: capture.id,
                graph: capture.graph.clone(),
                dependencies: capture.members[member].dependencies.clone(),
            },
        })
    }

    /// Lists its dependencies for C, in memory that lasts until they change or the capture ends.
    pub fn capture_dependency_handles(&self) -> Result<(*const hipGraphNode_t, usize)> {
        let (mut capture, member) = self.membership().ok_or_else(|| self.not_capturing())?;
        let Member { dependencies, shown, .. } = &mut capture.members[member];
        let handles = dependencies.iter().map(|node| Ok(node.handle()?.addr()));
        let handles = handles.collect::<Result<Vec<_>>>()?;
        if *shown != handles {
            *shown = handles;
        }
        let first = if shown.is_empty() { std::ptr::null() } else { shown.as_ptr().cast() };
        Ok((first, shown.len()))
    }

    /// Adds to what its next node will depend on, or replaces it. What is replaced need not be joined.
    pub fn update_capture_dependencies(&self, nodes: &[Node], replace: bool) -> Result<()> {
        let (mut capture, member) = self.valid_membership()?;
        check_nodes(&capture.graph, nodes)?;
        if replace {
            let Capture { members, orphans, .. } = &mut *capture;
            let old: FxHashSet<_> = members[member].dependencies.drain(..).collect();
            members.iter_mut().for_each(|it| drop(it.last.take_if(|last| old.contains(last))));
            orphans.retain(|last| !old.contains(last));
        }
        capture.members[member].depend_on(nodes);
        Ok(())
    }
}

fn check_nodes(graph: &Graph, nodes: &[Node]) -> Result<()> {
    match nodes.iter().position(|node| !graph.contains(node)) {
        Some(index) => fail!(InvalidValue, "dependency {index} is not in the capture's graph"),
        None => Ok(()),
    }
}
