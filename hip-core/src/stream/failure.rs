//! Failures of parked work, which no call was there to return.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{State, Streams};
use crate::{Error, Result};

/// A stream's first failure that nobody has been told of. It may outlive the stream.
#[derive(Clone, Default)]
pub(super) struct Failure(Arc<Mutex<Option<Error>>>);

impl Failure {
    pub(super) fn take(&self) -> Result<()> {
        self.0.lock().take().map_or(Ok(()), Err)
    }
}

impl State {
    /// Keeps `error` for the next wait for the stream or for its device.
    pub(super) fn fail(&self, error: Error) {
        let mut failures = self.device.0.streams.failures.lock();
        failures.retain(|failure| failure.0.lock().is_some());
        if let none @ None = &mut *self.failure.0.lock() {
            *none = Some(error);
            failures.push(self.failure.clone());
        }
    }
}

impl Streams {
    /// Reports the oldest failure of any stream, once.
    pub(crate) fn take_failure(&self) -> Result<()> {
        self.failures.lock().iter().try_for_each(Failure::take)
    }

    pub(crate) fn forget_failures(&self) {
        self.failures.lock().drain(..).for_each(|failure| _ = failure.take());
    }
}
