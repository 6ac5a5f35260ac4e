//! The thread that answers a device's calls to the host.
//!
//! A thread that waits for a kernel may hold any lock of the runtime or the driver. So this one takes
//! none of those, and calls the driver only to wait for its doorbell.

use std::ptr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::messages::{Messages, Output};
use super::packets::{Packets, Slot};
use crate::Device;
use crate::backend::Doorbell;
use crate::error::{Result, fail};
use crate::trace::debug;

const FUNCTION_CALL: u32 = 1;
const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

/// What a C program's own threads get, as a kernel may call its functions here.
const STACK_SIZE: usize = 8 << 20;

pub(super) struct Listener {
    pub(super) doorbell: &'static dyn Doorbell,
    /// Kernels' hidden argument.
    pub(super) address: usize,
    calls: Arc<Calls>,
}

/// The calls that are under way. Only a recovery takes the lock from the thread.
type Calls = Mutex<(Packets, Messages)>;

impl Listener {
    /// Starts it, for the rest of the process.
    pub(super) fn start(device: Device) -> Result<Self> {
        let doorbell = device.0.driver.doorbell()?;
        let packets = Packets::new(device, doorbell)?;
        let address = packets.address();
        let calls = Arc::new(Mutex::new((packets, Messages::default())));
        let thread = std::thread::Builder::new().name("hip-hostcall".into()).stack_size(STACK_SIZE);
        let shared = calls.clone();
        if let Err(cause) = thread.spawn(move || listen(device, doorbell, &shared)) {
            fail!(OutOfMemory, "cannot start the thread that answers a kernel's calls: {cause}");
        }
        debug!(Sync, "listening for the calls of {device:?} at {address:#x}");
        Ok(Self { doorbell, address, calls })
    }

    /// Forgets the calls of waves that a fault has ended.
    pub(super) fn rewind(&self) {
        let (packets, messages) = &mut *self.calls.lock();
        packets.rewind();
        *messages = Messages::default();
    }
}

fn listen(device: Device, doorbell: &dyn Doorbell, calls: &Calls) {
    let (mut output, mut rings, mut taken, mut warned) = (Output::default(), 0, Vec::new(), false);
    loop {
        rings = doorbell.wait(rings);
        let (packets, messages) = &mut *calls.lock();
        packets.take(rings, &mut taken);
        for &packet in &taken {
            packets.serve(packet, |service, slot| match service {
                FUNCTION_CALL => call(slot),
                PRINTF => [messages.receive(slot, &mut output), 0],
                DEVICE_MEMORY => [device.0.services.heap.serve(device, slot[0], slot[1]), 0],
                _ => {
                    if !std::mem::replace(&mut warned, true) {
                        eprintln!(
                            "HIP: a kernel asked for host service {service}, which is unknown"
                        );
                    }
                    [0; 2]
                }
            });
        }
        // No wave goes on, and so no kernel ends, before its text is out.
        output.flush();
        taken.drain(..).for_each(|packet| packets.release(packet));
    }
}

/// Calls the host function that the first word names, with the other seven.
fn call([function, input @ ..]: &Slot) -> [u64; 2] {
    type Function = unsafe extern "C" fn(*mut u64, *const u64);
    let (function, mut output) = (ptr::with_exposed_provenance::<()>(*function as usize), [0; 2]);
    // SAFETY: whoever launched the kernel vouched for all that it does, this call included.
    unsafe {
        if let Some(function) = std::mem::transmute::<*const (), Option<Function>>(function) {
            function(output.as_mut_ptr(), input.as_ptr());
        }
    }
    output
}
