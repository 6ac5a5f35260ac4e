//! `hipCtx_t`. A context is only another name for its device, and each thread has a stack of them.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use hip_sys::hipCtx_t;
use smallvec::SmallVec;

use super::CURRENT;
use crate::error::{Result, fail};
use crate::{Device, runtime};

thread_local! {
    /// It has no destructor, so that exit handlers can still use it.
    static STACK: ManuallyDrop<RefCell<SmallVec<[Device; 16]>>> = ManuallyDrop::default();
}

impl Device {
    /// Its one context.
    pub fn context(self) -> hipCtx_t {
        std::ptr::from_ref(self.0).cast_mut().cast()
    }

    /// The device that a context stands for.
    pub fn from_context(context: hipCtx_t) -> Result<Self> {
        match runtime::get()?.devices.iter().map(Self).find(|it| it.context() == context) {
            Some(device) => Ok(device),
            None => fail!(InvalidContext, "{context:p} is not a context"),
        }
    }

    /// Pushes its context. As in AMD's runtime, this alone leaves the current device as it was.
    pub fn create_context(self, flags: u32) -> hipCtx_t {
        self.0.settings.keep_flags(flags);
        STACK.with(|stack| stack.borrow_mut().push(self));
        self.context()
    }

    /// Pops its context, if that is the top one. The context itself lasts as long as the process.
    pub fn destroy_context(self) {
        if STACK.with(|stack| stack.borrow().last() == Some(&self)) {
            _ = Self::pop_context();
        }
    }

    /// Pushes its context, and makes it the current device.
    pub fn push_context(self) {
        STACK.with(|stack| stack.borrow_mut().push(self));
        CURRENT.set(self.ordinal());
    }

    /// Pops the top context. The current device stays as it is.
    pub fn pop_context() -> Result<Self> {
        match STACK.with(|stack| stack.borrow_mut().pop()) {
            Some(device) => Ok(device),
            None => fail!(InvalidContext, "this thread's stack of contexts is empty"),
        }
    }
}
