//! What one GPU's caches may hold, of the memory that its finished dispatches used.
//!
//! Only coarse-grained memory is cached. A fence of any queue acts on the whole device. Bytes go by
//! their host addresses, which is how copies know them.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use hip_sys::hsa::*;
use rustc_hash::FxHashMap;

use super::breach;
use crate::memory::Allocation;

/// A byte that a kernel read or wrote.
#[derive(Clone)]
pub(super) struct Witness {
    pub(super) kernel: Arc<str>,
    pub(super) address: u64,
    /// Once this is freed, the address means something else.
    pub(super) allocation: Weak<Allocation>,
}

impl Witness {
    fn is_live(&self) -> bool {
        self.allocation.strong_count() != 0
    }
}

/// As a write.
impl Display for Witness {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}, which {} wrote", self.address, self.kernel)
    }
}

#[derive(Default)]
pub(super) struct Cache {
    /// Words that it has held since its last acquire, and what they were.
    held: BTreeMap<usize, (Witness, u64)>,
    /// Writes that are not released to the system.
    dirty: BTreeMap<usize, Witness>,
    /// Those of them that are not released to the rest of the GPU either.
    private: FxHashMap<usize, Witness>,
    /// For a queue or a signal, a write to host memory that came before it and is not released.
    unseen: FxHashMap<u64, Witness>,
}

fn word(byte: usize) -> usize {
    byte & !(size_of::<u64>() - 1)
}

/// # Safety
/// The byte's page is mapped.
unsafe fn load_word(byte: usize) -> u64 {
    // SAFETY: the word is aligned, and so in that page.
    unsafe { AtomicU64::from_ptr(word(byte) as *mut u64) }.load(Relaxed)
}

impl Cache {
    pub(super) fn acquire(&mut self, scope: hsa_fence_scope_t) {
        if scope == HSA_FENCE_SCOPE_SYSTEM {
            self.held.clear();
        }
    }

    pub(super) fn release(&mut self, scope: hsa_fence_scope_t) {
        if scope != HSA_FENCE_SCOPE_NONE {
            self.private.clear();
        }
        if scope == HSA_FENCE_SCOPE_SYSTEM {
            self.dirty.clear();
            self.unseen.clear();
        }
    }

    /// # Safety
    /// The byte's page is mapped.
    pub(super) unsafe fn hold(&mut self, byte: usize, witness: Witness) {
        // SAFETY: the caller's promise is the same.
        self.held.insert(word(byte), (witness, unsafe { load_word(byte) }));
    }

    /// The GPU itself is changing these bytes, so another value there proves nothing.
    pub(super) fn overwrite(&mut self, bytes: Range<usize>) {
        self.held.extract_if(word(bytes.start)..bytes.end, |_, _| true).for_each(drop);
    }

    pub(super) fn soil(&mut self, byte: usize, witness: Witness) {
        self.private.insert(byte, witness.clone());
        self.dirty.insert(byte, witness);
    }

    pub(super) fn wrote_to_host(&mut self, queue: u64, witness: Witness) {
        self.unseen.insert(queue, witness);
    }

    /// Whatever came before the queue or signal `from` comes before `to` as well.
    pub(super) fn pass_on(&mut self, from: u64, to: u64) {
        if let Some(write) = self.unseen.get(&from).cloned() {
            self.unseen.insert(to, write);
        }
    }

    pub(super) fn forget(&mut self, signal: u64) {
        self.unseen.remove(&signal);
    }

    /// A kernel of this GPU reads the byte.
    ///
    /// # Safety
    /// The byte's page is mapped.
    pub(super) unsafe fn check_own(&self, reader: &str, byte: usize) {
        if let Some(write) = self.private.get(&byte).filter(|write| write.is_live()) {
            breach(&format!("{reader} reads {write}, with no agent-scope release in between"));
        }
        if let Some((witness, value)) = self.held.get(&word(byte))
            && witness.is_live()
            // SAFETY: the caller's promise is the same.
            && *value != unsafe { load_word(byte) }
        {
            let Witness { kernel, address, .. } = witness;
            breach(&format!(
                "{reader} reads {address:#x}, which was changed from outside its GPU after \
                 {kernel} used it, with no system-scope acquire in between"
            ));
        }
    }

    /// A kernel of another GPU reads the byte.
    pub(super) fn check_peer(&self, reader: &str, byte: usize) {
        if let Some(write) = self.dirty.get(&byte).filter(|write| write.is_live()) {
            unreleased(&format!("{reader}, on another GPU, reads"), write);
        }
    }

    pub(super) fn check_engine(&self, verb: &str, bytes: &Range<usize>) {
        if let Some((_, write)) = self.dirty.range(bytes.clone()).find(|(_, it)| it.is_live()) {
            unreleased(&format!("a copy engine {verb}"), write);
        }
    }

    pub(super) fn check_host(&self, signal: u64) {
        if let Some(write) = self.unseen.get(&signal) {
            unreleased(
                &format!("the host acquires the signal {signal:#x}, and so may read"),
                write,
            );
        }
    }
}

fn unreleased(access: &str, write: &Witness) -> ! {
    breach(&format!("{access} {write}, with no system-scope release in between"))
}
