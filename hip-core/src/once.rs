//! A value that is made at most once, by a step that may fail.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::Result;

/// It keeps no error, because a lack of memory passes and a reset clears a fault.
pub(crate) struct OnceOk<T> {
    value: OnceLock<T>,
    making: Mutex<()>,
}

impl<T> OnceOk<T> {
    pub(crate) fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value, which one thread at a time tries to `make` until one succeeds.
    #[inline]
    pub(crate) fn get_or_try(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.get().map_or_else(|| self.make(make), Ok)
    }

    #[cold]
    fn make(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _alone = self.making.lock();
        self.get().map_or_else(|| make().map(|made| self.value.get_or_init(|| made)), Ok)
    }
}

impl<T> Default for OnceOk<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), making: Mutex::new(()) }
    }
}

impl<T> From<T> for OnceOk<T> {
    fn from(value: T) -> Self {
        Self { value: value.into(), making: Mutex::new(()) }
    }
}
