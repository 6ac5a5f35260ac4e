//! A small HSA client for the tests to share.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;

use hip_sys::hsa::*;

pub(crate) static API: LazyLock<Api> = LazyLock::new(|| {
    let api = soft_gpu::api(soft_gpu::Devices { count: 2, memory_mib: None });
    assert_eq!(unsafe { (api.hsa_init)() }, HSA_STATUS_SUCCESS);
    api
});

/// Calls a function of the table.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => { unsafe { ($crate::client::API.$name)($($argument),*) } };
}

/// Calls one of the table's optional functions.
macro_rules! optional {
    ($name:ident($($argument:expr),*)) => { unsafe { $crate::client::API.$name.unwrap()($($argument),*) } };
}

/// Calls a function that must succeed.
macro_rules! ok {
    ($name:ident($($argument:expr),*)) => {
        assert_eq!($crate::client::call!($name($($argument),*)), 0, stringify!($name))
    };
}

/// Calls a function that must succeed, and returns what it wrote through its last parameter.
macro_rules! get {
    ($name:ident($($argument:expr),*) -> $type:ty) => {{
        let mut out = <$type>::default();
        $crate::client::ok!($name($($argument,)* (&raw mut out).cast()));
        out
    }};
}
pub(crate) use {call, get, ok, optional};

unsafe extern "C" fn collect<T>(item: T, list: *mut c_void) -> hsa_status_t {
    unsafe { (*list.cast::<Vec<T>>()).push(item) };
    HSA_STATUS_SUCCESS
}

/// The CPU, then the two GPUs.
pub(crate) fn agents() -> [hsa_agent_t; 3] {
    get!(hsa_iterate_agents(collect) -> Vec<hsa_agent_t>).try_into().unwrap()
}

/// Held by each test that allocates on the second GPU, as one of them counts its bytes.
pub(crate) static SECOND_GPU: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

pub(crate) fn gpu() -> hsa_agent_t {
    agents()[1]
}

pub(crate) fn pools(agent: hsa_agent_t) -> Vec<hsa_amd_memory_pool_t> {
    get!(hsa_amd_agent_iterate_memory_pools(agent, collect) -> Vec<hsa_amd_memory_pool_t>)
}

pub(crate) fn pool(agent: hsa_agent_t) -> hsa_amd_memory_pool_t {
    pools(agent)[0]
}

pub(crate) fn allocate(agent: hsa_agent_t, size: usize) -> *mut c_void {
    get!(hsa_amd_memory_pool_allocate(pool(agent), size, 0) -> *mut c_void)
}

/// Zeroed host memory that the first GPU may use.
pub(crate) fn shared(words: usize) -> &'static [AtomicU32] {
    let memory = allocate(agents()[0], words * 4);
    ok!(hsa_amd_agents_allow_access(1, &gpu(), null(), memory));
    unsafe { std::slice::from_raw_parts(memory.cast(), words) }
}

pub(crate) fn signal(value: i64) -> hsa_signal_t {
    get!(hsa_signal_create(value, 0, null()) -> hsa_signal_t)
}

/// Waits for a signal to reach zero. The limit is only there to turn a hang into a failure.
#[track_caller]
pub(crate) fn finish(signal: hsa_signal_t) {
    assert_eq!(wait(signal, 60_000_000_000), 0);
}

/// Gives work that must not finish the time in which it would have.
#[track_caller]
pub(crate) fn assert_pending(signal: hsa_signal_t) {
    assert_ne!(wait(signal, 20_000_000), 0);
}

fn wait(signal: hsa_signal_t, nanoseconds: u64) -> i64 {
    call!(hsa_signal_wait_scacquire(
        signal,
        HSA_SIGNAL_CONDITION_EQ,
        0,
        nanoseconds,
        HSA_WAIT_STATE_BLOCKED
    ))
}

pub(crate) fn download(device: *const c_void, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    ok!(hsa_memory_copy(bytes.as_mut_ptr().cast(), device, size));
    bytes
}
