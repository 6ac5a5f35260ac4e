//! Changes to an executable. Each is checked whole before any of it is made, and holds from the next
//! launch on.

use std::mem::swap;

use hip_sys::{GraphExecUpdateResult as Outcome, GraphNodeType, hipMemsetParams};

use super::task::{self, Placement, Role, Task};
use super::{Executable, State};
use crate::error::{Code, Error, Result, fail};
use crate::graph::{CopyWork, FillWork, Graph, Node, Work};
use crate::memory::Region;

/// Why [`Executable::update`] has changed nothing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UpdateError {
    /// What kind of difference it met.
    pub result: Outcome,
    /// The new graph's node at fault, if there is one.
    pub node: Option<Node>,
    /// The same in words, as `hipErrorGraphExecUpdateFailure`.
    pub error: Error,
}

impl UpdateError {
    fn new(result: Outcome, task: Option<&Task>, message: String) -> Self {
        let error = Error::new(Code::GraphExecUpdateFailure, message);
        Self { result, node: task.map(|task| task.node.clone()), error }
    }
}

impl From<UpdateError> for Error {
    fn from(refusal: UpdateError) -> Self {
        refusal.error
    }
}

/// How far a copy may differ from the one that it replaces. AMD's calls disagree about that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyChange {
    /// In any way.
    Any,
    /// It states the same direction.
    SameDirection,
    /// It does, and its memory is on the same devices.
    SameDevices,
}

impl Executable {
    fn find(&self, node: &Node) -> Result<usize> {
        match self.0.nodes.get(node) {
            Some(&index) => Ok(index),
            None => fail!(InvalidValue, "{node:?} was not in the graph of this {self:?}"),
        }
    }

    /// Takes the work and the user objects of a graph of the same shape, whose nodes were added in
    /// the same order. It still knows its nodes by the first graph's, and disabled ones stay so.
    pub fn update(&self, graph: &Graph) -> Result<(), UpdateError> {
        let (mut tasks, mut objects) = task::flatten(graph).map_err(|error| {
            UpdateError::new(Outcome::ErrorTopologyChanged, None, error.message().into())
        })?;
        let mut state = self.0.state.lock();
        compare(&state.tasks, 0, &tasks)?;
        state.exchange(0, &mut tasks);
        swap(&mut state.objects, &mut objects);
        Ok(())
    }

    /// Gives a node other work of its type. A copy keeps its direction, a fill its device and, if it
    /// has several rows, its size, and a child graph its shape.
    pub fn set_work(&self, node: &Node, work: impl Into<Work>) -> Result<()> {
        match work.into() {
            Work::Child(graph) => self.set_child(node, &graph),
            Work::Copy(copy) => self.set_copy(node, copy, CopyChange::SameDirection),
            work => self.replace(node, work, |old, new| match (old, new) {
                (Work::Fill(old), Work::Fill(new)) => check_fill(old, new),
                _ => Ok(()),
            }),
        }
    }

    /// Gives a copy node another copy.
    pub fn set_copy(&self, node: &Node, copy: CopyWork, change: CopyChange) -> Result<()> {
        self.replace(node, copy.into(), |old, new| {
            check_copy(old.as_copy()?, new.as_copy()?, change)
        })
    }

    fn replace(
        &self,
        node: &Node,
        work: Work,
        check: impl FnOnce(&Work, &Work) -> Result<()>,
    ) -> Result<()> {
        let (index, mut work) = (self.find(node)?, work);
        let mut state = self.0.state.lock();
        let old = &state.tasks[index];
        check_type(old, work.node_type())?;
        old.work.check_changeable()?;
        check(&old.work, &work)?;
        work.inherit(&old.work)?;
        let placement = Placement::of(&work);
        state.swap_work(index, &mut work, placement);
        Ok(())
    }

    fn set_child(&self, node: &Node, graph: &Graph) -> Result<()> {
        let index = self.find(node)?;
        let (mut tasks, mut objects) = task::flatten(graph)?;
        let mut state = self.0.state.lock();
        let Role::Opens(count) = state.tasks[index].role else {
            return check_type(&state.tasks[index], GraphNodeType::Graph);
        };
        let first = index + 1;
        compare(&state.tasks[first..first + count], first, &tasks)
            .map_err(|refusal| refusal.error.recode(Code::Unknown))?;
        state.exchange(first, &mut tasks);
        swap(&mut state.tasks[index].objects, &mut objects);
        Ok(())
    }

    /// Says whether a kernel, copy or fill does its work. A disabled one still passes on the order.
    pub fn set_enabled(&self, node: &Node, enabled: bool) -> Result<()> {
        let (index, mut state) = (self.find(node)?, self.0.state.lock());
        if is_enabled(&state.tasks[index])? != enabled {
            state.tasks[index].enabled = enabled;
            state.plan.iter_mut().for_each(|plan| plan.touch(index));
        }
        Ok(())
    }

    /// Whether a kernel, copy or fill does its work.
    pub fn is_enabled(&self, node: &Node) -> Result<bool> {
        is_enabled(&self.0.state.lock().tasks[self.find(node)?])
    }
}

/// What these give up goes back to the caller, to be dropped after the lock is released.
impl State {
    fn swap_work(&mut self, index: usize, work: &mut Work, placement: Placement) {
        let task = &mut self.tasks[index];
        swap(&mut task.work, work);
        if work.is_about_memory() {
            self.memory = None;
        }
        match &mut self.plan {
            Some(plan) if task.placement == placement => plan.touch(index),
            _ => (self.plan, task.placement) = (None, placement),
        }
    }

    fn exchange(&mut self, first: usize, tasks: &mut [Task]) {
        for (index, new) in (first..).zip(tasks) {
            self.swap_work(index, &mut new.work, new.placement);
            swap(&mut self.tasks[index].objects, &mut new.objects);
        }
    }
}

fn is_enabled(task: &Task) -> Result<bool> {
    match task.node_type() {
        GraphNodeType::Kernel | GraphNodeType::Memcpy | GraphNodeType::Memset => Ok(task.enabled),
        other => fail!(InvalidValue, "a node of type {other:?} cannot be disabled"),
    }
}

fn check_type(task: &Task, wanted: GraphNodeType) -> Result<()> {
    let found = task.node_type();
    if found != wanted {
        fail!(InvalidValue, "the type of {:?} is {found:?}, not {wanted:?}", task.node);
    }
    Ok(())
}

/// Checks that `new` can take the place of `old`, which starts at task `first`.
fn compare(old: &[Task], first: usize, new: &[Task]) -> Result<(), UpdateError> {
    if old.len() != new.len() {
        let count = |tasks: &[Task]| tasks.iter().filter(|it| it.role != Role::Closes).count();
        let (old, new) = (count(old), count(new));
        let message = format!("the graph and its children have {new} nodes, in place of {old}");
        return Err(UpdateError::new(Outcome::ErrorTopologyChanged, None, message));
    }
    for (old, new) in old.iter().zip(new) {
        let (was, is) = (old.node_type(), new.node_type());
        let after = old.after.iter().filter_map(|earlier| earlier.checked_sub(first));
        let (result, difference) = match (&old.work, &new.work) {
            _ if was != is => (Outcome::ErrorNodeTypeChanged, format!("is {is:?}, not {was:?}")),
            (Work::Kernel(_), _) if old.work.device() != new.work.device() => {
                (Outcome::ErrorUnsupportedFunctionChange, "runs on another device".into())
            }
            (Work::Copy(old), Work::Copy(new)) if old.kind() != new.kind() => (
                Outcome::ErrorParametersChanged,
                format!("is {:?}, not {:?}", new.kind(), old.kind()),
            ),
            _ if old.role != new.role || !after.eq(new.after.iter().copied()) => {
                (Outcome::ErrorTopologyChanged, "has other dependencies, or another child".into())
            }
            _ => continue,
        };
        return Err(UpdateError::new(result, Some(new), format!("{:?} {difference}", new.node)));
    }
    Ok(())
}

/// Memory that has been freed, or was never allocated, is on no device.
fn check_same_device(old: usize, new: usize) -> Result<()> {
    if let [Some(was), Some(is)] = [old, new].map(|at| Region::find(at).map(|it| it.device))
        && was != is
    {
        fail!(InvalidValue, "{new:#x} is memory of {is:?}, and the node's was of {was:?}");
    }
    Ok(())
}

fn check_copy(old: &CopyWork, new: &CopyWork, change: CopyChange) -> Result<()> {
    let (was, is) = (old.kind(), new.kind());
    if change != CopyChange::Any && was != is {
        fail!(InvalidValue, "the node's copy is {was:?}, and cannot become {is:?}");
    }
    if change == CopyChange::SameDevices {
        let (old, new) = (old.parms(), new.parms());
        check_same_device(old.dstPtr.ptr.addr(), new.dstPtr.ptr.addr())?;
        check_same_device(old.srcPtr.ptr.addr(), new.srcPtr.ptr.addr())?;
    }
    Ok(())
}

fn check_fill(old: &FillWork, new: &FillWork) -> Result<()> {
    let (old, new) = (old.params(), new.params());
    let size = |fill: hipMemsetParams| [fill.width * fill.elementSize as usize, fill.height];
    let (was, is) = (size(old), size(new));
    if new.height > 1 && was != is {
        fail!(InvalidValue, "a fill of {was:?} bytes and rows cannot become one of {is:?}");
    }
    check_same_device(old.dst.addr(), new.dst.addr())
}
