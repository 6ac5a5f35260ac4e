//! Finds accesses of different waves to the same byte of LDS that nothing orders.
//!
//! A barrier orders all that came before it. So does an acquiring fence, for the wave that runs it
//! after reading something: waves take turns, so whatever it can have learnt of has already run.
//! A read that [waits](super::waits) is such a fence too. The releasing side is no help, because
//! the compiler drops its instruction where it can.
//!
//! Atomic loads and stores of LDS are plain instructions, so the flag of a hand-off looks like a
//! race. Its read gives it away, by being repeated or followed by a fence. That may come after the
//! conflict, so a race is only a suspicion until the next barrier.
//!
//! Most accesses come nowhere near another wave's. Those are only logged, and get into the cells
//! for each word when a later one [shares a word](super::owners) with another wave.

use std::sync::atomic::Ordering::Relaxed;

use rdna::ir::LANES;

use super::owners::Owners;
use super::{Action, Site};
use crate::exec::lanes_in;

const WAVES: usize = 32;
const LONGEST_LOG: usize = 4096;
const LONGEST_SCAN: usize = 64;

/// One wave's access, all of which lies inside the LDS.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) site: u32,
    pub(super) wave: u32,
    pub(super) mask: u32,
    /// The lowest and the highest byte that it reaches.
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) offsets: [u32; LANES],
}

/// Who reached a cell, and when. Time zero is before everything.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    time: u32,
    pub(super) site: u32,
    pub(super) wave: u8,
    pub(super) lane: u8,
}

pub(super) struct Race {
    pub(super) offset: u32,
    pub(super) earlier: Stamp,
    pub(super) later: Stamp,
}

/// The last access of one kind, and the last by any other wave.
#[derive(Clone, Copy, Default)]
struct Latest([Stamp; 2]);

impl Latest {
    fn note(&mut self, stamp: Stamp) {
        let [last, other] = self.0;
        self.0 = [stamp, if last.wave == stamp.wave { other } else { last }];
    }

    fn not_by(&self, wave: u8) -> Stamp {
        self.0[usize::from(self.0[0].wave == wave)]
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// The waves that stored the value of `write`.
    writers: u32,
    reads: Latest,
    atomics: Latest,
}

/// Which 64ths of the LDS have had one kind of access since the last barrier.
#[derive(Clone, Copy, Default)]
struct Coverage {
    by_any: u64,
    by_many: u64,
    by_wave: [u64; WAVES],
}

impl Coverage {
    #[inline]
    fn by_others(&self, wave: usize) -> u64 {
        self.by_many | self.by_any & !self.by_wave[wave]
    }

    #[inline]
    fn add(&mut self, wave: usize, parts: u64) {
        self.by_many |= parts & self.by_others(wave);
        self.by_any |= parts;
        self.by_wave[wave] |= parts;
    }
}

/// The site and first offset of a wave's last two reads, unless it has written since.
type History = [Option<(u32, u32)>; 2];

#[derive(Clone, Copy, Default)]
struct Wave {
    /// When it last acquired.
    acquired: u32,
    /// When it last read something that another wave may have released.
    observed: u32,
    /// For each half of a wave of 64 lanes.
    history: [History; 2],
}

#[derive(Default)]
pub(super) struct Races {
    lds_bytes: u32,
    /// Log2 of the bytes in a part of [`Coverage`].
    part_shift: u32,
    /// Log2 of the bytes in a cell: a word, until an access takes part of one.
    cell_shift: u32,
    now: u32,
    last_barrier: u32,
    waves: [Wave; WAVES],
    /// By [`Action`].
    coverage: [Coverage; 3],
    /// What is not in the cells yet, with its time.
    log: Vec<(Touch, u32)>,
    /// Nothing since the last barrier is in the cells.
    is_all_logged: bool,
    owners: Owners,
    /// How much of the log is in `owners`.
    claimed: usize,
    cells: Vec<Cell>,
    suspects: Vec<Race>,
}

impl Races {
    /// Readies this for the groups of a dispatch.
    pub(super) fn bind(&mut self, lds_bytes: u32) {
        self.barrier();
        self.lds_bytes = lds_bytes;
        self.part_shift = lds_bytes.div_ceil(u64::BITS).next_power_of_two().ilog2();
        self.cell_shift = 2;
    }

    /// Orders all accesses so far before all later ones, and returns their conflicts.
    pub(super) fn barrier(&mut self) -> Vec<Race> {
        if self.now > u32::MAX / 2 {
            (self.now, self.cells, self.waves, self.owners) = Default::default();
        }
        self.now += 1;
        self.last_barrier = self.now;
        self.log.clear();
        (self.is_all_logged, self.claimed) = (true, 0);
        for coverage in self.coverage.iter_mut().filter(|coverage| coverage.by_any != 0) {
            *coverage = Coverage::default();
        }
        std::mem::take(&mut self.suspects)
    }

    /// Notes that `wave` has read something that another may have released.
    #[inline]
    pub(super) fn observe(&mut self, wave: u32) -> &mut [History; 2] {
        let wave = &mut self.waves[wave as usize % WAVES];
        if wave.observed < self.last_barrier {
            wave.history = Default::default();
        }
        wave.observed = self.now;
        &mut wave.history
    }

    /// A barrier ends with such a fence too, which has read nothing and so acquires nothing.
    pub(super) fn acquire(&mut self, wave: u32, sites: &[Site]) {
        let wave = &mut self.waves[wave as usize];
        if wave.observed >= self.last_barrier {
            for (site, _) in wave.history.into_iter().flatten().flatten() {
                sites[site as usize].polls.store(true, Relaxed);
            }
            self.now = self.now.saturating_add(1);
            *wave = Wave { acquired: self.now, ..Wave::default() };
        }
    }

    /// `changes` says whether a lane of a write differs from what is there.
    #[inline(always)]
    pub(super) fn touch(&mut self, touch: &Touch, sites: &[Site], changes: &dyn Fn(usize) -> bool) {
        let (wave, site) = (touch.wave as usize % WAVES, &sites[touch.site as usize]);
        self.look_for_polling(touch, sites);
        if site.waits {
            self.now = self.now.saturating_add(1);
            self.waves[wave].acquired = self.now;
        }
        let [first, last] = [touch.first, touch.last].map(|offset| offset >> self.part_shift);
        let parts = u64::MAX << first & u64::MAX >> (63 - last);
        let [reads, writes, atomics] = self.coverage.each_ref().map(|it| it.by_others(wave));
        let contested = match site.action {
            Action::Read => writes | atomics,
            Action::Write => writes | atomics | reads,
            Action::Atomic => writes | reads,
        };
        self.coverage[site.action as usize].add(wave, parts);
        let is_harmless = parts & contested == 0
            || self.is_all_logged && (self.is_apart(touch) || self.is_private(touch, sites));
        if is_harmless && self.log.len() < LONGEST_LOG {
            return self.log.push((*touch, self.now));
        }
        self.stamp_all(touch, sites, changes);
    }

    /// Whether it is quick to see that the range of `touch` overlaps no other wave's.
    fn is_apart(&self, touch: &Touch) -> bool {
        let misses = |(other, _): &(Touch, u32)| {
            other.wave == touch.wave || other.last < touch.first || touch.last < other.first
        };
        self.claimed == 0 && self.log.len() <= LONGEST_SCAN && self.log.iter().all(misses)
    }

    /// Whether no other wave has reached a word of `touch`, which goes into the log next.
    #[inline(never)]
    fn is_private(&mut self, touch: &Touch, sites: &[Site]) -> bool {
        self.owners.cover(self.lds_bytes);
        let mut claim = |Touch { site, wave, offsets, .. }: &Touch| {
            self.owners.claim(self.last_barrier, *wave, offsets, sites[*site as usize].len())
        };
        for (logged, _) in &self.log[self.claimed..] {
            claim(logged);
        }
        self.claimed = self.log.len() + 1;
        claim(touch)
    }

    #[inline(never)]
    fn stamp_all(&mut self, touch: &Touch, sites: &[Site], changes: &dyn Fn(usize) -> bool) {
        let mut log = std::mem::take(&mut self.log);
        log.drain(..).for_each(|(logged, time)| self.stamp(&logged, time, sites, None));
        (self.log, self.is_all_logged) = (log, false);
        self.stamp(touch, self.now, sites, Some(changes));
    }

    #[inline(always)]
    fn look_for_polling(&mut self, touch: &Touch, sites: &[Site]) {
        let site = &sites[touch.site as usize];
        let half = site.origin as usize & 1;
        let offset = touch.offsets[touch.mask.trailing_zeros() as usize % LANES];
        let history = match site.observes {
            true => &mut self.observe(touch.wave)[half],
            false if self.waves[touch.wave as usize].observed < self.last_barrier => return,
            false => &mut self.waves[touch.wave as usize].history[half],
        };
        for &(earlier, at) in history.iter().flatten() {
            if at == offset && site.action != Action::Write {
                let polls = &sites[earlier as usize].polls;
                // Other cores share the site.
                if !polls.load(Relaxed) {
                    polls.store(true, Relaxed);
                }
            }
        }
        *history = if site.observes { [Some((touch.site, offset)), history[0]] } else { [None; 2] };
    }

    /// Puts an access in its cells. Without `changes`, it is known to conflict with nothing.
    fn stamp(
        &mut self,
        touch: &Touch,
        time: u32,
        sites: &[Site],
        changes: Option<&dyn Fn(usize) -> bool>,
    ) {
        let site = &sites[touch.site as usize];
        self.fit_cells(touch.offsets.iter().fold(site.len(), |bits, offset| bits | offset));
        let (wave, bit) = (touch.wave as u8, 1 << touch.wave);
        let ordered_before = self.waves[touch.wave as usize].acquired.max(self.last_barrier);
        for lane in lanes_in(touch.mask) {
            let later = Stamp { time, site: touch.site, wave, lane: lane as u8 };
            let first = touch.offsets[lane] >> self.cell_shift;
            for index in first..first + (site.len() >> self.cell_shift) {
                let cell = &mut self.cells[index as usize];
                let none = Stamp::default();
                let write = if cell.writers & bit == 0 { cell.write } else { none };
                let (read, atomic) = (cell.reads.not_by(wave), cell.atomics.not_by(wave));
                let rivals = match site.action {
                    Action::Read => {
                        cell.reads.note(later);
                        [write, atomic, none]
                    }
                    Action::Atomic => {
                        cell.atomics.note(later);
                        [write, read, none]
                    }
                    // Waves that all store one value get the same result in any order.
                    Action::Write
                        if cell.write.time >= ordered_before
                            && changes.is_some_and(|changes| !changes(lane)) =>
                    {
                        cell.writers |= bit;
                        continue;
                    }
                    Action::Write => {
                        let write = if cell.writers == bit { none } else { cell.write };
                        (cell.write, cell.writers) = (later, bit);
                        [write, read, atomic]
                    }
                };
                for earlier in rivals {
                    if earlier.time >= ordered_before && earlier.wave != wave && changes.is_some() {
                        self.suspect(Race { offset: index << self.cell_shift, earlier, later });
                    }
                }
            }
        }
    }

    /// Makes the cells cover the LDS, and be small enough for offsets and sizes with these bits.
    fn fit_cells(&mut self, bits: u32) {
        let splits = self.cell_shift == 2 && !bits.is_multiple_of(4);
        self.cell_shift = if splits { 0 } else { self.cell_shift };
        let count = self.lds_bytes.div_ceil(1 << self.cell_shift) as usize;
        if self.cells.len() < count {
            self.cells.resize(count, Cell::default());
        }
        if splits {
            (0..count).rev().for_each(|byte| self.cells[byte] = self.cells[byte / 4]);
        }
    }

    #[cold]
    fn suspect(&mut self, race: Race) {
        let sites = |race: &Race| (race.earlier.site, race.later.site);
        if self.suspects.iter().all(|known| sites(known) != sites(&race)) {
            self.suspects.push(race);
        }
    }
}
