//! The free ranges of a pool's chunks, and the place in a stream from which each is free.
//!
//! Neighbours are joined if both are ready, or both were freed by one stream. Others stay apart, so
//! that memory which any stream may have does not come to wait for one.

use std::collections::{BTreeMap, BTreeSet};

use crate::stream::Ticket;

/// Stands for the stream of a gap that is ready. No stream has this id.
const READY: u64 = 0;

/// A range inside one chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    /// The chunk's address.
    pub(super) chunk: usize,
    pub(super) address: usize,
    pub(super) size: usize,
}

struct Gap {
    span: Span,
    /// What may still be using it. Without one, it is ready.
    ticket: Option<Ticket>,
}

impl Gap {
    fn stream(&self) -> u64 {
        self.ticket.as_ref().map_or(READY, |ticket| ticket.position.stream)
    }

    fn count(&self) -> u64 {
        self.ticket.as_ref().map_or(0, |ticket| ticket.position.count)
    }

    fn adjoins(&self, next: &Self) -> bool {
        self.span.chunk == next.span.chunk
            && self.span.address + self.span.size == next.span.address
    }
}

#[derive(Default)]
pub(super) struct Gaps {
    by_address: BTreeMap<usize, Gap>,
    /// Stream, size and address.
    by_size: BTreeSet<(u64, usize, usize)>,
    /// Stream, count of commands and address, of those that are not ready.
    by_age: BTreeSet<(u64, u64, usize)>,
}

impl Gaps {
    /// Adds a range that is free from `ticket` on.
    pub(super) fn put(&mut self, span: Span, ticket: Option<Ticket>) {
        let mut gap = Gap { span, ticket };
        let before = self.by_address.range(..span.address).next_back().map(|(_, gap)| gap);
        let neighbours = [
            before.filter(|before| before.adjoins(&gap)),
            self.by_address.get(&(span.address + span.size)).filter(|after| gap.adjoins(after)),
        ];
        let alike = |other: &&Gap| other.stream() == gap.stream();
        let joined = neighbours.map(|other| other.filter(alike).map(|other| other.span.address));
        for address in joined.into_iter().flatten() {
            let other = self.remove(address);
            gap.span.address = gap.span.address.min(address);
            gap.span.size += other.span.size;
            if other.count() > gap.count() {
                gap.ticket = other.ticket;
            }
        }
        self.insert(gap);
    }

    fn insert(&mut self, gap: Gap) {
        let Span { address, size, .. } = gap.span;
        self.by_size.insert((gap.stream(), size, address));
        if gap.ticket.is_some() {
            self.by_age.insert((gap.stream(), gap.count(), address));
        }
        self.by_address.insert(address, gap);
    }

    fn remove(&mut self, address: usize) -> Gap {
        let gap = self.by_address.remove(&address).expect("the indexes agree");
        self.by_size.remove(&(gap.stream(), gap.span.size, address));
        self.by_age.remove(&(gap.stream(), gap.count(), address));
        gap
    }

    /// Takes up to `most` bytes from the start of the gap at `address`.
    fn cut(&mut self, address: usize, most: usize) -> Gap {
        let mut gap = self.remove(address);
        if gap.span.size > most {
            let span = Span { address: address + most, size: gap.span.size - most, ..gap.span };
            self.insert(Gap { span, ticket: gap.ticket.clone() });
            gap.span.size = most;
        }
        gap
    }

    /// Takes `size` bytes from the smallest gap that is ready or that `stream` has freed.
    pub(super) fn take_best(&mut self, stream: u64, size: usize) -> Option<Span> {
        let smallest = |stream| self.by_size.range((stream, size, 0)..(stream + 1, 0, 0)).next();
        let fits = [stream, READY].into_iter().filter_map(smallest);
        let &(.., address) = fits.min_by_key(|&&(_, size, _)| size)?;
        Some(self.cut(address, size).span)
    }

    /// Takes `size` bytes from the first run of adjacent gaps that are each ready or `usable`, and
    /// returns their tickets too. It looks at every gap.
    pub(super) fn take_run(
        &mut self,
        size: usize,
        usable: impl Fn(&Ticket) -> bool,
    ) -> Option<(Span, Vec<Ticket>)> {
        let mut run: Option<(Span, &Gap)> = None;
        let mut gaps = self.by_address.values().filter(|it| it.ticket.as_ref().is_none_or(&usable));
        let start = gaps.find_map(|gap| {
            let first = run.filter(|(_, last)| last.adjoins(gap)).map_or(gap.span, |run| run.0);
            run = Some((first, gap));
            (gap.span.address + gap.span.size - first.address >= size).then_some(first)
        })?;
        let (mut taken, mut tickets) = (0, Vec::new());
        while taken < size {
            let part = self.cut(start.address + taken, size - taken);
            taken += part.span.size;
            tickets.extend(part.ticket);
        }
        Some((Span { size, ..start }, tickets))
    }

    /// Makes ready the gaps whose tickets have been reached. Each stream is asked until it says no.
    pub(super) fn settle(&mut self) {
        let mut from = READY;
        while let Some(&(stream, _, address)) = self.by_age.range((from, 0, 0)..).next() {
            if self.by_address[&address].ticket.as_ref().is_some_and(Ticket::is_reached) {
                let span = self.remove(address).span;
                self.put(span, None);
            } else {
                from = stream + 1;
            }
        }
    }

    /// The tickets that gaps still wait for.
    pub(super) fn tickets(&self) -> impl Iterator<Item = &Ticket> {
        self.by_age.iter().filter_map(|(.., address)| self.by_address[address].ticket.as_ref())
    }

    /// Takes a whole chunk, if all of it is ready.
    pub(super) fn take_chunk(&mut self, address: usize, size: usize) -> bool {
        let is_idle = self.by_size.contains(&(READY, size, address));
        if is_idle {
            self.remove(address);
        }
        is_idle
    }
}
