//! `hipctl inspect`.

mod images;
mod kernels;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use code_object::{CodeObject, Error};
use serde::Serialize;

pub(crate) use self::images::map;
use self::kernels::Kernel;
use crate::output::{Bytes, Format, Progress, counted};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Read only the code for this target, such as gfx942 or gfx90a:xnack-
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// List only the kernels whose name contains this
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
    #[command(flatten)]
    format: Format,
    /// A program, a library, an offload bundle or a code object
    file: PathBuf,
}

#[derive(Serialize)]
struct Report {
    targets: Vec<Target>,
}

/// All of a file's code for one target.
#[derive(Default, Serialize)]
struct Target {
    name: String,
    code_objects: usize,
    code_bytes: u64,
    /// Why some of its code objects cannot be read, or run anywhere.
    problems: Vec<String>,
    kernels: Vec<Kernel>,
}

pub(crate) fn main(options: &Options) -> Result<ExitCode> {
    let context = || format!("cannot inspect {}", options.file.display());
    options.format.print(&read(options).with_context(context)?)?;
    Ok(ExitCode::SUCCESS)
}

fn read(options: &Options) -> Result<Report> {
    let file = map(&options.file)?;
    let mut progress = Progress::new();
    progress.show(format_args!("Looking for GPU code"));
    let mut entries = Vec::new();
    for image in images::find(&file)? {
        entries.extend(code_object::targets(image)?.into_iter().map(|name| (name, image)));
    }
    ensure!(!entries.is_empty(), "it holds no GPU code");
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    if let Some(wanted) = &options.target {
        let mut held: Vec<_> = entries.iter().map(|(name, _)| name.clone()).collect();
        held.dedup();
        let is_wanted = |name: &str| name.eq_ignore_ascii_case(wanted.trim());
        entries.retain(|(name, _)| is_wanted(name) || name.split(':').take(1).any(is_wanted));
        ensure!(!entries.is_empty(), "it has no code for {wanted}, only for {}", held.join(", "));
    }

    let wanted = options.kernel.as_deref().unwrap_or_default();
    let (mut targets, mut number, all) = (Vec::new(), 0, entries.len());
    for group in entries.chunk_by(|(a, _), (b, _)| a == b) {
        let mut target = Target { name: group[0].0.clone(), ..Target::default() };
        for (name, image) in group {
            number += 1;
            let mut tick = |kernels: usize| {
                progress.show(format_args!("Code object {number} of {all}: {kernels} kernels"));
            };
            tick(0);
            target.add(image, wanted, tick).with_context(|| format!("its code for {name}"))?;
        }
        target.problems.dedup();
        targets.push(target);
    }
    let has_match = targets.iter().any(|target| !target.kernels.is_empty());
    ensure!(has_match || wanted.is_empty(), "no kernel's name contains `{wanted}`");
    Ok(Report { targets })
}

impl Target {
    /// Only one code object at a time is expanded.
    fn add(&mut self, image: &[u8], wanted: &str, tick: impl FnMut(usize)) -> Result<()> {
        self.code_objects += 1;
        let bytes = self.name.parse().and_then(|target| code_object::unbundle(image, &target));
        match bytes.and_then(CodeObject::parse) {
            Ok(object) => {
                self.code_bytes += object.bytes().len() as u64;
                self.kernels.extend(kernels::describe(&object, wanted, tick));
            }
            // The file is sound, and its other targets may be of use.
            Err(error @ (Error::Unsupported(_) | Error::Foreign(_))) => {
                self.problems.push(error.to_string());
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn is_portable(&self) -> bool {
        self.name.parse().is_ok_and(|target| kernels::foreign(&target).is_none())
    }

    fn verdict(&self) -> String {
        match self.kernels.iter().filter(|kernel| kernel.reason.is_some()).count() {
            _ if self.code_bytes == 0 => "none".into(),
            _ if !self.is_portable() => "rocr".into(),
            0 => "rocr, cuda, soft".into(),
            count => format!("rocr; cuda and soft, but for {}", counted(count, "kernel")),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.targets.iter().map(|target| target.name.len()).fold(6, usize::max);
        writeln!(f, "{:width$}  Kernels        Size  Runs on", "Target")?;
        for target in &self.targets {
            let (name, count, size) = (&target.name, target.kernels.len(), target.code_bytes);
            writeln!(f, "{name:width$}  {count:7}  {:>10}  {}", Bytes(size), target.verdict())?;
            target.problems.iter().try_for_each(|problem| writeln!(f, "  {problem}"))?;
        }

        // The targets' lists are much alike, so only the one that runs most widely is shown.
        let listed = self.targets.iter().filter(|target| !target.kernels.is_empty());
        let rank = |target: &&Target| (!target.is_portable(), target.name.contains("generic"));
        let Some(shown) = listed.min_by_key(rank) else { return Ok(()) };
        let hint = if self.targets.len() > 1 { " (--target chooses another)" } else { "" };
        writeln!(f, "\nKernels for {}{hint}", shown.name)?;
        shown.kernels.iter().try_for_each(|kernel| writeln!(f, "\n{kernel}"))
    }
}
