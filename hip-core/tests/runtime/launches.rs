//! Launches: their arguments, their limits and their cost.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

use hip_core::*;

use crate::support::*;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_launch_allocates_nothing() {
    alone(&[], || {
        let value = upload(&stream(), &[0_u32]);
        let function = kernel("step").handle();
        for handle in [stream().into_handle(), ptr::null_mut(), sys::hipStreamPerThread] {
            let launch = || {
                let stream = Stream::from_handle(handle).unwrap();
                let function = Function::from_host(stream.device(), function.cast()).unwrap();
                run(&stream, &function, &[arg(&value.as_ptr()), arg(&1_u32), arg(&0_u32)]);
            };
            launch();
            let before = ALLOCATIONS.get();
            (0..10_000).for_each(|_| launch());
            assert_eq!(ALLOCATIONS.get() - before, 0, "on stream {handle:p}");
            device().synchronize().unwrap();
        }
    });
}

#[test]
fn a_kernel_learns_its_launch_in_every_code_object_version() {
    let images: [(u8, &[u8]); 3] = [
        (4, include_bytes!("../kernels/hidden_v4.hipfb")),
        (5, include_bytes!("../kernels/hidden_v5.hipfb")),
        (6, include_bytes!("../kernels/hidden_v6.hipfb")),
    ];
    for (version, image) in images {
        let object = code_object::select(image, &code_object::Target::gfx1100()).unwrap();
        assert_eq!(object.version(), version);
        let stream = stream();
        let report = Module::load(device(), image).unwrap().function("report").unwrap();
        let out = upload(&stream, &[0_u32; 10]);
        let pointer = out.as_ptr();
        let arguments = [arg(&pointer), arg(&11_i8), arg(&12.0_f64), arg(&13_i16)];
        let config = LaunchConfig::new([5, 3, 2], [7, 6, 4], 7 * 6 * 4 * 4);
        // SAFETY: the kernel writes ten words, and one of shared memory for each thread.
        unsafe { stream.launch(&report, &config, Arguments::Pointers(&arguments)) }.unwrap();
        let expected = [5, 3, 2, 7, 6, 4, 167, 11, 12, 13];
        assert_eq!(read::<u32>(&stream, pointer, 10), expected, "version {version}");
    }
}

#[test]
fn packed_arguments_lie_at_the_offsets_that_the_kernel_reports() {
    let (stream, step) = (stream(), kernel("step"));
    let layout = step.parameters().unwrap().iter().map(|p| (p.offset, p.size, p.is_pointer));
    assert!(layout.eq([(0, 8, true), (8, 4, false), (12, 4, false)]));

    let value = upload(&stream, &[2_u32]);
    let (mut packed, mut size) = ([value.as_ptr().addr(), 5], 16_usize);
    let mut extra = [
        sys::HIP_LAUNCH_PARAM_BUFFER_POINTER,
        packed.as_mut_ptr().cast(),
        sys::HIP_LAUNCH_PARAM_BUFFER_SIZE,
        (&raw mut size).cast(),
        sys::HIP_LAUNCH_PARAM_END,
    ];
    // SAFETY: the list is complete, and holds the kernel's three arguments.
    unsafe {
        let arguments = Arguments::from_c(ptr::null_mut(), extra.as_mut_ptr()).unwrap();
        stream.launch_from_module(&step, &ONE_THREAD, arguments).unwrap();
    }
    assert_eq!(read::<u32>(&stream, value.as_ptr(), 1), [2 * 31 + 5]);
}

#[test]
fn large_arguments_are_not_overwritten_before_their_kernel_runs() {
    let (stream, add_ends) = (stream(), kernel("add_ends"));
    let total = upload(&stream, &[0_u32]);
    for round in 0..1000_u32 {
        run(&stream, &add_ends, &[arg(&total.as_ptr()), arg(&[round; 900])]);
    }
    assert_eq!(read::<u32>(&stream, total.as_ptr(), 1), [999 * 1000]);
}

#[test]
fn a_bad_launch_gets_amds_code_and_does_not_run() {
    let (stream, function) = (stream(), kernel("sum_table"));
    let out = upload(&stream, &[0_u32]);
    let pointer = out.as_ptr();
    let good = [arg(&pointer)];
    let launch = |grid, block, shared, arguments| {
        // SAFETY: were it to run, the kernel would write only `out`.
        unsafe { stream.launch(&function, &LaunchConfig::new(grid, block, shared), arguments) }
    };
    let shape = |grid, block, shared| launch(grid, block, shared, Arguments::Pointers(&good));
    let one = [1; 3];

    assert_fails(shape([0, 1, 1], one, 0), Code::InvalidConfiguration, "empty");
    assert_fails(shape(one, [1025, 1, 1], 0), Code::InvalidConfiguration, "1025");
    assert_fails(shape(one, [1 << 16, 1 << 16, 1], 0), Code::InvalidConfiguration, "65536");
    assert_fails(shape([1 << 26, 1, 1], [64, 1, 1], 0), Code::InvalidConfiguration, "2^32");
    assert_fails(shape(one, one, 1 << 20), Code::InvalidValue, "shared memory");
    assert_fails(shape(one, [65, 1, 1], 0), Code::LaunchFailure, "built for 64");
    assert_fails(launch(one, one, 0, Arguments::Raw(ptr::null())), Code::InvalidValue, "got 0");
    let null = [ptr::null()];
    assert_fails(launch(one, one, 0, Arguments::Pointers(&null)), Code::InvalidValue, "argument 0");
    assert_eq!(read::<u32>(&stream, pointer, 1), [0]);
}

#[test]
fn a_wild_access_is_a_lasting_error_and_the_process_lives() {
    alone(&[], || {
        let (stream, other) = (stream(), stream());
        run(&stream, &kernel("step"), &[arg(&0x1000_usize), arg(&0_u32), arg(&0_u32)]);
        assert_fails(stream.synchronize(), Code::IllegalAddress, "");
        assert_fails(other.synchronize(), Code::IllegalAddress, "");
        assert_fails(Memory::device(device(), 4), Code::IllegalAddress, "");
    });
}

#[test]
fn an_unknown_instruction_fails_only_its_own_kernels_launch() {
    // An AMD GPU meets the instruction only when it runs it.
    let backend = if device().backend() == BackendKind::Cuda { "cuda" } else { "soft" };
    alone(&[("HIP_BACKEND", backend)], || {
        let stream = stream();
        // SAFETY: the kernel touches no memory.
        let launch =
            unsafe { stream.launch(&kernel("unrunnable"), &ONE_THREAD, Arguments::Pointers(&[])) };
        assert_fails(launch, Code::NotSupported, "offset");
        let out = upload(&stream, &[0_u32]);
        run(&stream, &kernel("sum_table"), &[arg(&out.as_ptr())]);
        assert_eq!(read::<u32>(&stream, out.as_ptr(), 1), [100]);
    });
}
