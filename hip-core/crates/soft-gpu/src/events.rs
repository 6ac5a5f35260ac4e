//! The event thread, on which all the program's callbacks run, one at a time, as on ROCr's.

use std::cell::Cell;
use std::sync::OnceLock;

use hip_sys::hsa::hsa_amd_event_t;
use parking_lot::{Condvar, Mutex};

use crate::signal::{Condition, Signal, Watcher};
use crate::{Result, os};

/// Called with a signal's value. It returns whether to go on watching.
type SignalCallback = Box<dyn FnMut(i64) -> bool + Send>;
/// Called with a system event. It returns whether it dealt with it.
type SystemCallback = Box<dyn Fn(&hsa_amd_event_t) -> bool + Send + Sync>;

struct Handler {
    signal: &'static Signal,
    condition: Condition,
    callback: SignalCallback,
}

struct Inbox {
    woken: bool,
    handlers: Vec<Handler>,
    tasks: Vec<Box<dyn FnOnce() + Send>>,
}

static INBOX: Mutex<Inbox> =
    Mutex::new(Inbox { woken: false, handlers: Vec::new(), tasks: Vec::new() });
static WAKE: Condvar = Condvar::new();
static SYSTEM_CALLBACKS: Mutex<Vec<&'static SystemCallback>> = Mutex::new(Vec::new());

thread_local!(static IS_EVENT_THREAD: Cell<bool> = const { Cell::new(false) });

pub(crate) fn is_current_thread() -> bool {
    IS_EVENT_THREAD.get()
}

/// Makes the thread look at its signals again.
pub(crate) fn wake() {
    INBOX.lock().woken = true;
    WAKE.notify_one();
}

pub(crate) fn on_signal(
    signal: &'static Signal,
    condition: Condition,
    callback: SignalCallback,
) -> Result<()> {
    post(|inbox| inbox.handlers.push(Handler { signal, condition, callback }))
}

/// Runs `task` on the event thread.
pub(crate) fn run(task: impl FnOnce() + Send + 'static) -> Result<()> {
    post(|inbox| inbox.tasks.push(Box::new(task)))
}

pub(crate) fn on_system_event(callback: SystemCallback) {
    SYSTEM_CALLBACKS.lock().push(Box::leak(Box::new(callback)));
}

/// Tells every system callback, and says whether one of them dealt with it.
pub(crate) fn raise(event: &hsa_amd_event_t) -> bool {
    let callbacks = SYSTEM_CALLBACKS.lock().clone();
    callbacks.iter().filter(|callback| callback(event)).count() != 0
}

fn post(add: impl FnOnce(&mut Inbox)) -> Result<()> {
    static STARTED: OnceLock<Result<()>> = OnceLock::new();
    (*STARTED.get_or_init(|| os::spawn("soft-gpu-events", serve)))?;
    add(&mut INBOX.lock());
    wake();
    Ok(())
}

fn serve() {
    IS_EVENT_THREAD.set(true);
    let mut handlers = Vec::new();
    let mut called = false;
    loop {
        let mut inbox = INBOX.lock();
        // A handler that stays is called again for as long as its condition holds.
        WAKE.wait_while(&mut inbox, |inbox| !inbox.woken && !called);
        inbox.woken = false;
        handlers.append(&mut inbox.handlers);
        let tasks = std::mem::take(&mut inbox.tasks);
        drop(inbox);

        tasks.into_iter().for_each(|task| task());
        called = false;
        handlers.retain_mut(|handler| {
            let value = handler.signal.watch(Watcher::EventThread);
            let due = handler.condition.holds(value);
            called |= due;
            !due || (handler.callback)(value)
        });
    }
}
