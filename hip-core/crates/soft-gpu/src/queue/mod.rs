//! AQL queues: the packet processor, which workers take turns to be.
//!
//! Packets are launched in order. Dispatches without the barrier bit then overlap, and the newest
//! runs first, so a producer that relies on more order than it asked for finds out.

mod grid;
mod packet;
mod ring;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

pub(crate) use grid::Spare;
use grid::{Grid, Turn};
use hip_sys::hsa::*;
use packet::{Action, Packet};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rdna::ir::Space;
use ring::{MAX_RUNNING, Ring};
pub(crate) use ring::{read_index, write_index};

use crate::exec::{Fault, FaultKind};
use crate::runtime::{Agent, COMPUTE_UNITS_PER_CORE, Device, Runtime, fresh_handle};
use crate::scheduler::{self, Progress, Source, Worker};
use crate::signal::Signal;
use crate::strict::{self, Tracked};
use crate::{Result, clock, events};

pub(crate) const MIN_SIZE: u32 = 64;
pub(crate) const MAX_SIZE: u32 = 128 << 10;

/// Told of an error, and of the address of the queue that it stopped.
pub(crate) type ErrorCallback = Box<dyn Fn(hsa_status_t, u64) + Send + Sync>;

pub(crate) struct Queue {
    runtime: &'static Runtime,
    device: &'static Device,
    /// Unlike its address, this is never reused.
    id: u64,
    ring: Ring,
    is_cooperative: bool,
    /// How many compute units hold its workgroups.
    units: AtomicU32,
    on_error: Option<ErrorCallback>,
    /// How many packets have completed. Once that covers the doorbell, there is nothing to do.
    completed: AtomicU64,
    /// Tells the workers to leave, after a failure or on destruction.
    stop: AtomicBool,
    state: Mutex<State>,
    /// Notified when the last worker has left a stopped queue, or its failure has been reported.
    settled: Condvar,
}

struct State {
    /// The index of the next packet to launch.
    next: u64,
    /// Oldest first.
    running: Vec<Running>,
    /// How many workers are running its grids.
    workers: u32,
    health: Health,
}

struct Running {
    grid: Arc<Grid>,
    completion: Completion,
    /// Where the ring keeps its packet.
    seat: usize,
}

struct Completion {
    signal: Option<&'static Signal>,
    /// When it was launched, if the queue is profiled.
    start: Option<u64>,
}

enum Health {
    Good,
    /// Waiting for the workers to leave, so that nothing runs once the failure is known.
    Failing(Failure),
    Reporting,
    /// Packets complete without running, so that no wait hangs.
    Failed,
    Destroyed,
}

enum Failure {
    /// For the system event handlers: an address, `HSA_AMD_MEMORY_FAULT_*` bits, and a sentence.
    Memory(u64, u32, String),
    /// For the queue's callback.
    Queue(hsa_status_t, String),
}

impl Failure {
    fn bad_signal(status: hsa_status_t) -> Self {
        Self::Queue(status, "a packet names a signal that does not exist".into())
    }

    fn of_kernel(name: &str, fault: &Fault) -> Self {
        let reason = format!("{name}: {fault}");
        match fault.kind {
            FaultKind::Unmapped { address, .. }
            | FaultKind::Illegal { space: Space::Global, address } => {
                Self::Memory(address, HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, reason)
            }
            FaultKind::ReadOnly { address } => {
                Self::Memory(address, HSA_AMD_MEMORY_FAULT_READ_ONLY, reason)
            }
            FaultKind::Misaligned { .. }
            | FaultKind::Scratch { .. }
            | FaultKind::Illegal { .. } => {
                Self::Queue(HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION, reason)
            }
            FaultKind::Image(_) => Self::Queue(HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION, reason),
            FaultKind::Trap(_) => Self::Queue(HSA_STATUS_ERROR_EXCEPTION, reason),
        }
    }
}

impl Queue {
    /// Makes a queue, and returns the address of its `hsa_queue_t`.
    pub(crate) fn create(
        runtime: &'static Runtime,
        device: &'static Device,
        size: u32,
        kind: hsa_queue_type32_t,
        on_error: Option<ErrorCallback>,
    ) -> Result<u64> {
        if !size.is_power_of_two() || size > MAX_SIZE || kind > HSA_QUEUE_TYPE_COOPERATIVE {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        scheduler::start(runtime.cores)?;
        let queue = Arc::new(Self {
            runtime,
            device,
            id: fresh_handle(),
            ring: Ring::new(runtime, device, size.max(MIN_SIZE), kind)?,
            is_cooperative: kind == HSA_QUEUE_TYPE_COOPERATIVE,
            units: AtomicU32::new(runtime.cores * COMPUTE_UNITS_PER_CORE),
            on_error,
            completed: AtomicU64::new(0),
            stop: AtomicBool::new(false),
            state: Mutex::new(State {
                next: 0,
                running: Vec::new(),
                workers: 0,
                health: Health::Good,
            }),
            settled: Condvar::new(),
        });
        scheduler::add(queue.clone());
        Ok(runtime.queues.insert(queue.ring.address(), queue))
    }

    /// Abandons the queue's work. Once this returns, none of it runs and no callback is called.
    pub(crate) fn destroy(&self) {
        scheduler::remove(self);
        self.stop.store(true, Relaxed);
        let mut state = self.state.lock();
        // The program may free what its callback uses, unless this is that callback.
        let elsewhere = !events::is_current_thread();
        self.settled.wait_while(&mut state, |s| elsewhere && matches!(s.health, Health::Reporting));
        state.health = Health::Destroyed;
        self.settled.wait_while(&mut state, |state| state.workers != 0);
        state.running.clear();
    }

    pub(crate) fn set_profiling(&self, on: bool) {
        self.ring.set_profiling(on);
    }

    /// Gives its later grids only the room of this many compute units.
    pub(crate) fn confine(&self, units: u32) {
        self.units.store(units, Relaxed);
    }

    fn complete(&self, completion: Completion) {
        self.completed.fetch_add(1, SeqCst);
        if let Some(signal) = completion.signal {
            signal.complete(completion.start);
        }
    }

    /// Completes a packet that has done what it asked for.
    fn retire(&self, completion: Completion) {
        if let Some(signal) = completion.signal {
            strict::completes(signal, Some((self.device, self.id)));
        }
        self.complete(completion);
    }

    /// Launches as many packets as may be launched. Says whether a barrier holds up the next.
    fn launch(&self, state: &mut State) -> Result<bool, Failure> {
        while let Some(words) = self.ring.peek(state.next) {
            let packet = Packet::new(words);
            if state.running.len() >= if packet.has_barrier_bit() { 1 } else { MAX_RUNNING } {
                break;
            }
            if state.next >= self.ring.write_index() {
                let reason = format!("packet {} lies beyond its queue's write index", state.next);
                return Err(Failure::Queue(HSA_STATUS_ERROR_INVALID_PACKET_FORMAT, reason));
            }
            let signal = self.runtime.signals.optional(packet.completion());
            let signal = signal.map_err(Failure::bad_signal)?;
            let action = packet.action(self.runtime, self.device)?;
            if matches!(action, Action::Wait) {
                return Ok(true);
            }
            let start = (signal.is_some() && self.ring.is_profiling()).then(clock::now);
            let completion = Completion { signal, start };
            let index = state.next;
            state.next += 1;
            self.ring.consume(index);
            let Action::Launch(kernel, program, mut dispatch) = action else {
                strict::barrier(self.device, self.id, packet.fences(), packet.awaited());
                self.retire(completion);
                continue;
            };
            let is_free = |seat: &usize| state.running.iter().all(|other| other.seat != *seat);
            let seat = (0..MAX_RUNNING).find(is_free).unwrap_or_default();
            dispatch.packet = self.ring.keep(seat, words);
            dispatch.queue = self.ring.address();
            dispatch.id = index;
            let units = self.units.load(Relaxed);
            let tracked = Tracked::start(self.device, self.id, &kernel.name, packet.fences());
            let grid =
                Grid::new(units, self.id, kernel, program, dispatch, self.is_cooperative, tracked);
            state.running.push(Running { grid: Arc::new(grid), completion, seat });
        }
        Ok(false)
    }

    /// Gives `grid` a turn, and says whether its waves are sleeping.
    fn run(&self, state: &mut MutexGuard<State>, grid: &Arc<Grid>, worker: &mut Worker) -> bool {
        state.workers += 1;
        let turn = MutexGuard::unlocked(state, || {
            worker.busy(|worker, deadline| {
                let run = || grid.run(self.runtime, &mut worker.spare, deadline, &self.stop);
                catch_unwind(AssertUnwindSafe(run))
            })
        });
        state.workers -= 1;
        let name = &grid.kernel.name;
        let place = state.running.iter().position(|running| Arc::ptr_eq(&running.grid, grid));
        match (&turn, place) {
            (Ok(Err(fault)), _) => self.fail(state, Failure::of_kernel(name, fault)),
            (Err(_), _) => {
                let reason = format!("{name}: the software GPU failed, which is a bug in it");
                self.fail(state, Failure::Queue(HSA_STATUS_ERROR, reason));
            }
            (Ok(Ok(Turn::Finished)), Some(place)) if matches!(state.health, Health::Good) => {
                if let Some(tracked) = &grid.tracked {
                    tracked.finish(&self.runtime.memory);
                }
                self.retire(state.running.remove(place).completion);
            }
            // It goes to the back of the line.
            (_, Some(place)) => state.running[..=place].rotate_right(1),
            (_, None) => {}
        }
        matches!(turn, Ok(Ok(Turn::Sleeping)))
    }

    fn fail(&self, state: &mut State, failure: Failure) {
        if matches!(state.health, Health::Good) {
            self.stop.store(true, Relaxed);
            state.health = Health::Failing(failure);
        }
    }

    /// Moves a queue that is not in good health on by a step.
    fn settle(self: &Arc<Self>, state: &mut State) {
        if state.workers != 0 {
            return;
        }
        self.settled.notify_all();
        state.health = match std::mem::replace(&mut state.health, Health::Reporting) {
            Health::Failing(failure) => {
                let queue = self.clone();
                match events::run(move || queue.report(failure)) {
                    Ok(()) => Health::Reporting,
                    // With no thread to report on, a hang is more honest than seeming to succeed.
                    Err(_) => Health::Destroyed,
                }
            }
            Health::Failed => {
                state.running.drain(..).for_each(|running| self.complete(running.completion));
                while let Some(words) = self.ring.peek(state.next) {
                    self.ring.consume(state.next);
                    state.next += 1;
                    let signal = self.runtime.signals.get(Packet::new(words).completion()).ok();
                    self.complete(Completion { signal, start: None });
                }
                Health::Failed
            }
            other => other,
        };
    }

    fn report(self: Arc<Self>, failure: Failure) {
        let (Failure::Memory(.., reason) | Failure::Queue(_, reason)) = &failure;
        // A status cannot say which kernel failed, or where.
        crate::warn(reason);
        let status = match failure {
            Failure::Queue(status, _) => Some(status),
            Failure::Memory(virtual_address, fault_reason_mask, _) => {
                let agent = Agent::Gpu(self.device).handle();
                let mut event = hsa_amd_event_t {
                    event_type: HSA_AMD_GPU_MEMORY_FAULT_EVENT,
                    ..Default::default()
                };
                event.info.memory_fault =
                    hsa_amd_gpu_memory_fault_info_t { agent, virtual_address, fault_reason_mask };
                // ROCr would abort the process if no handler took it.
                (!events::raise(&event)).then_some(HSA_STATUS_ERROR_MEMORY_FAULT)
            }
        };
        let is_alive = |state: &State| matches!(state.health, Health::Reporting);
        if let (Some(status), Some(callback)) = (status, &self.on_error)
            && is_alive(&self.state.lock())
        {
            callback(status, self.ring.address());
        }
        let mut state = self.state.lock();
        if is_alive(&state) {
            state.health = Health::Failed;
        }
        self.settle(&mut state);
    }
}

impl Source for Queue {
    fn work(self: Arc<Self>, worker: &mut Worker) -> Progress {
        if self.completed.load(SeqCst) as i64 > self.ring.doorbell.load() {
            return Progress::Idle;
        }
        let mut progress = Progress::Idle;
        let mut attendance = None;
        let mut sleeping = false;
        let mut state = self.state.lock();
        let first = state.next;
        while matches!(state.health, Health::Good) {
            match self.launch(&mut state) {
                Ok(true) => progress = progress.max(Progress::Blocked),
                Ok(false) => {}
                Err(failure) => {
                    self.fail(&mut state, failure);
                    break;
                }
            }
            let newest = state.running.iter().rev().find(|running| running.grid.has_work());
            let Some(running) = newest.filter(|_| !sleeping && !worker.slice_is_over()) else {
                break;
            };
            let grid = running.grid.clone();
            attendance.get_or_insert_with(|| self.ring.doorbell.attend());
            sleeping = self.run(&mut state, &grid, worker);
        }
        if attendance.is_some() || state.next != first {
            progress = Progress::Ran;
        }
        if !matches!(state.health, Health::Good) {
            self.settle(&mut state);
        }
        drop((state, attendance));
        if sleeping {
            std::thread::yield_now();
        }
        progress
    }
}
