//! A packet processor, which sees and orders no more than HSA promises.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use hip_sys::hsa::*;
use loom::cell::Cell;
use loom::sync::atomic::{AtomicU32, AtomicU64};
use loom::sync::{Condvar, Mutex};

use crate::signal::Signal;

type Packet = hsa_kernel_dispatch_packet_t;

/// The most kernels in a model.
const KERNELS: usize = 9;

thread_local!(static GPU: RefCell<Option<Rc<Gpu>>> = const { RefCell::new(None) });

/// The present model's.
pub(crate) fn get() -> Rc<Gpu> {
    GPU.with_borrow(|gpu| gpu.clone().unwrap())
}

pub(crate) struct Gpu {
    pub(crate) queue: hsa_queue_t,
    /// What the ring writes. `loom` cannot watch that, so a body is copied to a cell as its header
    /// is stored.
    memory: Box<[std::cell::Cell<Packet>]>,
    slots: Vec<(AtomicU32, Cell<Packet>)>,
    pub(crate) read_index: AtomicU64,
    pub(crate) write_index: std::cell::Cell<u64>,
    /// How many packets the doorbell has announced, and whether the model is over.
    doorbell: Mutex<(u64, bool)>,
    rung: Condvar,
    /// Which kernel's arguments are at each address.
    pub(crate) arguments: RefCell<HashMap<usize, Cell<u64>>>,
    pub(crate) signals: RefCell<Vec<Arc<Signal>>>,
    /// How often each kernel has run.
    runs: [Cell<u32>; KERNELS],
}

impl Gpu {
    /// Makes the model's GPU, with a queue of `size` packets.
    pub(crate) fn install(size: u32) -> Rc<Self> {
        let memory: Box<[std::cell::Cell<_>]> =
            (0..size).map(|_| Packet::default().into()).collect();
        let base_address = memory.as_ptr().cast_mut().cast();
        let slot = |_| (AtomicU32::new(HSA_PACKET_TYPE_INVALID), Cell::default());
        let gpu = Rc::new(Self {
            queue: hsa_queue_t { size, base_address, ..Default::default() },
            memory,
            slots: (0..size).map(slot).collect(),
            read_index: AtomicU64::new(0),
            write_index: 0.into(),
            doorbell: Mutex::default(),
            rung: Condvar::new(),
            arguments: RefCell::default(),
            signals: RefCell::default(),
            runs: Default::default(),
        });
        GPU.set(Some(gpu.clone()));
        gpu
    }

    pub(crate) fn runs_of(&self, kernel: u64) -> u32 {
        self.runs[kernel as usize].get()
    }

    pub(crate) fn store_header(&self, address: usize, header: u32, order: Ordering) {
        let index = (address - self.memory.as_ptr().addr()) / size_of::<Packet>();
        let (word, body) = &self.slots[index];
        assert_eq!(word.load(Relaxed), HSA_PACKET_TYPE_INVALID, "a packet is overwritten");
        body.set(self.memory[index].get());
        word.store(header, order);
    }

    pub(crate) fn ring(&self, last: u64) {
        self.doorbell.lock().unwrap().0 = last + 1;
        self.rung.notify_one();
    }

    /// Runs `host` while a thread takes up to `packets` packets.
    pub(crate) fn during(self: &Rc<Self>, packets: u64, host: impl FnOnce()) {
        let gpu = self.clone();
        let processor = loom::thread::spawn(move || (0..packets).all(|index| gpu.take(index)));
        host();
        self.doorbell.lock().unwrap().1 = true;
        self.rung.notify_one();
        processor.join().unwrap();
    }

    /// Returns false if the model ends before the packet comes.
    fn take(&self, index: u64) -> bool {
        let (word, body) = &self.slots[index as usize % self.slots.len()];
        // A processor that is awake may find a packet before its doorbell has rung.
        let mut header = word.load(Acquire);
        if header == HSA_PACKET_TYPE_INVALID {
            let mut doorbell = self.doorbell.lock().unwrap();
            while doorbell.0 <= index {
                if doorbell.1 {
                    return false;
                }
                doorbell = self.rung.wait(doorbell).unwrap();
            }
            drop(doorbell);
            header = word.load(Acquire);
        }
        let packet = body.get();
        word.store(HSA_PACKET_TYPE_INVALID, Relaxed);
        // The slot is given back as the packet starts, so the read index proves nothing about its end.
        self.read_index.store(index + 1, Release);
        if header == HSA_PACKET_TYPE_BARRIER_AND {
            let signal = self.signals.borrow()[packet.completion_signal.handle as usize].clone();
            signal.fire();
        } else {
            assert_eq!(header, HSA_PACKET_TYPE_KERNEL_DISPATCH, "the doorbell rang too early");
            let found = self.arguments.borrow()[&packet.kernarg_address.addr()].get();
            assert_eq!(found, packet.kernel_object, "a kernel's arguments are overwritten");
            self.runs[found as usize].set(self.runs_of(found) + 1);
        }
        true
    }
}
