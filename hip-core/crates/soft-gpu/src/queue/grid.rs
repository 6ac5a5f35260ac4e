//! A running dispatch: which of its workgroups are yet to start, and which are paused.
//!
//! Workers claim consecutive workgroups in batches. One that does not finish in a turn is paused
//! and others start, lowest first, until as many are resident as the compute units hold. So a
//! grid that fits is wholly resident, and a workgroup may always wait for a lower one. Each
//! grid has that room to itself, and one in a cooperative queue has room for all its workgroups.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::exec::{Dispatch, Fault, Program, Progress, Workgroup};
use crate::loader::Kernel;
use crate::memory::View;
use crate::runtime::{Runtime, WAVES_PER_COMPUTE_UNIT};
use crate::strict::Tracked;
use crate::{clock, scheduler};

/// A batch grows until it takes this many nanoseconds.
const BATCH_TIME: u64 = 100_000;

/// A worker's idle workgroup, kept for its buffers.
#[derive(Default)]
pub(crate) struct Spare {
    group: Option<Box<Workgroup>>,
    /// The queue and dispatch ids that `group` is bound to.
    bound: Option<(u64, u64)>,
}

pub(super) struct Grid {
    pub(super) kernel: Arc<Kernel>,
    program: Arc<Program>,
    dispatch: Dispatch,
    /// Tells this grid from every other.
    key: (u64, u64),
    counts: [u32; 3],
    max_resident: u32,
    backlog: Mutex<Backlog>,
    pub(super) tracked: Option<Tracked>,
}

struct Backlog {
    /// Workgroups that have never been claimed.
    fresh: Range<u64>,
    /// The unstarted ends of batches, highest first.
    returned: Vec<Range<u64>>,
    paused: VecDeque<Box<Workgroup>>,
    /// The paused workgroups, and one for each claim that is held.
    resident: u32,
    batch: u64,
}

enum Claim {
    Start(Range<u64>),
    Resume(Box<Workgroup>),
}

/// How a worker's turn at a grid ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    /// The grid's last workgroup finished. Only one turn ends so.
    Finished,
    Paused,
    /// Every workgroup that can run is sleeping, presumably until another thread acts.
    Sleeping,
}

impl Grid {
    pub(super) fn new(
        units: u32,
        queue: u64,
        kernel: Arc<Kernel>,
        program: Arc<Program>,
        dispatch: Dispatch,
        is_cooperative: bool,
        tracked: Option<Tracked>,
    ) -> Self {
        let counts = dispatch.groups();
        let waves = dispatch.block.iter().product::<u32>().div_ceil(32);
        let max_resident = units * WAVES_PER_COMPUTE_UNIT / waves;
        let max_resident = if is_cooperative { u32::MAX } else { max_resident };
        let backlog = Mutex::new(Backlog {
            fresh: 0..counts.into_iter().map(u64::from).product(),
            returned: Vec::new(),
            paused: VecDeque::new(),
            resident: 0,
            batch: 1,
        });
        let key = (queue, dispatch.id);
        Self { kernel, program, dispatch, key, counts, max_resident, backlog, tracked }
    }

    /// Whether one more worker would find something to do.
    pub(super) fn has_work(&self) -> bool {
        self.backlog.lock().has_work(self.max_resident)
    }

    /// Runs workgroups until none is left to claim, `deadline` passes or `stop` is set.
    pub(super) fn run(
        &self,
        runtime: &Runtime,
        spare: &mut Spare,
        deadline: u64,
        stop: &AtomicBool,
    ) -> Result<Turn, Fault> {
        let view = self.kernel.object.device.table.view();
        let (mut now, mut sleepers) = (clock::now(), 0);
        let mut backlog = self.backlog.lock();
        while let Some(claim) = backlog.claim(self.max_resident, runtime.cores) {
            let needs_help = backlog.has_work(self.max_resident);
            drop(backlog);
            if needs_help {
                scheduler::wake();
            }
            let (group, progress, rest) = match claim {
                Claim::Start(mut batch) => {
                    let mut group = self.bind(spare);
                    let progress = self.run_batch(&mut group, &view, &mut batch, deadline)?;
                    (group, progress, batch)
                }
                Claim::Resume(mut group) => {
                    let progress = group.run(&view)?;
                    (group, progress, 0..0)
                }
            };
            if let Progress::Interrupt(payload) = progress {
                runtime.signals.interrupt(payload);
            }
            let started = std::mem::replace(&mut now, clock::now());

            backlog = self.backlog.lock();
            backlog.give_back(rest, now - started);
            if progress == Progress::Finished {
                *spare = Spare { group: Some(group), bound: Some(self.key) };
                backlog.resident -= 1;
                if backlog.resident == 0 && !backlog.has_work(self.max_resident) {
                    return Ok(Turn::Finished);
                }
            } else {
                backlog.paused.push_back(group);
            }
            // What one sleeps for is often the next one's doing, so each gets a turn first.
            sleepers = if progress == Progress::Sleeping { sleepers + 1 } else { 0 };
            if sleepers >= backlog.paused.len().max(1) && !backlog.can_start(self.max_resident) {
                return Ok(Turn::Sleeping);
            }
            if now >= deadline || stop.load(Ordering::Relaxed) {
                break;
            }
        }
        Ok(Turn::Paused)
    }

    fn bind(&self, spare: &mut Spare) -> Box<Workgroup> {
        let mut group = spare.group.take().unwrap_or_default();
        if spare.bound.take() != Some(self.key) {
            group.bind(&self.program, &self.dispatch);
            if let Some(tracked) = &self.tracked {
                group.track(tracked.tracker);
            }
        }
        group
    }

    /// Runs workgroups from the front of `batch`, and returns how the last one stopped.
    fn run_batch(
        &self,
        group: &mut Workgroup,
        view: &View,
        batch: &mut Range<u64>,
        deadline: u64,
    ) -> Result<Progress, Fault> {
        let [width, height, _] = self.counts;
        let row = batch.start / u64::from(width);
        let mut id =
            [batch.start % u64::from(width), row % u64::from(height), row / u64::from(height)]
                .map(|n| n as u32);
        // A large batch has short workgroups, for which reading the clock is a real cost.
        let between_checks = ((batch.end - batch.start) / 8).clamp(1, 16) as usize;
        loop {
            for _ in batch.by_ref().take(between_checks) {
                group.start(id);
                let progress = group.run(view)?;
                if progress != Progress::Finished {
                    return Ok(progress);
                }
                id = match id {
                    [x, y, z] if x + 1 < width => [x + 1, y, z],
                    [_, y, z] if y + 1 < height => [0, y + 1, z],
                    [_, _, z] => [0, 0, z + 1],
                };
            }
            if batch.is_empty() || clock::now() >= deadline {
                return Ok(Progress::Finished);
            }
        }
    }
}

impl Backlog {
    fn can_start(&self, max_resident: u32) -> bool {
        self.resident < max_resident && !(self.fresh.is_empty() && self.returned.is_empty())
    }

    fn has_work(&self, max_resident: u32) -> bool {
        self.can_start(max_resident) || !self.paused.is_empty()
    }

    fn claim(&mut self, max_resident: u32, workers: u32) -> Option<Claim> {
        if !self.can_start(max_resident) {
            return self.paused.pop_front().map(Claim::Resume);
        }
        // Batches shrink towards the end, so that the workers finish together.
        let share = (self.fresh.end - self.fresh.start) / u64::from(2 * workers);
        let len = self.batch.min(share).max(1);
        let from = self.returned.last_mut().unwrap_or(&mut self.fresh);
        let batch = from.start..from.end.min(from.start + len);
        from.start = batch.end;
        self.returned.pop_if(|range| range.is_empty());
        self.resident += 1;
        Some(Claim::Start(batch))
    }

    /// Takes back the unstarted `rest` of a claim that was held for `elapsed` nanoseconds.
    fn give_back(&mut self, rest: Range<u64>, elapsed: u64) {
        if elapsed < BATCH_TIME / 2 {
            self.batch = (self.batch * 2).min(1 << 16);
        } else if elapsed > BATCH_TIME * 2 {
            self.batch = self.batch.div_ceil(2);
        }
        if !rest.is_empty() {
            let place = self.returned.partition_point(|range| range.start > rest.start);
            self.returned.insert(place, rest);
        }
    }
}
