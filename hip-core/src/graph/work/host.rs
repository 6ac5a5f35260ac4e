//! Host nodes.

use std::sync::Arc;

use hip_sys::hipHostNodeParams;

use super::Given;
use crate::Stream;
use crate::error::{Result, fail};

/// A function that runs on the host at each launch, as [`Stream::on_host`] runs one.
#[derive(Clone)]
pub struct HostWork {
    function: Arc<dyn Fn() + Send + Sync>,
    given: Given<hipHostNodeParams>,
}

impl HostWork {
    /// Calls `function`, unless the device has faulted.
    pub fn new(function: impl Fn() + Send + Sync + 'static) -> Self {
        Self { function: Arc::new(function), given: Given(hipHostNodeParams::default()) }
    }

    /// Reads what `hipGraphAddHostNode` takes.
    ///
    /// # Safety
    /// The function may be called with the data, on any thread.
    pub unsafe fn from_c(params: &hipHostNodeParams) -> Result<Self> {
        let Some(function) = params.fn_ else {
            fail!(InvalidValue, "the host function is a null pointer");
        };
        let data = params.userData.expose_provenance();
        // SAFETY: the caller vouches for the call.
        let call = move || unsafe { function(std::ptr::with_exposed_provenance_mut(data)) };
        Ok(Self { given: Given(*params), ..Self::new(call) })
    }

    /// What C gave, or nulls for a closure.
    pub fn params(&self) -> hipHostNodeParams {
        self.given.0
    }

    pub(crate) fn call(&self) {
        (self.function)();
    }

    pub(super) fn run(&self, stream: &Stream) -> Result<()> {
        let work = self.clone();
        stream.on_host(move |earlier| {
            if earlier.is_ok() {
                work.call();
            }
        })
    }
}
