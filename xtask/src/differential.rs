//! `cargo xtask differential`: the test programs on AMD's runtime and on ours, over the software GPU.
//!
//! Each must pass on both. A source spares AMD's runtime a check by naming a row of
//! `docs/differences.md`, and each row is then proved: without it, a program must fail there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::hipcc::Hipcc;
use crate::programs::{self, Program};
use crate::{amd_runtime, workspace};

const LIST: &str = "docs/differences.md";

/// The programs that are about what AMD's runtime lacks: `HIP_CHECK`, recovery from faults,
/// and safety and speed under load.
const OURS_ALONE: [&str; 3] = ["check/", "faults/", "load/"];

/// It computes for minutes, and makes no call that rocRAND's other generators do not.
const TOO_LONG: &str = "MT19937";

/// Compares the programs whose names contain one of `filters`, with the libraries in `lib`.
///
/// Without `everything` or a filter, it leaves out the slow tier and the variants in `device/`,
/// which differ in their kernels and not in their calls.
pub fn run(hipcc: &Hipcc, lib: &Path, filters: &[String], everything: bool) -> Result<()> {
    check_list()?;
    amd_runtime::unpack()?;
    let mut programs = programs::all()?;
    programs.retain(|program| {
        let name = &program.name;
        let is_extra = program.is_slow() || name.starts_with("device/") && name.contains(',');
        let is_chosen = filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
        let is_ours = OURS_ALONE.iter().any(|folder| name.contains(folder));
        is_chosen && !is_ours && !name.contains(TOO_LONG) && (everything || !is_extra)
    });
    programs.retain(|program| {
        program.missing().inspect(|what| println!("{}: needs {what}", program.name)).is_none()
    });
    ensure!(!programs.is_empty(), "no program is chosen; some are only with --all");

    let (compared, mut failed) = each(&programs, |program| {
        let compared = compare(program, hipcc, lib).context(program.name.clone())?;
        let (both, ours) = (compared.on_both.len(), compared.on_ours.len());
        println!("{}: {both} of {ours} checks, {:.1?} on AMD's", program.name, compared.time);
        Ok(compared)
    });

    let mut users = BTreeMap::<&str, Vec<&Compared>>::new();
    for program in &compared {
        program.differences.iter().for_each(|name| users.entry(name).or_default().push(program));
    }
    if everything && filters.is_empty() && failed == 0 {
        let unused = listed()?.into_iter().filter(|name| !users.contains_key(&**name));
        failed += unused.inspect(|name| println!("FAILED {name}: no program came to it")).count();
    }
    let (proved, stale) = each(&Vec::from_iter(users), |(name, users)| prove(name, users, lib));
    failed += stale;

    let count = |checks: fn(&Compared) -> &BTreeSet<String>| {
        BTreeSet::from_iter(compared.iter().flat_map(checks)).len()
    };
    println!(
        "{} of {} programs pass on both. AMD's runtime made {} of their {} checks. \
         {} listed differences still hold.",
        compared.len(),
        programs.len(),
        count(|program| &program.on_both),
        count(|program| &program.on_ours),
        proved.len(),
    );
    ensure!(failed == 0, "{failed} failed");
    Ok(())
}

/// Does `job` for each item, on every core. Prints the errors, and gives their number.
fn each<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> Result<R> + Sync) -> (Vec<R>, usize) {
    let (queue, done) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().expect("no job runs under the lock").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(item) = next() {
                    match job(item) {
                        Ok(result) => done.lock().expect("no job runs under the lock").push(result),
                        Err(error) => println!("FAILED {error:#}"),
                    }
                }
            });
        }
    });
    let done = done.into_inner().expect("no job runs under the lock");
    let failed = items.len() - done.len();
    (done, failed)
}

/// A program that passed on both runtimes.
struct Compared {
    name: String,
    /// Its copy that starts on AMD's runtime, and how long that ran.
    copy: PathBuf,
    time: Duration,
    on_ours: BTreeSet<String>,
    on_both: BTreeSet<String>,
    differences: BTreeSet<String>,
}

fn compare(program: &Program, hipcc: &Hipcc, lib: &Path) -> Result<Compared> {
    let binary = program.build(hipcc)?;
    // `env` would take a name with an equals sign for a setting.
    let copy = workspace::target("differential").join(program.name.replace('=', "_"));
    amd_runtime::adopt(&binary, &copy)?;
    program.copy_expectations(&copy)?;

    let logged = |runtime: &str, mut command: Command| {
        let log = copy.with_added_extension(runtime);
        workspace::write(&log, "")?;
        command.env("TEST_LOG", &log).env("HIP_BACKEND", "soft");
        programs::judge(command, &copy)?;
        anyhow::Ok(Log::parse(&fs::read_to_string(log)?))
    };
    let limit = programs::time_limit(&binary);
    let ours = logged("ours", programs::command(&binary, lib)).context("on our runtime")?;
    let start = Instant::now();
    let theirs = match logged("amd", on_amd(&copy, lib, limit)) {
        // Now and then its handler of a finished command crashes. A second crash is a failure.
        Err(error) if error.to_string().contains("(SIGSEGV)") => {
            println!("{}: crashed on AMD's runtime, and runs there again", program.name);
            logged("amd", on_amd(&copy, lib, limit))
        }
        outcome => outcome,
    };
    let theirs = theirs.context("on AMD's runtime")?;
    ensure!(!theirs.checks.is_empty() || !theirs.differences.is_empty(), "it ran no check there");
    Ok(Compared {
        name: program.name.clone(),
        copy,
        time: start.elapsed(),
        on_both: &ours.checks & &theirs.checks,
        on_ours: ours.checks,
        differences: theirs.differences,
    })
}

fn on_amd(copy: &Path, lib: &Path, limit: Duration) -> Command {
    // This ends its children too, which may hang with it and hold its output open.
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", &limit.as_secs().to_string(), "env"]);
    command.args(amd_runtime::variables(&lib.join("soft"))).arg(copy);
    command.env("HIP_SOFT_STRICT", "1");
    command
}

/// Finds a program that fails on AMD's runtime once the difference `name` spares it nothing.
fn prove(name: &str, users: &[&Compared], lib: &Path) -> Result<()> {
    let mut users = users.to_vec();
    users.sort_by_key(|user| user.time);
    for user in users {
        // For some, the difference is that it never ends.
        let mut command = on_amd(&user.copy, lib, 3 * user.time + Duration::from_secs(10));
        command.env("TEST_INSIST", name);
        if programs::judge(command, &user.copy).is_err() {
            println!("{name}: still differs in {}", user.name);
            return Ok(());
        }
    }
    bail!("{name}: AMD's runtime passes these checks now, so take it out of {LIST}")
}

/// What `tests/programs/verdicts.h` wrote in one run.
#[derive(Debug, Default)]
struct Log {
    /// The lines of source whose checks ran, but for those that a difference weakened.
    checks: BTreeSet<String>,
    differences: BTreeSet<String>,
}

impl Log {
    fn parse(text: &str) -> Self {
        let entries = text.lines().filter_map(|line| line.split_once(' '));
        let (checks, excuses): (Vec<_>, Vec<_>) = entries.partition(|(_, event)| *event == "ran");
        let mut log = Self::default();
        log.checks.extend(checks.into_iter().map(|(place, _)| place.to_owned()));
        for (place, name) in excuses {
            log.checks.remove(place);
            log.differences.insert(name.to_owned());
        }
        log
    }
}

/// The names in the first column of the page's tables.
fn listed() -> Result<BTreeSet<String>> {
    let page = fs::read_to_string(workspace::root().join(LIST))?;
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    Ok(rows.map(|(name, _)| name.to_owned()).collect())
}

/// Holds the page to the names that the sources use.
fn check_list() -> Result<()> {
    let mut used = BTreeSet::new();
    for file in programs::sources()?.chain(programs::headers()?) {
        let text = fs::read_to_string(file)?;
        let code = text.lines().filter(|line| !line.starts_with("//"));
        let calls = code.flat_map(|line| line.split("amd_differs(\"").skip(1));
        used.extend(calls.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())));
    }
    let listed = listed()?;
    ensure!(used.is_subset(&listed), "{LIST} has no row for {:?}", &used - &listed);
    ensure!(listed.is_subset(&used), "no program names {:?} of {LIST}", &listed - &used);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_lists_just_the_differences_that_programs_name() {
        check_list().unwrap();
    }

    #[test]
    fn a_check_that_a_difference_weakens_is_not_counted() {
        let log = Log::parse("a.hip:1 ran\na.hip:2 ran\na.hip:2 some-name\na.hip:1 ran\n");
        assert_eq!(Vec::from_iter(log.checks), ["a.hip:1"]);
        assert_eq!(Vec::from_iter(log.differences), ["some-name"]);
    }
}
