//! The soundness rules that hold at run time. Those that the compiler enforces are doctests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use hip::Result;

use crate::{setup, slow_result, slow_step};

#[test]
fn a_download_waits_for_its_stream() -> Result<()> {
    let (stream, module) = setup()?;
    let mut state = stream.upload(&[1u32])?;
    slow_step(&stream, &module, &mut state)?;
    assert_eq!(stream.download(&state)?, [slow_result(1)]);
    Ok(())
}

#[test]
fn an_event_orders_two_streams_and_times_one() -> Result<()> {
    let ((first, module), (second, _)) = (setup()?, setup()?);
    let mut state = first.upload(&[1u32])?;
    let start = first.record()?;
    slow_step(&first, &module, &mut state)?;
    let stop = first.record()?;
    second.wait(&stop)?;
    assert_eq!(second.download(&state)?, [slow_result(1)]);
    first.synchronize()?;
    assert!(stop.is_done()? && first.is_idle()?);
    assert!(stop.since(&start)? > Duration::ZERO);
    assert_eq!(start.since(&stop)?, Duration::ZERO);
    Ok(())
}

#[test]
fn reading_pinned_memory_waits_for_a_kernel_or_a_copy_into_it() -> Result<()> {
    let (stream, module) = setup()?;
    let mut pinned = stream.device().pinned::<u32>(1)?;
    pinned.write()?[0] = 1;
    slow_step(&stream, &module, &mut pinned)?;
    assert_eq!(pinned.read()?, [slow_result(1)]);

    let mut state = stream.upload(&[2u32])?;
    slow_step(&stream, &module, &mut state)?;
    stream.copy(&mut pinned, &state)?;
    drop((stream, module, state));
    assert_eq!(pinned.read()?, [slow_result(2)]);
    Ok(())
}

#[test]
fn writing_pinned_memory_waits_for_its_readers_on_every_stream() -> Result<()> {
    let ((slow, module), (fast, _)) = (setup()?, setup()?);
    let mut pinned = slow.device().pinned::<u32>(1)?;
    let (mut late, mut early) = (slow.zeros(1)?, fast.zeros(1)?);
    pinned.write()?[0] = 1;
    slow_step(&slow, &module, &mut late)?;
    slow.copy(&mut late, &pinned)?;
    fast.copy(&mut early, &pinned)?;
    std::mem::forget(slow.record()?);
    pinned.write()?[0] = 2;
    assert_eq!((slow.download(&late)?, fast.download(&early)?), (vec![1], vec![1]));
    Ok(())
}

#[test]
fn a_copy_from_pinned_memory_to_a_slice_waits_for_other_streams() -> Result<()> {
    let ((writer, module), (reader, _)) = (setup()?, setup()?);
    let mut pinned = writer.device().pinned::<u32>(1)?;
    pinned.write()?[0] = 1;
    slow_step(&writer, &module, &mut pinned)?;
    assert_eq!(reader.download(&pinned)?, [slow_result(1)]);
    Ok(())
}

#[test]
fn a_copy_is_done_with_a_slice_when_it_returns_even_a_pinned_one() -> Result<()> {
    let (stream, module) = setup()?;
    let (mut pinned, mut state) = (stream.device().pinned::<u32>(1)?, stream.zeros(1)?);
    for slice in [pinned.write()?, &mut [0]] {
        slice[0] = 1;
        slow_step(&stream, &module, &mut state)?;
        stream.copy(&mut state, slice)?;
        slice[0] = 2;
        slow_step(&stream, &module, &mut state)?;
        stream.copy(slice, &state)?;
        assert_eq!(slice, [slow_result(1)]);
    }
    Ok(())
}

#[test]
fn memory_dropped_by_a_panic_is_not_reused_while_a_kernel_has_it() -> Result<()> {
    let ((busy, module), (other, _)) = (setup()?, setup()?);
    let unwound = catch_unwind(AssertUnwindSafe(|| -> Result<()> {
        let (mut buffer, mut pinned) = (busy.upload(&[1u32])?, busy.device().pinned::<u32>(1)?);
        slow_step(&busy, &module, &mut buffer)?;
        busy.copy(&mut pinned, &buffer)?;
        std::panic::resume_unwind(Box::new("with work in flight"))
    }));
    assert!(unwound.is_err());
    let (buffer, pinned) = (other.zeros::<u32>(1)?, other.device().pinned::<u32>(1)?);
    busy.synchronize()?;
    assert_eq!(other.download(&buffer)?, [0]);
    assert_eq!(pinned.read()?, [0]);
    Ok(())
}

#[test]
fn threads_share_a_stream_a_module_and_memory() -> Result<()> {
    let (stream, module) = setup()?;
    let seed = stream.upload(&[5u32])?;
    let work = || -> Result<_> {
        let mut pinned = stream.device().pinned(1)?;
        stream.copy(&mut pinned, &seed)?;
        slow_step(&stream, &module, &mut pinned)?;
        Ok(pinned)
    };
    std::thread::scope(|scope| {
        for thread in [(); 3].map(|()| scope.spawn(work)) {
            assert_eq!(thread.join().unwrap()?.read()?, [slow_result(5)]);
        }
        Ok(())
    })
}

#[test]
fn a_host_function_that_panics_fails_one_synchronize_and_stops_nothing() {
    let stream = hip::Device::open(0).unwrap().stream().unwrap();
    let mut buffer = stream.zeros(4).unwrap();
    stream.on_host(|| panic!("on purpose")).unwrap();
    stream.fill(&mut buffer, 3u32).unwrap();
    assert!(stream.synchronize().unwrap_err().message().contains("panicked"));
    assert_eq!(stream.download(&buffer).unwrap(), [3; 4]);
}

#[test]
fn a_copy_between_pinned_buffers_does_not_wait_for_its_stream() {
    let device = hip::Device::open(0).unwrap();
    let stream = device.stream().unwrap();
    let (mut to, from) = (device.pinned::<u32>(2).unwrap(), device.pin(&mut vec![5, 6]).unwrap());
    let (sender, receiver) = std::sync::mpsc::channel::<()>();
    stream.on_host(move || _ = receiver.recv()).unwrap();
    stream.copy(&mut to, &from).unwrap();
    drop(sender);
    assert_eq!(to.read().unwrap(), [5, 6]);
}

#[test]
fn a_wait_for_a_value_outlasts_its_buffer() {
    let device = hip::Device::open(0).unwrap();
    let (waiter, writer) = (device.stream().unwrap(), device.stream().unwrap());
    let words = writer.upload(&[0u64; 2]).unwrap();
    writer.synchronize().unwrap();
    assert!(waiter.write_value(&words, 2, 1).unwrap_err().message().contains("no element 2"));

    let (sender, receiver) = std::sync::mpsc::channel::<()>();
    waiter.wait_value(&words, 1, hip::Comparison::Equal, 1 << 40).unwrap();
    writer.on_host(move || _ = receiver.recv()).unwrap();
    writer.write_value(&words, 1, 1 << 40).unwrap();
    drop(words);
    assert!(!waiter.is_idle().unwrap());
    drop(sender);
    waiter.synchronize().unwrap();
}
