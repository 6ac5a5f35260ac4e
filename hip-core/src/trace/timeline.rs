//! The file that `HIP_TRACE_FILE` names: a JSON array of trace events, which Perfetto opens.
//!
//! Events are appended in batches, each of which overwrites the closing bracket and writes it again.
//! So the file is valid after every batch, even if the process is then killed.

use std::fmt::{self, Write};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::Instant;

use parking_lot::Mutex;

use crate::config::{CONFIG, notify};

const BATCH_BYTES: usize = 64 << 10;
const CLOSING: &[u8] = b"\n]\n";

/// A row of the timeline: a thread, by its id, or a stream, by a number above all of those.
#[derive(Clone, Copy)]
pub(super) struct Track(pub(super) u32);

/// Something that took time. Times are in microseconds.
pub(super) struct Slice<'a> {
    pub(super) name: &'a str,
    pub(super) category: &'static str,
    pub(super) track: Track,
    pub(super) start: f64,
    pub(super) micros: f64,
    pub(super) details: &'a [(&'static str, String)],
}

struct Timeline {
    /// A forked child must leave its parent's file alone.
    process: u32,
    epoch: Instant,
    writer: Mutex<Option<Writer>>,
}

struct Writer {
    path: String,
    file: File,
    /// Where the closing bracket is.
    end: u64,
    batch: Vec<u8>,
    /// No later flush is due, so each event is a batch.
    exiting: bool,
}

static TIMELINE: LazyLock<Option<Timeline>> = LazyLock::new(|| {
    let process = std::process::id();
    let path = CONFIG.trace_file.as_ref().filter(|path| !path.is_empty())?;
    let path = path.replace("%p", &process.to_string());
    let file = File::create(&path).inspect_err(|error| complain(&path, error)).ok()?;
    let program = std::env::args_os().next().unwrap_or_default();
    let fields = naming("process_name", &program.to_string_lossy());
    let batch = format!(
        "[
{{\"pid\":{process},{fields}}}"
    )
    .into_bytes();
    let mut writer = Writer { path, file, end: 0, batch, exiting: false };
    writer.flush()?;
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe { libc::atexit(at_exit) };
    Some(Timeline { process, epoch: Instant::now(), writer: Mutex::new(Some(writer)) })
});

fn complain(path: &str, error: &std::io::Error) {
    notify(&format!("cannot write HIP_TRACE_FILE={path:?}: {error}"));
}

extern "C" fn at_exit() {
    with_writer(|writer| {
        writer.exiting = true;
        writer.flush()
    });
}

impl Writer {
    /// `None` if the file can take no more.
    fn flush(&mut self) -> Option<()> {
        let length = self.batch.len() as u64;
        self.batch.extend(CLOSING);
        if let Err(error) = self.file.write_all_at(&self.batch, self.end) {
            complain(&self.path, &error);
            // What was written so far stays readable.
            _ = self
                .file
                .set_len(self.end)
                .and_then(|()| self.file.write_all_at(CLOSING, self.end));
            return None;
        }
        self.end += length;
        self.batch.clear();
        Some(())
    }
}

fn own_timeline() -> Option<&'static Timeline> {
    TIMELINE.as_ref().filter(|timeline| timeline.process == std::process::id())
}

fn with_writer(write: impl FnOnce(&mut Writer) -> Option<()>) {
    if let Some(timeline) = own_timeline() {
        timeline.writer.lock().take_if(|writer| write(writer).is_none());
    }
}

/// A JSON string. `serde_json` would make one, but its `PartialEq` impls upset type inference in
/// every program that links it.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|letter| match letter {
            '"' | '\\' => write!(f, "\\{letter}"),
            ..' ' => write!(f, "\\u{:04x}", u32::from(letter)),
            _ => f.write_char(letter),
        })?;
        f.write_char('"')
    }
}

/// The fields of an event that names a process or a thread.
fn naming(what: &str, name: &str) -> String {
    format!(r#""ph":"M","name":"{what}","args":{{"name":{}}}"#, Quoted(name))
}

fn append(Track(track): Track, fields: &str) {
    let text = format!(",\n{{\"pid\":{},\"tid\":{track},{fields}}}", std::process::id());
    with_writer(|writer| {
        writer.batch.extend(text.as_bytes());
        if writer.exiting || writer.batch.len() >= BATCH_BYTES { writer.flush() } else { Some(()) }
    });
}

/// Makes the file if it is asked for, and says whether this process is writing one.
pub(crate) fn open() -> bool {
    own_timeline().is_some()
}

/// An instant as the timeline counts.
pub(super) fn micros(instant: Instant) -> f64 {
    TIMELINE.as_ref().map_or(0.0, |timeline| (instant - timeline.epoch).as_secs_f64() * 1e6)
}

pub(super) fn thread_id() -> u32 {
    // SAFETY: it takes no arguments and cannot fail.
    unsafe { libc::gettid() as u32 }
}

pub(super) fn name_track(track: Track, name: &str) {
    append(track, &naming("thread_name", name));
}

pub(super) fn add(&Slice { name, category, track, start, micros, details }: &Slice) {
    if open() {
        let details =
            details.iter().map(|(name, value)| format!("{}:{}", Quoted(name), Quoted(value)));
        let (name, details) = (Quoted(name), details.collect::<Vec<_>>().join(","));
        let timing = format!(r#""ph":"X","ts":{start:.3},"dur":{micros:.3}"#);
        append(
            track,
            &format!(r#"{timing},"cat":"{category}","name":{name},"args":{{{details}}}"#),
        );
    }
}
