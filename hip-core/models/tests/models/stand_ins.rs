//! What `ring.rs` imports, under the names that it has in `hip-core`. Nothing here can fail.

pub(crate) type Result<T, E = std::convert::Infallible> = std::result::Result<T, E>;

#[derive(PartialEq, Eq)]
pub(crate) enum LaunchMode {
    InOrder,
    Cooperative,
}

pub(crate) mod backend {
    use crate::{LaunchMode, gpu};

    pub(crate) type Priority = ();
    pub(crate) type GridSync = u64;

    pub(crate) struct Implicit {
        pub(crate) grid_sync: u64,
    }

    pub(crate) struct Manner {
        pub(crate) mode: LaunchMode,
    }

    /// How many bytes a kernel's arguments take.
    #[derive(Clone, Copy)]
    pub(crate) struct Signature(pub(crate) usize);

    pub(crate) struct Dispatch {
        pub(crate) kernel: u64,
        pub(crate) signature: Option<Signature>,
        pub(crate) manner: Manner,
    }

    impl Dispatch {
        pub(crate) fn grid_sync(&self) -> GridSync {
            0
        }
    }

    impl Signature {
        pub(crate) fn size(self) -> usize {
            self.0
        }

        pub(crate) fn write(self, dispatch: &Dispatch, _: &Implicit, block: &mut [u8]) {
            let gpu = gpu::get();
            let mut arguments = gpu.arguments.borrow_mut();
            if let Some(old) = arguments.get(&block.as_ptr().addr()) {
                assert_eq!(gpu.runs_of(old.get()), 1, "a kernel's arguments are overwritten");
            }
            arguments.entry(block.as_ptr().addr()).or_default().set(dispatch.kernel);
        }
    }
}

pub(crate) mod packet {
    use hip_sys::hsa::*;

    use crate::Result;
    use crate::backend::Dispatch;

    pub(crate) const KERNARG_ALIGNMENT: usize = 128;

    pub(crate) trait Sink {
        fn acquire_system(&mut self);

        /// # Safety
        /// Any dispatch will do.
        unsafe fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()>;
    }

    pub(crate) fn header(kind: u32, _acquire: u32, _release: u32) -> u32 {
        kind
    }

    pub(crate) fn kernarg_alignment(_: &Dispatch) -> usize {
        KERNARG_ALIGNMENT
    }

    pub(crate) fn dispatch_packet(
        dispatch: &Dispatch,
        kernarg: *mut u8,
        _acquire_system: bool,
    ) -> (u32, hsa_kernel_dispatch_packet_t) {
        let (kernel_object, kernarg_address) = (dispatch.kernel, kernarg.cast());
        let packet =
            hsa_kernel_dispatch_packet_t { kernel_object, kernarg_address, ..Default::default() };
        (HSA_PACKET_TYPE_KERNEL_DISPATCH, packet)
    }
}

pub(crate) mod system {
    use std::sync::atomic::Ordering::Acquire;

    use hip_sys::hsa::*;

    use crate::{Flaw, Result, gpu, has};

    pub(crate) struct Api {
        pub(crate) hsa_queue_load_read_index_scacquire: unsafe fn(*mut hsa_queue_t) -> u64,
        pub(crate) hsa_queue_store_write_index_screlease: unsafe fn(*mut hsa_queue_t, u64),
        pub(crate) hsa_signal_store_screlease: unsafe fn(hsa_signal_t, i64),
    }

    pub(crate) struct System {
        pub(crate) api: Api,
    }

    pub(crate) static SYSTEM: System = System {
        api: Api {
            hsa_queue_load_read_index_scacquire: |_| match has(Flaw::NoWaitForSlot) {
                true => gpu::get().write_index.get(),
                false => gpu::get().read_index.load(Acquire),
            },
            hsa_queue_store_write_index_screlease: |_, index| gpu::get().write_index.set(index),
            hsa_signal_store_screlease: |_, last| gpu::get().ring(last as u64),
        },
    };

    impl System {
        pub(crate) fn check(&self) -> Result<()> {
            Ok(())
        }
    }
}

pub(crate) mod agent {
    use crate::Result;
    use crate::memory::Allocation;
    use crate::system::System;

    #[derive(Clone, Copy)]
    pub(crate) struct Agent {
        pub(crate) system: &'static System,
    }

    impl Agent {
        pub(crate) fn allocate_kernarg(self, size: usize) -> Result<Allocation> {
            Ok(Allocation(vec![0; size / size_of::<u128>()]))
        }
    }
}

pub(crate) mod memory {
    pub(crate) struct Allocation(pub(crate) Vec<u128>);

    impl Allocation {
        pub(crate) fn as_ptr<T>(&self) -> *mut T {
            self.0.as_ptr().cast_mut().cast()
        }
    }
}

pub(crate) mod hardware {
    use hip_sys::hsa::hsa_queue_t;

    use crate::agent::Agent;
    use crate::backend::Implicit;
    use crate::ring::Purpose;
    use crate::{Result, gpu};

    pub(crate) struct Hardware;

    impl Hardware {
        pub(crate) fn new(_: Agent, _packets: u32, _: Purpose) -> Result<Self> {
            Ok(Self)
        }

        pub(crate) fn get(&self) -> *mut hsa_queue_t {
            std::ptr::from_ref(&gpu::get().queue).cast_mut()
        }

        pub(crate) fn implicit(&self) -> Implicit {
            Implicit { grid_sync: 0 }
        }

        pub(crate) fn confine(&self, _mask: Vec<u32>) -> Result<()> {
            Ok(())
        }

        pub(crate) fn open(&self) -> Result<()> {
            Ok(())
        }

        /// # Safety
        /// It does nothing.
        pub(crate) unsafe fn close(&self) {}
    }
}

pub(crate) mod signal {
    use std::sync::Arc;
    use std::sync::atomic::Ordering::{Acquire, Release};

    use hip_sys::hsa::hsa_signal_t;
    use loom::sync::atomic::AtomicBool;
    use loom::sync::{Condvar, Mutex};

    use crate::system::System;
    use crate::{Flaw, Result, gpu, has};

    pub(crate) struct Signal {
        pub(crate) handle: hsa_signal_t,
        fired: AtomicBool,
        sleepers: (Mutex<()>, Condvar),
    }

    impl Signal {
        pub(crate) fn add_spares(_: &System, _count: usize) -> Result<()> {
            Ok(())
        }

        pub(crate) fn pending(_: &System) -> Result<Arc<Self>> {
            let (gpu, (fired, sleepers)) = (gpu::get(), Default::default());
            let handle = hsa_signal_t { handle: gpu.signals.borrow().len() as u64 };
            let signal = Arc::new(Self { handle, fired, sleepers });
            gpu.signals.borrow_mut().push(signal.clone());
            Ok(signal)
        }

        pub(crate) fn release(self: Arc<Self>) {}

        pub(crate) fn belongs_to(&self, _: &System) -> bool {
            true
        }

        pub(crate) fn fire(&self) {
            self.fired.store(true, Release);
            drop(self.sleepers.0.lock());
            self.sleepers.1.notify_all();
        }

        pub(crate) fn has_fired(&self) -> bool {
            self.fired.load(Acquire)
        }

        pub(crate) fn wait_briefly(&self, _microseconds: u64) -> bool {
            self.has_fired()
        }

        pub(crate) fn wait(&self) -> Result<()> {
            let mut lock = self.sleepers.0.lock().unwrap();
            while !self.has_fired() && !has(Flaw::NoWaitForLap) {
                lock = self.sleepers.1.wait(lock).unwrap();
            }
            Ok(())
        }
    }
}
