//! Watches the accesses of one workgroup.

use std::array::from_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rdna::ir::{LANES, Space};

use super::ledger::{self, Block, Window};
use super::races::{Race, Races, Stamp, Touch};
use super::report::{self, Finding};
use super::{Action, Site, Subject, TRUSTED};
use crate::exec::{Dispatch, FaultKind, lanes_in};

/// Sites share this many remembered windows.
const WINDOWS: usize = 32;

/// An illegal access, which has been reported, and the lane that made it.
pub(crate) type Refusal = (FaultKind, usize);

pub(crate) struct Monitor {
    subject: Arc<Subject>,
    state: State,
}

#[derive(Default)]
struct State {
    dispatch: Dispatch,
    group: [u32; 3],
    wave: u32,
    is_trusted: bool,
    tracks_writes: bool,
    /// That of the ledger, when `windows` was last emptied.
    generation: u64,
    windows: [Window; WINDOWS],
    races: Races,
    /// For each byte of LDS, whether this group has written it.
    lds_written: Vec<bool>,
    /// For each lane of a trusted kernel's waves, which bytes of its last load were unwritten.
    carried: Vec<[u16; LANES]>,
}

impl Monitor {
    /// A monitor for the groups of one dispatch, with the buffers of an `old` one.
    pub(crate) fn new(
        subject: &Arc<Subject>,
        dispatch: &Dispatch,
        old: Option<Box<Self>>,
    ) -> Box<Self> {
        let fresh = || Box::new(Self { subject: subject.clone(), state: State::default() });
        let mut monitor = old.unwrap_or_else(fresh);
        monitor.subject = subject.clone();
        let state = &mut monitor.state;
        state.dispatch = *dispatch;
        state.is_trusted = TRUSTED.read().contains(&subject.descriptor);
        state.tracks_writes = super::tracks_writes();
        state.races.bind(dispatch.lds_bytes);
        if state.tracks_writes {
            state.lds_written.resize(dispatch.lds_bytes as usize, false);
            state.carried.resize(u32::BITS as usize, [0; LANES]);
        }
        monitor
    }

    /// The group at this place in the grid starts.
    pub(crate) fn start(&mut self, group: [u32; 3]) {
        self.state.group = group;
        self.state.lds_written.fill(false);
    }

    /// The accesses that follow are this wave's.
    pub(crate) fn switch_to(&mut self, wave: u32) {
        self.state.wave = wave;
    }

    /// Every wave has reached a barrier or its end.
    pub(crate) fn barrier(&mut self) {
        for race in self.state.races.barrier() {
            self.state.report_race(&self.subject, &race);
        }
    }

    /// The wave runs an acquiring fence.
    pub(crate) fn acquire(&mut self) {
        self.state.races.acquire(self.state.wave, &self.subject.sites);
    }

    /// Passes a global access whose lanes lie from `first` to `last`, if that takes no more than
    /// one comparison. Otherwise it is for [`Self::global`].
    #[inline(always)]
    pub(crate) fn passes(&mut self, number: u32, first: u64, last: u64) -> bool {
        let (site, state) = (&self.subject.sites[number as usize], &mut self.state);
        if site.observes {
            state.races.observe(state.wave);
        }
        let window = &state.windows[number as usize % WINDOWS];
        let at_home =
            |home: &Arc<Block>| window.bytes == home.bytes && site.has_been_home.load(Relaxed);
        let skip = u64::from(site.bytes.start);
        let inside =
            window.holds(first.wrapping_add(skip), last.saturating_add(skip), site.reach())
                && state.generation == ledger::generation()
                && site.home.as_ref().is_none_or(at_home);
        (inside || state.is_trusted) && !state.tracks_writes
    }

    /// Checks each lane of a global access.
    pub(crate) fn global(
        &mut self,
        number: u32,
        mask: u32,
        addresses: &[u64; LANES],
    ) -> Result<(), Refusal> {
        let (subject, state) = (&*self.subject, &mut self.state);
        let site = &subject.sites[number as usize];
        let address = |lane: usize| addresses[lane].wrapping_add(site.bytes.start.into());
        let generation = ledger::generation();
        if std::mem::replace(&mut state.generation, generation) != generation {
            state.windows = Default::default();
        }
        let home = site.home.as_deref().filter(|home| {
            if lanes_in(mask).any(|lane| home.bytes.contains(&address(lane))) {
                site.has_been_home.store(true, Relaxed);
            }
            site.has_been_home.load(Relaxed)
        });
        let slot = number as usize % WINDOWS;
        for lane in lanes_in(mask) {
            let (address, reach) = (address(lane), site.reach());
            let end = address.saturating_add(reach.into());
            let left_home = home.filter(|home| address < home.bytes.start || end > home.bytes.end);
            let is_legal = left_home.is_none() && state.aim(slot, address, reach);
            if !is_legal && !state.is_trusted {
                let nearest = ledger::nearest(address);
                let block = left_home.or(nearest.as_deref());
                let is_freed = block.is_some_and(|it| it.is_freed() && it.bytes.contains(&address));
                let finding = if is_freed { Finding::UseAfterFree } else { Finding::OutOfBounds };
                state.report_global(subject, finding, site, lane, address, block);
                return Err((FaultKind::Illegal { space: Space::Global, address }, lane));
            }
            if state.tracks_writes && !state.track(slot, site, lane, address) {
                let block = ledger::nearest(address);
                state.report_global(
                    subject,
                    Finding::Unwritten,
                    site,
                    lane,
                    address,
                    block.as_deref(),
                );
            }
        }
        Ok(())
    }

    /// Checks an access to LDS, whose lanes outside `mask` repeat one inside it. `changes` says
    /// whether a lane of a write differs from what is there.
    #[inline(always)]
    pub(crate) fn lds(
        &mut self,
        number: u32,
        mask: u32,
        offsets: [u32; LANES],
        changes: &dyn Fn(usize) -> bool,
    ) -> Result<(), Refusal> {
        let (subject, state) = (&*self.subject, &mut self.state);
        let site = &subject.sites[number as usize];
        let offsets: [_; LANES] = from_fn(|lane| offsets[lane].wrapping_add(site.bytes.start));
        let first = offsets.iter().fold(u32::MAX, |low, &offset| low.min(offset));
        let last = offsets.iter().fold(0, |high, &offset| high.max(offset));
        let last = last.saturating_add(site.len() - 1);
        if last >= state.dispatch.lds_bytes {
            return state.bound(subject, Space::Lds, site, mask, &offsets);
        }
        let touch = Touch { site: number, wave: state.wave, mask, first, last, offsets };
        if state.tracks_writes {
            state.track_lds(subject, &touch);
        }
        state.races.touch(&touch, &subject.sites, changes);
        Ok(())
    }

    /// Checks an access to scratch memory.
    #[inline(always)]
    pub(crate) fn scratch(
        &self,
        number: u32,
        mask: u32,
        offsets: [u32; LANES],
    ) -> Result<(), Refusal> {
        let (site, dispatch) = (&self.subject.sites[number as usize], &self.state.dispatch);
        // The upper half of a wave of 64 lanes has the second half of each lane's memory.
        let base = dispatch.wave.scratch_bytes(dispatch.scratch_bytes) / 2 * (site.origin & 1);
        let offsets =
            from_fn(|lane| offsets[lane].wrapping_sub(base).wrapping_add(site.bytes.start));
        let last = offsets.iter().fold(0, |high, &offset| high.max(offset));
        if last.saturating_add(site.len()) <= dispatch.scratch_bytes {
            return Ok(());
        }
        self.state.bound(&self.subject, Space::Scratch, site, mask, &offsets)
    }

    /// Reports what the page table refused, and the races that may have led there.
    pub(crate) fn fault(&mut self, kind: FaultKind, origin: u32, lane: usize) {
        let (subject, state) = (&*self.subject, &self.state);
        let site = subject.sites.iter().find(|site| site.origin == origin);
        let (address, why) = match kind {
            FaultKind::Unmapped { address, .. } => (address, "this device has no access to it"),
            FaultKind::ReadOnly { address } => (address, "it is read-only"),
            FaultKind::Misaligned { address } => (address, "it is not aligned"),
            _ => return self.barrier(),
        };
        let block = ledger::nearest(address);
        let is_inside = block.as_ref().is_some_and(|block| block.bytes.contains(&address));
        match site {
            Some(site) if !is_inside && matches!(kind, FaultKind::Unmapped { .. }) => {
                state.report_global(
                    subject,
                    Finding::OutOfBounds,
                    site,
                    lane,
                    address,
                    block.as_deref(),
                );
            }
            Some(site) => {
                state.report(subject, Finding::IllegalAccess, site, state.wave, lane, || {
                    let position =
                        block.map(|block| report::position_by(&block, address, site.len()));
                    let position = position.map(|position| format!("the address is {position}"));
                    (format!("at {address:#x}: {why}"), Vec::from_iter(position))
                })
            }
            None => {}
        }
        self.barrier();
    }
}

impl State {
    /// Says whether `bytes` at `address` may be used, and leaves the first one's window in `slot`.
    fn aim(&mut self, slot: usize, address: u64, bytes: u32) -> bool {
        let window = &mut self.windows[slot];
        if !window.bytes.contains(&address) {
            *window = Window::around(address).unwrap_or_default();
        }
        // Mappings and registered ranges may lie end to end.
        let is_legal = |byte| Window::around(address.wrapping_add(byte)).is_some();
        window.holds(address, address, bytes) || (0..bytes.into()).all(is_legal)
    }

    /// Keeps track of what one lane writes, and says whether all that it reads was written.
    fn track(&mut self, slot: usize, site: &Site, lane: usize, address: u64) -> bool {
        let (window, len) = (&self.windows[slot], site.len());
        let carried = &mut self.carried[self.wave as usize][lane];
        if site.action == Action::Write {
            window.set_written(address, len, !std::mem::take(carried));
            return true;
        }
        let missing = !window.written(address, len) & u16::MAX >> (16 - len);
        if site.action == Action::Atomic {
            window.set_written(address, len, u16::MAX);
        }
        if self.is_trusted {
            *carried = missing;
            return true;
        }
        match site.is_scalar {
            true => (0..len).step_by(4).all(|byte| missing >> byte & 0xf != 0xf),
            false => missing == 0,
        }
    }

    fn track_lds(&mut self, subject: &Subject, touch: &Touch) {
        let site = &subject.sites[touch.site as usize];
        for lane in lanes_in(touch.mask) {
            let offset = touch.offsets[lane];
            let marks = &mut self.lds_written[offset as usize..][..site.len() as usize];
            let is_unwritten = site.action != Action::Write && marks.contains(&false);
            if site.action != Action::Read {
                marks.fill(true);
            }
            if is_unwritten {
                self.report_local(subject, Finding::Unwritten, Space::Lds, site, lane, offset);
            }
        }
    }

    fn size_of(&self, space: Space) -> u32 {
        if space == Space::Lds { self.dispatch.lds_bytes } else { self.dispatch.scratch_bytes }
    }

    /// Refuses the first lane that leaves the LDS or its scratch memory, if one does.
    #[inline(never)]
    fn bound(
        &self,
        subject: &Subject,
        space: Space,
        site: &Site,
        mask: u32,
        offsets: &[u32; LANES],
    ) -> Result<(), Refusal> {
        let leaves = |&lane: &usize| offsets[lane].saturating_add(site.len()) > self.size_of(space);
        let Some(lane) = lanes_in(mask).find(leaves) else { return Ok(()) };
        self.report_local(subject, Finding::OutOfBounds, space, site, lane, offsets[lane]);
        Err((FaultKind::Illegal { space, address: offsets[lane].into() }, lane))
    }

    fn report_global(
        &self,
        subject: &Subject,
        finding: Finding,
        site: &Site,
        lane: usize,
        address: u64,
        block: Option<&Block>,
    ) {
        self.report(subject, finding, site, self.wave, lane, || {
            let position = block.map(|block| report::position_by(block, address, site.len()));
            let position = position.unwrap_or_else(|| "in no allocation".into());
            (format!("at {address:#x}"), vec![format!("the address is {position}")])
        });
    }

    fn report_local(
        &self,
        subject: &Subject,
        finding: Finding,
        space: Space,
        site: &Site,
        lane: usize,
        offset: u32,
    ) {
        self.report(subject, finding, site, self.wave, lane, || {
            let (owner, memory) = match space {
                Space::Lds => ("block", "shared memory"),
                _ => ("thread", "stack"),
            };
            let (offset, size) = (i64::from(offset as i32), self.size_of(space).into());
            let all = format!("the {owner}'s {} of {memory}", report::bytes(size));
            let position = report::position(offset, site.len(), size, &all);
            (format!("at offset {offset} of {memory}"), vec![format!("the address is {position}")])
        });
    }

    fn report_race(&self, subject: &Subject, &Race { offset, earlier, later }: &Race) {
        let [first, second] = [earlier, later].map(|stamp| &subject.sites[stamp.site as usize]);
        if first.polls() || second.polls() {
            return;
        }
        self.report(subject, Finding::Race, second, later.wave.into(), later.lane.into(), || {
            let Stamp { wave, lane, .. } = earlier;
            let (thread, at) = self.locate(first, wave.into(), lane.into());
            let access = report::access(first);
            let other = format!("no barrier separates it from the {access} by thread {thread:?}");
            let lines = std::iter::once(other).chain(report::place(subject, at));
            (format!("at offset {offset} of shared memory"), lines.collect())
        });
    }

    /// The thread that a lane runs at `site`, and the instruction's offset.
    fn locate(&self, site: &Site, wave: u32, lane: usize) -> ([u32; 3], u32) {
        self.dispatch.locate(self.group, wave * LANES as u32 + lane as u32, site.origin)
    }

    /// Prints a finding, unless its site has had one like it. `details` gives the end of the first
    /// line, and the last lines.
    fn report(
        &self,
        subject: &Subject,
        finding: Finding,
        site: &Site,
        wave: u32,
        lane: usize,
        details: impl FnOnce() -> (String, Vec<String>),
    ) {
        if !finding.is_new_at(site) {
            return;
        }
        let (thread, offset) = self.locate(site, wave, lane);
        let place = report::place(subject, offset);
        if finding.is_new_in_source(subject, &place) {
            let ((at, last), kernel) = (details(), report::demangle(&subject.symbol));
            let first = vec![
                format!("{} {at}", report::access(site)),
                format!("by thread {thread:?} of block {:?} of {kernel}", self.group),
            ];
            finding.print(&[first, place, last].concat());
        }
    }
}
