//! Each story is told twice: with the fence that hardware needs, and with a narrower one.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hip_sys::hsa::*;

use crate::client::*;
use crate::queues::{Queue, barrier, dispatch, kernel_object, load};

const NONE: u32 = HSA_FENCE_SCOPE_NONE;
const AGENT: u32 = HSA_FENCE_SCOPE_AGENT;
const SYSTEM: u32 = HSA_FENCE_SCOPE_SYSTEM;

/// Runs `story` in child processes. It must pass when it is careful, and else be refused with
/// `report` from `level` on, and only from there.
fn refused(level: &str, report: &str, story: impl FnOnce(bool)) {
    const CAREFUL: &str = "SOFT_GPU_TEST_CAREFUL";
    if let Ok(careful) = std::env::var(CAREFUL) {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &no_core) };
        return story(careful == "true");
    }
    let laxer = if level == "all" { "1" } else { "0" };
    for (level, careful, passes) in
        [("all", true, true), (laxer, false, true), (level, false, false)]
    {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
            .envs([("HIP_SOFT_STRICT", level), (CAREFUL, &careful.to_string())])
            .output()
            .unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let is_right = match passes {
            true => out.contains("ok. 1 passed"),
            false => output.status.signal() == Some(libc::SIGABRT) && errors.contains(report),
        };
        assert!(is_right, "level {level}, careful {careful}: {out}{errors}");
    }
}

fn scope(careful: bool) -> u32 {
    if careful { SYSTEM } else { AGENT }
}

fn fenced(header: u16, [acquire, release]: [u32; 2]) -> u16 {
    let fences = acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
        | release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    header & ((1 << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE) - 1) | fences as u16
}

/// Reads and writes `number`.
fn append(number: *const AtomicU32, fences: [u32; 2]) -> hsa_kernel_dispatch_packet_t {
    let packet = dispatch(c"append.kd", number, [1, 0]);
    hsa_kernel_dispatch_packet_t { header: fenced(packet.header, fences), ..packet }
}

fn fence(fences: [u32; 2], after: &[hsa_signal_t]) -> hsa_barrier_and_packet_t {
    let packet = barrier(HSA_PACKET_TYPE_BARRIER_AND, after);
    hsa_barrier_and_packet_t { header: fenced(packet.header, fences), ..packet }
}

fn on_device() -> *const AtomicU32 {
    allocate(gpu(), 4096).cast()
}

/// Has an engine copy one word, and waits.
fn copy(to: *const AtomicU32, from: *const AtomicU32) {
    let done = signal(1);
    ok!(hsa_amd_memory_async_copy(to as _, gpu(), from.cast(), gpu(), 4, 0, null(), done));
    finish(done);
}

#[test]
fn an_engine_reads_only_what_was_released_to_the_system() {
    refused("1", "a copy engine reads", |careful| {
        let (queue, number) = (Queue::new(), on_device());
        queue.submit(append(number, [AGENT; 2]));
        queue.finish(queue.submit(fence([SYSTEM, scope(careful)], &[])));
        copy(&shared(1)[0], number);
    });
}

#[test]
fn an_engine_does_not_write_under_a_dirty_cache() {
    refused("1", "a copy engine overwrites", |careful| {
        let (queue, number) = (Queue::new(), on_device());
        queue.finish(queue.submit(append(number, [AGENT, scope(careful)])));
        copy(number, &shared(1)[0]);
    });
}

#[test]
fn an_engine_may_use_the_neighbours_of_a_dirty_word() {
    refused("1", "a copy engine reads", |careful| {
        let (queue, number) = (Queue::new(), on_device().wrapping_add(1));
        queue.finish(queue.submit(append(number, [AGENT; 2])));
        copy(number.wrapping_add(1), number.wrapping_sub(careful.into()));
    });
}

#[test]
fn a_kernel_acquires_what_an_engine_wrote_over_its_cache() {
    refused("1", "no system-scope acquire", |careful| {
        let (queue, number) = (Queue::new(), on_device());
        queue.submit(append(number, [AGENT; 2]));
        queue.finish(queue.submit(fence([AGENT, SYSTEM], &[])));
        copy(number, &shared(1)[0]);
        queue.finish(queue.submit(append(number, [scope(careful), AGENT])));
    });
}

#[test]
fn a_kernel_acquires_what_the_host_wrote_to_coarse_grained_memory() {
    refused("1", "no system-scope acquire", |careful| {
        let flags = HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS;
        let coarse = pools(agents()[0]).into_iter().find(|&pool| {
            get!(hsa_amd_memory_pool_get_info(pool, flags) -> u32)
                == HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
        });
        let number = get!(hsa_amd_memory_pool_allocate(coarse.unwrap(), 4, 0) -> *const AtomicU32);
        ok!(hsa_amd_agents_allow_access(1, &gpu(), null(), number.cast()));
        let queue = Queue::new();
        queue.submit(append(number, [AGENT; 2]));
        queue.finish(queue.submit(fence([AGENT, SYSTEM], &[])));
        unsafe { &*number }.store(7, Relaxed);
        queue.submit(fence([scope(careful), NONE], &[]));
        queue.finish(queue.submit(append(number, [AGENT, SYSTEM])));
    });
}

#[test]
fn a_peer_reads_only_what_was_released_to_the_system() {
    refused("1", "on another GPU, reads", |careful| {
        let ([_, both @ ..], number) = (agents(), on_device());
        let (queue, peer) = (Queue::new(), Queue::on(both[1]));
        queue.finish(queue.submit(append(number, [AGENT, scope(careful)])));
        let kernel_object = kernel_object(load(both[1]), both[1], c"append.kd");
        let packet = hsa_kernel_dispatch_packet_t { kernel_object, ..append(number, [SYSTEM; 2]) };
        for memory in [number.cast(), packet.kernarg_address.cast_const()] {
            ok!(hsa_amd_agents_allow_access(2, both.as_ptr(), null(), memory));
        }
        peer.finish(peer.submit(packet));
    });
}

#[test]
fn the_next_kernel_reads_only_what_was_released_to_the_agent() {
    refused("1", "no agent-scope release", |careful| {
        let (queue, number) = (Queue::new(), on_device());
        queue.submit(append(number, [AGENT, if careful { AGENT } else { NONE }]));
        queue.finish(queue.submit(append(number, [AGENT; 2])));
    });
}

#[test]
fn every_dispatch_acquires_its_arguments() {
    refused("1", "starts with no acquire", |careful| {
        let (queue, acquire) = (Queue::new(), if careful { AGENT } else { NONE });
        queue.finish(queue.submit(append(on_device(), [acquire, AGENT])));
    });
}

#[test]
fn the_host_acquires_only_a_signal_that_follows_a_release_of_host_memory() {
    refused("all", "the host acquires the signal", |careful| {
        let (queue, other) = (Queue::new(), Queue::new());
        let written = queue.submit(append(&shared(1)[0], [AGENT; 2]));
        other.finish(other.submit(fence([NONE, scope(careful)], &[written])));
    });
}

#[test]
fn a_completion_signal_is_set_again_before_it_is_reused() {
    refused("1", "is destroyed or below 1", |careful| {
        let (words, done) = (shared(2).as_ptr(), signal(1 + i64::from(careful)));
        for _ in 0..2 {
            let (to, from) = (words as _, words.wrapping_add(1).cast());
            ok!(hsa_amd_memory_async_copy(to, gpu(), from, gpu(), 4, 0, null(), done));
        }
    });
}

#[test]
fn a_completion_signal_outlives_its_packet() {
    refused("1", "is destroyed or below 1", |careful| {
        let (queue, arrived) = (Queue::new(), shared(1));
        let done = queue.submit(dispatch(c"meet.kd", &arrived[0], [2, 0]));
        let last = queue.submit(fence([SYSTEM; 2], &[]));
        while arrived[0].load(Relaxed) == 0 {
            std::thread::yield_now();
        }
        if !careful {
            ok!(hsa_signal_destroy(done));
        }
        arrived[0].store(2, Relaxed);
        queue.finish(last);
    });
}

#[test]
fn locks_that_start_together_have_one_size() {
    refused("all", "could not be told apart", |careful| {
        let (memory, pool) = (vec![0_u8; 64].leak().as_mut_ptr().cast(), pool(agents()[0]));
        for size in [64, if careful { 64 } else { 32 }] {
            get!(hsa_amd_memory_lock_to_pool(memory, size, null_mut(), 0, pool, 0) -> usize);
        }
    });
}
