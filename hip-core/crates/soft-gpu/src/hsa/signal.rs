//! Signals. Every operation is sequentially consistent, which serves for each weaker order.

use hip_sys::hsa::*;

use super::entry::{Array, Callback, Out, UserData, entry, require};
use crate::runtime::Runtime;
use crate::signal::{Condition, Signal};
use crate::{Result, events, strict};

fn create(runtime: &Runtime, value: i64, consumers: &[hsa_agent_t]) -> Result<hsa_signal_t> {
    for (index, consumer) in consumers.iter().enumerate() {
        runtime.agent(*consumer)?;
        require(consumers[..index].iter().all(|other| other.handle != consumer.handle))?;
    }
    Ok(runtime.signals.create(value)?.handle())
}

entry! {
    fn hsa_signal_create(runtime, value: i64, count: u32, consumers: Array<hsa_agent_t>, out: Out<hsa_signal_t>) {
        out.set(create(runtime, value, consumers.get(count as usize)?)?)
    }

    fn hsa_amd_signal_create(
        runtime, value: i64, count: u32, consumers: Array<hsa_agent_t>, attributes: u64,
        out: Out<hsa_signal_t>,
    ) {
        if attributes & u64::from(HSA_AMD_SIGNAL_IPC) != 0 {
            return Err(HSA_STATUS_ERROR_NOT_SUPPORTED);
        }
        out.set(create(runtime, value, consumers.get(count as usize)?)?)
    }

    fn hsa_signal_destroy(runtime, signal: &'static Signal) {
        require(!signal.is_doorbell())?;
        runtime.signals.destroy(signal);
        Ok(())
    }

    fn hsa_amd_signal_value_pointer(_, signal: &'static Signal, out: Out<*mut i64>) {
        require(!signal.is_doorbell())?;
        out.set(signal.value_pointer())
    }

    fn hsa_amd_signal_async_handler(
        _, signal: &'static Signal, condition: u32, operand: i64,
        handler: Callback<hsa_amd_signal_handler>, data: UserData,
    ) {
        let (Some(condition), Some(handler)) = (Condition::new(condition, operand), handler.0) else {
            return Err(HSA_STATUS_ERROR_INVALID_ARGUMENT);
        };
        // SAFETY: the program gave this callback and its data for this purpose.
        let call = move |value| unsafe { handler(value, data.get()) };
        events::on_signal(signal, condition, Box::new(call))
    }
}

/// Runs an operation that has no status to return. With no such signal, it warns and gives 0.
fn with<T: Default>(handle: hsa_signal_t, operation: impl FnOnce(&Signal) -> T) -> T {
    let signal = Runtime::get().and_then(|runtime| runtime.signals.get(handle).ok());
    signal.map(operation).unwrap_or_else(|| {
        crate::warn(&format!("{:#x} is used as a signal, but is none", handle.handle));
        T::default()
    })
}

pub(super) extern "C" fn load(signal: hsa_signal_t) -> i64 {
    with(signal, Signal::load)
}

pub(super) extern "C" fn load_acquire(signal: hsa_signal_t) -> i64 {
    strict::acquired(signal, load(signal))
}

pub(super) extern "C" fn store(signal: hsa_signal_t, value: i64) {
    with(signal, |signal| signal.store(value));
}

pub(super) extern "C" fn store_silently(signal: hsa_signal_t, value: i64) {
    with(signal, |signal| signal.store_silently(value));
}

pub(super) extern "C" fn add(signal: hsa_signal_t, value: i64) {
    with(signal, |signal| signal.add(value));
}

pub(super) extern "C" fn subtract(signal: hsa_signal_t, value: i64) {
    add(signal, value.wrapping_neg());
}

/// The wait state is only a hint. Waiting actively for long would take a core from the workers.
pub(super) extern "C" fn wait(
    signal: hsa_signal_t,
    condition: hsa_signal_condition_t,
    operand: i64,
    timeout: u64,
    _: hsa_wait_state_t,
) -> i64 {
    let value = with(signal, |signal| match Condition::new(condition, operand) {
        Some(condition) => signal.wait(condition, timeout),
        None => signal.load(),
    });
    strict::acquired(signal, value)
}
