//! The packets in which waves call the host, as AMD's device library lays them out.
//!
//! A wave pops a packet off the free stack, marks it pending, fills it, pushes it on the ready
//! stack and adds one to the doorbell. It polls until the host clears the mark, reads the answer,
//! and pushes the packet back on the free stack. It does not expect that stack to be empty, so there
//! is a packet for every wave that can be resident.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::Allocation;
use crate::backend::{Backing, Doorbell};
use crate::{Device, Result};

/// A lane's request. The answer replaces its first two words.
pub(super) type Slot = [u64; 8];
type Payload = [Slot; 64];

#[repr(C)]
#[derive(Default)]
struct Header {
    /// The packet below on its stack: an index in the low bits and a tag above, or zero.
    next: AtomicU64,
    lanes: AtomicU64,
    service: AtomicU32,
    control: AtomicU32,
}

const PENDING: u32 = 1;

/// What a kernel is given: the addresses of the headers, of the payloads and of the doorbell, the
/// tops of the free and ready stacks, and the mask of a top's index.
type Root = [u64; 6];
const FREE_STACK: usize = 3 * size_of::<u64>();
const READY_STACK: usize = 4 * size_of::<u64>();
/// The payloads start on a page of their own.
const PAYLOADS: usize = 4096;

pub(super) struct Packets {
    /// The root, the payloads and the headers.
    pinned: Allocation,
    /// The root instead, for a device whose stacks the host must leave alone.
    private_root: Option<Allocation>,
    count: usize,
    /// The rings that have been answered.
    answered: u64,
}

impl Packets {
    pub(super) fn new(device: Device, doorbell: &dyn Doorbell) -> Result<Self> {
        let (info, shared) = (device.info(), doorbell.shares_stacks());
        let resident = (info.multiprocessors * info.threads_per_multiprocessor / 32) as usize;
        // An HSA agent may set one queue's waves aside for another's, and they keep their packets.
        let count = if shared { (4 * resident).clamp(8192, 16384).max(resident) } else { resident };
        let size = PAYLOADS + count * (size_of::<Payload>() + size_of::<Header>());
        let pinned = Allocation::new(device, Backing::Pinned, size)?;
        let mut packets = Self { pinned, private_root: None, count, answered: 0 };

        let tag = packets.stack_all();
        let (headers, payloads) = (packets.header_at(0).addr(), packets.pinned.address + PAYLOADS);
        let root: Root = [headers as u64, payloads as u64, doorbell.signal(), tag, 0, tag - 1];
        match shared {
            // SAFETY: the root is inside the allocation, which nothing else knows yet.
            true => unsafe { packets.pinned.at::<Root>(0).write(root) },
            false => packets.private_root = Some(Allocation::upload(device, &root)?),
        }
        Ok(packets)
    }

    /// Links all the packets into one stack, and returns its top. No kernel is running.
    fn stack_all(&mut self) -> u64 {
        // A first tag of one keeps the first packet apart from the end of a stack.
        let tag = self.count.next_power_of_two() as u64;
        for index in 0..self.count {
            let next = if index + 1 < self.count { tag + index as u64 + 1 } else { 0 };
            // SAFETY: the header is inside the allocation, which nothing else is using.
            unsafe {
                self.header_at(index).write(Header { next: next.into(), ..Header::default() })
            };
        }
        tag
    }

    /// Makes every packet free again. No kernel is running, and the device shares its stacks.
    pub(super) fn rewind(&mut self) {
        let top = self.stack_all();
        // SAFETY: the two tops adjoin in the root, which nothing else is using.
        unsafe { self.pinned.at::<[u64; 2]>(FREE_STACK).write([top, 0]) };
    }

    /// A kernel's hidden argument.
    pub(super) fn address(&self) -> usize {
        self.private_root.as_ref().unwrap_or(&self.pinned).address
    }

    fn header_at(&self, index: usize) -> *mut Header {
        self.pinned.at(PAYLOADS + self.count * size_of::<Payload>() + index * size_of::<Header>())
    }

    fn headers(&self) -> &[Header] {
        // SAFETY: they lie in the allocation, and hold only atomics.
        unsafe { std::slice::from_raw_parts(self.header_at(0), self.count) }
    }

    /// Lists the packets that wait for an answer, once the doorbell has been rung `rings` times.
    pub(super) fn take(&mut self, rings: u64, taken: &mut Vec<usize>) {
        if self.private_root.is_some() {
            take_by_count(self.headers(), rings.wrapping_sub(self.answered), taken);
            self.answered += taken.len() as u64;
        } else {
            // SAFETY: the word is in the root, and the device's atomics are atomic with ours.
            let ready = unsafe { AtomicU64::from_ptr(self.pinned.at(READY_STACK)) };
            take_stack(self.headers(), ready.swap(0, Acquire), taken);
        }
    }

    /// Lets `serve` answer each lane of a packet that has been taken. It is told the service.
    pub(super) fn serve(&self, packet: usize, mut serve: impl FnMut(u32, &Slot) -> [u64; 2]) {
        let header = &self.headers()[packet];
        let (service, lanes) = (header.service.load(Relaxed), header.lanes.load(Relaxed));
        for lane in (0..64).filter(|lane| lanes >> lane & 1 != 0) {
            let offset = PAYLOADS + packet * size_of::<Payload>() + lane * size_of::<Slot>();
            let slot = self.pinned.at::<Slot>(offset);
            // SAFETY: the slot is in the packet's payload, which is ours until it is released.
            unsafe { slot.cast::<[u64; 2]>().write(serve(service, &slot.read())) };
        }
    }

    /// Lets the packet's wave go on.
    pub(super) fn release(&self, packet: usize) {
        self.headers()[packet].control.store(0, Release);
    }
}

/// Lists the packets of a stack, oldest first. A stack that a kernel has damaged is cut short.
fn take_stack(headers: &[Header], mut top: u64, taken: &mut Vec<usize>) {
    while top != 0 && taken.len() < headers.len() {
        let index = top as usize & (headers.len().next_power_of_two() - 1);
        let Some(header) = headers.get(index) else { break };
        taken.push(index);
        top = header.next.load(Relaxed);
    }
    taken.reverse();
}

/// Lists the pending packets without the ready stack, or none if one is still being filled.
///
/// Every packet that has been rung for is pending. So if no more are pending than there are
/// `unanswered` rings, all of them are whole. Otherwise another ring is on its way, and the count
/// comes right in the end because a wave that has rung can start nothing new.
fn take_by_count(headers: &[Header], unanswered: u64, taken: &mut Vec<usize>) {
    let is_pending = |&index: &usize| headers[index].control.load(Acquire) & PENDING != 0;
    taken.extend((0..headers.len()).filter(is_pending));
    if taken.len() as u64 != unanswered {
        taken.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(take: impl FnOnce(&mut Vec<usize>)) -> Vec<usize> {
        let mut taken = Vec::new();
        take(&mut taken);
        taken
    }

    #[test]
    fn no_packet_is_taken_while_one_is_pending_but_not_rung_for() {
        let headers = [1, 0, 1, 1].map(|mark| Header { control: mark.into(), ..Header::default() });
        assert_eq!(taken(|list| take_by_count(&headers, 2, list)), [0; 0]);
        assert_eq!(taken(|list| take_by_count(&headers, 3, list)), [0, 2, 3]);
    }

    #[test]
    fn a_stack_is_taken_oldest_first_whatever_its_tags_and_a_damaged_one_ends() {
        let headers = [0, 0x31, 0x40].map(|next| Header { next: next.into(), ..Header::default() });
        assert_eq!(taken(|list| take_stack(&headers, 0x12, list)), [0, 2]);
        assert_eq!(taken(|list| take_stack(&headers, 0x11, list)), [1; 3]);
        assert_eq!(taken(|list| take_stack(&headers, 0x13, list)), [0; 0]);
    }
}
