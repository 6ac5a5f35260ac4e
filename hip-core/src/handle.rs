//! Checked handles for C.
//!
//! A handle is not an address. It packs its table's tag, a slot's index and that slot's generation,
//! so a stale, foreign or invented handle finds nothing. A lookup locks only its own slot.

use std::sync::OnceLock;

use crate::sync::{Mutex, RwLock};

const INDEX_BITS: u32 = 26;
const GENERATION_BITS: u32 = 30;
const BODY_BITS: u32 = INDEX_BITS + GENERATION_BITS;
/// The tags of parts. See [`HandleTable::part`].
const PARTS: std::ops::Range<usize> = 0x80..0xa0;
/// Slots in the first segment. Each later one doubles, and none ever moves.
const FIRST: usize = 64;
const SEGMENTS: usize = (INDEX_BITS - FIRST.ilog2()) as usize;

/// Which table a handle belongs to. In the top byte, these make addresses that no process can map.
#[derive(Clone, Copy)]
pub(crate) enum Tag {
    Stream = 0x51,
    Event,
    Module,
    Function,
    Library,
    Link,
    Graph,
    GraphNode,
    GraphExec,
    UserObject,
    PhysicalMemory,
    Pool,
    Array,
    Mipmap,
    FatBinary,
}

/// A cache line each, so that threads with neighbouring handles do not slow each other.
#[repr(align(64))]
struct Slot<T>(RwLock<Option<(usize, T)>>);

struct Free {
    /// Handles that were removed. Each one's slot is reused with the next generation.
    retired: Vec<usize>,
    /// The first slot that was never used.
    fresh: usize,
}

/// The live objects of one kind.
pub(crate) struct HandleTable<T> {
    tag: Tag,
    segments: [OnceLock<Box<[Slot<T>]>>; SEGMENTS],
    free: Mutex<Free>,
}

/// The segment and offset of a handle's slot.
#[inline]
fn locate(handle: usize) -> (usize, usize) {
    let position = handle % (1 << INDEX_BITS) + FIRST;
    let segment = (position.ilog2() - FIRST.ilog2()) as usize;
    (segment, position - (FIRST << segment))
}

fn retag<H>(handle: usize, tag: usize) -> *mut H {
    std::ptr::without_provenance_mut((tag << BODY_BITS) | (handle % (1 << BODY_BITS)))
}

impl<T: Clone> HandleTable<T> {
    pub(crate) const fn new(tag: Tag) -> Self {
        Self {
            tag,
            segments: [const { OnceLock::new() }; SEGMENTS],
            free: Mutex::new(Free { retired: Vec::new(), fresh: 0 }),
        }
    }

    pub(crate) fn insert<H>(&self, value: T) -> *mut H {
        let mut free = self.free.lock();
        let body = free.retired.pop().map(|old| old + (1 << INDEX_BITS)).unwrap_or_else(|| {
            free.fresh += 1;
            free.fresh - 1
        });
        drop(free);
        let handle = ((self.tag as usize) << BODY_BITS) | (body % (1 << BODY_BITS));
        let (segment, offset) = locate(handle);
        let empty = || (0..FIRST << segment).map(|_| Slot(RwLock::new(None))).collect();
        *self.segments[segment].get_or_init(empty)[offset].0.write() = Some((handle, value));
        std::ptr::without_provenance_mut(handle)
    }

    fn slot(&self, handle: usize) -> Option<&Slot<T>> {
        let (segment, offset) = locate(handle);
        Some(&self.segments.get(segment)?.get()?[offset])
    }

    pub(crate) fn get<H>(&self, handle: *const H) -> Option<T> {
        let slot = self.slot(handle.addr())?.0.read();
        slot.as_ref().filter(|(live, _)| *live == handle.addr()).map(|(_, value)| value.clone())
    }

    pub(crate) fn remove<H>(&self, handle: *const H) -> Option<T> {
        let handle = handle.addr();
        let (_, value) = self.slot(handle)?.0.write().take_if(|(live, _)| *live == handle)?;
        self.free.lock().retired.push(handle);
        Some(value)
    }

    /// A handle for one of up to 32 parts of an object, which takes no slot and ends with the whole.
    /// It does not say which table it is from, so only one may have parts.
    pub(crate) fn part<H, P>(&self, whole: *const H, index: u32) -> *mut P {
        let tag = PARTS.start + index as usize;
        debug_assert!(PARTS.contains(&tag) && whole.addr() >> BODY_BITS == self.tag as usize);
        retag(whole.addr(), tag)
    }

    /// The reverse of [`HandleTable::part`].
    pub(crate) fn whole<P>(&self, part: *const P) -> Option<(*const (), u32)> {
        let tag = part.addr() >> BODY_BITS;
        let whole = retag::<()>(part.addr(), self.tag as usize);
        PARTS.contains(&tag).then(|| (whole.cast_const(), (tag - PARTS.start) as u32))
    }

    /// Every live value.
    pub(crate) fn values(&self) -> Vec<T> {
        let slots = self.segments.iter().filter_map(OnceLock::get).flatten();
        slots.filter_map(|slot| slot.0.read().as_ref().map(|(_, value)| value.clone())).collect()
    }

    /// Ends the handles of the values that `doomed` picks, and returns those values.
    pub(crate) fn remove_where(&self, doomed: impl Fn(&T) -> bool) -> Vec<T> {
        let slots = self.segments.iter().filter_map(OnceLock::get).flatten();
        let removed = slots.filter_map(|slot| slot.0.write().take_if(|(_, value)| doomed(value)));
        let (handles, values): (Vec<_>, _) = removed.unzip();
        self.free.lock().retired.extend(handles);
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_slot_does_not_answer_to_its_old_handle() {
        let table = HandleTable::new(Tag::Event);
        let old: *mut () = table.insert("old");
        assert_eq!(table.remove(old), Some("old"));
        let new: *mut () = table.insert("new");
        assert_eq!(locate(old.addr()), locate(new.addr()));
        assert_eq!((table.get(old), table.remove(old), table.get(new)), (None, None, Some("new")));
    }

    #[test]
    fn foreign_and_invented_handles_find_nothing() {
        let (events, streams) = (HandleTable::new(Tag::Event), HandleTable::new(Tag::Stream));
        let event: *mut () = events.insert(1);
        let _: *mut () = streams.insert(2);
        for handle in [event.addr(), 0, 1, (&raw const events).addr(), usize::MAX] {
            assert_eq!(streams.get(std::ptr::without_provenance::<()>(handle)), None);
        }
    }

    #[test]
    fn handles_survive_the_tables_growth() {
        let table = HandleTable::new(Tag::Event);
        let handles: Vec<*mut ()> = (0..1000).map(|value| table.insert(value)).collect();
        assert!((0..1000).all(|value| table.get(handles[value]) == Some(value)));
    }
}
