//! One call of a public function, from its start to its result.

use std::fmt::Debug;
use std::time::Instant;

use super::Topic;
use super::timeline::{self, Slice, Track};
use crate::Error;
use crate::config::CONFIG;

/// A call in progress. It costs one test unless `HIP_TRACE_API` or `HIP_TRACE_FILE` is set.
#[must_use = "a call is reported when it ends"]
#[derive(Debug)]
pub struct Call(Option<Box<Started>>);

#[derive(Debug)]
struct Started {
    name: &'static str,
    arguments: Vec<(&'static str, String)>,
    at: Instant,
}

#[inline]
fn prints() -> bool {
    CONFIG.trace_api || Topic::Api.is_on()
}

impl Call {
    /// Starts the call of `name`, with each argument beside its parameter's name.
    #[inline]
    pub fn begin(name: &'static str, arguments: &[(&'static str, &dyn Debug)]) -> Self {
        Self((prints() || CONFIG.trace_file.is_some()).then(|| Started::new(name, arguments)))
    }

    /// Ends it. A call that has nothing to return but success gives `Ok(None)`.
    #[inline]
    pub fn end(self, result: Result<Option<&dyn Debug>, &Error>) {
        if let Some(started) = self.0 {
            started.report(result);
        }
    }
}

impl Started {
    #[cold]
    fn new(name: &'static str, arguments: &[(&'static str, &dyn Debug)]) -> Box<Self> {
        timeline::open();
        let arguments =
            arguments.iter().map(|&(name, value)| (name, format!("{value:?}"))).collect();
        Box::new(Self { name, arguments, at: Instant::now() })
    }

    #[cold]
    fn report(self, result: Result<Option<&dyn Debug>, &Error>) {
        let Self { name, mut arguments, at } = self;
        let micros = at.elapsed().as_secs_f64() * 1e6;
        let result = match result {
            Ok(None) => "hipSuccess".to_owned(),
            Ok(Some(value)) => format!("{value:?}"),
            Err(error) => error.to_string(),
        };
        let thread = timeline::thread_id();
        if prints() {
            let list: Vec<_> =
                arguments.iter().map(|(name, value)| format!("{name}={value}")).collect();
            Topic::Api.print(format_args!(
                "[{thread}] {name}({}) -> {result} ({micros:.1} us)",
                list.join(", ")
            ));
        }
        arguments.push(("result", result));
        let (track, start) = (Track(thread), timeline::micros(at));
        timeline::add(&Slice { name, category: "call", track, start, micros, details: &arguments });
    }
}
