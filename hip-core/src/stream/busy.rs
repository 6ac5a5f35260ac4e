//! The streams that may have work.
//!
//! A stream stays here until somebody learns that its work has retired, which may be never. So they
//! are kept by class, and a call looks only at the classes that concern it.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Role, Stream};

/// One creation of a stream pays for looking at this many others.
const LOOKS_PER_CREATION: usize = 4;

/// What the null stream has to do with a stream's work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// It is blocking, and has work that the null stream has yet to follow.
    Ahead,
    /// It is blocking, and has had no work since the null stream last followed it.
    Followed,
    /// It is non-blocking, or is the null stream.
    Apart,
}

pub(super) type List = SmallVec<[Stream; 16]>;

/// Where a stream is listed. It changes only under the lock of the lists.
pub(super) struct Entry {
    /// A [`Class`], or [`Entry::NONE`].
    class: AtomicU8,
    index: AtomicUsize,
}

impl Entry {
    const NONE: u8 = u8::MAX;

    pub(super) fn new() -> Self {
        Self { class: AtomicU8::new(Self::NONE), index: AtomicUsize::new(0) }
    }
}

/// It keeps a dropped stream alive until that stream's work retires.
#[derive(Default)]
pub(super) struct Busy {
    lists: Mutex<Lists>,
    /// Whether a stream may be [`Class::Ahead`]. It changes only under the lock.
    any_ahead: AtomicBool,
}

#[derive(Default)]
struct Lists {
    by_class: [Vec<Stream>; 3],
    /// The streams that were made since the last search for abandoned ones.
    created: usize,
}

impl Lists {
    fn add(&mut self, stream: Stream, class: Class) {
        let list = &mut self.by_class[class as usize];
        stream.0.entry.index.store(list.len(), Relaxed);
        stream.0.entry.class.store(class as u8, SeqCst);
        list.push(stream);
    }

    fn remove(&mut self, class: u8, index: usize) -> Stream {
        let list = &mut self.by_class[usize::from(class)];
        let stream = list.swap_remove(index);
        list.get(index).inspect(|moved| moved.0.entry.index.store(index, Relaxed));
        stream
    }
}

impl Busy {
    /// Notes that `stream` has just counted a command. One that stays in its class takes no lock.
    #[inline]
    pub(super) fn note_work(&self, stream: &Stream) {
        let class = if stream.0.role == Role::Blocking { Class::Ahead } else { Class::Apart };
        // A submission counts and then reads its class. Whoever changes that class then reads the
        // count, so one of the two sees the other.
        if stream.0.entry.class.load(SeqCst) != class as u8 {
            self.put(stream, class);
        }
    }

    fn put(&self, stream: &Stream, class: Class) {
        let (mut lists, Entry { class: old, index }) = (self.lists.lock(), &stream.0.entry);
        if class == Class::Ahead {
            self.any_ahead.store(true, SeqCst);
        }
        let stream = match old.load(Relaxed) {
            Entry::NONE => stream.clone(),
            old => lists.remove(old, index.load(Relaxed)),
        };
        lists.add(stream, class);
    }

    /// The streams of these classes that are not known to be idle.
    pub(super) fn of(&self, classes: &[Class]) -> List {
        // Those that leave are dropped after the lock, as that may call the driver.
        let (mut busy, mut idle) = (List::new(), List::new());
        let mut lists = self.lists.lock();
        for &class in classes {
            for index in (0..lists.by_class[class as usize].len()).rev() {
                let stream @ Stream(state) = &lists.by_class[class as usize][index];
                state.entry.class.store(Entry::NONE, SeqCst);
                if state.submitted.load(SeqCst) > state.retired.load(Acquire) {
                    state.entry.class.store(class as u8, SeqCst);
                    busy.push(stream.clone());
                } else {
                    idle.push(lists.remove(class as u8, index));
                }
            }
        }
        busy
    }

    pub(super) fn all(&self) -> List {
        self.of(&[Class::Ahead, Class::Followed, Class::Apart])
    }

    /// Takes the streams that are ahead for followed. The caller has the null stream's turn, and
    /// notes the work of any that it then fails to follow.
    #[inline]
    pub(super) fn catch_up(&self) -> List {
        let mut ahead = List::new();
        if self.any_ahead.load(SeqCst) {
            let mut lists = self.lists.lock();
            self.any_ahead.store(false, SeqCst);
            while let Some(stream) = lists.by_class[Class::Ahead as usize].pop() {
                ahead.push(stream.clone());
                lists.add(stream, Class::Followed);
            }
        }
        ahead
    }

    /// Notes that a stream is being made, which now and then pays for [`Busy::forget_abandoned`].
    pub(super) fn note_creation(&self) {
        let mut lists = self.lists.lock();
        lists.created += 1;
        if lists.created * LOOKS_PER_CREATION < lists.by_class.iter().map(Vec::len).sum() {
            return;
        }
        lists.created = 0;
        drop(lists);
        self.forget_abandoned();
    }

    /// Lets go of dropped streams whose work has retired, though nobody waited for it.
    pub(super) fn forget_abandoned(&self) {
        // One count is the list's and one is this loop's.
        for stream in self.all().into_iter().filter(|stream| Arc::strong_count(&stream.0) == 2) {
            // The answer is kept in the stream, where the next listing finds it.
            let _ = stream.progress().is_done();
        }
    }
}
