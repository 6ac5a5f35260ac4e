//! Batches: finished dispatch packets, whose arguments stay in memory of their own.

use std::ptr;

use hip_sys::hsa::hsa_kernel_dispatch_packet_t;

use super::memory::Allocation;
use super::packet::{Sink, dispatch_packet, kernarg_alignment};
use super::ring::{Ring, Writer};
use super::rings::Seat;
use super::system::System;
use super::{Gpu, blit};
use crate::Result;
use crate::backend::{Batch, Batches, Command, Dispatch, Entry, Priority};

type Packet = (u32, hsa_kernel_dispatch_packet_t);

pub(super) struct Packets {
    packets: Vec<Packet>,
    _kernargs: Allocation,
    system: &'static System,
    /// The hidden arguments name a queue, which a recovery replaces.
    era: u64,
}

// SAFETY: nothing changes the packets, and only the device follows their pointers.
unsafe impl Send for Packets {}
// SAFETY: as for `Send`.
unsafe impl Sync for Packets {}

impl Batch for Packets {
    fn is_current(&self) -> bool {
        self.era == self.system.era()
    }
}

impl Packets {
    /// # Safety
    /// The batch, and all that its commands name, outlives the replay.
    pub(super) unsafe fn replay(&self, writer: &mut Writer) -> Result<()> {
        // SAFETY: the packets were built from valid dispatches.
        unsafe { writer.publish_all(&self.packets) }
    }
}

struct Builder {
    /// Where the hidden arguments come from. As in AMD's runtime, any ring of the GPU will do.
    ring: &'static Ring,
    /// Each one's argument address is still an offset into `kernargs`.
    packets: Vec<Packet>,
    kernargs: Vec<u8>,
    acquire_system: bool,
}

impl Sink for Builder {
    fn acquire_system(&mut self) {
        self.acquire_system = true;
    }

    unsafe fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let signature = dispatch.signature.expect("AMD code has metadata");
        let offset = self.kernargs.len().next_multiple_of(kernarg_alignment(dispatch));
        self.kernargs.resize(offset + signature.size(), 0);
        // SAFETY: the caller vouches for the arguments.
        unsafe { signature.write(dispatch, &self.ring.implicit(), &mut self.kernargs[offset..]) };
        let wide = std::mem::replace(&mut self.acquire_system, self.ring.always_acquire_system);
        self.packets.push(dispatch_packet(dispatch, ptr::without_provenance_mut(offset), wide));
        Ok(())
    }
}

impl Batches for &'static Gpu {
    fn schedules_batches(&self) -> bool {
        false
    }

    fn can_batch(&self, command: &Command<'_>) -> bool {
        !matches!(command, Command::Copy(copy) if blit::needs_engine(copy))
    }

    unsafe fn prepare(&self, entries: &[Entry<'_>]) -> Result<Box<dyn Batch>> {
        let (system, era) = (self.agent.system, self.agent.system.era());
        let mut builder = Builder {
            ring: Seat::new(self, Priority::Normal)?.pin(),
            packets: Vec::with_capacity(entries.len()),
            kernargs: Vec::new(),
            // The host may write memory between any two replays.
            acquire_system: true,
        };
        for command in entries.iter().filter_map(|entry| entry.command.as_ref()) {
            // SAFETY: the caller vouches for each command.
            unsafe {
                match command {
                    Command::Launch(dispatch) => builder.dispatch(dispatch),
                    Command::Copy(copy) => blit::copy_with_kernel(self, &mut builder, copy),
                    Command::Fill(fill) => blit::fill(self, &mut builder, fill),
                    _ => unreachable!("a batch holds launches, copies and fills"),
                }
            }?;
        }
        let Builder { mut packets, kernargs: bytes, .. } = builder;
        // A last kernel without arguments still gets an address inside the allocation.
        let kernargs = self.agent.allocate_kernarg(bytes.len() + 1)?;
        let start = kernargs.as_ptr::<u8>();
        // SAFETY: the allocation is new, and large enough.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        for (_, packet) in &mut packets {
            packet.kernarg_address = start.wrapping_add(packet.kernarg_address.addr()).cast();
        }
        Ok(Box::new(Packets { packets, _kernargs: kernargs, system, era }))
    }
}
