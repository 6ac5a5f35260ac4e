//! User objects: a program's own resources, which graphs keep alive for as long as they may run.
//!
//! The program's references are counted apart from each graph's, so that neither can give up the
//! other's. As in AMD's runtime, giving up more than are held does nothing.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use hip_sys::{UserObjectFlags, hipHostFn_t, hipUserObject_t};
use parking_lot::Mutex;

use super::{Graph, HostWork};
use crate::error::{Result, fail};
use crate::handle::{HandleTable, Tag};

static HANDLES: HandleTable<Weak<State>> = HandleTable::new(Tag::UserObject);

/// A shared value, which is dropped with the last clone, on the thread that drops that.
#[derive(Clone)]
pub struct UserObject(Arc<State>);

struct State {
    handle: OnceLock<usize>,
    /// The references of a C program, and the object itself while there are any.
    owned: Mutex<Option<(UserObject, u64)>>,
    _value: Mutex<Box<dyn Send>>,
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(&handle) = self.handle.get() {
            HANDLES.remove(std::ptr::without_provenance::<()>(handle));
        }
    }
}

/// Calls C's destructor when it is dropped.
struct Destructor(HostWork);

impl Drop for Destructor {
    fn drop(&mut self) {
        self.0.call();
    }
}

impl UserObject {
    /// Takes `value` over.
    pub fn new(value: impl Send + 'static) -> Self {
        let (handle, owned) = (OnceLock::new(), Mutex::new(None));
        Self(Arc::new(State { handle, owned, _value: Mutex::new(Box::new(value)) }))
    }

    /// `hipUserObjectCreate`: an object that the program has `count` references to.
    ///
    /// # Safety
    /// `destroy` may be called once with `data`, on any thread.
    pub unsafe fn create(
        data: *mut c_void,
        destroy: hipHostFn_t,
        count: u32,
        flags: u32,
    ) -> Result<hipUserObject_t> {
        if flags != UserObjectFlags::NO_DESTRUCTOR_SYNC.bits() {
            fail!(InvalidValue, "the flags must be hipUserObjectNoDestructorSync, not {flags:#x}");
        }
        Self::check_count(count)?;
        let params = hip_sys::hipHostNodeParams { fn_: destroy, userData: data };
        // SAFETY: the caller's promise is the same.
        let object = Self::new(Destructor(unsafe { HostWork::from_c(&params) }?));
        object.retain(count);
        let insert = || HANDLES.insert::<()>(Arc::downgrade(&object.0)).addr();
        Ok(std::ptr::without_provenance_mut(*object.0.handle.get_or_init(insert)))
    }

    fn check_count(count: u32) -> Result<()> {
        if !(1..=i32::MAX as u32).contains(&count) {
            fail!(InvalidValue, "a count of references is 1 to {}, not {count}", i32::MAX);
        }
        Ok(())
    }

    /// Checks the handle and the count that C's calls take. One that has been destroyed is `None`,
    /// which AMD's runtime lets pass.
    pub fn from_c(handle: hipUserObject_t, count: u32) -> Result<Option<Self>> {
        if handle.is_null() {
            fail!(InvalidValue, "the user object is a null pointer");
        }
        Self::check_count(count)?;
        Ok(HANDLES.get(handle).and_then(|state| state.upgrade()).map(Self))
    }

    /// Adds to the program's references, which keep it alive like clones.
    pub fn retain(&self, count: u32) {
        if count != 0 {
            self.0.owned.lock().get_or_insert_with(|| (self.clone(), 0)).1 += u64::from(count);
        }
    }

    /// Gives up `count` of the program's references, if it has that many.
    pub fn release(&self, count: u32) {
        self.0.owned.lock().take_if(|(_, held)| give_up(held, count));
    }

    /// Hands `count` of the program's references to `graph`, which gets new ones for any it lacks.
    pub fn move_to(&self, graph: &Graph, count: u32) {
        graph.retain(self, count);
        self.0.owned.lock().take_if(|(_, held)| {
            *held = held.saturating_sub(count.into());
            *held == 0
        });
    }

    fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

/// Takes `count` from `held` if it can, and returns whether that leaves none.
fn give_up(held: &mut u64, count: u32) -> bool {
    *held = held.checked_sub(count.into()).unwrap_or(*held);
    *held == 0
}

impl fmt::Debug for UserObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UserObject").finish_non_exhaustive()
    }
}

/// A graph's objects, and how many references it has to each.
#[derive(Clone, Default)]
pub(super) struct Retained(BTreeMap<usize, (UserObject, u64)>);

impl Retained {
    pub(super) fn all(&self) -> Vec<UserObject> {
        self.0.values().map(|(object, _)| object.clone()).collect()
    }
}

// In both, the caller's own clone keeps the destructor from running under the lock.
impl Graph {
    /// Takes `count` references to `object`. Its copies and executables keep the object too.
    pub fn retain(&self, object: &UserObject, count: u32) {
        if count != 0 {
            let objects = &mut self.0.body.lock().objects.0;
            objects.entry(object.key()).or_insert_with(|| (object.clone(), 0)).1 +=
                u64::from(count);
        }
    }

    /// Gives up `count` references to `object`, if it has that many.
    pub fn release(&self, object: &UserObject, count: u32) {
        let objects = &mut self.0.body.lock().objects.0;
        if objects.get_mut(&object.key()).is_some_and(|(_, held)| give_up(held, count)) {
            objects.remove(&object.key());
        }
    }
}
