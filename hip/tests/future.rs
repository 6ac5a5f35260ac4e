//! Awaiting events. One test counts threads and one faults the device, so they run one at a time,
//! in a process of their own.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use hip::{Device, ErrorCode, EventFuture, Grid, Pointer, Result, Stream};
use libtest_mimic::{Arguments, Trial};

/// Holds `stream` until the result is dropped.
fn hold(stream: &Stream) -> Result<Sender<()>> {
    let (gate, opened) = channel();
    stream.on_host(move || _ = opened.recv())?;
    Ok(gate)
}

struct Bell(Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(());
    }
}

/// A future that has been polled, and was pending.
struct Task(EventFuture, Receiver<()>);

fn poll(future: &mut EventFuture, waker: &Waker) -> Poll<Result<()>> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

impl Task {
    fn start(event: impl IntoFuture<IntoFuture = EventFuture>) -> Self {
        let (mut future, (bell, rung)) = (event.into_future(), channel());
        assert!(poll(&mut future, &Arc::new(Bell(bell)).into()).is_pending());
        Self(future, rung)
    }

    /// One wake must come, and must be enough.
    fn finish(mut self) -> Result<()> {
        self.1.recv_timeout(Duration::from_secs(120)).expect("the future is woken");
        match poll(&mut self.0, Waker::noop()) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => panic!("the future was woken too soon"),
        }
    }
}

fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

fn a_finished_event_is_ready_at_once(stream: Stream) -> Result<()> {
    let event = stream.record()?;
    event.synchronize()?;
    assert_eq!(poll(&mut event.into_future(), Waker::noop()), Poll::Ready(Ok(())));
    Ok(())
}

fn an_event_is_not_held_up_by_a_later_one_or_by_another_stream(stream: Stream) -> Result<()> {
    let other = stream.device().stream()?;
    let (other_gate, elsewhere) = (hold(&other)?, Task::start(other.record()?));
    let (first_gate, first) = (hold(&stream)?, stream.record()?);
    let (second_gate, second) = (hold(&stream)?, Task::start(stream.record()?));
    // Enough dropped events to make the stream sweep its list.
    (0..100).try_for_each(|_| stream.record().map(drop))?;
    let tasks = [Task::start(&first), Task::start(first)];
    drop(first_gate);
    tasks.into_iter().try_for_each(Task::finish)?;
    assert!(second.1.try_recv().is_err() && elsewhere.1.try_recv().is_err());
    drop((second_gate, other_gate));
    second.finish().and(elsewhere.finish())
}

fn the_futures_of_a_stream_share_one_thread(stream: Stream) -> Result<()> {
    let gate = hold(&stream)?;
    let events = (0..200).map(|_| stream.record()).collect::<Result<Vec<_>>>()?;
    let before = threads();
    let tasks: Vec<_> = events.into_iter().rev().map(Task::start).collect();
    // The runtime may have started a few of its own meanwhile.
    assert!(threads() < before + 10);
    drop((gate, stream));
    tasks.into_iter().try_for_each(Task::finish)
}

fn a_future_lets_go_of_its_waker_when_dropped_or_polled_anew(stream: Stream) -> Result<()> {
    let (gate, event) = (hold(&stream)?, stream.record()?);
    let bell = Arc::new(Bell(channel().0));
    let [mut dropped, mut moved] = [&event; 2].map(IntoFuture::into_future);
    for future in [&mut dropped, &mut moved] {
        assert!(poll(future, &bell.clone().into()).is_pending());
    }
    drop(dropped);
    let task = Task::start(moved);
    assert_eq!(Arc::strong_count(&bell), 1);
    drop(gate);
    task.finish()
}

fn a_waker_that_panics_strands_no_other_future(stream: Stream) -> Result<()> {
    struct Broken;
    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    let (gate, mut first) = (hold(&stream)?, stream.record()?.into_future());
    assert!(poll(&mut first, &Arc::new(Broken).into()).is_pending());
    let second = Task::start(stream.record()?);
    drop(gate);
    second.finish()
}

fn a_shared_events_future_keeps_to_the_place_that_it_had(stream: Stream) -> Result<()> {
    let event = stream.device().shared_event()?;
    pollster::block_on(&event)?;
    let first_gate = hold(&stream)?;
    event.record(&stream)?;
    let task = Task::start(&event);
    let second_gate = hold(&stream)?;
    event.record(&stream)?;
    drop(first_gate);
    task.finish()?;
    assert!(!event.is_done()?);
    drop(second_gate);
    pollster::block_on(&event)
}

fn no_wake_is_lost_while_threads_race_with_the_device(stream: Stream) -> Result<()> {
    let race = || {
        let mut buffer = stream.zeros(64)?;
        let mut result = stream.device().pinned(64)?;
        (0..200_u32).try_for_each(|round| {
            stream.fill(&mut buffer, round)?;
            stream.copy(&mut result, &buffer)?;
            let event = stream.record()?;
            pollster::block_on(&event)?;
            assert!(event.is_done()?);
            assert_eq!(*result.read()?, [round; 64]);
            Ok(())
        })
    };
    std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(race)).into_iter().try_for_each(|racer| racer.join().unwrap())
    })
}

fn a_fault_wakes_every_future_with_the_error(stream: Stream) -> Result<()> {
    let module = stream.device().load(include_bytes!("../kernels/samples.hipfb"))?;
    let (kernel, gate) = (module.kernel("xorshift")?, hold(&stream)?);
    // SAFETY: nothing is mapped at this address, so the access faults and changes no memory.
    unsafe { stream.launch(&kernel, Grid::new(1, 1), (Pointer(0x1_2345_0000), 1u32))? };
    let tasks = [Task::start(stream.record()?), Task::start(stream.record()?)];
    drop(gate);
    for task in tasks {
        assert_eq!(task.finish().unwrap_err().code(), ErrorCode::IllegalAddress);
    }
    Ok(())
}

fn main() {
    let trial = |name: &str, test: fn(Stream) -> Result<()>| {
        Trial::test(name, move || Ok(test(Device::open(0)?.stream()?)?))
    };
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(trial(stringify!($test), $test)),*] };
    }
    let trials = trials![
        a_finished_event_is_ready_at_once,
        an_event_is_not_held_up_by_a_later_one_or_by_another_stream,
        the_futures_of_a_stream_share_one_thread,
        a_future_lets_go_of_its_waker_when_dropped_or_polled_anew,
        a_waker_that_panics_strands_no_other_future,
        a_shared_events_future_keeps_to_the_place_that_it_had,
        no_wake_is_lost_while_threads_race_with_the_device,
        // The device is out of action after this one.
        a_fault_wakes_every_future_with_the_error
    ];
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit();
}
