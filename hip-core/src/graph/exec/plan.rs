//! What a launch submits: segments of tasks, each in one stream, with marks between the streams.

use std::sync::Arc;

use parking_lot::Mutex;

use super::lanes::{self, Schedule, Waits};
use super::task::{self, Route, Task};
use crate::backend::{Command, Entry};
use crate::error::{Result, fail};
use crate::stream::{Mark, Prepared};
use crate::{Device, Stream};

/// A place in a stream, which each launch records anew.
#[derive(Default)]
pub(super) struct Milestone(Mutex<Option<Arc<Mark>>>);

impl Milestone {
    pub(super) fn set(&self, stream: &Stream) -> Result<()> {
        stream.record(&self.0, false)
    }

    pub(super) fn mark(&self) -> Option<Arc<Mark>> {
        self.0.lock().clone()
    }

    pub(super) fn hold(&self, stream: &Stream) -> Result<()> {
        self.mark().map_or(Ok(()), |mark| stream.follow(mark))
    }
}

/// A run of batched tasks in one lane, or any one task.
struct Segment {
    lane: usize,
    tasks: Vec<usize>,
    /// The tasks of other lanes that it follows. Each ends its segment.
    waits: Waits,
    /// Whether only the start of the launch comes before it in its lane, which is not the first.
    forks: bool,
    /// Where it ends, if another lane waits for that.
    end: Option<Milestone>,
    /// `None` unless it has several commands.
    batch: Option<Arc<Prepared>>,
    is_stale: bool,
}

pub(super) struct Plan {
    /// The device of the first lane, which is the launch's own stream.
    pub(super) home: Device,
    /// The other lanes.
    streams: Vec<Stream>,
    /// Each comes after those that it waits for.
    segments: Vec<Segment>,
    segment_of: Vec<usize>,
    joins: Waits,
    /// Whether it is one segment, whose branches are left to the driver.
    is_whole: bool,
    start: Option<Milestone>,
    /// For the launch's own use, on the first lane.
    pub(super) end: Milestone,
}

impl Plan {
    pub(super) fn new(tasks: &[Task]) -> Result<Self> {
        let mut devices = tasks.iter().filter_map(|task| task.placement.device);
        let home = devices.next().map_or_else(Device::current, Ok)?;
        let is_batched = |task: &Task| task.placement.route == Route::Batched;
        let is_whole = home.0.driver.schedules_batches()
            && devices.all(|device| device == home)
            && tasks.iter().all(is_batched);
        let Schedule { devices, places, joins } = if is_whole {
            let places = vec![(0, Waits::new()); tasks.len()];
            Schedule { devices: vec![home], places, joins: Waits::new() }
        } else {
            lanes::schedule(tasks, home)
        };

        let mut is_awaited = vec![false; tasks.len()];
        for &task in places.iter().flat_map(|(_, waits)| waits).chain(&joins) {
            is_awaited[task] = true;
        }
        let (mut segments, mut segment_of) = (Vec::<Segment>::new(), Vec::new());
        // Each lane's last segment, and whether it can take more tasks.
        let mut last = vec![None; devices.len()];
        for (index, (lane, waits)) in places.into_iter().enumerate() {
            let is_batched = is_batched(&tasks[index]);
            let at = match last[lane] {
                Some((at, true)) if is_batched && waits.is_empty() => at,
                before => {
                    let forks = lane != 0 && before.is_none() && waits.is_empty();
                    let (tasks, end, batch) = Default::default();
                    segments.push(Segment {
                        lane,
                        tasks,
                        waits,
                        forks,
                        end,
                        batch,
                        is_stale: true,
                    });
                    segments.len() - 1
                }
            };
            segments[at].tasks.push(index);
            segments[at].end = is_awaited[index].then(Milestone::default);
            segment_of.push(at);
            last[lane] = Some((at, is_batched && !is_awaited[index]));
        }
        let streams = devices[1..].iter().copied().map(Stream::private).collect::<Result<_>>()?;
        let start = segments.iter().any(|segment| segment.forks).then(Milestone::default);
        let end = Milestone::default();
        Ok(Self { home, streams, segments, segment_of, joins, is_whole, start, end })
    }

    /// Notes that a task has changed, though not its placement.
    pub(super) fn touch(&mut self, task: usize) {
        self.segments[self.segment_of[task]].is_stale = true;
    }

    /// Brings the batches up to date. It clears `same_batches` if one is made anew or given up.
    pub(super) fn refresh(&mut self, tasks: &[Task], same_batches: &mut bool) -> Result<()> {
        for segment in &mut self.segments {
            if segment.is_stale || segment.batch.as_ref().is_some_and(|it| !it.is_current()) {
                let device = segment.lane.checked_sub(1).map(|lane| self.streams[lane].device());
                *same_batches &=
                    !segment.prepare(tasks, device.unwrap_or(self.home), self.is_whole)?;
                segment.is_stale = false;
            }
        }
        Ok(())
    }

    /// Whether a launch is one replay, which the driver orders after the earlier ones by itself.
    pub(super) fn orders_itself(&self) -> bool {
        self.is_whole && self.segments.first().is_some_and(|segment| segment.batch.is_some())
    }

    /// Uploads the batches of the stream's device.
    pub(super) fn upload(&self, stream: &Stream) -> Result<()> {
        let batches = self.segments.iter().filter_map(|segment| segment.batch.as_ref());
        let mut own = batches.filter(|batch| batch.device() == stream.device());
        // SAFETY: the batch is this device's, and an upload runs nothing.
        own.try_for_each(|batch| unsafe { stream.submit(&Command::Upload(batch)) })
    }

    /// Submits everything. After a failure it only joins the lanes.
    ///
    /// # Safety
    /// It has been refreshed with these tasks, each of which may run, and `first` is on its home.
    pub(super) unsafe fn run(&self, tasks: &[Task], first: &Stream) -> Result<()> {
        let end_of = |&task: &usize| self.segments[self.segment_of[task]].end.as_ref();
        self.start.iter().try_for_each(|start| start.set(first))?;
        let mut outcome = Ok(());
        for segment in &self.segments {
            let stream = segment.lane.checked_sub(1).map_or(first, |lane| &self.streams[lane]);
            let start = self.start.as_ref().filter(|_| segment.forks);
            let mut earlier = segment.waits.iter().filter_map(end_of).chain(start);
            earlier.try_for_each(|milestone| milestone.hold(stream))?;
            // SAFETY: the caller vouches for the tasks, and the lane is on the segment's device.
            outcome = outcome.and_then(|()| unsafe { segment.run(tasks, stream) });
            segment.end.iter().try_for_each(|end| end.set(stream))?;
        }
        outcome.and(self.joins.iter().filter_map(end_of).try_for_each(|end| end.hold(first)))
    }
}

impl Segment {
    fn active<'a>(&self, tasks: &'a [Task]) -> impl Iterator<Item = &'a Task> {
        self.tasks.iter().map(|&index| &tasks[index]).filter(|task| task.is_active())
    }

    /// Returns whether its batch is not the one that it had.
    fn prepare(&mut self, tasks: &[Task], device: Device, is_whole: bool) -> Result<bool> {
        if self.active(tasks).nth(1).is_none() {
            return Ok(self.batch.take().is_some());
        }
        let numbers = Vec::from_iter(0..self.tasks.len());
        let entry = |(at, &index): (usize, &usize)| {
            let task = &tasks[index];
            let after = if is_whole { &task.after } else { &numbers[at.saturating_sub(1)..at] };
            let command = match task.is_active().then(|| task::command(&task.work)).transpose()? {
                None => None,
                Some(Some((Some(owner), command))) if owner == device => Some(command),
                Some(_) => fail!(InvalidValue, "the memory of {:?} has been freed", task.node),
            };
            Ok(Entry { command, after })
        };
        let mut entries = self.tasks.iter().enumerate().map(entry).collect::<Result<Vec<_>>>()?;
        let owners = Vec::from_iter(self.active(tasks).map(|task| task.work.clone()));
        // SAFETY: each command has just been checked, and was placed here as one that a batch holds.
        unsafe { Prepared::set(&mut self.batch, device, &mut entries, Box::new(owners)) }
    }

    /// # Safety
    /// As for [`Plan::run`], and the stream is on its lane's device.
    unsafe fn run(&self, tasks: &[Task], stream: &Stream) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            match &self.batch {
                Some(batch) => stream.submit(&Command::Replay(batch)),
                None => self.active(tasks).try_for_each(|task| task.run(stream)),
            }
        }
    }
}
