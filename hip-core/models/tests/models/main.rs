//! Runs `hip-core`'s own `ring.rs` and `handle.rs` under `loom`, which tries the schedules of their
//! threads and the stale values that their atomics allow.
//!
//! Both files are compiled here, among stand-ins for what they import.

#![allow(dead_code, reason = "the models use only a part of each file")]

mod gpu;
#[allow(unused_imports, reason = "its unit tests are left out")]
#[path = "../../../src/handle.rs"]
mod handle;
mod handles;
#[path = "../../../src/backend/rocr/ring.rs"]
mod ring;
mod rings;
mod stand_ins;
mod sync;

use std::cell::Cell;
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};
use stand_ins::{LaunchMode, Result, agent, backend, hardware, memory, packet, signal, system};

/// A weakening that is planted to show that a model would notice it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flaw {
    /// A packet's header is stored without release order.
    RelaxedHeader,
    /// So is the count of retired packets.
    RelaxedCount,
    /// A writer takes every slot of the queue for free.
    NoWaitForSlot,
    /// A writer does not wait for the lap that it is about to reuse.
    NoWaitForLap,
    /// A writer of a handle's slot lets others in.
    SharedWrite,
}

thread_local! {
    // The threads of a model all run on the one that started it.
    static FLAW: Cell<Option<Flaw>> = const { Cell::new(None) };
}

fn has(flaw: Flaw) -> bool {
    FLAW.get() == Some(flaw)
}

/// Tries every schedule in which threads are preempted up to this often.
fn check(preemptions: usize, model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    builder.check(model);
}

/// A failing model may abort, so it gets a process of its own.
fn is_caught(name: &str, flaw: Flaw, model: impl FnOnce(), words: &str) -> Result<(), Failed> {
    const CHILD: &str = "MODEL_HAS_FLAW";
    if std::env::var_os(CHILD).is_some() {
        FLAW.set(Some(flaw));
        model();
        return Ok(());
    }
    let mut child = Command::new(std::env::current_exe()?);
    let output =
        child.args(["--exact", name]).env(CHILD, "1").env("RUST_BACKTRACE", "0").output()?;
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && printed.contains(words), "it printed {printed:?}");
    Ok(())
}

fn main() {
    const RACE: &str = "Causality violation";
    let mut trials = Vec::new();
    macro_rules! models {
        ($($module:ident::$model:ident, $preemptions:literal: [$($flaw:ident => $words:expr),*];)*) => {$(
            let run = || check($preemptions, $module::$model);
            trials.push(Trial::test(stringify!($model), move || {
                run();
                Ok(())
            }));
            $(
                let name = concat!(stringify!($model), "::catches::", stringify!($flaw));
                trials.push(Trial::test(name, move || is_caught(name, Flaw::$flaw, run, $words)));
            )*
        )*};
    }
    models! {
        rings::each_of_two_writers_sees_its_result_after_its_wait, 1: [RelaxedHeader => RACE];
        rings::a_poll_says_reached_only_once_the_result_is_visible, 2: [RelaxedCount => RACE];
        rings::no_packet_is_overwritten_when_the_queue_wraps, 3: [NoWaitForSlot => "overwritten"];
        rings::no_argument_is_overwritten_when_the_laps_wrap, 2: [NoWaitForLap => "overwritten"];
        handles::of_two_that_destroy_a_handle_one_succeeds, 4: [SharedWrite => RACE];
        handles::a_stale_handle_never_finds_the_next_object_of_its_slot, 4: [SharedWrite => RACE];
        handles::a_sweep_and_a_destroy_free_each_slot_once, 2: [SharedWrite => RACE];
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
