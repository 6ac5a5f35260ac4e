//! What the runtime reports about itself.

use hip_core::trace::Call;
use hip_core::*;
use serde_json::Value;

use crate::support::*;

const AWKWARD: &str = "a \"quoted\\\" name\n\u{1}é";

fn calls() {
    Call::begin("first", &[("size", &4), ("name", &"x")]).end(Ok(None));
    Call::begin("second", &[]).end(Ok(Some(&7)));
    Call::begin("third", &[]).end(Err(&Error::new(Code::InvalidValue, "too big")));
}

fn assert_prints_calls(stderr: &str) {
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("hip: api: ")).collect();
    let wanted = [
        r#"first(size=4, name="x") -> hipSuccess"#,
        "second() -> 7",
        "third() -> hipErrorInvalidValue: too big",
    ];
    assert!(
        lines.len() == 3 && lines.iter().zip(wanted).all(|(line, want)| line.contains(want)),
        "{stderr}"
    );
}

#[test]
fn trace_api_prints_each_call_with_its_arguments_and_result() {
    alone(&[("HIP_TRACE_API", "1")], calls).inspect(|stderr| assert_prints_calls(stderr));
}

#[test]
fn the_api_topic_prints_calls_too() {
    alone(&[("HIP_DB", "1")], calls).inspect(|stderr| assert_prints_calls(stderr));
}

#[test]
fn other_topics_print_no_calls() {
    alone(&[("HIP_DB", "62")], calls)
        .inspect(|stderr| assert!(!stderr.contains("first"), "{stderr}"));
}

#[test]
fn print_env_lists_each_value_in_force_with_its_meaning() {
    let variables =
        [("HIP_PRINT_ENV", "1"), ("HIP_STREAM_SIGNALS", "9"), ("HIP_PININPLACE", "maybe")];
    let Some(stderr) = alone(&variables, || init(0).unwrap()) else { return };
    let line = |start| stderr.lines().find(|line| line.starts_with(start)).expect(&stderr);
    assert!(line("hip: HIP_STREAM_SIGNALS=9 ").contains("signals a new stream starts with"));
    assert!(line("hip: HIP_PININPLACE=0 ").contains("Pins pageable memory"));
    assert!(line("hip: ignoring HIP_PININPLACE").contains("maybe"));
}

/// The events of the timeline that `body` leaves.
fn timeline(body: impl FnOnce()) -> Option<Vec<Value>> {
    let test = std::thread::current().name()?.replace(':', "_");
    let path = std::env::temp_dir().join(format!("hip-{}-{test}.json", std::process::id()));
    alone(&[("HIP_TRACE_FILE", path.to_str()?)], body)?;
    let text = std::fs::read(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    Some(serde_json::from_slice(&text).unwrap())
}

#[test]
fn the_timeline_holds_calls_and_a_streams_work_in_order() {
    let Some(events) = timeline(|| {
        let (stream, call) = (stream(), Call::begin(AWKWARD, &[("text", &AWKWARD)]));
        let flag = upload(&stream, &[1u32; 1000]);
        run(&stream, &kernel("wait_for"), &[arg(&flag.as_ptr())]);
        assert_eq!(read::<u32>(&stream, flag.as_ptr(), 1), [1]);
        call.end(Ok(None));
    }) else {
        return;
    };
    let slices = |categories: &[&str]| -> Vec<_> {
        events.iter().filter(|event| categories.iter().any(|kind| event["cat"] == *kind)).collect()
    };
    let (calls, work) = (slices(&["call"]), slices(&["kernel", "copy"]));
    assert_eq!(
        (&calls[0]["name"], &calls[0]["args"]["result"]),
        (&AWKWARD.into(), &"hipSuccess".into())
    );
    let names: Vec<_> = work.iter().map(|event| event["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["copy host to device", "wait_for", "copy device to host"]);
    assert_eq!(work[0]["args"]["bytes"], "4000");

    let starts =
        [calls[0]].into_iter().chain(work.clone()).map(|event| event["ts"].as_f64().unwrap());
    assert!(starts.is_sorted(), "{events:#?}");
    let track =
        events.iter().find(|event| event["ph"] == "M" && event["tid"] == work[0]["tid"]).unwrap();
    assert!(track["args"]["name"].as_str().unwrap().contains("of device 0"));
}

#[test]
fn a_timeline_of_many_batches_and_threads_loses_nothing() {
    let many = || (0..1000).for_each(|_| calls());
    let Some(events) =
        timeline(|| std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(many))))
    else {
        return;
    };
    assert_eq!(events.iter().filter(|event| event["name"] == "third").count(), 3000);
}

#[test]
fn a_timeline_that_cannot_be_written_gets_one_line_and_stops_nothing() {
    let work = || {
        let stream = stream();
        assert_eq!(read::<u8>(&stream, upload(&stream, &[5u8]).as_ptr(), 1), [5u8]);
    };
    let Some(stderr) = alone(&[("HIP_TRACE_FILE", "/dev/null/out.json")], work) else { return };
    assert_eq!(
        stderr.matches(r#"cannot write HIP_TRACE_FILE="/dev/null/out.json""#).count(),
        1,
        "{stderr}"
    );
}

#[test]
fn the_timeline_shows_each_kernel_of_a_replay() {
    let Some(events) = timeline(|| {
        let (stream, word) = (stream(), upload(&stream(), &[0_u32]));
        let graph = crate::replay::two_steps(&kernel("step"), &word);
        let exec = hip_core::Executable::new(&graph, hip_core::sys::GraphInstantiateFlags::empty())
            .unwrap();
        // SAFETY: the word outlives the launch.
        unsafe { exec.launch(&stream) }.unwrap();
        assert_eq!(read::<u32>(&stream, word.as_ptr(), 1), [33]);
    }) else {
        return;
    };
    assert_eq!(events.iter().filter(|event| event["name"] == "step").count(), 2);
}
