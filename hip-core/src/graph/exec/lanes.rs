//! Spreads tasks over lanes, which run side by side, and finds the waits between them.
//!
//! A branch keeps its lane, and a fork takes another. Beyond a few lanes branches share them, which
//! orders tasks that the graph does not. That is harmless unless one task waits for the other, so
//! further lanes open only to keep a branch from queueing behind a task that may block.

use smallvec::SmallVec;

use super::task::{Route, Task};
use crate::Device;

/// The lanes of a device. A GPU schedules only a few queues at once.
const LANES: usize = 4;
/// The most that it gets on account of blocking tasks.
const MOST_LANES: usize = 32;

/// Tasks of other lanes, whose ends must be waited for.
pub(super) type Waits = SmallVec<[usize; 2]>;

pub(super) struct Schedule {
    /// Each lane's device.
    pub(super) devices: Vec<Device>,
    /// Each task's lane, and what that waits for first.
    pub(super) places: Vec<(usize, Waits)>,
    /// What the first lane waits for in the end, so that it is the last to finish.
    pub(super) joins: Waits,
}

/// For each lane, a number below which all its tasks are known to have run.
#[derive(Clone, Default)]
struct Clock(SmallVec<[usize; LANES]>);

impl Clock {
    fn get(&self, lane: usize) -> usize {
        self.0.get(lane).copied().unwrap_or(0)
    }

    fn raise(&mut self, lane: usize, to: usize) {
        self.0.resize(self.0.len().max(lane + 1), 0);
        self.0[lane] = self.0[lane].max(to);
    }

    fn join(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(lane, &to)| self.raise(lane, to));
    }
}

struct Lane {
    device: Device,
    /// What has run by the end of its last task.
    clock: Clock,
    /// Its tasks that may block, in order.
    blockers: Vec<usize>,
}

#[derive(Default)]
struct Scheduler {
    lanes: Vec<Lane>,
    places: Vec<(usize, Waits)>,
    /// What has run by the end of each task.
    clocks: Vec<Clock>,
    /// Whether each task has a dependent in its own lane.
    is_continued: Vec<bool>,
}

impl Scheduler {
    fn open(&mut self, device: Device) -> usize {
        self.lanes.push(Lane { device, clock: Clock::default(), blockers: Vec::new() });
        self.lanes.len() - 1
    }

    /// One more than the index of the lane's last task.
    fn end(&self, lane: usize) -> usize {
        self.lanes[lane].clock.get(lane)
    }

    /// Whether `lane` would put a task behind a blocking one that is not `known` to precede it.
    fn would_hold_up(&self, lane: usize, known: &Clock) -> bool {
        self.lanes.iter().enumerate().any(|(other, Lane { blockers, .. })| {
            let first = blockers.get(blockers.partition_point(|&task| task < known.get(other)));
            first.is_some_and(|&task| task < self.lanes[lane].clock.get(other))
        })
    }

    fn choose(&mut self, task: &Task) -> usize {
        let mut known = Clock::default();
        task.after.iter().for_each(|&earlier| known.join(&self.clocks[earlier]));
        let wanted = task.placement.device;
        let fits = |lane: &usize| wanted.is_none_or(|device| device == self.lanes[*lane].device);
        let fitting = (0..self.lanes.len()).filter(fits);
        if let Some(free) = fitting.clone().find(|&lane| known.get(lane) == self.end(lane)) {
            return free;
        }
        let (count, is_clear) =
            (fitting.clone().count(), |&it: &_| !self.would_hold_up(it, &known));
        let branches = task.after.iter().filter(|&&earlier| !self.is_continued[earlier]);
        let shared = match count {
            ..LANES => None,
            _ => (branches.map(|&earlier| self.places[earlier].0).filter(fits).find(is_clear))
                .or_else(|| fitting.clone().filter(is_clear).min_by_key(|&lane| self.end(lane))),
        };
        let oldest = fitting.min_by_key(|&lane| self.end(lane)).filter(|_| count >= MOST_LANES);
        shared.or(oldest).unwrap_or_else(|| self.open(wanted.unwrap_or(self.lanes[0].device)))
    }

    /// Orders `lane` after `tasks`, which come latest first, and returns the waits that this takes.
    fn follow(&mut self, lane: usize, tasks: impl Iterator<Item = usize>) -> Waits {
        let (clock, mut waits) = (&mut self.lanes[lane].clock, Waits::new());
        for task in tasks {
            if clock.get(self.places[task].0) <= task {
                clock.join(&self.clocks[task]);
                waits.push(task);
            }
        }
        waits
    }

    fn add(&mut self, task: &Task) {
        let (index, lane) = (self.places.len(), self.choose(task));
        let waits = self.follow(lane, task.after.iter().rev().copied());
        for &earlier in &task.after {
            self.is_continued[earlier] |= self.places[earlier].0 == lane;
        }
        let Lane { clock, blockers, .. } = &mut self.lanes[lane];
        clock.raise(lane, index + 1);
        blockers.extend((task.placement.route == Route::Blocking).then_some(index));
        self.clocks.push(clock.clone());
        self.places.push((lane, waits));
        self.is_continued.push(false);
    }
}

/// The first lane is on `home`.
pub(super) fn schedule(tasks: &[Task], home: Device) -> Schedule {
    let mut scheduler = Scheduler::default();
    scheduler.open(home);
    tasks.iter().for_each(|task| scheduler.add(task));
    let mut last = Vec::from_iter((1..scheduler.lanes.len()).map(|lane| scheduler.end(lane) - 1));
    last.sort_unstable();
    let joins = scheduler.follow(0, last.into_iter().rev());
    let devices = scheduler.lanes.iter().map(|lane| lane.device).collect();
    Schedule { devices, places: scheduler.places, joins }
}
