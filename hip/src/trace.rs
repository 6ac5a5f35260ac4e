//! Reports this crate's calls for `HIP_TRACE_API` and `HIP_TRACE_FILE`.

use std::fmt::Debug;

use crate::Result;
use crate::raw::trace::Call;

/// Runs `body` as the call `name`.
#[inline]
pub(crate) fn traced<T>(
    name: &'static str,
    arguments: &[(&'static str, &dyn Debug)],
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let call = Call::begin(name, arguments);
    let result = body();
    call.end(result.as_ref().map(|_| None));
    result
}
