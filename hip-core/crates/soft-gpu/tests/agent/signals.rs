use std::ffi::c_void;
use std::sync::mpsc::{Sender, channel};

use hip_sys::hsa::*;

use crate::client::*;

#[test]
fn a_signal_is_an_amd_signal() {
    let signal = signal(5);
    call!(hsa_signal_subtract_screlease(signal, 7));
    let fields = unsafe { (signal.handle as *const amd_signal_t).read() };
    assert_eq!((fields.kind, fields.value), (AMD_SIGNAL_KIND_USER.into(), -2));
}

#[test]
fn no_wake_up_is_lost_between_two_threads() {
    let (ping, pong) = (signal(1), signal(1));
    let relay = move |from, to| {
        for round in 0..2000 {
            finish(from);
            call!(hsa_signal_silent_store_relaxed(from, 1));
            if round % 100 == 0 {
                // Long enough for the other thread to fall asleep.
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            call!(hsa_signal_store_screlease(to, 0));
        }
    };
    let other = std::thread::spawn(move || relay(ping, pong));
    call!(hsa_signal_store_screlease(ping, 0));
    relay(pong, ping);
    other.join().unwrap();
}

#[test]
fn a_handler_runs_while_it_asks_to_and_its_condition_holds() {
    unsafe extern "C" fn handler(value: i64, data: *mut c_void) -> bool {
        let (signal, seen) = unsafe { &*data.cast::<(hsa_signal_t, Sender<i64>)>() };
        call!(hsa_signal_add_screlease(*signal, 1));
        seen.send(value).is_ok()
    }
    let (signal, (sender, seen)) = (signal(9), channel::<i64>());
    let data = Box::into_raw(Box::new((signal, sender))).cast();
    ok!(hsa_amd_signal_async_handler(signal, HSA_SIGNAL_CONDITION_LT, 3, Some(handler), data));
    for _ in 0..2 {
        call!(hsa_signal_store_screlease(signal, 1));
        assert!(seen.iter().take(2).eq([1, 2]));
    }
}

#[test]
fn a_handle_that_is_no_signal_is_refused() {
    for handle in [0, 8, signal(0).handle + 8] {
        let status = call!(hsa_signal_destroy(hsa_signal_t { handle }));
        assert_eq!(status, HSA_STATUS_ERROR_INVALID_SIGNAL);
    }
}
