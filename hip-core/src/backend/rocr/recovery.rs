//! Ending a faulted GPU's work, and putting it back in action.
//!
//! ROCr suspends only the queue that failed, and leaves its packets pending. So every queue of the
//! GPU is destroyed, and the host fires the signals that they would have. The rings themselves stay,
//! with all their points retired, so streams and markers live on over new queues.

use std::time::{Duration, Instant};

use super::Gpu;
use super::ring::{Errand, Ring};
use crate::Result;

/// How long the copy engines get to finish what they already had.
const PATIENCE: Duration = Duration::from_secs(10);

/// What is left of a halted GPU's work.
pub(super) struct Halt {
    /// Copies and migrations, which ROCr cannot cancel.
    running: Vec<Errand>,
    deadline: Instant,
}

impl Gpu {
    fn each_ring(&self, mut visit: impl FnMut(&Ring)) {
        self.rings.all().into_iter().for_each(&mut visit);
        self.cooperative.lock().iter().for_each(visit);
    }

    /// Stops a GPU that has faulted, and returns whether none of its work can run any more.
    pub(super) fn end_work(&self, halt: &mut Option<Halt>) -> bool {
        let mut running = Vec::new();
        // No signal fires while a queue is left that it could set going.
        self.each_ring(Ring::close);
        self.each_ring(|ring| ring.abandon(&mut running));
        let deadline = Instant::now() + PATIENCE;
        let halt = halt.get_or_insert(Halt { running: Vec::new(), deadline });
        halt.running.append(&mut running);
        halt.running.retain(|(signal, _)| !signal.has_fired());
        halt.running.is_empty()
    }

    pub(super) fn restart(&self, while_stopped: &dyn Fn()) -> Result<()> {
        let (system, mut halt) = (self.agent.system, self.halt.lock());
        let Err(fault) = system.check() else { return Ok(()) };
        system.check_curable()?;
        while !self.end_work(&mut halt) {
            if halt.as_ref().is_some_and(|halt| halt.deadline < Instant::now()) {
                return Err(fault.for_good("a copy engine that does not finish"));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        while_stopped();
        let mut reopened = Ok(());
        self.each_ring(|ring| reopened = reopened.clone().and_then(|()| ring.reopen()));
        reopened?;
        system.cure().map(|()| *halt = None)
    }
}
