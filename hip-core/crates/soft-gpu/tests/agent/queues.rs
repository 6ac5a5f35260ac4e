use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::mpsc::{Receiver, Sender, channel};

use hip_sys::hsa::*;

use crate::client::*;

const BARRIER_BIT: u16 = 1 << HSA_PACKET_HEADER_BARRIER;
const SYSTEM_FENCES: u16 = (HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE
    | HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE)
    as u16;

static EXECUTABLE: LazyLock<hsa_executable_t> = LazyLock::new(|| load(gpu()));

pub(crate) fn load(agent: hsa_agent_t) -> hsa_executable_t {
    let bundle = include_bytes!("kernels/queues.hipfb");
    let object = code_object::select(bundle, &code_object::Target::gfx1100()).unwrap();
    let (elf, size) = (object.bytes().as_ptr().cast(), object.bytes().len());
    let reader =
        get!(hsa_code_object_reader_create_from_memory(elf, size) -> hsa_code_object_reader_t);
    let executable =
        get!(hsa_executable_create_alt(HSA_PROFILE_FULL, 0, null()) -> hsa_executable_t);
    ok!(hsa_executable_load_agent_code_object(executable, agent, reader, null(), null_mut()));
    ok!(hsa_executable_freeze(executable, null()));
    executable
}

pub(crate) fn kernel_object(executable: hsa_executable_t, agent: hsa_agent_t, name: &CStr) -> u64 {
    let symbol = get!(hsa_executable_get_symbol_by_name(executable, name.as_ptr(), &agent) -> hsa_executable_symbol_t);
    get!(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) -> u64)
}

fn symbol(name: &CStr) -> hsa_executable_symbol_t {
    get!(hsa_executable_get_symbol_by_name(*EXECUTABLE, name.as_ptr(), &gpu()) -> hsa_executable_symbol_t)
}

/// One work-item of a kernel whose arguments are a pointer and up to two words.
pub(crate) fn dispatch(
    name: &CStr,
    pointer: *const AtomicU32,
    words: [u32; 2],
) -> hsa_kernel_dispatch_packet_t {
    let arguments = shared(4);
    let values = [pointer as u32, (pointer as u64 >> 32) as u32, words[0], words[1]];
    arguments.iter().zip(values).for_each(|(argument, value)| argument.store(value, Relaxed));
    hsa_kernel_dispatch_packet_t {
        header: HSA_PACKET_TYPE_KERNEL_DISPATCH as u16 | BARRIER_BIT | SYSTEM_FENCES,
        setup: 3,
        workgroup_size_x: 1,
        workgroup_size_y: 1,
        workgroup_size_z: 1,
        grid_size_x: 1,
        grid_size_y: 1,
        grid_size_z: 1,
        kernel_object: kernel_object(*EXECUTABLE, gpu(), name),
        kernarg_address: arguments.as_ptr() as _,
        ..Default::default()
    }
}

pub(crate) fn barrier(kind: u32, after: &[hsa_signal_t]) -> hsa_barrier_and_packet_t {
    let mut packet =
        hsa_barrier_and_packet_t { header: kind as u16 | BARRIER_BIT, ..Default::default() };
    packet.dep_signal[..after.len()].copy_from_slice(after);
    packet
}

pub(crate) struct Queue {
    raw: *mut hsa_queue_t,
    errors: Receiver<hsa_status_t>,
}

impl Queue {
    pub(crate) fn new() -> Self {
        Self::on(gpu())
    }

    pub(crate) fn on(agent: hsa_agent_t) -> Self {
        unsafe extern "C" fn on_error(
            status: hsa_status_t,
            _: *mut hsa_queue_t,
            data: *mut c_void,
        ) {
            unsafe { &*data.cast::<Sender<hsa_status_t>>() }.send(status).unwrap();
        }
        let (sender, errors) = channel::<hsa_status_t>();
        let data = Box::into_raw(Box::new(sender)).cast();
        let raw = get!(hsa_queue_create(agent, 64, HSA_QUEUE_TYPE_MULTI, Some(on_error), data, 0, 0) -> *mut hsa_queue_t);
        Self { raw, errors }
    }

    /// Submits a packet of any kind, and returns its completion signal.
    pub(crate) fn submit<Packet>(&self, packet: Packet) -> hsa_signal_t {
        let done = signal(1);
        let queue = unsafe { self.raw.read() };
        let index = call!(hsa_queue_add_write_index_screlease(self.raw, 1));
        while index - call!(hsa_queue_load_read_index_scacquire(self.raw)) >= queue.size.into() {
            std::thread::yield_now();
        }
        unsafe {
            let words = (&raw const packet).cast::<u32>();
            let slot = queue.base_address.cast::<u32>().add(index as usize % 64 * 16);
            slot.add(1).copy_from(words.add(1), 13);
            slot.add(14).cast::<hsa_signal_t>().write(done);
            AtomicU32::from_ptr(slot).store(words.read(), Release);
        }
        call!(hsa_signal_store_screlease(queue.doorbell_signal, index as i64));
        done
    }

    #[track_caller]
    pub(crate) fn finish(&self, done: hsa_signal_t) {
        finish(done);
        assert_eq!(self.errors.try_recv().ok(), None);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        ok!(hsa_queue_destroy(self.raw));
    }
}

#[test]
fn barrier_and_waits_for_all_and_barrier_or_for_any() {
    let (queue, gates) = (Queue::new(), [signal(1), signal(1)]);
    let any = queue.submit(barrier(HSA_PACKET_TYPE_BARRIER_OR, &gates));
    let all = queue.submit(barrier(HSA_PACKET_TYPE_BARRIER_AND, &gates));
    assert_pending(any);
    call!(hsa_signal_store_screlease(gates[1], 0));
    queue.finish(any);
    assert_pending(all);
    call!(hsa_signal_store_screlease(gates[0], 0));
    queue.finish(all);
}

#[test]
fn a_barrier_sees_a_store_through_a_signals_value_pointer() {
    let (queue, gate) = (Queue::new(), signal(1));
    let value = get!(hsa_amd_signal_value_pointer(gate) -> *mut i64);
    let info = crate::memory::pointer_info(value.cast());
    assert_eq!(info.type_, HSA_EXT_POINTER_TYPE_HSA);
    assert_ne!(info.global_flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, 0);
    let done = queue.submit(barrier(HSA_PACKET_TYPE_BARRIER_AND, &[gate]));
    assert_pending(done);
    unsafe { std::sync::atomic::AtomicI64::from_ptr(value) }.store(0, Release);
    queue.finish(done);
}

#[test]
fn a_mask_may_name_no_compute_unit_but_not_half_a_processor() {
    let queue = Queue::new();
    let statuses = [0, 1].map(|mask| call!(hsa_amd_queue_cu_set_mask(queue.raw, 32, &mask)));
    assert_eq!(statuses, [0, HSA_STATUS_ERROR_INVALID_ARGUMENT]);
}

#[test]
fn a_profiled_packet_is_timed_on_the_system_clock() {
    let now = || get!(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP) -> u64);
    let queue = Queue::new();
    ok!(hsa_amd_profiling_set_profiler_enabled(queue.raw, 1));
    let (before, done) = (now(), queue.submit(barrier(HSA_PACKET_TYPE_BARRIER_AND, &[])));
    queue.finish(done);
    let [start, end] = get!(hsa_amd_profiling_get_dispatch_time(gpu(), done) -> [u64; 2]);
    assert!([before, start, end, now()].is_sorted());
}

#[test]
fn packets_with_the_barrier_bit_run_in_order_round_the_ring() {
    let (queue, number) = (Queue::new(), shared(1));
    let digits = (0..300).map(|index| index % 7);
    let submit = |digit| queue.submit(dispatch(c"append.kd", &number[0], [digit, 0]));
    let all = Vec::from_iter(digits.clone().map(submit));
    queue.finish(all[299]);
    let expected = digits.fold(0u32, |number, digit| number.wrapping_mul(10).wrapping_add(digit));
    assert_eq!(number[0].load(Relaxed), expected);
}

#[test]
fn every_work_item_runs_once_and_edge_groups_are_partial() {
    let (queue, counts) = (Queue::new(), shared(101 * 7 * 5));
    queue.finish(queue.submit(hsa_kernel_dispatch_packet_t {
        workgroup_size_x: 40,
        grid_size_x: 4003,
        grid_size_y: 7,
        grid_size_z: 5,
        ..dispatch(c"tally.kd", counts.as_ptr(), [101, 7])
    }));
    for (group, count) in counts.iter().enumerate() {
        assert_eq!(count.load(Relaxed), if group % 101 == 100 { 3 } else { 40 }, "group {group}");
    }
}

#[test]
fn a_grid_that_fits_the_compute_units_is_wholly_resident() {
    let figure = |attribute| get!(hsa_agent_get_info(gpu(), attribute) -> u32);
    let waves =
        figure(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT) * figure(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU);
    let (queue, arrived) = (Queue::new(), shared(1));
    queue.finish(queue.submit(hsa_kernel_dispatch_packet_t {
        workgroup_size_x: 128,
        grid_size_x: waves * 32,
        ..dispatch(c"meet.kd", &arrived[0], [waves / 4, 0])
    }));
    assert_eq!(arrived[0].load(Relaxed), waves / 4);
}

#[test]
fn spinning_kernels_starve_neither_other_queues_nor_allocation() {
    let count = 2 * std::thread::available_parallelism().unwrap().get() as u32;
    let (queues, arrived) = (Vec::from_iter((0..count).map(|_| Queue::new())), shared(1));
    let meet = dispatch(c"meet.kd", &arrived[0], [count + 1, 0]);
    let all = Vec::from_iter(queues.iter().map(|queue| queue.submit(meet)));
    assert_pending(all[0]);
    ok!(hsa_amd_memory_pool_free(allocate(gpu(), 1)));
    arrived[0].fetch_add(1, Release);
    queues.iter().zip(all).for_each(|(queue, done)| queue.finish(done));
}

#[test]
fn a_dispatch_without_the_barrier_bit_overlaps_the_one_before() {
    let (queue, arrived) = (Queue::new(), shared(1));
    let meet = dispatch(c"meet.kd", &arrived[0], [2, 0]);
    let first = queue.submit(meet);
    queue.submit(hsa_kernel_dispatch_packet_t { header: meet.header & !BARRIER_BIT, ..meet });
    queue.finish(first);
}

#[test]
fn destroying_a_queue_abandons_a_kernel_that_never_ends() {
    let (queue, arrived) = (Queue::new(), shared(1));
    let done = queue.submit(dispatch(c"meet.kd", &arrived[0], [2, 0]));
    assert_pending(done);
    drop(queue);
    arrived[0].store(2, Release);
    assert_pending(done);
}

#[test]
fn a_kernel_sees_its_relocated_variables() {
    let (queue, out) = (Queue::new(), shared(1));
    let attribute = HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS;
    let answer = get!(hsa_executable_symbol_get_info(symbol(c"answer"), attribute) -> *mut c_void);
    assert_eq!(download(answer, 4), [42, 0, 0, 0]);
    ok!(hsa_amd_memory_fill(answer, 43, 1));
    queue.finish(queue.submit(dispatch(c"read_answer.kd", &out[0], [0; 2])));
    assert_eq!(out[0].load(Relaxed), 43);
}

#[test]
fn a_wild_access_is_a_system_event_and_later_packets_do_not_run() {
    unsafe extern "C" fn on_event(
        event: *const hsa_amd_event_t,
        data: *mut c_void,
    ) -> hsa_status_t {
        let (sender, event) = unsafe { (&*data.cast::<Sender<u64>>(), (*event).info.memory_fault) };
        sender.send(event.virtual_address).map_or(HSA_STATUS_ERROR, |()| HSA_STATUS_SUCCESS)
    }
    let (sender, faults) = channel::<u64>();
    ok!(hsa_amd_register_system_event_handler(
        Some(on_event),
        Box::into_raw(Box::new(sender)).cast()
    ));
    let past_the_end = allocate(gpu(), 4096).wrapping_byte_add(4096);
    let never_granted = allocate(agents()[0], 4);
    for wild in [past_the_end, never_granted, null_mut()] {
        let (queue, number) = (Queue::new(), shared(1));
        queue.submit(dispatch(c"append.kd", wild.cast(), [1, 0]));
        queue.finish(queue.submit(dispatch(c"append.kd", &number[0], [1, 0])));
        assert_eq!((faults.try_recv(), number[0].load(Relaxed)), (Ok(wild as u64), 0));
    }
}

#[test]
fn what_cannot_run_reaches_the_queues_callback() {
    let good = dispatch(c"append.kd", shared(1).as_ptr(), [0; 2]);
    let changed = |change: fn(&mut hsa_kernel_dispatch_packet_t)| {
        let mut packet = good;
        change(&mut packet);
        packet
    };
    for (packet, status) in [
        (changed(|p| p.header = 9), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT),
        (changed(|p| p.header |= 3 << 9), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT),
        (changed(|p| p.kernarg_address = 8 as _), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT),
        (changed(|p| p.setup = 0), HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
        (changed(|p| p.workgroup_size_x = 1025), HSA_STATUS_ERROR_INVALID_ARGUMENT),
        (changed(|p| p.group_segment_size = 65537), HSA_STATUS_ERROR_INVALID_ALLOCATION),
        (changed(|p| p.private_segment_size = 262_113), HSA_STATUS_ERROR_INVALID_ALLOCATION),
        (changed(|p| p.kernel_object += 4), HSA_STATUS_ERROR_INVALID_CODE_OBJECT),
        (dispatch(c"garbage.kd", null(), [0; 2]), HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION),
        (dispatch(c"trap.kd", null(), [0; 2]), HSA_STATUS_ERROR_EXCEPTION),
    ] {
        let queue = Queue::new();
        finish(queue.submit(packet));
        assert_eq!(queue.errors.try_recv(), Ok(status));
    }
}

#[test]
fn a_packet_beyond_the_write_index_is_refused() {
    let queue = Queue::new();
    let gate = signal(1);
    queue.submit(barrier(HSA_PACKET_TYPE_BARRIER_AND, &[gate]));
    let second = queue.submit(barrier(HSA_PACKET_TYPE_BARRIER_AND, &[]));
    call!(hsa_queue_store_write_index_screlease(queue.raw, 1));
    call!(hsa_signal_store_screlease(gate, 0));
    finish(second);
    assert_eq!(queue.errors.try_recv(), Ok(HSA_STATUS_ERROR_INVALID_PACKET_FORMAT));
}

#[test]
fn a_kernels_symbol_says_why_it_cannot_run() {
    let reason = |name| get!(hsa_executable_symbol_get_info(symbol(name), soft_gpu::SYMBOL_INFO_UNRUNNABLE) -> *const c_char);
    let text = unsafe { CStr::from_ptr(reason(c"garbage.kd")) }.to_str().unwrap();
    assert!(text.contains("0xffffffff at offset 0x"), "{text}");
    assert!(reason(c"append.kd").is_null());
}
