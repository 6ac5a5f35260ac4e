//! The models of the ring. A result that is read too early is a race, and a lost wake-up a deadlock.

use std::rc::Rc;

use loom::thread::spawn;

use crate::LaunchMode;
use crate::agent::Agent;
use crate::backend::{Dispatch, Manner, Signature};
use crate::gpu::{self, Gpu};
use crate::packet::Sink;
use crate::ring::{MAX_ARGUMENTS, Purpose, Ring};
use crate::system::SYSTEM;

fn start(queue_size: u32) -> (Rc<Gpu>, Rc<Ring>) {
    let gpu = Gpu::install(queue_size);
    let Ok(ring) = Ring::new(Agent { system: &SYSTEM }, "gfx1100", Purpose::Streams(()));
    (gpu, Rc::new(ring))
}

/// Returns the point after it.
fn launch(ring: &Ring, kernel: u64, argument_bytes: usize) -> u64 {
    let (signature, mode) = (Some(Signature(argument_bytes)), LaunchMode::InOrder);
    let Ok(mut writer) = ring.writer();
    // SAFETY: the model's GPU takes any dispatch.
    let Ok(()) =
        unsafe { writer.dispatch(&Dispatch { kernel, signature, manner: Manner { mode } }) };
    writer.point()
}

fn finish(ring: &Ring, kernel: u64, point: u64) {
    let Ok(()) = ring.wait(point);
    assert_eq!(gpu::get().runs_of(kernel), 1);
}

pub(crate) fn each_of_two_writers_sees_its_result_after_its_wait() {
    let (gpu, ring) = start(8);
    gpu.during(4, || {
        let shared = ring.clone();
        let other = spawn(move || finish(&shared, 1, launch(&shared, 1, 8)));
        finish(&ring, 0, launch(&ring, 0, 8));
        other.join().unwrap();
    });
}

pub(crate) fn a_poll_says_reached_only_once_the_result_is_visible() {
    let (gpu, ring) = start(8);
    let point = launch(&ring, 0, 8);
    gpu.during(2, || {
        let shared = ring.clone();
        let poller = spawn(move || {
            assert!(!shared.is_past(point) || gpu::get().runs_of(0) == 1);
            assert!(shared.query(point) == Ok(false) || gpu::get().runs_of(0) == 1);
        });
        finish(&ring, 0, point);
        assert_eq!(ring.reached(point), Ok(true));
        poller.join().unwrap();
    });
}

pub(crate) fn no_packet_is_overwritten_when_the_queue_wraps() {
    let (gpu, ring) = start(2);
    gpu.during(4, || {
        let points = [0, 1, 2].map(|kernel| launch(&ring, kernel, 8));
        (0..3).for_each(|kernel| finish(&ring, kernel, points[2]));
    });
}

pub(crate) fn no_argument_is_overwritten_when_the_laps_wrap() {
    // Each takes a lap, so the ninth needs the first one's.
    let (gpu, ring) = start(32);
    let points = [0, 1, 2, 3, 4, 5, 6, 7].map(|kernel| launch(&ring, kernel, MAX_ARGUMENTS));
    // The first kernel, the barrier that ends its lap, and the next kernel.
    gpu.during(3, || {
        let shared = ring.clone();
        let waiter = spawn(move || finish(&shared, 0, points[0]));
        launch(&ring, 8, MAX_ARGUMENTS);
        waiter.join().unwrap();
    });
}
