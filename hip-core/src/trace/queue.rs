//! Puts a queue's kernels, copies and fills on the timeline, by the device's clock.

use std::collections::VecDeque;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::timeline::{self, Slice, Track};
use crate::backend::{Command, Marker, MemoryKind, Place, Queue, TimelinePoint};
use crate::{Device, Result, TileMapping, runtime};

/// Above every thread id that Linux gives.
const FIRST_TRACK: u32 = 1 << 24;

/// What the timeline says of a command besides its name.
type Details = Vec<(&'static str, String)>;

/// A command between two timed markers.
struct Span {
    name: String,
    category: &'static str,
    details: Details,
    track: Track,
    submitted: f64,
    markers: [Box<dyn Marker>; 2],
}

/// One device's commands that are not on the timeline yet.
#[derive(Default)]
pub(crate) struct Spans(Mutex<State>);

#[derive(Default)]
struct State {
    pending: VecDeque<Span>,
    /// A recent marker and its time on the timeline. Intervals are `f32`s, so they are kept short.
    anchor: Option<(Box<dyn Marker>, f64)>,
}

impl State {
    fn write(&mut self, span: Span) -> Option<()> {
        let [start, end] = span.markers;
        let interval =
            |from: &dyn Marker, to: &dyn Marker| Some(f64::from(to.since(from).ok()?) * 1e3);
        let (anchor, anchored_at) = self.anchor.as_ref()?;
        // The two clocks drift, but nothing starts before it is submitted.
        let at = (anchored_at + interval(&**anchor, &*start)?).max(span.submitted);
        let micros = interval(&*start, &*end)?.max(0.0);
        let (name, category, track, details) =
            (&span.name, span.category, span.track, &span.details);
        timeline::add(&Slice { name, category, track, start: at, micros, details });
        self.anchor = Some((end, at + micros));
        Some(())
    }

    /// Writes the spans that have ended; all of them if `thorough`, and else only the oldest.
    fn collect(&mut self, thorough: bool) {
        let has_ended = |span: &mut Span| span.markers[1].reached() == Ok(true);
        while let Some(span) = self.pending.pop_front_if(has_ended) {
            self.write(span);
        }
        for mut span in if thorough { std::mem::take(&mut self.pending) } else { VecDeque::new() } {
            if has_ended(&mut span) { _ = self.write(span) } else { self.pending.push_back(span) }
        }
    }
}

extern "C" fn at_exit() {
    if timeline::open() {
        runtime::devices().for_each(|device| device.0.spans.0.lock().collect(true));
    }
}

struct Traced {
    inner: Box<dyn Queue>,
    device: Device,
    track: Track,
}

/// `queue` itself, unless there is a timeline.
pub(crate) fn traced(device: Device, queue: Box<dyn Queue>) -> Result<Box<dyn Queue>> {
    static STREAMS: AtomicU32 = AtomicU32::new(0);
    static AT_EXIT: Once = Once::new();
    if !timeline::open() {
        return Ok(queue);
    }
    let mut state = device.0.spans.0.lock();
    if state.anchor.is_none() {
        // This is the device's first queue, so nothing delays the marker.
        let (marker, now) = (device.0.driver.create_marker(true)?, Instant::now());
        // SAFETY: the marker is this device's, and no other thread has the queue yet.
        unsafe { queue.submit(&Command::Record(&*marker)) }?;
        marker.wait()?;
        state.anchor = Some((marker, timeline::micros(now)));
    }
    // SAFETY: the handler takes no arguments and does not unwind. The driver has started, so its own
    // handlers run later.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    let number = STREAMS.fetch_add(1, Ordering::Relaxed);
    let track = Track(FIRST_TRACK + number);
    timeline::name_track(track, &format!("stream {number} of {device:?}"));
    Ok(Box::new(Traced { inner: queue, device, track }))
}

/// A command's name, its category and its details, if it does any work.
fn describe(command: &Command) -> Option<(String, &'static str, Details)> {
    let sized = |extent: [usize; 3]| {
        vec![
            ("bytes", extent.iter().product::<usize>().to_string()),
            ("extent", format!("{extent:?}")),
        ]
    };
    let side = |place: Place| match place {
        Place::Memory(rows) if rows.kind == MemoryKind::Device => "device",
        Place::Memory(_) => "host",
        Place::Array(..) => "array",
    };
    Some(match command {
        Command::Launch(dispatch) => {
            let shape = [("grid", dispatch.blocks), ("block", dispatch.block)];
            let details = shape.map(|(name, sizes)| (name, format!("{sizes:?}"))).into();
            (super::demangled(dispatch.name), "kernel", details)
        }
        Command::Copy(copy) => {
            (format!("copy {} to {}", side(copy.from), side(copy.to)), "copy", sized(copy.extent))
        }
        Command::Fill(fill) if fill.is_copy => {
            ("copy host to device".into(), "copy", sized(fill.extent))
        }
        Command::Fill(fill) => ("fill".into(), "fill", sized(fill.extent)),
        Command::MapTiles(list) => {
            let tiles: usize = list.iter().map(TileMapping::tiles).sum();
            ("map tiles".into(), "map", vec![("tiles", tiles.to_string())])
        }
        _ => return None,
    })
}

impl Queue for Traced {
    unsafe fn submit(&self, command: &Command<'_>) -> Result<TimelinePoint> {
        // SAFETY: the caller vouches for the command, and the markers are this device's.
        let submit = |command: &Command<'_>| unsafe { self.inner.submit(command) };
        let Some((name, category, details)) = describe(command) else { return submit(command) };
        let marker = || self.device.0.driver.create_marker(true);
        let (markers, submitted) = ([marker()?, marker()?], timeline::micros(Instant::now()));
        submit(&Command::Record(&*markers[0]))?;
        let point = submit(command)?;
        // The command is under way, so from here on nothing may be reported as its failure.
        let Ok(point) = submit(&Command::Record(&*markers[1])) else { return Ok(point) };
        let mut state = self.device.0.spans.0.lock();
        state.collect(false);
        state.pending.push_back(Span {
            name,
            category,
            details,
            track: self.track,
            submitted,
            markers,
        });
        Ok(point)
    }

    fn reached(&self, point: TimelinePoint) -> Result<bool> {
        self.inner.reached(point)
    }

    fn query(&self, point: TimelinePoint) -> Result<bool> {
        self.inner.query(point)
    }

    fn native(&self) -> crate::NativeQueue {
        self.inner.native()
    }

    fn wait(&self, point: TimelinePoint) -> Result<()> {
        self.inner.wait(point)?;
        self.device.0.spans.0.lock().collect(true);
        Ok(())
    }
}
