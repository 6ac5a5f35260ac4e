//! The threads that serve parked streams and help with copies. A job may block for ever, so none
//! waits for another's.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Result, fail};

/// How long a thread sleeps for want of a job before it ends.
const PATIENCE: Duration = Duration::from_secs(5);
/// What a C program's own threads get, as its callbacks run here.
const STACK_SIZE: usize = 8 << 20;

struct Pool {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Threads that have no job. There are never fewer than waiting jobs.
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle: 0 });
static ARRIVED: Condvar = Condvar::new();

/// Starts `job` on an idle thread or a new one.
pub(crate) fn run(job: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut pool = POOL.lock();
    if pool.jobs.len() == pool.idle {
        let thread = std::thread::Builder::new().name("hip-stream".into()).stack_size(STACK_SIZE);
        if let Err(cause) = thread.spawn(work) {
            fail!(
                OutOfMemory,
                "cannot start a thread for a stream that waits on the host: {cause}"
            );
        }
        pool.idle += 1;
    }
    pool.jobs.push_back(Box::new(job));
    drop(pool);
    ARRIVED.notify_one();
    Ok(())
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        ARRIVED.wait_while_for(&mut pool, |pool| pool.jobs.is_empty(), PATIENCE);
        pool.idle -= 1;
        let Some(job) = pool.jobs.pop_front() else { return };
        MutexGuard::unlocked(&mut pool, job);
        pool.idle += 1;
    }
}
