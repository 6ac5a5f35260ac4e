//! What the runtime reports about itself: calls, debug topics, and the timeline.
//!
//! The layers above the core bracket each of their calls with a [`Call`].

mod call;
mod queue;
mod timeline;

pub use call::Call;
pub(crate) use queue::{Spans, traced};
pub(crate) use timeline::open as has_timeline;

use crate::config::CONFIG;

/// A kind of debug line, as its bit in `HIP_DB`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Topic {
    Api = 1,
    /// Waits on the host, and order between streams.
    Sync = 2,
    /// Allocating, freeing and pinning.
    Mem = 4,
    /// One line for each copy or fill.
    Copy = 8,
    /// The pool of signals.
    Signal = 16,
    /// How a copy is carried out, piece by piece.
    CopyDetail = 32,
}

impl Topic {
    #[inline]
    pub(crate) fn is_on(self) -> bool {
        CONFIG.debug_topics & self as usize != 0
    }

    #[cold]
    pub(crate) fn print(self, line: std::fmt::Arguments<'_>) {
        let name = match self {
            Self::Api => "api",
            Self::Sync => "sync",
            Self::Mem => "mem",
            Self::Copy => "copy",
            Self::Signal => "signal",
            Self::CopyDetail => "copy detail",
        };
        crate::config::notify(&format!("{name}: {line}"));
    }
}

/// Prints `hip: TOPIC: LINE` if `HIP_DB` asks for the [`Topic`]. The line is formatted only then.
macro_rules! debug {
    ($topic:ident, $($line:tt)+) => {
        if $crate::trace::Topic::$topic.is_on() {
            $crate::trace::Topic::$topic.print(format_args!($($line)+));
        }
    };
}
pub(crate) use debug;

/// A kernel's name as its source has it.
pub(crate) fn demangled(name: &str) -> String {
    let symbol = cpp_demangle::Symbol::new(name).ok();
    symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into())
}
