//! Runs the waves of one workgroup in turn.

use std::arch::asm;
use std::array::from_fn;
use std::sync::Arc;

use rdna::ir::{Input, LANES};

use super::context::{Context, Port, Stop};
use super::dispatch::local_id;
use super::{Dispatch, Fault, Program, step};
use crate::check::Monitor;
use crate::memory::View;
use crate::strict::Tracker;

/// The jumps that a wave takes before the next wave gets its turn.
const TURN: u32 = 1024;
/// The jumps that a workgroup takes before [`Workgroup::run`] returns.
const SLICE: u32 = 4 * TURN;
/// The waves of the largest workgroup, which is also the bits in a set of them.
const MOST_WAVES: usize = 32;

/// Why [`Workgroup::run`] returned. After any but `Finished`, run it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Finished,
    /// Its time slice is over.
    Yielded,
    /// Every wave that can run is waiting for something outside the workgroup.
    Sleeping,
    /// A wave has changed a signal, and wants the host woken.
    Interrupt(u32),
}

/// The unit of a frame's size and alignment: a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// The state of one workgroup. Its buffers serve group after group, and launch after launch.
#[derive(Default)]
pub(crate) struct Workgroup {
    program: Option<Arc<Program>>,
    dispatch: Dispatch,
    group: [u32; 3],
    /// The lanes that run it.
    size: [u32; 3],
    /// Whether the frames hold the values that are the same in all groups of this size.
    prepared: bool,
    /// The waves that can run, and those that wait at a barrier.
    ready: u32,
    waiting: u32,
    /// The waves that have yet to take their first turn.
    fresh: u32,
    /// The wave whose turn comes next, if it is ready.
    next: u32,
    resume: [*const u32; MOST_WAVES],
    frames: Vec<Line>,
    lds: Vec<u8>,
    scratch: Vec<u32>,
    context: Box<Context>,
}

// SAFETY: the pointers lead into the program and the buffers, which move with the workgroup, or are
// checked against a view before each use.
unsafe impl Send for Workgroup {}

/// Makes `buffer` hold at least `len` items. Zeroed pages cost nothing until they are touched.
fn grow<T: Clone>(buffer: &mut Vec<T>, len: usize, zero: T) {
    if buffer.len() < len {
        *buffer = vec![zero; len];
    }
}

impl Workgroup {
    /// Readies this for groups of one dispatch, whose shape `program` must be compiled for.
    pub(crate) fn bind(&mut self, program: &Arc<Program>, dispatch: &Dispatch) {
        let lanes = dispatch.wave.lanes(dispatch.block).iter().product::<u32>();
        let waves = lanes.div_ceil(LANES as u32) as usize;
        assert!(waves <= MOST_WAVES, "a block of {:?} is too large", dispatch.block);
        if !self.program.as_ref().is_some_and(|bound| Arc::ptr_eq(bound, program)) {
            self.program = Some(program.clone());
        }
        self.dispatch = *dispatch;
        (self.prepared, self.ready, self.waiting) = (false, 0, 0);
        let scratch_words = self.scratch_words();
        grow(&mut self.frames, waves * program.frame_bytes / size_of::<Line>(), Line([0; _]));
        grow(&mut self.lds, dispatch.lds_bytes as usize, 0);
        grow(&mut self.scratch, waves * scratch_words, 0);
        self.context.scratch = &raw mut self.scratch[..0];
        let old = self.context.monitor.take();
        self.context.monitor = program.subject.as_ref().map(|it| Monitor::new(it, dispatch, old));
    }

    /// Has the accesses of the dispatch that it is bound to sampled.
    pub(crate) fn track(&mut self, tracker: Tracker) {
        self.context.track(tracker);
    }

    /// Puts every wave of the group at this place in the grid at its first instruction.
    pub(crate) fn start(&mut self, group: [u32; 3]) {
        let size = self.dispatch.wave.lanes(self.dispatch.size_of(group));
        self.prepared &= size == self.size;
        (self.group, self.size) = (group, size);
        let waves = size.iter().product::<u32>().div_ceil(LANES as u32);
        self.ready = ((1u64 << waves) - 1) as u32;
        (self.fresh, self.waiting, self.next) = (self.ready, 0, 0);
        self.tell(|monitor| monitor.start(group));
    }

    /// Passes on an event, if the program is checked.
    #[inline(always)]
    fn tell(&mut self, event: impl FnOnce(&mut Monitor)) {
        if let Some(monitor) = &mut self.context.monitor {
            event(monitor);
        }
    }

    /// Runs the group for at most one time slice. A fault ends it.
    pub(crate) fn run(&mut self, view: &View) -> Result<Progress, Fault> {
        let Some(program) = self.program.take() else { return Ok(Progress::Finished) };
        // SAFETY: the context is used only within this call, during which the LDS stays in place.
        unsafe { self.context.enter(view, &mut self.lds[..self.dispatch.lds_bytes as usize]) };
        let progress = self.take_turns(&program);
        self.program = Some(program);
        progress.inspect_err(|_| (self.ready, self.waiting) = (0, 0))
    }

    fn take_turns(&mut self, program: &Program) -> Result<Progress, Fault> {
        if !self.prepared {
            (0..self.ready.count_ones()).try_for_each(|wave| self.prepare(program, wave))?;
            self.prepared = true;
        }
        let (mut jumps, mut asleep) = (0, 0);
        while jumps < SLICE {
            if self.ready == 0 {
                self.tell(Monitor::barrier);
                // Shipped kernels let thread 0 overwrite what the other waves have yet to read. On
                // hardware the waves leave a barrier together, so the readers win. Here they do if
                // the first wave goes last. A checked run is not so kind.
                self.next = u32::from(self.context.monitor.is_none());
                self.ready = std::mem::take(&mut self.waiting);
                if self.ready == 0 {
                    return Ok(Progress::Finished);
                }
            }
            // Mostly the next wave is ready, and a predicted branch lets it start early.
            while self.ready & 1 << self.next == 0 {
                self.next =
                    (self.next + self.ready.rotate_right(self.next).trailing_zeros()) % u32::BITS;
            }
            let (wave, bit) = (self.next, 1 << self.next);
            self.next = (wave + 1) % u32::BITS;
            let slept_before = std::mem::take(&mut asleep);
            if !self.turn(program, wave, &mut jumps) {
                continue;
            }
            match self.context.stop {
                Stop::End => self.ready &= !bit,
                Stop::Barrier => {
                    self.ready &= !bit;
                    self.waiting |= bit;
                }
                Stop::Sleep if self.ready == slept_before | bit => return Ok(Progress::Sleeping),
                Stop::Sleep => asleep = slept_before | bit,
                Stop::Interrupt(payload) => return Ok(Progress::Interrupt(payload)),
                Stop::Fault { kind, origin, lane } => {
                    self.tell(|monitor| monitor.fault(kind, origin, lane as usize));
                    let (thread, origin) =
                        self.dispatch.locate(self.group, wave * LANES as u32 + lane, origin);
                    return Err(Fault { kind, origin, group: self.group, thread });
                }
            }
        }
        Ok(Progress::Yielded)
    }

    /// Runs a wave for at most one turn, which it adds to `jumps`. Says whether the wave stopped.
    #[inline]
    fn turn(&mut self, program: &Program, wave: u32, jumps: &mut u32) -> bool {
        let frame = self.frame(program, wave);
        let mut code = self.resume[wave as usize];
        if self.fresh & 1 << wave != 0 {
            self.fresh &= !(1 << wave);
            code = program.entry();
            for &(slot, axis) in &program.group_ids {
                // SAFETY: the program names a scalar slot of its frame.
                unsafe { put(frame, slot, u64::from(self.group[usize::from(axis)])) };
            }
        }
        if self.dispatch.scratch_bytes != 0 {
            let words = self.scratch_words();
            self.context.scratch = &raw mut self.scratch[wave as usize * words..][..words];
        }
        self.tell(|monitor| monitor.switch_to(wave));
        let end = *jumps + TURN;
        while *jumps < end {
            *jumps += 1;
            // SAFETY: `code` is an instruction of the program that `frame` is sized for, and `run`
            // has entered the context.
            code = unsafe { step::execute(code, frame, &mut self.context) };
            if code.is_null() {
                self.resume[wave as usize] = self.context.resume;
                return true;
            }
        }
        self.resume[wave as usize] = code;
        false
    }

    /// Gives a wave's frame its constants and inputs, and all that follows from those alone.
    fn prepare(&mut self, program: &Program, wave: u32) -> Result<(), Fault> {
        let frame = self.frame(program, wave);
        for &(slot, bits) in &program.constants {
            // SAFETY: the program names a scalar slot of its frame.
            unsafe { put(frame, slot, bits) };
        }
        let first = wave * LANES as u32;
        for &(slot, input, origin) in &program.inputs {
            let dispatch = &self.dispatch;
            let bits = match input {
                Input::LaneId | Input::LocalId(_) => {
                    // SAFETY: these inputs have vector slots.
                    unsafe { put(frame, slot, self.ids(input, first)) };
                    continue;
                }
                Input::Live => (1 << (self.size.iter().product::<u32>() - first).min(32)) - 1,
                Input::Kernarg(offset) => {
                    let address = dispatch.kernarg.wrapping_add(offset.into());
                    let word = self.context.read(Port::KERNARG, address, 4);
                    word.map_err(|kind| Fault { kind, origin, group: self.group, thread: [0; 3] })?
                }
                Input::GroupId(axis) => self.group[usize::from(axis)].into(),
                Input::Packet(offset) => dispatch.packet_words[offset as usize / 4].into(),
                Input::KernargAddress => dispatch.kernarg,
                Input::PacketAddress => dispatch.packet,
                Input::QueueAddress => dispatch.queue,
                Input::DispatchId => dispatch.id,
                Input::ImageBase => dispatch.image,
            };
            // SAFETY: the other inputs have scalar slots.
            unsafe { put(frame, slot, bits) };
        }
        let mut code = program.prologue();
        while !code.is_null() {
            // SAFETY: as in `turn`.
            code = unsafe { step::execute(code, frame, &mut self.context) };
        }
        Ok(())
    }

    /// A `LaneId` or `LocalId` for each lane of the wave that starts at work-item `first`.
    fn ids(&self, input: Input, first: u32) -> [u32; LANES] {
        let Input::LocalId(axis) = input else { return from_fn(|lane| lane as u32) };
        let (axis, mut id) = (usize::from(axis), local_id(first, self.size));
        let (step, mut ids) = (u32::from(axis == 0), [0; LANES + LANES]);
        let (mut lane, live) = (0, (self.size.iter().product::<u32>() - first).min(LANES as u32));
        // Each row runs on to the end of the wave, and the next one overwrites its tail.
        while lane < live {
            let row: [_; LANES] = from_fn(|i| (id[axis] + step * i as u32) % 1024);
            ids[lane as usize..][..LANES].copy_from_slice(&row);
            lane += self.size[0] - id[0];
            id = if id[1] + 1 < self.size[1] { [0, id[1] + 1, id[2]] } else { [0, 0, id[2] + 1] };
        }
        from_fn(|lane| ids[lane])
    }

    fn frame(&mut self, program: &Program, wave: u32) -> *mut u8 {
        self.frames.as_mut_ptr().cast::<u8>().wrapping_add(wave as usize * program.frame_bytes)
    }

    /// The size of one wave's scratch memory.
    fn scratch_words(&self) -> usize {
        self.dispatch.wave.scratch_bytes(self.dispatch.scratch_bytes).div_ceil(4) as usize * LANES
    }
}

/// # Safety
/// `slot` is the offset in `frame` of a slot that holds a `T`.
unsafe fn put<T>(frame: *mut u8, slot: u32, value: T) {
    // SAFETY: slots are aligned and inside their frame.
    unsafe { frame.add(slot as usize).cast::<T>().write(value) };
}

/// Makes this thread round to nearest and keep denormals, as waves need. It may have inherited
/// another mode from a program that was built for fast math.
pub(crate) fn reset_float_mode() {
    const DEFAULT: u32 = 0x1f80;
    // SAFETY: this is the mode that Rust assumes.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &DEFAULT, options(nostack, readonly)) };
}
